/*
 * This module turns texels of any type into a picture of 8-bit pixels. It chooses the range of
 * values to show, gives special colours to NaN and the like, and lays slices, faces, layers and
 * levels out in a grid. docs/pictures.md gives the rules.
 *
 * td_picture_create makes a whole picture, which the caller frees with td_picture_destroy.
 * td_picture_stream hands the rows to a callback instead, and leaves nothing to free.
 */
#ifndef TD_PICTURE_H
#define TD_PICTURE_H

#include "td_stats.h"

/*
 * A fill value is one with which a program marks unused texels, such as -1000 or FLT_MAX. It gets a
 * colour of its own, and is left out of the range.
 */
enum td_fill {
    TD_FILL_AUTO, /* look for one in the data */
    TD_FILL_NONE,
    TD_FILL_VALUE, /* the options give it */
};

/* To stretch a picture is to take its range from the data. These are the ways to do so. */
enum td_stretch {
    TD_STRETCH_AUTO, /* as MINMAX, less a few outliers that would leave the picture flat */
    TD_STRETCH_MINMAX,
    TD_STRETCH_PERCENT,
};

/* Options that are all zero give the default picture. */
struct td_picture_options {
    TD_OR_NULL const char *channels; /* letters of "rgba", numbers such as "4,5,6", or NULL */
    TD_OR_NULL const char *colormap; /* or NULL */
    bool has_range;
    /* The range was taken from an earlier picture's data, so a fill value is still looked for. */
    bool keep_range;
    double low;
    double high;
    uint32_t stretch; /* enum td_stretch; used if there is no range */
    /*
     * From 50 up, this is the share of middle values to keep. Below 50, it is the share to clip at
     * each end.
     */
    double percent;
    double exposure; /* in stops */
    bool log;
    uint32_t fill; /* enum td_fill */
    double fill_value;
    bool srgb;
    bool flip;
    uint32_t zoom; /* pixels along each side of a texel; 0 means 1 */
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
    struct td_position place; /* the first texel that holds the farthest value */
};

/* A mapping records how values became pixels, so that the user can be told. */
struct td_mapping {
    uint32_t scaling; /* enum td_scaling */
    double low;
    double high;
    bool has_fill;
    double fill_value;
    char channels[16]; /* the channels shown, as --channels names them */
    uint32_t colours;  /* 1 to 3 */
    uint32_t picked;   /* `colours`, plus one if there is alpha */
    uint8_t picks[4];  /* the texel's channel for each colour, then for alpha */
    double exposure;
    bool log;
    struct td_clipped below;
    struct td_clipped above;
    /* The greatest value, if it is so small that the picture is nearly black; otherwise 0. */
    double dim_top;
    /*
     * A single row that is too long for a picture is folded into rows of this many texels. It is 0
     * if nothing was folded.
     */
    uint32_t fold;
};

struct td_picture {
    uint32_t width;
    uint32_t height;
    uint32_t channels; /* 1 grey, 3 RGB or 4 RGBA; 8 bits each, rows tightly packed */
    uint8_t *pixels;
    struct td_mapping mapping;
    /*
     * The number of rows in `pixels`. That is all of them unless the picture is streamed, when row
     * y lies at y % rows_held.
     */
    uint32_t rows_held;
};

/*
 * Paints the parts, one for each mip level, in a grid. `stats` receives one entry for each part.
 * Bad options and too many pixels are refused before any texel is read.
 */
TD_API struct td_error *td_picture_create(struct td_source *source, const struct td_part parts[],
                                          uint32_t count, const struct td_picture_options *options,
                                          struct td_stats stats[],
                                          TD_OUT struct td_picture **picture);
TD_API void td_picture_destroy(struct td_picture *picture);

/*
 * This is called, on any thread, when the first `rows` rows are painted. Of the rows that earlier
 * calls announced, only the last is still held.
 */
typedef struct td_error *(*td_row_callback)(void *context, const struct td_picture *picture,
                                            uint32_t rows);

/*
 * Paints as td_picture_create does, but gives the rows to `take`. A single image is given out while
 * it is painted, and is not held whole.
 */
struct td_error *td_picture_stream(struct td_source *source, const struct td_part parts[],
                                   uint32_t count, const struct td_picture_options *options,
                                   struct td_stats stats[], td_row_callback take, void *context,
                                   struct td_mapping *mapping);

struct td_palette {
    uint8_t colours[256][3];
};

/* Lists the colour maps by name. It returns NULL once `index` is past the last. */
TD_API TD_OR_NULL const char *td_colormap_name(uint32_t index);
TD_API struct td_error *td_colormap_find(const char *name, TD_OUT struct td_palette *palette);

/* Marks are the RGBA colours of texels whose values have no place in the range. */
struct td_marks {
    uint8_t nan[4];
    uint8_t inf[4];
    uint8_t fill[4];
    uint8_t hole[4];
};

TD_API const struct td_marks *td_mark_colours(void);

#endif
