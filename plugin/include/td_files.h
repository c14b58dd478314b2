/* Writing files. A file appears whole or not at all, and an old one survives a failure. */
#ifndef TD_FILES_H
#define TD_FILES_H

#include "td_picture.h"

struct td_file_type {
    const char *extension; /* with its dot, in lower case */
    bool picture;          /* takes the picture options */
    bool stored;           /* holds the stored bytes, so its source may be encoded */
    bool many_levels;      /* can hold several levels */
    bool all_levels;       /* holds every level unless one is chosen */
};

/* NULL past the last. */
TD_API TD_OR_NULL const struct td_file_type *td_file_type_at(uint32_t index);

/* Refuses what td_file_write can before it reads any texel. */
TD_API struct td_error *td_file_check(const char *path, struct td_source *source,
                                      const struct td_part parts[], uint32_t count,
                                      const struct td_picture_options *options);
/*
 * Writes the parts (one a level) as the type that the path's extension names, making missing
 * folders. `stats` gets one entry a part, gathered in the same pass; for an encoded source they
 * have no channels.
 */
TD_API struct td_error *td_file_write(const char *path, struct td_source *source,
                                      const struct td_part parts[], uint32_t count,
                                      const struct td_picture_options *options,
                                      struct td_stats stats[], TD_OUT struct td_mapping *mapping);
/* Writes finished bytes with the same guarantees. */
TD_API struct td_error *td_file_write_bytes(const char *path, const void *bytes, uint64_t size);
/* A regular file's bytes. */
TD_API struct td_error *td_memory_over_file(const char *path, TD_OUT struct td_memory **memory);

#endif
