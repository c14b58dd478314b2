/* Where each slice, face, layer and level lies in a picture. */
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

/* One part's images, row by row. Places are in texels, before any zoom. */
struct td_block {
    struct td_images images; /* as they are drawn */
    uint64_t image_texels;   /* fewer than that size holds, where a folded row ends short */
    uint64_t columns;
    uint64_t x, y;
};

struct td_grid {
    uint32_t width, height; /* in pixels */
    uint32_t zoom;
    bool has_gaps;
    uint32_t fold; /* as in td_mapping */
    struct td_block blocks[TD_MAX_PARTS];
};

struct td_images td_part_images(const struct td_part *part);
/* Refuses no parts, too many, or an empty one. */
struct td_error *td_require_parts(const struct td_part *parts, uint32_t count);
/* Refuses more than TD_MAX_PIXELS. */
struct td_error *td_grid_lay_out(const struct td_part *parts, uint32_t count, uint32_t zoom,
                                 struct td_grid *grid);

#endif
