/* Texels to pixels. */
#ifndef TD_PICTURE_H
#define TD_PICTURE_H

#include "td_stats.h"

enum td_fill {
    TD_FILL_AUTO,
    TD_FILL_NONE,
    TD_FILL_VALUE,
};

/* How a range comes from the data. */
enum td_stretch {
    TD_STRETCH_AUTO, /* as MINMAX, less a few outliers that would leave the picture flat */
    TD_STRETCH_MINMAX,
    TD_STRETCH_PERCENT,
};

/* All zero gives the default picture. */
struct td_picture_options {
    TD_OR_NULL const char *channels; /* letters of "rgba", numbers such as "4,5,6", or NULL */
    TD_OR_NULL const char *colormap; /* or NULL */
    bool has_range;
    bool keep_range; /* the range is an earlier picture's stretch: still look for a fill */
    double low;
    double high;
    uint32_t stretch; /* enum td_stretch, for want of a range */
    double percent;   /* from 50, the middle values to keep; below, those to clip at each end */
    double exposure;  /* in stops */
    bool log;
    uint32_t fill; /* enum td_fill */
    double fill_value;
    bool srgb;
    bool flip;
    uint32_t zoom; /* 0 is 1 */
};

enum td_scaling {
    TD_SCALING_EXACT,     /* a data file: no mapping */
    TD_SCALING_AS_IS,     /* 8-bit unsigned values */
    TD_SCALING_UNIT,      /* 0..1 times 255 */
    TD_SCALING_STRETCHED, /* low..high, from the data */
    TD_SCALING_GIVEN,     /* low..high, from the options */
    TD_SCALING_TRUTH,     /* false is black, and true is white */
};

/* The values beyond one end of a range that came from the data. */
struct td_clipped {
    uint64_t count;
    double farthest;
    uint32_t level;
    struct td_position place; /* of the first texel that holds it */
};

/* How values became pixels. */
struct td_mapping {
    uint32_t scaling; /* enum td_scaling */
    double low;
    double high;
    bool has_fill;
    double fill_value;
    char channels[16];
    uint32_t colours; /* 1 to 3 */
    uint32_t picked;  /* one more, with alpha */
    uint8_t picks[4]; /* the texel's channel for each colour, then for alpha */
    double exposure;
    bool log;
    struct td_clipped below;
    struct td_clipped above;
    double dim_top; /* the greatest value, if the picture is nearly black for that; or 0 */
    uint32_t fold;  /* texels in each row, if one row was too long for a picture; or 0 */
};

struct td_picture {
    uint32_t width;
    uint32_t height;
    uint32_t channels; /* 1 grey, 3 RGB or 4 RGBA; 8 bits each, rows tightly packed */
    uint8_t *pixels;
    struct td_mapping mapping;
    uint32_t rows_held; /* all, unless it is being streamed: row y then lies at y % rows_held */
};

/*
 * Lays the parts (one a level) out in a grid. `stats` gets one entry a part. Bad options and too
 * many pixels are refused before any texel is read.
 */
TD_API struct td_error *td_picture_create(struct td_source *source, const struct td_part parts[],
                                          uint32_t count, const struct td_picture_options *options,
                                          struct td_stats stats[],
                                          TD_OUT struct td_picture **picture);
TD_API void td_picture_destroy(struct td_picture *picture);

/* On any thread: the rows below `rows` are done. Of those given before, only the last is still
 * held. */
typedef struct td_error *(*td_row_taker)(void *context, const struct td_picture *picture,
                                         uint32_t rows);

/* As td_picture_create. A single image is given out while it is painted, and is not held whole. */
struct td_error *td_picture_stream(struct td_source *source, const struct td_part parts[],
                                   uint32_t count, const struct td_picture_options *options,
                                   struct td_stats stats[], td_row_taker take, void *context,
                                   struct td_mapping *mapping);

struct td_palette {
    uint8_t colours[256][3];
};

/* The name of a colour map, or NULL past the last. */
TD_API TD_OR_NULL const char *td_colormap_name(uint32_t index);
TD_API struct td_error *td_colormap_find(const char *name, TD_OUT struct td_palette *palette);

/* The RGBA of texels that have no place on the scale. */
struct td_marks {
    uint8_t nan[4];
    uint8_t inf[4];
    uint8_t fill[4];
    uint8_t hole[4];
};

TD_API const struct td_marks *td_mark_colours(void);

#endif
