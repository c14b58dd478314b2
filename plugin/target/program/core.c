/*
 * This file reads a host core file. The debugger could read it too, but for memory that the kernel
 * left out of the file it gives zeros, or the bytes of whatever file now has the mapped one's name.
 */
#include "core.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#define THREAD_ID_OFFSET 32                 /* of pr_pid, in the note NT_PRSTATUS */
#define NOTE_ALIGNMENT 4                    /* ELF pads a note's name and its body to this. */
#define FILE_NOTE_HEAD 16                   /* the bytes of NT_FILE's count and page size */
#define MOST_NOTE_BYTES ((uint64_t)1 << 30) /* a bound on what a damaged file can ask for */

/* The note NT_FILE holds a count, a page size, that many of these, and then their paths. */
struct mapped_file {
    uint64_t start, end, page;
};

/* A cursor over that note. */
struct files {
    const char *next_entry, *next_path, *end;
    uint64_t remaining;
};

/* Finds the note of the mapped files, and sets the core's range of thread ids on the way. */
static struct files read_notes(struct td_core *core, const char *notes, uint64_t size)
{
    struct files files = {0};
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t body = at + sizeof note +
                        td_divide_up(note.n_namesz, NOTE_ALIGNMENT) * NOTE_ALIGNMENT,
                 number = 0;
        at = body + td_divide_up(note.n_descsz, NOTE_ALIGNMENT) * NOTE_ALIGNMENT;
        if (body + note.n_descsz > size || note.n_descsz < THREAD_ID_OFFSET + sizeof number)
            continue;
        if (note.n_type == NT_PRSTATUS) {
            memcpy(&number, notes + body + THREAD_ID_OFFSET, sizeof(uint32_t));
            core->first_thread = core->first_thread ? td_min(core->first_thread, number) : number;
            core->last_thread = td_max(core->last_thread, number);
        }
        memcpy(&number, notes + body, sizeof number);
        const char *entries = notes + body + FILE_NOTE_HEAD;
        if (note.n_type == NT_FILE &&
            number <= (note.n_descsz - FILE_NOTE_HEAD) / sizeof(struct mapped_file))
            files = (struct files){entries, entries + number * sizeof(struct mapped_file),
                                   notes + body + note.n_descsz, number};
    }
    return files;
}

/*
 * Returns the path of the file that is mapped at `limit`, or "". It first adds to `maps` the files
 * that end before that address, since a debugger's core has no segment for those that are
 * unchanged.
 */
static const char *path_at(struct files *files, uint64_t limit, FILE *maps)
{
    for (struct mapped_file file; files->remaining && files->next_path < files->end;) {
        const char *path = files->next_path;
        memcpy(&file, files->next_entry, sizeof file);
        if (file.start > limit)
            break;
        files->remaining--;
        files->next_entry += sizeof file;
        files->next_path += strlen(path) + 1;
        path = strchr(path, '\n') ? "?" : path;
        if (file.end > limit)
            return path;
        fprintf(maps, "%" PRIx64 "-%" PRIx64 " r--p 0 0 0 %s\n", file.start, file.end, path);
    }
    return "";
}

static struct td_error *list_maps(struct td_core *core, char **text)
{
    const Elf64_Phdr *segment = core->segments, *end = segment + core->count;
    uint64_t size = core->count && segment->p_type == PT_NOTE ? segment->p_filesz : 0;
    TD_AUTO_FREE char *notes = size <= MOST_NOTE_BYTES ? calloc(size + 1, 1) : NULL;
    size_t length = 0;
    if (!notes)
        return td_error_no_memory();
    if (!td_read_at(core->file, size ? segment->p_offset : 0, notes, size))
        return td_error_from_errno("cannot read the core file");
    struct files files = read_notes(core, notes, size);
    FILE *maps = open_memstream(text, &length);
    if (!maps)
        return td_error_no_memory();
    for (; segment < end; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        const char *path = path_at(&files, segment->p_vaddr, maps);
        fprintf(maps, "%" PRIx64 "-%" PRIx64 " %c%c-p 0 0 0 %s\n", segment->p_vaddr,
                segment->p_vaddr + segment->p_memsz, segment->p_flags & PF_R ? 'r' : '-',
                segment->p_flags & PF_W ? 'w' : '-', path);
    }
    path_at(&files, UINT64_MAX, maps);
    return fclose(maps) ? td_error_no_memory() : NULL;
}

