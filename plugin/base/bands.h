/*
 * Cuts a part into bands of bounded size, in file order. A band is some whole slices, some whole
 * rows of one slice, or a piece of one row, so it is contiguous in a tightly packed file.
 */
#ifndef TD_BANDS_H
#define TD_BANDS_H

#include "td_source.h"

#define TD_BAND_BYTES ((uint64_t)8 << 20)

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
    struct td_position at; /* relative to the part */
    uint64_t offset;
    uint64_t total;
};

/* No band is larger than `limit`, which must hold a texel. */
struct td_bands td_bands_begin(struct td_format format, const struct td_part *part, uint64_t limit);
bool td_bands_next(struct td_bands *bands, struct td_band *band);

#endif
