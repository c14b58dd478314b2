/* How the measures of a series get through it in bounded time. */
#ifndef TD_CHUNKS_H
#define TD_CHUNKS_H

#include "arithmetic.h"
#include "series.h"

#include <math.h>

enum {
    LANES = 8,
    CHUNK = 240,      /* a multiple of LANES and of every number of channels that is tried */
    COMPARED = 16384, /* numbers, at most, in one measure */
};

/* The `n`th of a series of places below `count` that never falls into step with rows. */
static inline uint64_t scattered(uint64_t n, uint64_t count)
{
    return (n * 0x9e3779b9U & UINT32_MAX) * count >> 32;
}

/* In lanes, since a compiler may not reorder one sum of floats. */
static inline double distance(const float *a, const float *b, uint64_t count)
{
    float lanes[LANES] = {0}, sum = 0;
    uint64_t i = 0;
    for (; i + LANES <= count; i += LANES)
        for (uint32_t lane = 0; lane < LANES; lane++)
            lanes[lane] += fabsf(a[i + lane] - b[i + lane]);
    for (; i < count; i++)
        sum += fabsf(a[i] - b[i]);
    for (uint32_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* From the start of one chunk to the next, so that about COMPARED numbers are looked at. */
static inline uint64_t chunk_step(const struct td_series *series, uint64_t length)
{
    return CHUNK * td_divide_up(td_max(length, 1) * series->count, COMPARED);
}

#endif
