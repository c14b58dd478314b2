/*
 * Several textures of one dump may lie over the same memory, which then need be read only once.
 *
 * The caller makes keys for each texture, and compares them as bytes. Where two textures would give
 * the same file, it writes the first and copies that with td_file_copy. Keys are plain data, and
 * can be compared only between textures that have the same selection, at the same stop.
 */
#ifndef TD_SHARING_H
#define TD_SHARING_H

#include "td_texture.h"

/* Two textures have equal memory keys if they begin at the same memory. */
struct td_memory_key {
    uint64_t context;
    uint64_t start;
    uint32_t is_array;
    uint32_t storage;
};

/* Two textures have equal contents keys if they would also give the same file. */
struct td_contents_key {
    struct td_description description;
    struct td_layout layout;
    struct td_strides strides;
    uint32_t video;
};

TD_API struct td_memory_key td_memory_key_of(const struct td_texture *texture);
/* `labelled` says that the file records how the sampler reads the bytes, as a .dds does. */
TD_API void td_contents_key_of(const struct td_texture *texture, bool labelled,
                               TD_OUT struct td_contents_key *key);
/* Copies a file, with the guarantees of td_file_write. */
TD_API struct td_error *td_file_copy(const char *original, const char *path);

#endif
