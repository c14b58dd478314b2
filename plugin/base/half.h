/* These functions convert the two 16-bit float types, given as their bits, to float. */
#ifndef TD_HALF_H
#define TD_HALF_H

#include <stdint.h>
#include <string.h>

/*
 * The conversion is exact, and free of branches so that loops over it vectorise. By IEEE 754, a
 * half has 10 bits of fraction and an exponent biased by 15, and a float has 23 and 127.
 *
 * A normal number's exponent grows by the difference of the biases. That of infinity and NaN goes
 * from 31 to 255. A subnormal half is its fraction times 2 to the power of -24.
 */
static inline float td_half_to_float(uint16_t half)
{
    const uint32_t sign_bit = 0x8000U, infinity = 0x7c00U, smallest_normal = 0x400U;
    uint32_t magnitude = half & (sign_bit - 1);
    uint32_t rebias = magnitude >= infinity ? (255U - 31U) << 23 : (127U - 15U) << 23;
    uint32_t bits = (magnitude << (23 - 10)) + rebias;
    float subnormal = (float)(int32_t)magnitude * 0x1p-24F;
    uint32_t subnormal_bits;
    memcpy(&subnormal_bits, &subnormal, sizeof subnormal);
    bits = (magnitude < smallest_normal ? subnormal_bits : bits) | (uint32_t)(half & sign_bit)
                                                                       << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* A bfloat16 is the upper half of a float. */
static inline float td_bfloat16_to_float(uint16_t upper)
{
    uint32_t bits = (uint32_t)upper << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#endif
