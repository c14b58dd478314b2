/*
 * This header declares the fetch kernel's one parameter, and the choice of its variant. The plugin
 * fills them in. NVRTC compiles this header too, and has no <stdint.h>.
 */
#ifndef TD_FETCH_JOB_H
#define TD_FETCH_JOB_H

#ifdef __CUDACC_RTC__
typedef int int32_t;
typedef unsigned int uint32_t;
typedef unsigned long long uint64_t;
#else
#include <stdint.h>
#endif

/* These choose the fetch function: tex1Dfetch, tex1D, tex2D and so on. */
enum td_fetch_shape {
    TD_FETCH_LINEAR,
    TD_FETCH_1D,
    TD_FETCH_2D,
    TD_FETCH_3D,
    TD_FETCH_CUBE,
    TD_FETCH_1D_LAYERED,
    TD_FETCH_2D_LAYERED,
    TD_FETCH_CUBE_LAYERED,
    TD_FETCH_GATHER, /* tex2Dgather */
    TD_FETCH_SHAPES,
};

enum td_return {
    TD_RETURN_FLOAT,
    TD_RETURN_INT,
    TD_RETURN_UINT,
    TD_RETURN_TYPES,
};

/* Each variant of the kernel is compiled to a cubin of its own. */
struct td_variant {
    uint32_t shape;   /* enum td_fetch_shape */
    uint32_t returns; /* enum td_return */
    /*
     * A fetch with gradients has its own variant, since in three dimensions it calls the driver's
     * code, and needs a stack.
     */
    uint32_t gradient;
};

/* These are the arguments of one fetch, as a kernel would write them. */
struct td_point {
    float at[3];
    int32_t index; /* Linear memory uses this instead of `at`. */
    int32_t layer;
    uint32_t has_lod;
    float lod;
    float dx[3];
    float dy[3];
    uint32_t component; /* of a gather */
};

/* The kernel runs one thread for each texel of `extent`, and packs their results at `out`. */
struct td_fetch_job {
    uint64_t texture;
    uint64_t out;
    struct td_point point;
    /*
     * If this is set, each thread fetches at the centre of its texel in the box, and not at the
     * point's coordinates.
     */
    uint32_t centres;
    uint32_t origin[3];
    uint32_t extent[3];
    float unit[3]; /* texels in one unit of the coordinates */
    uint32_t face;
    uint32_t channels;
    uint32_t channel_bytes;
    uint32_t holes; /* If set, each result is one byte, which is 1 where no memory is mapped. */
};

#endif