static struct td_error *read_segments(const char *path, uint64_t size, struct td_core **core)
{
    Elf64_Ehdr head;
    Elf64_Shdr overflow = {0};
    int file = (*core)->file;
    if (!td_read_at(file, 0, &head, sizeof head) || memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 ||
        head.e_ident[EI_CLASS] != ELFCLASS64 || head.e_type != ET_CORE)
        return td_error_create(TD_ERROR_INPUT, "%s is not a 64-bit core file", path);
    /* A count of segments that is too large for the ELF header is in the first section's. */
    if (head.e_phnum == PN_XNUM)
        td_read_at(file, head.e_shoff, &overflow, sizeof overflow);
    uint64_t count = overflow.sh_info ? overflow.sh_info : head.e_phnum;
    uint64_t table = count * sizeof(Elf64_Phdr), needed = td_add(head.e_phoff, table);
    if (needed <= size) {
        struct td_core *grown = realloc(*core, sizeof **core + table);
        if (!grown)
            return td_error_no_memory();
        *core = grown;
        grown->count = count;
        if (!td_read_at(file, head.e_phoff, (*core)->segments, table))
            return td_error_from_errno("cannot read the core file %s", path);
        for (const Elf64_Phdr *each = (*core)->segments; each < (*core)->segments + count; each++)
            needed = td_max(needed, each->p_filesz ? td_add(each->p_offset, each->p_filesz) : 0);
    }
    if (needed <= size)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "the core file %s is truncated, to %" PRIu64 " of at least %" PRIu64
                           " bytes; make it again with `ulimit -c unlimited` and room on the disk",
                           path, size, needed);
}

struct td_error *td_core_open(const char *path, bool of_gpu, struct td_core **core, char **maps)
{
    struct stat status;
    if (!(*core = malloc(sizeof **core)))
        return td_error_no_memory();
    **core = (struct td_core){.file = open(path, O_RDONLY | O_CLOEXEC), .of_gpu = of_gpu};
    if ((*core)->file < 0 || fstat((*core)->file, &status) != 0)
        return td_error_from_errno("cannot open the core file %s", path);
    if (of_gpu)
        return td_gpu_core_segments(path, status.st_size, core);
    TD_TRY(read_segments(path, status.st_size, core));
    return list_maps(*core, maps);
}

struct td_error *td_core_read(void *context, uint64_t address, void *bytes, uint64_t size)
{
    const struct td_core *core = context;
    for (size_t i = 0; i < core->count && size; i++) {
        const Elf64_Phdr *segment = &core->segments[i];
        uint64_t offset = address - segment->p_vaddr;
        if (segment->p_type != PT_LOAD || offset >= segment->p_filesz)
            continue;
        uint64_t piece = td_min(size, segment->p_filesz - offset);
        if (!td_read_at(core->file, segment->p_offset + offset, bytes, piece))
            return td_error_from_errno("cannot read the core file");
        address += piece;
        bytes = (char *)bytes + piece;
        size -= piece;
        i = SIZE_MAX; /* Start again, since the next piece may be in an earlier segment. */
    }
    if (!size)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           core->of_gpu ? "the memory at %#" PRIx64
                                          " is not in the GPU's core file; the driver leaves out "
                                          "memory from a pool or cuMemMap, and "
                                          "CUDA_COREDUMP_GENERATION_FLAGS decides the rest"
                                        : "the memory at %#" PRIx64 " is not in the host's core "
                                          "file; /proc/PID/coredump_filter decides what is",
                           address);
}

void td_core_close(struct td_core *core)
{
    if (core)
        close(core->file);
    free(core);
}
