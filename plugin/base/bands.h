/*
 * This module cuts a part of a texture into bands of bounded size, in file order, so that any
 * texture can be processed in little memory. A band is some whole slices, some whole rows of one
 * slice, or a piece of one row, so it is contiguous in a tightly packed file.
 *
 * Call td_bands_begin, and then td_bands_next until it returns false. Nothing is allocated.
 */
#ifndef TD_BANDS_H
#define TD_BANDS_H

#include "td_source.h"

#define TD_BAND_BYTES ((uint64_t)8 << 20) /* the usual limit */
/* A source in a program can lend a band of up to this size. */
#define TD_LARGE_BAND_BYTES (2 * TD_BAND_BYTES)

struct td_band {
    struct td_plane plane;
    struct td_box box;
    uint64_t offset; /* in the tightly packed part */
    uint64_t bytes;
};

struct td_bands {
    struct td_format format;
    struct td_part part;
    uint32_t step_x, step_y, step_z;
    struct td_position at; /* where the next band starts, relative to the part */
    uint64_t offset;       /* of the next band */
    uint64_t total;        /* the bytes in the whole part */
};

/* No band is larger than `limit`, which must hold a texel. */
struct td_bands td_bands_begin(struct td_format format, const struct td_part *part, uint64_t limit);
bool td_bands_next(struct td_bands *bands, struct td_band *band);

#endif
