#ifndef TD_HALF_H
#define TD_HALF_H

#include <stdint.h>
#include <string.h>

/* Exact, and free of branches so that loops over it vectorise. */
static inline float td_half_to_float(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU;
    uint32_t rebias = magnitude >= 0x7c00U ? 224U << 23 : 112U << 23;
    uint32_t bits = (magnitude << 13) + rebias;
    float subnormal = (float)(int32_t)magnitude * 0x1p-24F;
    uint32_t subnormal_bits;
    memcpy(&subnormal_bits, &subnormal, sizeof subnormal);
    bits = (magnitude < 0x400U ? subnormal_bits : bits) | (uint32_t)(half & 0x8000U) << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float td_bfloat16_to_float(uint16_t upper)
{
    uint32_t bits = (uint32_t)upper << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
