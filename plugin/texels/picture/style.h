/*
 * A style says how a picture shows values. It holds the user's options and what the data decides.
 *
 * td_style_parse starts it from the options, td_style_fit completes it from the statistics, and
 * td_shade applies it. It is plain data, but borrows the strings in the options.
 */
#ifndef TD_STYLE_H
#define TD_STYLE_H

#include "ends.h"
#include "spread.h"
#include "td_picture.h"

/* A picture is nearly black if its values stay below this share of the range. */
#define TD_DIM_SHARE (1.0 / 8)

struct td_style {
    struct td_format format;
    struct td_picture_options options;
    bool alpha;
    struct td_palette palette; /* used when one channel is shown */
    struct td_mapping mapping;
    /* The mapping's range and fill, and the rest, are set by td_style_fit. */
    unsigned scaled;   /* a bit for each channel that the range applies to */
    double alpha_high; /* alpha runs from 0 to this; if this is 0, alpha shares the range */
    bool marks;        /* some texels get the colour of NaN, infinity, fill or a hole */
    uint32_t pixel_bytes;
};

/* Checks the options against the format, and starts the style from them. */
struct td_error *td_style_parse(struct td_format format, const struct td_picture_options *options,
                                struct td_style *style);
/* Returns the value of white in an 8-bit unsigned or bool format, and 0 for any other. */
double td_style_white(const struct td_style *style);
/*
 * Says whether such a format keeps that scale, and so needs no statistics unless there are holes.
 */
bool td_style_is_fixed(const struct td_style *style);
/* Says whether the format has floats, and the range lies in 0..1. */
bool td_style_is_unit(const struct td_style *style, struct td_value_range range);
/* Says whether td_style_fit will look at its `ends`. */
bool td_style_needs_ends(const struct td_style *style);
/* Chooses the range, the fill value and the size of a pixel, from `count` parts' statistics. */
void td_style_fit(struct td_style *style, const struct td_stats *stats, uint32_t count,
                  const struct td_ends *ends);
/*
 * Fits a style of floats as if its values were all finite, and in 0..1 unless a range was given.
 * Most such pictures are. Returns false, and changes nothing, for any other kind of style.
 */
bool td_style_guess(struct td_style *style);
/* Says whether a guess could still be right, given totals for each channel. */
bool td_style_may_fit(const struct td_style *guess, const struct td_sums *sums);
/* Says whether two fittings of one style give every texel the same colour. */
bool td_style_paints_alike(const struct td_style *a, const struct td_style *b);
/* Sets the mapping's `dim_top` if the picture is nearly black. */
void td_style_note_if_dim(struct td_style *style, const struct td_stats *stats, uint32_t count);

#endif
