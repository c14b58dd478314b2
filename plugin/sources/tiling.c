#include "tiling.h"

#include "arithmetic.h"
#include "cleanup.h"

#define GOB_WIDTH 64
#define GOB_HEIGHT 8
#define GOB_BYTES 512
#define RUN_BYTES 16 /* stay together in a GOB */

struct level {
    uint64_t block_rows, block_slices, block_bytes;
    uint64_t across, down, deep; /* in blocks */
};

static uint64_t shrunk(uint32_t log2, uint64_t needed)
{
    while (log2 && (uint64_t)1 << (log2 - 1) >= needed)
        log2--;
    return (uint64_t)1 << log2;
}

static struct level level_of(const struct td_tiling *tiling, uint32_t index)
{
    struct td_format format = tiling->layout.format;
    struct td_box box = td_level_part(&tiling->layout, index).box;
    uint64_t rows = td_divide_up(box.height, td_type_info(format.type)->block);
    struct level level = {
        .block_rows = GOB_HEIGHT * shrunk(tiling->height_log2, td_divide_up(rows, GOB_HEIGHT)),
        .block_slices = shrunk(tiling->depth_log2, box.depth),
        .across = td_divide_up(td_row_bytes(format, box.width), GOB_WIDTH),
    };
    level.block_bytes = GOB_WIDTH * level.block_rows * level.block_slices;
    level.down = td_divide_up(rows, level.block_rows);
    level.deep = td_divide_up(box.depth, level.block_slices);
    return level;
}

uint64_t td_tiling_level_offset(const struct td_tiling *tiling, uint32_t level)
{
    uint64_t offset = 0;
    for (uint32_t i = 0; i < level; i++) {
        struct level before = level_of(tiling, i);
        offset += before.across * before.down * before.deep * before.block_bytes;
    }
    return offset;
}

uint64_t td_tiling_layer_stride(const struct td_tiling *tiling)
{
    uint64_t block = level_of(tiling, 0).block_bytes;
    return td_divide_up(td_tiling_level_offset(tiling, tiling->layout.levels), block) * block;
}

static uint64_t offset_in_block(const struct level *level, uint64_t x, uint64_t y, uint64_t z)
{
    uint64_t gob =
        (z % level->block_slices * level->block_rows + y % level->block_rows) / GOB_HEIGHT;
    return gob * GOB_BYTES +
           ((x & 15) | (y & 3) << 4 | (x & 16) << 2 | (y & 4) << 5 | (x & 32) << 3);
}

static uint64_t end_of_unit(uint64_t position, uint64_t unit, uint64_t limit)
{
    return td_min((position / unit + 1) * unit, limit);
}

struct job {
    struct level level;
    td_accessor read;
    const struct td_transfer *wanted;
    char *blocks;
    char *out;
};

/* Copies out the part of the transfer that lies in one run of blocks, starting at x, y, z. */
static struct td_error *untile_run(const struct job *job, uint64_t address, uint64_t x0,
                                   uint64_t x1, uint64_t y0, uint64_t z0)
{
    const struct level *level = &job->level;
    const struct td_transfer *wanted = job->wanted;
    uint64_t first = x0 / GOB_WIDTH;
    uint64_t block_row = z0 / level->block_slices * level->down + y0 / level->block_rows;
    TD_TRY(td_work_check());
    TD_TRY(job->read(address + (block_row * level->across + first) * level->block_bytes,
                     job->blocks, (td_divide_up(x1, GOB_WIDTH) - first) * level->block_bytes));
    uint64_t y1 = end_of_unit(y0, level->block_rows, wanted->y + wanted->rows);
    uint64_t z1 = end_of_unit(z0, level->block_slices, wanted->z + wanted->slices);
    for (uint64_t z = z0; z < z1; z++)
        for (uint64_t y = y0; y < y1; y++) {
            char *row =
                job->out + ((z - wanted->z) * wanted->rows + y - wanted->y) * wanted->row_bytes;
            for (uint64_t x = x0, end; x < x1; x = end) {
                end = end_of_unit(x, RUN_BYTES, x1);
                memcpy(row + (x - wanted->x),
                       job->blocks + (x / GOB_WIDTH - first) * level->block_bytes +
                           offset_in_block(level, x, y, z),
                       end - x);
            }
        }
    return NULL;
}

struct td_error *td_untile(const struct td_tiling *tiling, td_accessor read,
                           const struct td_transfer *transfer, void *buffer)
{
    struct td_transfer wanted = *transfer;
    uint32_t index = tiling->first_level + transfer->level;
    uint64_t address = tiling->address + td_tiling_level_offset(tiling, index);
    if (tiling->layout.shape != TD_SHAPE_3D) {
        address += wanted.z * td_tiling_layer_stride(tiling);
        wanted.z = 0;
    }
    struct level level = level_of(tiling, index);
    uint64_t run_blocks = td_max(td_min(level.across, TD_STAGING_BYTES / level.block_bytes), 1);
    TD_AUTO_FREE char *blocks = malloc(run_blocks * level.block_bytes);
    if (!blocks)
        return td_error_no_memory();
    struct job job = {level, read, &wanted, blocks, buffer};

    uint64_t x_end = wanted.x + wanted.row_bytes, y_end = wanted.y + wanted.rows;
    uint64_t z_end = wanted.z + wanted.slices;
    for (uint64_t z = wanted.z; z < z_end; z = end_of_unit(z, level.block_slices, z_end))
        for (uint64_t y = wanted.y; y < y_end; y = end_of_unit(y, level.block_rows, y_end))
            for (uint64_t x = wanted.x, end; x < x_end; x = end) {
                end = end_of_unit(x, run_blocks * GOB_WIDTH, x_end);
                TD_TRY(untile_run(&job, address, x, end, y, z));
            }
    return NULL;
}
