/* This file chooses the size of a band, and steps through a part of a texture band by band. */
#include "bands.h"

#include "arithmetic.h"

struct td_bands td_bands_begin(struct td_format format, const struct td_part *part, uint64_t limit)
{
    const struct td_box *box = &part->box;
    struct td_bands bands = {.format = format, .part = *part, .total = td_part_bytes(format, part)};
    if (!bands.total)
        return bands;
    /* A compressed format is cut only between its blocks, which have this many texels a side. */
    uint32_t block = td_type_info(format.type)->block;
    uint64_t row = td_row_bytes(format, box->width);
    uint64_t slice = td_multiply(row, td_divide_up(box->height, block));
    bands.step_x = td_min(box->width, td_multiply(limit / td_format_bytes(format), block));
    bands.step_y = td_min(box->height, td_multiply(td_max(limit / row, 1), block));
    bands.step_z = td_min(box->depth, td_max(limit / slice, 1));
    return bands;
}

/* Steps along one axis. Returns whether it wrapped round, so that the next axis has to step too. */
static bool advance(uint32_t *position, uint32_t step, uint32_t size)
{
    *position = size - *position > step ? *position + step : 0;
    return *position == 0;
}

bool td_bands_next(struct td_bands *bands, struct td_band *band)
{
    const struct td_part *part = &bands->part;
    const struct td_box *box = &part->box;
    struct td_position *at = &bands->at;
    if (!bands->total || at->layer == part->layers)
        return false;
    band->plane =
        (struct td_plane){part->level, part->first_layer + at->layer, part->first_face + at->face};
    band->box = (struct td_box){box->x + at->x,
                                box->y + at->y,
                                box->z + at->z,
                                td_min(bands->step_x, box->width - at->x),
                                td_min(bands->step_y, box->height - at->y),
                                td_min(bands->step_z, box->depth - at->z)};
    band->offset = bands->offset;
    band->bytes = td_box_bytes(bands->format, &band->box);
    bands->offset += band->bytes;
    if (advance(&at->x, bands->step_x, box->width) && advance(&at->y, bands->step_y, box->height) &&
        advance(&at->z, bands->step_z, box->depth) && advance(&at->face, 1, part->faces))
        at->layer++;
    return true;
}
