/* How a picture shows values: the user's options, and what the data decides. */
#ifndef TD_STYLE_H
#define TD_STYLE_H

#include "ends.h"
#include "td_picture.h"

struct td_style {
    struct td_format format;
    struct td_picture_options options;
    uint32_t colours; /* 1 to 3 */
    bool alpha;
    uint8_t picks[4];          /* the texel's channel for each colour, then for alpha */
    struct td_palette palette; /* for one colour */
    /* The rest is set by td_style_fit. */
    struct td_mapping mapping;
    double alpha_high; /* alpha runs from 0 to this; or it is 0, and alpha shares the mapping */
    bool marks;        /* some texels get the colour of NaN, infinity, fill or a hole */
    uint32_t pixel_bytes;
};

/* Checks the options against the format. */
struct td_error *td_style_parse(struct td_format format, const struct td_picture_options *options,
                                struct td_style *style);
/* Whether the format is 8-bit unsigned, which needs no statistics unless there are holes. */
bool td_style_has_bytes(const struct td_style *style);
/* Whether td_style_fit looks at its `ends`. */
bool td_style_needs_ends(const struct td_style *style);
void td_style_fit(struct td_style *style, const struct td_stats *stats, uint32_t count,
                  const struct td_ends *ends);

#endif
