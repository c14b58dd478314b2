/* How a picture shows values: the user's options, and what the data decides. */
#ifndef TD_STYLE_H
#define TD_STYLE_H

#include "ends.h"
#include "spread.h"
#include "td_picture.h"

/* A picture is nearly black if its values stay below this share of the range. */
#define TD_DIM (1.0 / 8)

struct td_style {
    struct td_format format;
    struct td_picture_options options;
    bool alpha;
    struct td_palette palette; /* for one colour */
    struct td_mapping mapping;
    /* The mapping's range and fill, and the rest, are set by td_style_fit. */
    unsigned scaled;   /* a bit for each channel that the range applies to */
    double alpha_high; /* alpha runs from 0 to this; or it is 0, and alpha shares the mapping */
    bool marks;        /* some texels get the colour of NaN, infinity, fill or a hole */
    uint32_t pixel_bytes;
};

/* Checks the options against the format. */
struct td_error *td_style_parse(struct td_format format, const struct td_picture_options *options,
                                struct td_style *style);
/* The value of white in an 8-bit unsigned or bool format; otherwise 0. */
double td_style_white(const struct td_style *style);
/* Whether such a format keeps that scale, and so needs no statistics unless there are holes. */
bool td_style_is_fixed(const struct td_style *style);
/* Whether the format has floats, and the range lies in 0..1. */
bool td_style_is_unit(const struct td_style *style, struct td_value_range range);
/* Whether td_style_fit looks at its `ends`. */
bool td_style_needs_ends(const struct td_style *style);
void td_style_fit(struct td_style *style, const struct td_stats *stats, uint32_t count,
                  const struct td_ends *ends);
/* Sets the mapping's `dim_top`. */
void td_style_judge_light(struct td_style *style, const struct td_stats *stats, uint32_t count);

#endif
