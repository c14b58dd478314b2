/* The rules of CUDA's texture unit. They only explain a fetch: its value is the hardware's. */
#ifndef TD_FETCH_H
#define TD_FETCH_H

#include "td_findings.h"
#include "td_sampler.h"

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

/* What the programmer may have meant instead. */
enum td_alternative_kind {
    TD_ALTERNATIVE_NORMALIZED, /* coordinates */
    TD_ALTERNATIVE_TEXELS,
    TD_ALTERNATIVE_CENTRE,
    TD_ALTERNATIVE_LINEAR, /* colours, with sRGB off */
    TD_ALTERNATIVE_LEVEL,  /* with no bias or clamp */
    TD_ALTERNATIVE_COUNT,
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
    struct td_findings mismatches; /* How the kernel's call differs from what it is given. */
    bool faults;                   /* One of those ends the kernel, */
    bool traps;                    /* and that is an access outside a surface. */
    struct td_footprint footprint;
    struct td_format stored_format;
    double stored[TD_MOST_TAPS][4];
    uint32_t alternatives; /* a bit for each enum td_alternative_kind that is worth a remark */
    struct td_fetched tried[TD_ALTERNATIVE_COUNT];
};

/* Makes the fetch through the program's sampler, or looks up what a surface access meets. */
TD_API struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                                   TD_OUT struct td_explanation *explanation);

#endif
