/*
 * Until there is a profile, only a call could say which GPU the program uses, and no call may be
 * possible. But a lesson should not take memory from another job's GPU. So this file goes by the
 * device file of which the program has mapped the most.
 */
#include "arithmetic.h"
#include "profiles.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define MOST_MINORS 256

/* Returns the N of that /dev/nvidiaN, or -1. */
static long most_mapped(const struct td_program *program)
{
    static const char prefix[] = "/dev/nvidia";
    uint64_t bytes[MOST_MINORS] = {0};
    long best = -1;
    for (const struct td_region *region = program->regions;
         region < program->regions + program->region_count; region++) {
        const char *number = region->owner == TD_OWNER_GPU ? region->path + strlen(prefix) : "";
        long minor = *number >= '0' && *number <= '9' ? strtol(number, NULL, 10) : MOST_MINORS;
        if (minor >= MOST_MINORS)
            continue;
        bytes[minor] += region->end - region->start;
        best = best < 0 || bytes[minor] > bytes[best] ? minor : best;
    }
    return best;
}

void td_name_likely_gpu(const struct td_program *program, char *name, size_t size)
{
    /* A part of a GPU has a name of its own, which only the environment gives. */
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    long minor =
        td_is_traced(program) && !(visible && strstr(visible, "MIG-")) ? most_mapped(program) : -1;
    glob_t files;
    if (minor < 0 || glob("/proc/driver/nvidia/gpus/*/information", 0, NULL, &files) != 0)
        return;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char text[2048] = "";
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (!file)
            continue;
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        fclose(file);
        const char *uuid = strstr(text, "GPU-"), *number = strstr(text, "Device Minor:");
        if (uuid && number && strtol(strchr(number, ':') + 1, NULL, 10) == minor && uuid[4] != '?')
            snprintf(name, size, "%.*s", (int)strcspn(uuid, " \t\n"), uuid);
    }
    globfree(&files);
}
