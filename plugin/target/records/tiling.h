/*
 * This module knows how an array lies in device memory, so that its texels can be put in order when
 * they are read without the GPU's copy engine.
 *
 * Bytes are shuffled inside groups, which NVIDIA calls GOBs, each 64 bytes by 8 rows. A position in
 * a group has nine bits: six of x, which counts bytes, and then three of y. A swizzle has a number
 * for each, and the byte's offset is the exclusive or of the numbers for the bits that are set. It
 * depends on the GPU and on the size of a texel, so it is learnt.
 *
 * A block is one group wide, and a power of two of them high and deep. Blocks follow in x, y, z
 * order. Each mip level has its own size of block, and the layers or faces of a level lie a fixed
 * stride apart. A GPU for which this does not hold fails the proof, and is left to its copy engine.
 */
#ifndef TD_TILING_H
#define TD_TILING_H

#include "profile.h"
#include "target/program/program.h"
#include "td_target.h"

#define TD_GROUP_WIDTH 64 /* in bytes */
#define TD_GROUP_HEIGHT 8 /* in rows */
#define TD_GROUP_BYTES 512
#define TD_LARGEST_BLOCK_LOG2 5 /* A block is at most 32 groups high or deep. */

/* Where and how one level lies. */
struct td_tiling {
    uint64_t address;
    const uint32_t *swizzle;
    struct td_layout layout;
    uint32_t height_log2; /* of a block, in groups */
    uint32_t depth_log2;
    uint64_t layer_stride;
};

struct td_blocks {
    uint64_t rows, slices, bytes; /* of one block */
    uint64_t across, down, deep;  /* how many there are in one layer */
};

/* Returns the part of a profile that has this format's swizzle, or else TD_PROFILE_PART_COUNT. */
enum td_profile_part td_tiling_part(struct td_format format);
/* Returns the offset in its group of the byte at this position in that group. */
uint32_t td_swizzled(const uint32_t *swizzle, uint32_t x, uint32_t y);
struct td_blocks td_tiling_blocks(const struct td_tiling *tiling);
/* Reads a transfer's rows from `device`, and puts them into `buffer` tightly packed. */
struct td_error *td_untile(const struct td_tiling *tiling, const struct td_space *device,
                           const struct td_transfer *transfer, void *buffer);

#endif
