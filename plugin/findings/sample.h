/*
 * Windows of a memory with each number reduced to one byte, its shade, so that thousands of
 * strides can be compared in microseconds. Lengths and lags count numbers.
 */
#ifndef TD_SAMPLE_H
#define TD_SAMPLE_H

#include "measures.h"

struct td_sample {
    uint64_t windows; /* 0 if the rows cannot hold one */
    uint64_t length;
    uint8_t *shades;
};

/* Spreads up to `windows` windows over the used rows. Each starts at a multiple of `alignment`. */
struct td_error *td_sample_read(struct td_memory *memory, const struct td_rows *rows,
                                uint64_t windows, uint64_t length, uint64_t alignment,
                                struct td_sample *sample);
void td_sample_free(struct td_sample *sample);

/* The sum of the distances between two runs of shades. */
static inline uint32_t td_shade_distance(const uint8_t *a, const uint8_t *b, uint32_t count)
{
    int sum = 0;
    /* Once unrolled, a short run is no longer recognised as one vector instruction. */
#pragma GCC unroll 1
    for (uint32_t i = 0; i < count; i++)
        sum += __builtin_abs(a[i] - b[i]);
    return (uint32_t)sum;
}

/* In each window, `count` runs of `length` shades that lie `step` apart, the first at `start`. */
struct td_runs {
    uint64_t start;
    uint64_t length;
    uint64_t step;
    uint64_t count;
};

/* The mean distance between the shades in the runs and those `lag` further on. */
double td_sample_distance(const struct td_sample *sample, struct td_runs runs, uint64_t lag);

#endif
