/*
 * Cubins on disk, in $XDG_CACHE_HOME/texdump. A file is named by its key and starts with the hash
 * of the rest, so a damaged one is a miss. A failure to store is ignored.
 */
#ifndef TD_CACHE_H
#define TD_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* Start with 0, and pass the result on to hash more. */
uint64_t td_hash(uint64_t hash, const void *bytes, size_t size);
/* The size of what was read, or 0. */
size_t td_cache_load(uint64_t key, void *cubin, size_t capacity);
void td_cache_store(uint64_t key, const void *cubin, size_t size);

#endif
