/*
 * This module writes texels to files, whose type is chosen by the path's extension. A file appears
 * whole or not at all, and an old file of the same name survives a failure.
 *
 * The writing functions borrow their arguments only until they return. A caller that wants to fail
 * early, before any texel is read, calls td_file_check first.
 */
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

/* Lists the file types. It returns NULL once `index` is past the last. */
TD_API TD_OR_NULL const struct td_file_type *td_file_type_at(uint32_t index);

/* Makes those of td_file_write's checks that need no texels, and writes nothing. */
TD_API struct td_error *td_file_check(const char *path, struct td_source *source,
                                      const struct td_part parts[], uint32_t count,
                                      const struct td_picture_options *options);
/*
 * Writes the parts, one for each mip level, and makes any missing folders. `stats` receives one
 * entry for each part, gathered in the same pass; for an encoded source the entries have no
 * channels. `mapping` receives how the values became pixels.
 */
TD_API struct td_error *td_file_write(const char *path, struct td_source *source,
                                      const struct td_part parts[], uint32_t count,
                                      const struct td_picture_options *options,
                                      struct td_stats stats[], TD_OUT struct td_mapping *mapping);
/* Writes bytes that are already in a file's format, with the same guarantees. */
TD_API struct td_error *td_file_write_bytes(const char *path, const void *bytes, uint64_t size);
/* Opens a regular file for reading. The caller frees the result with td_memory_destroy. */
TD_API struct td_error *td_memory_over_file(const char *path, TD_OUT struct td_memory **memory);

#endif
