/*
 * This module makes what a trace's page loads from an .npy file: a thumbnail, and the exact texels.
 * A page that is opened from disk may load pictures and scripts but no other files, so the texels
 * become scripts. The page's store.js decodes them, and the two must change together.
 *
 * td_npy_describe comes first. The other functions borrow their arguments only until they return.
 */
#ifndef TD_PAGE_H
#define TD_PAGE_H

#include "td_picture.h"

enum {
    TD_NPY_AXES = 6,          /* layer, face, z, y, x and channel */
    TD_PIECE_BYTES = 1048576, /* of texels in one script */
    TD_THUMBNAIL_SIDE = 192,  /* the most pixels along either side */
};

/* An .npy file as texdump writes them: little-endian, and in C order. */
struct td_npy {
    uint32_t type; /* enum td_type */
    uint32_t axes;
    uint64_t shape[TD_NPY_AXES];
    uint64_t offset; /* of the first number in the file */
    uint64_t bytes;  /* of all the numbers */
};

TD_API struct td_error *td_npy_describe(const char *path, TD_OUT struct td_npy *npy);

/*
 * Writes the numbers as the scripts PREFIX-0.js, PREFIX-1.js and so on, on all cores. The count of
 * channels only guides the compression.
 */
TD_API struct td_error *td_pieces_write(const char *prefix, const char *path,
                                        const struct td_npy *npy, uint32_t channels);

/* A run of a file's texels, seen as rows. The last row may be short. */
struct td_npy_rows {
    uint32_t channels;
    uint64_t width;
    uint64_t first; /* the index of the first texel */
    uint64_t texels;
};

struct td_thumbnail {
    struct td_mapping mapping;
    bool is_blank; /* All the texels that it shows are equal. */
};

/* Writes a small picture of evenly spaced texels. One that would be nearly black is stretched. */
TD_API struct td_error *td_thumbnail_write(const char *picture, const char *path,
                                           const struct td_npy *npy, const struct td_npy_rows *rows,
                                           TD_OUT struct td_thumbnail *thumbnail);

#endif
