/* This file reads and writes the files of the cubin cache. */
#include "cache.h"

#include <inttypes.h>
#include <isa-l/crc64.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

uint64_t td_cache_hash(uint64_t hash, const void *bytes, size_t size)
{
    return crc64_ecma_refl(hash, bytes, size);
}

static bool path_of(uint64_t key, char path[PATH_MAX])
{
    const char *root = getenv("XDG_CACHE_HOME");
    const char *subfolder = "";
    if (!root || !*root) {
        root = getenv("HOME");
        subfolder = "/.cache";
    }
    return root && snprintf(path, PATH_MAX, "%s%s/texdump/%016" PRIx64 ".cubin", root, subfolder,
                            key) < PATH_MAX;
}

size_t td_cache_load(uint64_t key, void *cubin, size_t capacity)
{
    char path[PATH_MAX];
    FILE *file = path_of(key, path) ? fopen(path, "rb") : NULL;
    if (!file)
        return 0;
    uint64_t hash = 0;
    size_t size = fread(&hash, sizeof hash, 1, file) == 1 ? fread(cubin, 1, capacity, file) : 0;
    fclose(file);
    return hash == td_cache_hash(key, cubin, size) ? size : 0;
}

void td_cache_store(uint64_t key, const void *cubin, size_t size)
{
    char path[PATH_MAX];
    if (!path_of(key, path))
        return;
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "wb");
    if (!file)
        return;
    uint64_t hash = td_cache_hash(key, cubin, size);
    fwrite(&hash, sizeof hash, 1, file);
    fwrite(cubin, 1, size, file);
    fclose(file);
}
