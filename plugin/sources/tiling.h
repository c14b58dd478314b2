/*
 * How an array lies in device memory on Hopper.
 *
 * Bytes are shuffled inside groups (GOBs) of 64 bytes by 8 rows. A block is one GOB wide, and a
 * power of two of them high and deep; blocks follow in x, y, z order. Mip levels follow one
 * another, each with its block shrunk to fit. A layer or face is all its levels, rounded up to a
 * block of level 0.
 */
#ifndef TD_TILING_H
#define TD_TILING_H

#include "td_target.h"

struct td_tiling {
    uint64_t address;
    struct td_layout layout;
    uint32_t height_log2; /* of a block, in GOBs */
    uint32_t depth_log2;
    uint32_t first_level; /* that a transfer's level 0 means */
};

/* From a layer's start. For `level` past the last, the end of the last. */
uint64_t td_tiling_level_offset(const struct td_tiling *tiling, uint32_t level);
uint64_t td_tiling_layer_stride(const struct td_tiling *tiling);
struct td_error *td_untile(const struct td_tiling *tiling, td_accessor read,
                           const struct td_transfer *transfer, void *buffer);

#endif
