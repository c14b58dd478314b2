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

/* What a fetch returns. */
struct td_format td_fetched_format(const struct td_description *texture);
/* The enum td_fetch_shape of the fetch that suits it. */
uint32_t td_fitting_shape(const struct td_description *texture);
/* Whether a fetch may meet the border, and its colour is not known. */
bool td_lacks_border(const struct td_description *texture);

enum td_access {
    TD_ACCESS_FITTING, /* no kernel's: the fetch that suits the texture */
    TD_ACCESS_FETCH,
    TD_ACCESS_READ, /* of a surface */
    TD_ACCESS_WRITE,
};

/* Numbered as in the runtime. */
enum td_boundary {
    TD_BOUNDARY_ZERO,
    TD_BOUNDARY_CLAMP,
    TD_BOUNDARY_TRAP,
};

/* The function that a kernel calls, or its instruction. */
struct td_kernel_call {
    uint32_t access;       /* enum td_access */
    uint32_t shape;        /* enum td_fetch_shape */
    struct td_format type; /* of the result. An instruction has none, but: */
    uint32_t mask;         /* a bit for each channel that a fetch delivers */
    uint32_t bytes;        /* of a surface access */
    uint32_t boundary;     /* enum td_boundary */
    uint32_t component;    /* of a gather */
    uint8_t written[16];
};

/* A fetch's arguments, as the user or the kernel gave them. On a surface, x is in bytes. */
struct td_query {
    uint32_t axes;
    double at[3];
    bool has_layer;
    uint32_t layer; /* on a surface, faces count as layers */
    bool has_lod;
    double lod;
    bool has_gradient;
    double dx[3];
    double dy[3];
    struct td_kernel_call call;
};

/* Where one coordinate lands. */
struct td_landing {
    uint32_t size;
    double position;      /* in texels: texel i covers i up to i + 1 */
    double filter_start;  /* where a linear filter's two texels begin, after all rounding */
    uint32_t cut_to_bits; /* 0, unless the coordinate's limited precision has moved the fetch */
    uint32_t mode;        /* the enum td_address that takes effect */
    bool outside;         /* it came into play */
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
    TD_BELOW_ALL_LEVELS = 32, /* the compiler gives a fetch with no level of detail minus this */
    TD_WEIGHT_STEPS = 256,    /* filter weights have 8 fractional bits */
};

struct td_footprint {
    double lod;   /* from gradients it is an estimate, so no taps are given that depend on it */
    double level; /* after the sampler's bias and clamps */
    uint32_t layer;
    uint32_t face;
    uint32_t axes;
    struct td_landing landing[3]; /* in the finest level used */
    uint32_t taps;
    struct td_tap tap[TD_MOST_TAPS];
};

/* The query must suit the texture's shape. A gather's taps are in the order of its result. */
TD_API void td_footprint_locate(const struct td_description *texture, const struct td_query *query,
                                TD_OUT struct td_footprint *footprint);

/* How a kernel's call differs from what the texture or surface is. */
enum td_mismatch_kind {
    TD_MISMATCH_OBJECT = 1, /* a fetch from a surface, or the reverse */
    TD_MISMATCH_GEOMETRY = 2,
    TD_MISMATCH_NUMBER = 4, /* floats for integers, or the reverse */
    TD_MISMATCH_NARROW = 8,
    TD_MISMATCH_SIGN = 16,
    TD_MISMATCH_CHANNELS = 32,
    TD_MISMATCH_SIZE = 64, /* of a surface access */
    TD_MISMATCH_OFFSET = 128,
    TD_MISMATCH_TRAP = 256,
};

/* What the programmer may have meant instead. */
enum td_trial_kind {
    TD_TRIAL_NORMALIZED, /* coordinates */
    TD_TRIAL_TEXELS,
    TD_TRIAL_CENTRE,
    TD_TRIAL_LINEAR, /* colours, with sRGB off */
    TD_TRIAL_LEVEL,  /* with no bias or clamp */
    TD_TRIAL_COUNT,
};

/* Its format has no channels if there is no value. */
struct td_fetched {
    struct td_format format;
    uint8_t bytes[16];
};

struct td_explanation {
    struct td_query query; /* in the precision that the hardware takes */
    struct td_fetched fetched;
    bool hole;
    uint32_t mismatches; /* enum td_mismatch_kind */
    struct td_footprint footprint;
    struct td_format stored_format;
    double stored[TD_MOST_TAPS][4];
    uint32_t trials; /* a bit for each enum td_trial_kind that is worth a remark */
    struct td_fetched tried[TD_TRIAL_COUNT];
};

/* Makes the fetch through the program's sampler, or looks up what a surface access meets. */
TD_API struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                                   TD_OUT struct td_explanation *explanation);

#endif
