/*
 * How an array lies in device memory on Hopper.
 *
 * Bytes are shuffled inside groups (GOBs) of 64 bytes by 8 rows. A block is one GOB wide, and a
 * power of two of them high and deep; blocks follow in x, y, z order. Each mip level has its own
 * size of block, and the layers or faces of a level lie a fixed stride apart.
 */
#ifndef TD_TILING_H
#define TD_TILING_H

#include "target/program/program.h"
#include "td_target.h"

#define TD_LARGEST_BLOCK_LOG2 5

/* One level. */
struct td_tiling {
    uint64_t address;
    bool is_imported; /* its memory belongs to another API */
    struct td_layout layout;
    uint32_t height_log2; /* of a block, in GOBs */
    uint32_t depth_log2;
    uint64_t layer_stride;
};

struct td_blocks {
    uint64_t rows, slices, bytes; /* of one */
    uint64_t across, down, deep;  /* how many there are in one layer */
};

struct td_blocks td_tiling_blocks(const struct td_tiling *tiling);
struct td_error *td_untile(const struct td_tiling *tiling, const struct td_space *device,
                           const struct td_transfer *transfer, void *buffer);

#endif
