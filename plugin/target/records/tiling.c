#include "tiling.h"

#include "arithmetic.h"
#include "cleanup.h"

#define GOB_WIDTH 64 /* in bytes */
#define GOB_HEIGHT 8 /* in rows */
#define GOB_BYTES 512
#define RUN_BYTES 16 /* This many bytes of a row stay together in a GOB. */

struct td_blocks td_tiling_blocks(const struct td_tiling *tiling)
{
    const struct td_layout *layout = &tiling->layout;
    uint64_t rows = td_divide_up(layout->height, td_type_info(layout->format.type)->block);
    struct td_blocks blocks = {
        .rows = GOB_HEIGHT << tiling->height_log2,
        .slices = (uint64_t)1 << tiling->depth_log2,
        .across = td_divide_up(td_row_bytes(layout->format, layout->width), GOB_WIDTH),
    };
    blocks.bytes = GOB_WIDTH * blocks.rows * blocks.slices;
    blocks.down = td_divide_up(rows, blocks.rows);
    blocks.deep = td_divide_up(layout->depth, blocks.slices);
    return blocks;
}

/*
 * `x` counts bytes. From the lowest up, the bits of an offset inside a GOB are x0 to x3, y0, y1,
 * x4, y2 and x5.
 */
static uint64_t offset_in_block(const struct td_blocks *level, uint64_t x, uint64_t y, uint64_t z)
{
    uint64_t gob = (z % level->slices * level->rows + y % level->rows) / GOB_HEIGHT;
    return gob * GOB_BYTES +
           ((x & 15) | (y & 3) << 4 | (x & 16) << 2 | (y & 4) << 5 | (x & 32) << 3);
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
    uint64_t first = x0 / GOB_WIDTH;
    uint64_t block_row = z0 / level->slices * level->down + y0 / level->rows;
    TD_TRY(td_work_check());
    TD_TRY(td_read(untiling->device, address + (block_row * level->across + first) * level->bytes,
                   untiling->blocks, (td_divide_up(x1, GOB_WIDTH) - first) * level->bytes));
    uint64_t y1 = end_of_unit(y0, level->rows, wanted->y + wanted->rows);
    uint64_t z1 = end_of_unit(z0, level->slices, wanted->z + wanted->slices);
    for (uint64_t z = z0; z < z1; z++)
        for (uint64_t y = y0; y < y1; y++) {
            char *row = untiling->out +
                        ((z - wanted->z) * wanted->rows + y - wanted->y) * wanted->row_bytes;
            for (uint64_t x = x0, end; x < x1; x = end) {
                end = end_of_unit(x, RUN_BYTES, x1);
                memcpy(row + (x - wanted->x),
                       untiling->blocks + (x / GOB_WIDTH - first) * level->bytes +
                           offset_in_block(level, x, y, z),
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
    struct untiling untiling = {level, device, &wanted, blocks, buffer};

    uint64_t x_end = wanted.x + wanted.row_bytes, y_end = wanted.y + wanted.rows;
    uint64_t z_end = wanted.z + wanted.slices;
    for (uint64_t z = wanted.z; z < z_end; z = end_of_unit(z, level.slices, z_end))
        for (uint64_t y = wanted.y; y < y_end; y = end_of_unit(y, level.rows, y_end))
            for (uint64_t x = wanted.x, end; x < x_end; x = end) {
                end = end_of_unit(x, run_blocks * GOB_WIDTH, x_end);
                TD_TRY(untile_run(&untiling, address, x, end, y, z));
            }
    return NULL;
}
