#include "program.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "core.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>

#define MOST_THREADS 32768   /* Any more are left out of the list. */
#define FIELDS_BEFORE_PATH 4 /* in a line of /proc/PID/maps, after the addresses */

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static enum td_owner owner_of(const char *path)
{
    static const struct {
        const char *pattern;
        enum td_owner owner;
    } owners[] = {
        {"libcuda.so*", TD_OWNER_DRIVER},   {"libnvidia-*.so*", TD_OWNER_DRIVER},
        {"libc[-.]*so*", TD_OWNER_LIBC},    {"libcudadebugger.so*", TD_OWNER_DRIVER_DEBUGGER},
        {"libdl[-.]*so*", TD_OWNER_LIBC},   {"libpthread[-.]*so*", TD_OWNER_LIBC},
        {"ld[-.]*so*", TD_OWNER_LIBC},      {"\\[vdso]", TD_OWNER_LIBC},
        {"libm[-.]*so*", TD_OWNER_LIBC},    {"lib*malloc*.so*", TD_OWNER_LIBC},
        {"lib[at]san*.so*", TD_OWNER_LIBC},
    };
    if (!strncmp(path, "/dev/nvidia", strlen("/dev/nvidia")))
        return TD_OWNER_GPU;
    for (size_t i = 0; *path && i < TD_COUNT(owners); i++)
        if (!fnmatch(owners[i].pattern, base_name(path), 0))
            return owners[i].owner;
    return TD_OWNER_PROGRAM;
}

/* Parses a line of the form START-END PERMISSIONS OFFSET DEVICE INODE PATH. */
static struct td_region parse_region(char *line, const struct td_region *previous)
{
    struct td_region region = {.start = strtoull(line, &line, 16)};
    region.end = strtoull(line + (*line == '-'), &line, 16);
    line += strspn(line, " ");
    region.readable = line[0] == 'r';
    region.writable = line[0] && line[1] == 'w';
    for (int field = 0; field < FIELDS_BEFORE_PATH; field++) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    region.path = line;
    region.owner = previous && !strcmp(previous->path, line) ? previous->owner : owner_of(line);
    return region;
}

/* The program takes ownership of the text, into which the regions' paths point. */
static struct td_error *parse_maps(struct td_program *program, char *text)
{
    size_t lines = 1;
    for (const char *at = text; at && (at = strchr(at, '\n')); at++)
        lines++;
    program->paths = text;
    program->regions = calloc(lines, sizeof *program->regions);
    if (!text || !program->regions)
        return td_error_no_memory();
    struct td_region *next = program->regions;
    for (char *line; (line = strsep(&text, "\n")) && *line; next++)
        *next = parse_region(line, next > program->regions ? next - 1 : NULL);
    program->region_count = next - program->regions;
    return NULL;
}

static struct td_error *read_maps(struct td_program *program)
{
    if (program->stop->remote) {
        const char *text = "";
        TD_TRY(program->debugger->read_maps(program->debugger->context, &text));
        return parse_maps(program, strdup(text));
    }
    char path[TD_PROC_PATH_BYTES], *text = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%d/maps", program->stop->pid);
    FILE *file = fopen(path, "re");
    if (!file)
        return td_error_from_errno("cannot read %s", path);
    bool read = getdelim(&text, &size, 0, file) > 0;
    fclose(file);
    if (read)
        return parse_maps(program, text);
    free(text);
    return td_error_create(TD_ERROR_SYSTEM, "the program has ended");
}

struct td_error *td_program_open(const struct td_debugger *debugger, const struct td_stop *stop,
                                 struct td_program *program)
{
    *program = (struct td_program){.debugger = debugger, .stop = stop};
    if (stop->core) {
        char *maps = NULL;
        TD_TRY(td_core_open(stop->core, false, &program->core, &maps));
        program->host = (struct td_space){program->core, td_core_read, NULL};
        TD_TRY(parse_maps(program, maps));
        return stop->gpu_core ? td_core_open(stop->gpu_core, true, &program->gpu_core, NULL) : NULL;
    }
    program->host = stop->remote ? (struct td_space){debugger->context, debugger->read_host,
                                                     debugger->write_host}
                                 : td_process_space(stop->pid);
    return read_maps(program);
}

struct td_error *td_core_check(const char *path, bool of_gpu)
{
    struct td_core *core = NULL;
    TD_AUTO_FREE char *maps = NULL;
    struct td_error *error = td_core_open(path, of_gpu, &core, &maps);
    td_core_close(core);
    return error;
}

void td_program_close(struct td_program *program)
{
    td_core_close(program->core);
    td_core_close(program->gpu_core);
    free(program->regions);
    free(program->paths);
}

struct td_error *td_program_threads(const struct td_program *program, int32_t **threads,
                                    uint32_t *count)
{
    *count = 0;
    *threads = malloc(MOST_THREADS * sizeof **threads);
    if (!*threads)
        return td_error_no_memory();
    if (program->stop->remote) {
        *count = MOST_THREADS;
        return program->debugger->list_threads(program->debugger->context, *threads, count);
    }
    char path[TD_PROC_PATH_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task", program->stop->pid);
    DIR *folder = opendir(path);
    if (!folder)
        return td_error_from_errno("cannot read %s", path);
    for (struct dirent *entry; *count < MOST_THREADS && (entry = readdir(folder));)
        if (entry->d_name[0] != '.')
            (*threads)[(*count)++] = (int32_t)strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return NULL;
}

static int locate(const void *key, const void *element)
{
    const struct td_region *region = element;
    uint64_t address = *(const uint64_t *)key;
    return address < region->start ? -1 : address >= region->end;
}

const struct td_region *td_region_at(const struct td_program *program, uint64_t address)
{
    return bsearch(&address, program->regions, program->region_count, sizeof *program->regions,
                   locate);
}

const struct td_region *td_region_named(const struct td_program *program, const char *name)
{
    for (size_t i = 0; i < program->region_count; i++)
        if (!strncmp(base_name(program->regions[i].path), base_name(name), strlen(base_name(name))))
            return &program->regions[i];
    return NULL;
}

enum td_owner td_owner_at(const struct td_program *program, uint64_t address)
{
    const struct td_region *region = td_region_at(program, address);
    return region ? region->owner : TD_OWNER_PROGRAM;
}

uint64_t td_host_bytes_from(const struct td_program *program, uint64_t address)
{
    uint64_t end = address;
    for (const struct td_region *region; (region = td_region_at(program, end)) &&
                                         region->readable && region->owner != TD_OWNER_GPU;)
        end = region->end;
    return end - address;
}
