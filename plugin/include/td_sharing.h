/* Textures over the same memory, which one dump need read only once. */
#ifndef TD_SHARING_H
#define TD_SHARING_H

#include "td_texture.h"

/* The keys of textures with one selection, at one stop, are compared as bytes. */

/* Equal where the textures begin at the same memory. */
struct td_memory_key {
    uint64_t context;
    uint64_t start;
    uint32_t is_array;
    uint32_t storage;
};

/* Equal where they also give the same file. */
struct td_contents_key {
    struct td_description description;
    struct td_layout layout;
    struct td_strides strides;
    uint32_t video;
};

TD_API struct td_memory_key td_memory_key_of(const struct td_texture *texture);
/* A `labelled` file records how the sampler reads the bytes. */
TD_API void td_contents_key_of(const struct td_texture *texture, bool labelled,
                               TD_OUT struct td_contents_key *key);
/* With td_file_write's guarantees. */
TD_API struct td_error *td_file_copy(const char *original, const char *path);

#endif
