/* The rules of CUDA's texture unit. They only explain a fetch: its value is the hardware's. */
#ifndef TD_SAMPLING_H
#define TD_SAMPLING_H

#include "td_texture.h"

/* Whether a fetch turns the stored integers into floats of 0..1 or -1..1. */
TD_API bool td_is_promoted(const struct td_description *texture);
/* Whether coordinates run from 0 to 1, as a mipmapped texture's do whatever its sampler says. */
TD_API bool td_is_normalized(const struct td_description *texture);
/* After the sampler's bias and clamps. A fraction blends two levels. */
TD_API double td_reached_level(const struct td_description *texture, double lod);
/* A bit for each level that the clamps leave. */
uint32_t td_reachable_levels(const struct td_description *texture);

/* A fetch's arguments, as the user gave them. */
struct td_query {
    uint32_t axes;
    double at[3];
    bool has_layer;
    uint32_t layer;
    bool has_lod;
    double lod;
};

/* Where one coordinate lands. */
struct td_landing {
    uint32_t size;
    double position; /* in texels: texel i covers i up to i + 1 */
    uint32_t mode;   /* the enum td_address that takes effect */
    bool outside;    /* it came into play */
    uint32_t taps;
    int64_t texel[2]; /* -1 for the border */
    double weight[2];
};

struct td_tap {
    uint32_t level;
    bool border;
    uint32_t texel[3];
    double weight;
};

enum td_sampling_limit {
    TD_MOST_TAPS = 16,
    TD_WEIGHT_STEPS = 256, /* filter weights have 8 fractional bits */
};

struct td_footprint {
    double level;
    uint32_t layer;
    uint32_t face;
    uint32_t axes;
    struct td_landing landing[3]; /* in the finest level used */
    uint32_t taps;
    struct td_tap tap[TD_MOST_TAPS];
};

/* The query must suit the texture's shape. */
TD_API void td_footprint_locate(const struct td_description *texture, const struct td_query *query,
                                TD_OUT struct td_footprint *footprint);

struct td_explanation {
    struct td_query query; /* in the precision that the hardware takes */
    struct td_fetched fetched;
    struct td_footprint footprint;
    struct td_format stored_format;
    double stored[TD_MOST_TAPS][4];
};

/* Fetches through the program's sampler, and reads the texels behind the value. */
TD_API struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                                   TD_OUT struct td_explanation *explanation);

#endif
