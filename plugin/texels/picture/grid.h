/*
 * This module works out where each slice, face, layer and level lies in a picture. Each part gets
 * an area, in which its 2D images stand in rows and columns. A grid is plain data, and is computed
 * from the parts' sizes before any texel is read.
 */
#ifndef TD_GRID_H
#define TD_GRID_H

#include "td_source.h"

/* At four bytes a pixel this stays below 2^31, where stb_image_write's offsets overflow. */
#define TD_MAX_PIXELS 500000000
#define TD_MAX_PARTS 32

/* A tightly packed part, seen as equal images that follow one another. */
struct td_images {
    uint32_t width, height;
    uint64_t count;
};

/* An area holds one part's images, row by row. Its places are in texels, before any zoom. */
struct td_grid_area {
    struct td_images images; /* as they are drawn */
    uint64_t image_texels;   /* fewer than width x height, where a folded row ends short */
    uint64_t columns;
    uint64_t x, y;
};

struct td_grid {
    uint32_t width, height; /* in pixels */
    uint32_t zoom;
    bool has_gaps; /* some pixels belong to no image */
    uint32_t fold; /* as in td_mapping */
    struct td_grid_area areas[TD_MAX_PARTS];
};

/* An x or y slice of a volume counts as one image, with z downwards. */
struct td_images td_part_images(const struct td_part *part);
/* Refuses a list of parts that is empty or too long, or that has an empty part. */
struct td_error *td_require_parts(const struct td_part *parts, uint32_t count);
/* Lays the parts out, and refuses a picture of more than TD_MAX_PIXELS. */
struct td_error *td_grid_lay_out(const struct td_part *parts, uint32_t count, uint32_t zoom,
                                 struct td_grid *grid);

#endif
