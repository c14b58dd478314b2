/*
 * This module explains one fetch or surface access, for `texfetch`. The caller describes it in a
 * td_query, and td_explain fills in the caller's td_explanation, which is plain data.
 *
 * A fetch's value always comes from the hardware. The rules of the texture unit that are modelled
 * here only explain it. They give its "footprint": the texels that it blends, each of which is a
 * "tap" with a weight.
 */
#ifndef TD_FETCH_H
#define TD_FETCH_H

#include "td_findings.h"
#include "td_sampler.h"

enum td_access {
    TD_ACCESS_FITTING, /* not a kernel's call, but whichever fetch suits the texture */
    TD_ACCESS_FETCH,
    TD_ACCESS_READ, /* of a surface */
    TD_ACCESS_WRITE,
};

/* The function that a kernel calls or, in optimised code, the instruction that it runs. */
struct td_kernel_call {
    uint32_t access; /* enum td_access */
    uint32_t shape;  /* enum td_fetch_shape */
    /* This is the result's. PTX gives it no channels, and machine code no type either. */
    struct td_format type;
    uint32_t mask;       /* a bit for each channel that a fetch delivers */
    uint32_t bytes;      /* of a surface access */
    uint32_t boundary;   /* enum td_boundary */
    uint32_t component;  /* of a gather */
    uint8_t written[16]; /* what a surface write stores */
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

/* Where one coordinate lands on its axis. */
struct td_landing {
    uint32_t size;        /* of the axis, in texels */
    double position;      /* in texels: texel i covers i up to i + 1 */
    double filter_start;  /* where a linear filter's two texels begin, after all rounding */
    uint32_t cut_to_bits; /* 0, unless the coordinate's limited precision has moved the fetch */
    uint32_t mode;        /* the enum td_address that takes effect */
    bool outside;         /* a tap lies outside, so the mode came into play */
    uint32_t taps;        /* 1 or 2 */
    int64_t texel[2];     /* -1 for the border */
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
    TD_BELOW_ALL_LEVELS = 32, /* a fetch with no level of detail passes minus this */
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

/*
 * Works out the footprint of a query, which must suit the texture's shape. A gather's taps are in
 * the order of its result.
 */
TD_API void td_footprint_locate(const struct td_description *texture, const struct td_query *query,
                                TD_OUT struct td_footprint *footprint);

/* An alternative is a fetch that the programmer may have meant in place of this one. */
enum td_alternative_kind {
    TD_ALTERNATIVE_NORMALIZED, /* with normalised coordinates */
    TD_ALTERNATIVE_TEXELS,     /* with coordinates that count texels */
    TD_ALTERNATIVE_CENTRE,     /* half a texel further on */
    TD_ALTERNATIVE_LINEAR,     /* with sRGB decoding off */
    TD_ALTERNATIVE_LEVEL,      /* with no bias or clamp */
    TD_ALTERNATIVE_COUNT,
};

/* The result of a fetch. Its format has no channels if there is no value. */
struct td_fetched {
    struct td_format format;
    uint8_t bytes[16];
};

struct td_explanation {
    struct td_query query; /* in the precision that the hardware takes */
    struct td_fetched fetched;
    bool hole;                     /* A sparse texture has no memory there. */
    struct td_findings mismatches; /* How the kernel's call differs from what it is given. */
    bool faults;                   /* One of the mismatches ends the kernel. */
    bool traps;                    /* That mismatch is an access outside a surface. */
    struct td_footprint footprint;
    struct td_format stored_format;
    double stored[TD_MOST_TAPS][4]; /* each tap's stored channels */
    uint32_t alternatives; /* a bit for each enum td_alternative_kind that is worth a remark */
    struct td_fetched tried[TD_ALTERNATIVE_COUNT]; /* what those alternatives return */
};

/* Makes the fetch through the program's sampler, or looks up what a surface access meets. */
TD_API struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                                   TD_OUT struct td_explanation *explanation);

#endif
