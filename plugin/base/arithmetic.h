/*
 * These functions do arithmetic on sizes. Sums and products saturate, so an overflow fails every
 * later bounds check.
 */
#ifndef TD_ARITHMETIC_H
#define TD_ARITHMETIC_H

#include <stdint.h>

#define TD_COUNT(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t td_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t td_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline uint64_t td_add(uint64_t a, uint64_t b)
{
    uint64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? UINT64_MAX : sum;
}

static inline uint64_t td_multiply(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t td_divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}

/* Returns the length of one side at a mip level. A shift by 32 or more would be undefined. */
static inline uint32_t td_level_size(uint32_t size, uint32_t level)
{
    return level < 32 && size >> level ? size >> level : 1;
}

/* Returns the bytes from the first row's start to the last row's end. */
static inline uint64_t td_span(uint64_t pitch, uint64_t row_bytes, uint64_t rows)
{
    return rows ? td_add(td_multiply(pitch, rows - 1), row_bytes) : 0;
}

/* Widens a range to whole blocks, within `size`. */
static inline void td_cover(uint32_t *start, uint32_t *length, uint32_t size, uint32_t block)
{
    uint64_t end = td_min(td_divide_up((uint64_t)*start + *length, block) * block, size);
    *start -= *start % block;
    *length = end - *start;
}

#endif
