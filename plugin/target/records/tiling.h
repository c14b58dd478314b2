/*
 * This module knows how an array lies in device memory on Hopper, so that its texels can be put in
 * order when they are read without the GPU's copy engine.
 *
 * Bytes are shuffled inside groups of bytes (GOBs), each 64 bytes by 8 rows. A block is one GOB
 * wide, and a power of two of them high and deep. Blocks follow in x, y, z order. Each mip level
 * has its own size of block, and the layers or faces of a level lie a fixed stride apart.
 */
#ifndef TD_TILING_H
#define TD_TILING_H

#include "target/program/program.h"
#include "td_target.h"

#define TD_LARGEST_BLOCK_LOG2 5 /* A block is at most 32 GOBs high or deep. */

/* Where and how one level lies. */
struct td_tiling {
    uint64_t address;
    bool is_imported; /* Its memory belongs to another API. */
    struct td_layout layout;
    uint32_t height_log2; /* of a block, in GOBs */
    uint32_t depth_log2;
    uint64_t layer_stride;
};

struct td_blocks {
    uint64_t rows, slices, bytes; /* of one block */
    uint64_t across, down, deep;  /* how many there are in one layer */
};

struct td_blocks td_tiling_blocks(const struct td_tiling *tiling);
/* Reads a transfer's rows from `device`, and puts them into `buffer` tightly packed. */
struct td_error *td_untile(const struct td_tiling *tiling, const struct td_space *device,
                           const struct td_transfer *transfer, void *buffer);

#endif
