#include "grid.h"

#include "arithmetic.h"

#include <inttypes.h>
#include <math.h>

/* libpng, and so most viewers, refuse a longer side. */
#define LONGEST_ROW 1000000

struct td_images td_part_images(const struct td_part *part)
{
    const struct td_box *box = &part->box;
    uint64_t planes = (uint64_t)part->layers * part->faces;
    if (part->axes & TD_AXIS_Z) {
        if (!(part->axes & TD_AXIS_X) && box->width == 1)
            return (struct td_images){box->height, box->depth, planes};
        if (!(part->axes & TD_AXIS_Y) && box->height == 1)
            return (struct td_images){box->width, box->depth, planes};
    }
    return (struct td_images){box->width, box->height, td_multiply(planes, box->depth)};
}

struct td_error *td_require_parts(const struct td_part *parts, uint32_t count)
{
    if (!count || count > TD_MAX_PARTS)
        return td_error_create(TD_ERROR_INPUT, "a file holds 1 to %d levels", TD_MAX_PARTS);
    for (uint32_t i = 0; i < count; i++)
        if (!td_part_texels(&parts[i]))
            return td_error_create(TD_ERROR_INPUT, "the part asked for has no texels");
    return NULL;
}

static uint64_t column_count(const struct td_part *part, struct td_images images, bool lines)
{
    if (lines)
        return 1;
    if (part->faces > 1 && part->layers > 1)
        return part->faces;
    return (uint64_t)ceil(sqrt((double)images.count));
}

/*
 * Returns the width to fold a single long row to, or 0 if it needs no folding. The width is a power
 * of two that gives roughly a square.
 */
static uint32_t fold_for(struct td_images images, uint32_t zoom)
{
    if (images.height > 1 || (uint64_t)images.width * zoom <= LONGEST_ROW)
        return 0;
    uint64_t fold = 1;
    while (fold * fold < images.width)
        fold *= 2;
    return fold;
}

/*
 * The first level is on the left, and the others form a column beside it. Images that are one texel
 * high are all stacked instead.
 */
static void place_areas(const struct td_part *parts, uint32_t count, struct td_grid *grid,
                        uint64_t *width, uint64_t *height)
{
    bool lines = td_part_images(&parts[0]).height == 1;
    uint64_t x = 0, y = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct td_images images = td_part_images(&parts[i]);
        uint64_t texels = (uint64_t)images.width * images.height;
        if (grid->fold && texels > grid->fold)
            images = (struct td_images){grid->fold, td_divide_up(texels, grid->fold), images.count};
        uint64_t columns = column_count(&parts[i], images, lines);
        grid->areas[i] = (struct td_grid_area){images, texels, columns, x, y};
        y = td_add(y, td_multiply(td_divide_up(images.count, columns), images.height));
        *width = td_max(*width, td_add(x, td_multiply(columns, images.width)));
        *height = td_max(*height, y);
        if (i == 0 && !lines) {
            x = *width;
            y = 0;
        }
    }
}

struct td_error *td_grid_lay_out(const struct td_part *parts, uint32_t count, uint32_t zoom,
                                 struct td_grid *grid)
{
    TD_TRY(td_require_parts(parts, count));
    uint64_t width = 0, height = 0, texels = 0;
    grid->zoom = zoom ? zoom : 1;
    grid->fold = fold_for(td_part_images(parts), grid->zoom);
    place_areas(parts, count, grid, &width, &height);
    for (uint32_t i = 0; i < count; i++)
        texels = td_add(texels, td_part_texels(&parts[i]));
    grid->has_gaps = texels < td_multiply(width, height);
    width = td_multiply(width, grid->zoom);
    height = td_multiply(height, grid->zoom);
    if (td_multiply(width, height) > TD_MAX_PIXELS)
        return td_error_create(TD_ERROR_INPUT,
                               "a picture of %" PRIu64 "x%" PRIu64 " is over the limit of %d "
                               "million pixels; choose a part with --slice, --level or --region, "
                               "%sor write .npy",
                               width, height, TD_MAX_PIXELS / 1000000,
                               zoom > 1 ? "lower --zoom, " : "");
    grid->width = width;
    grid->height = height;
    return NULL;
}
