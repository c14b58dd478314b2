#include "tiling.h"

#include "arithmetic.h"
#include "cleanup.h"

enum td_profile_part td_tiling_part(struct td_format format)
{
    for (unsigned i = 0; i < TD_TEXEL_SIZES; i++)
        if (td_row_bytes(format, 1) == 1U << i)
            return TD_PROFILE_TILING_1 + i;
    return TD_PROFILE_PART_COUNT;
}

uint32_t td_swizzled(const uint32_t *swizzle, uint32_t x, uint32_t y)
{
    uint32_t position = y * TD_GROUP_WIDTH + x, offset = 0;
    for (unsigned bit = 0; bit < TD_GROUP_BITS; bit++)
        offset ^= position >> bit & 1 ? swizzle[bit] : 0;
    return offset % TD_GROUP_BYTES;
}

/* Returns how many bytes of a row stay together in a group. It is a power of two. */
static uint32_t bytes_together(const uint32_t *swizzle)
{
    uint32_t together = 1;
    for (unsigned bit = 0; together < TD_GROUP_WIDTH && swizzle[bit] == together; bit++) {
        for (unsigned other = bit + 1; other < TD_GROUP_BITS; other++)
            if (swizzle[other] & together)
                return together;
        together *= 2;
    }
    return together;
}

struct td_blocks td_tiling_blocks(const struct td_tiling *tiling)
{
    const struct td_layout *layout = &tiling->layout;
    uint64_t rows = td_divide_up(layout->height, td_type_info(layout->format.type)->block);
    struct td_blocks blocks = {
        .rows = TD_GROUP_HEIGHT << tiling->height_log2,
        .slices = (uint64_t)1 << tiling->depth_log2,
        .across = td_divide_up(td_row_bytes(layout->format, layout->width), TD_GROUP_WIDTH),
    };
    blocks.bytes = TD_GROUP_WIDTH * blocks.rows * blocks.slices;
    blocks.down = td_divide_up(rows, blocks.rows);
    blocks.deep = td_divide_up(layout->depth, blocks.slices);
    return blocks;
}

static uint64_t end_of_unit(uint64_t position, uint64_t unit, uint64_t limit)
{
    return td_min((position / unit + 1) * unit, limit);
}

struct untiling {
    struct td_blocks level;
    const struct td_space *device;
    const struct td_transfer *wanted;
    char *blocks; /* room for one run of blocks, as they lie on the device */
    char *out;
    uint32_t together;
    uint16_t columns[TD_GROUP_WIDTH], rows[TD_GROUP_HEIGHT]; /* the two halves of td_swizzled */
};

/*
 * Copies out the part of the transfer that lies in one run of blocks. That is from x0 to x1, and
 * from y0 and z0 to the end of the blocks.
 */
static struct td_error *untile_run(const struct untiling *untiling, uint64_t address, uint64_t x0,
                                   uint64_t x1, uint64_t y0, uint64_t z0)
{
    const struct td_blocks *level = &untiling->level;
    const struct td_transfer *wanted = untiling->wanted;
    uint64_t first = x0 / TD_GROUP_WIDTH;
    uint64_t block_row = z0 / level->slices * level->down + y0 / level->rows;
    TD_TRY(td_work_check());
    TD_TRY(td_read(untiling->device, address + (block_row * level->across + first) * level->bytes,
                   untiling->blocks, (td_divide_up(x1, TD_GROUP_WIDTH) - first) * level->bytes));
    uint64_t y1 = end_of_unit(y0, level->rows, wanted->y + wanted->rows);
    uint64_t z1 = end_of_unit(z0, level->slices, wanted->z + wanted->slices);
    for (uint64_t z = z0; z < z1; z++)
        for (uint64_t y = y0; y < y1; y++) {
            char *row = untiling->out +
                        ((z - wanted->z) * wanted->rows + y - wanted->y) * wanted->row_bytes;
            uint64_t group = (z % level->slices * level->rows + y % level->rows) / TD_GROUP_HEIGHT;
            const char *groups = untiling->blocks + group * TD_GROUP_BYTES;
            for (uint64_t x = x0, end; x < x1; x = end) {
                end = td_min((x | (untiling->together - 1)) + 1, x1);
                memcpy(row + (x - wanted->x),
                       groups + (x / TD_GROUP_WIDTH - first) * level->bytes +
                           (untiling->columns[x % TD_GROUP_WIDTH] ^
                            untiling->rows[y % TD_GROUP_HEIGHT]),
                       end - x);
            }
        }
    return NULL;
}

struct td_error *td_untile(const struct td_tiling *tiling, const struct td_space *device,
                           const struct td_transfer *transfer, void *buffer)
{
    struct td_transfer wanted = *transfer;
    uint64_t address = tiling->address;
    if (tiling->layout.shape != TD_SHAPE_3D) {
        address += wanted.z * tiling->layer_stride;
        wanted.z = 0;
    }
    struct td_blocks level = td_tiling_blocks(tiling);
    uint64_t run_blocks = td_max(td_min(level.across, TD_STAGING_BYTES / level.bytes), 1);
    TD_AUTO_FREE char *blocks = malloc(run_blocks * level.bytes);
    if (!blocks)
        return td_error_no_memory();
    struct untiling untiling = {level,  device, &wanted,
                                blocks, buffer, .together = bytes_together(tiling->swizzle)};
    for (uint32_t x = 0; x < TD_GROUP_WIDTH; x++)
        untiling.columns[x] = td_swizzled(tiling->swizzle, x, 0);
    for (uint32_t y = 0; y < TD_GROUP_HEIGHT; y++)
        untiling.rows[y] = td_swizzled(tiling->swizzle, 0, y);

    uint64_t x_end = wanted.x + wanted.row_bytes, y_end = wanted.y + wanted.rows;
    uint64_t z_end = wanted.z + wanted.slices;
    for (uint64_t z = wanted.z; z < z_end; z = end_of_unit(z, level.slices, z_end))
        for (uint64_t y = wanted.y; y < y_end; y = end_of_unit(y, level.rows, y_end))
            for (uint64_t x = wanted.x, end; x < x_end; x = end) {
                end = end_of_unit(x, run_blocks * TD_GROUP_WIDTH, x_end);
                TD_TRY(untile_run(&untiling, address, x, end, y, z));
            }
    return NULL;
}
