/*
 * These helpers let a measure get through a series in bounded time. In place of every number, it
 * compares short runs of them, called "chunks", that are spread over each window.
 */
#ifndef TD_CHUNKS_H
#define TD_CHUNKS_H

#include "arithmetic.h"
#include "series.h"

#include <math.h>

enum {
    LANES = 8,        /* floats in an AVX2 register */
    CHUNK = 240,      /* a multiple of LANES and of every number of channels that is tried */
    COMPARED = 16384, /* about the most numbers that one measure compares */
};

/* This is 2^32 divided by the golden ratio, as in Fibonacci hashing. */
#define GOLDEN_RATIO_32 0x9e3779b9U

/* Returns the `n`th of a sequence of places below `count` that never falls into step with rows. */
static inline uint64_t scattered(uint64_t n, uint64_t count)
{
    return (n * GOLDEN_RATIO_32 & UINT32_MAX) * count >> 32;
}

/*
 * Returns the sum of the absolute differences. It keeps a sum for each vector lane, since a
 * compiler may not reorder one sum of floats.
 */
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

/*
 * Returns how far apart chunks start in windows of `length`, so that about COMPARED are looked at.
 */
static inline uint64_t chunk_step(const struct td_series *series, uint64_t length)
{
    return CHUNK * td_divide_up(td_max(length, 1) * series->count, COMPARED);
}

#endif
