#include "strips.h"
#include "arithmetic.h"
#include "cleanup.h"

enum {
    EMPTY_STRIPS = 16,
    EMPTY_STRIP_BYTES = 64 << 10,
};

struct strip {
    struct td_plane plane;
    struct td_box box;
};

/* Returns where the `index`th of `count` pieces starts, if they spread evenly over `total`. */
static uint64_t spread(uint64_t total, uint64_t piece, uint32_t index, uint32_t count)
{
    uint64_t centre = total * (2 * index + 1) / (2 * (uint64_t)count);
    return td_min(centre - td_min(centre, piece / 2), total - piece);
}

/*
 * Cuts at most `count` strips of at most `limit` bytes along the part's diagonal, and returns how
 * many. Strips of a small part cover it.
 */
static uint32_t cut_strips(struct td_format format, const struct td_part *part, uint64_t limit,
                           uint32_t count, struct strip *strips)
{
    const struct td_box *box = &part->box;
    uint32_t block = td_type_info(format.type)->block;
    uint64_t all_columns = td_divide_up(box->width, block);
    uint64_t all_rows = td_divide_up(box->height, block);
    uint64_t slices = (uint64_t)box->depth * part->faces * part->layers;
    uint64_t columns = td_min(all_columns, limit / td_format_bytes(format));
    uint64_t rows = td_min(all_rows, limit / td_format_bytes(format) / columns);
    count =
        td_min(count, td_divide_up(all_columns, columns) * td_divide_up(all_rows, rows) * slices);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t slice = spread(slices, 1, i, count);
        uint64_t image = slice / box->depth;
        uint32_t x = spread(all_columns, columns, i, count) * block;
        uint32_t y = spread(all_rows, rows, i, count) * block;
        strips[i] = (struct strip){{part->level, part->first_layer + image / part->faces,
                                    part->first_face + image % part->faces},
                                   {box->x + x, box->y + y, box->z + slice % box->depth,
                                    td_min(columns * block, box->width - x),
                                    td_min(rows * block, box->height - y), 1}};
    }
    return count;
}

struct td_error *td_part_looks_empty(struct td_source *source, const struct td_part *part,
                                     bool *empty)
{
    struct td_format format = source->layout.format;
    struct strip strips[EMPTY_STRIPS];
    uint32_t count = cut_strips(format, part, EMPTY_STRIP_BYTES, EMPTY_STRIPS, strips);
    TD_AUTO_FREE char *bytes = malloc(EMPTY_STRIP_BYTES);
    if (!bytes)
        return td_error_no_memory();
    *empty = true;
    for (uint32_t i = 0; i < count && *empty; i++) {
        /* The middle is the likeliest to hold something. */
        const struct strip *strip = &strips[(i + count / 2) % count];
        TD_TRY(td_source_read(source, &strip->plane, &strip->box, bytes));
        *empty = !bytes[0] && !memcmp(bytes, bytes + 1, td_box_bytes(format, &strip->box) - 1);
    }
    return NULL;
}
