/* This file reads and writes the files of the cubin cache. */
#include "cache.h"

#include "cache_folder.h"

#include <inttypes.h>
#include <isa-l/crc64.h>

uint64_t td_cache_hash(uint64_t hash, const void *bytes, size_t size)
{
    return crc64_ecma_refl(hash, bytes, size);
}

static bool path_of(uint64_t key, char path[PATH_MAX])
{
    char name[sizeof "0123456789abcdef.cubin"];
    snprintf(name, sizeof name, "%016" PRIx64 ".cubin", key);
    return td_cache_path(name, path);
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
    td_make_cache_folder(path);
    FILE *file = fopen(path, "wb");
    if (!file)
        return;
    uint64_t hash = td_cache_hash(key, cubin, size);
    fwrite(&hash, sizeof hash, 1, file);
    fwrite(cubin, 1, size, file);
    fclose(file);
}
