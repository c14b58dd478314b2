/*
 * This module keeps compiled kernels (cubins) on disk, in $XDG_CACHE_HOME/texdump, so that each is
 * compiled only once. A file is named by its key and starts with a hash of the rest, so a damaged
 * one counts as missing. A failure to store is ignored.
 */
#ifndef TD_CACHE_H
#define TD_CACHE_H

#include <stddef.h>
#include <stdint.h>

/* Hashes some bytes. Start with 0 for `hash`, and pass the result on to hash more. */
uint64_t td_cache_hash(uint64_t hash, const void *bytes, size_t size);
/* Returns the size of the cubin that was read, or 0 if the cache has no sound one. */
size_t td_cache_load(uint64_t key, void *cubin, size_t capacity);
void td_cache_store(uint64_t key, const void *cubin, size_t size);

#endif
