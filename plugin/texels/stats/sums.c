/*
 * Each loop keeps its totals in lanes, and number i goes to lane i % width. Lanes are independent,
 * so the loops vectorise without reordering any sum. Each lane holds one channel, since the width
 * is a multiple of the channel count.
 */
#include "sums.h"

#include "arithmetic.h"
#include "half.h"
#include "pass.h"
#include "vectorised.h"

#include <math.h>

#define LANES 192
_Static_assert(TD_RUN_BYTES / (LANES - TD_MOST_CHANNELS) < INT16_MAX,
               "a lane's counts and 32-bit sums must fit");

struct td_sums td_sums_empty(void)
{
    return (struct td_sums){.min = INFINITY, .max = -INFINITY};
}

void td_sums_merge(struct td_sums *sums, const struct td_sums *more)
{
    sums->sum += more->sum;
    sums->min = more->min < sums->min ? more->min : sums->min;
    sums->max = more->max > sums->max ? more->max : sums->max;
    sums->nan += more->nan;
    sums->inf += more->inf;
    sums->zero += more->zero;
}

static inline float float_from_bits(int32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline double double_from_bits(int64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* These are the bits of positive infinity in each type. */
#define FLOAT16_INFINITY 0x7c00
#define BFLOAT16_INFINITY 0x7f80
#define FLOAT32_INFINITY 0x7f800000
#define FLOAT64_INFINITY 0x7ff0000000000000

#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-narrowing-conversions) */
#define INTEGER_LOOP(name, number_type, sum_type)                                                  \
    TD_VECTORISED static void name(struct td_sums *sums, size_t channels, const void *numbers,     \
                                   size_t count)                                                   \
    {                                                                                              \
        number_type low[LANES], high[LANES];                                                       \
        sum_type sum[LANES] = {0};                                                                 \
        uint16_t zero[LANES] = {0};                                                                \
        size_t width = LANES - LANES % channels, used = td_min(width, count);                      \
        memcpy(low, numbers, used * sizeof *low);                                                  \
        memcpy(high, numbers, used * sizeof *high);                                                \
        for (size_t at = 0; at < count; at += width) {                                             \
            const number_type *row = (const number_type *)numbers + at;                            \
            for (size_t i = 0, lanes = td_min(width, count - at); i < lanes; i++) {                \
                low[i] = LESSER(low[i], row[i]);                                                   \
                high[i] = GREATER(high[i], row[i]);                                                \
                sum[i] += row[i];                                                                  \
                zero[i] += row[i] == 0;                                                            \
            }                                                                                      \
        }                                                                                          \
        for (size_t channel = 0; channel < channels; channel++)                                    \
            for (size_t i = channel; i < used; i += channels)                                      \
                td_sums_merge(&sums[channel],                                                      \
                              &(struct td_sums){sum[i], low[i], high[i], 0, 0, zero[i]});          \
    }

/*
 * Floats are compared as integers: a magnitude's bits, negated for a negative number, sort like
 * the values. That serves halves too, which the processor cannot compare.
 */
#define FLOAT_LOOP(name, bits_type, no_sign, infinity, to_value, sum_type)                         \
    TD_VECTORISED static void name(struct td_sums *sums, size_t channels, const void *numbers,     \
                                   size_t count)                                                   \
    {                                                                                              \
        bits_type low[LANES], high[LANES], zero[LANES] = {0}, nan[LANES] = {0}, inf[LANES] = {0};  \
        sum_type sum[LANES] = {0};                                                                 \
        size_t width = LANES - LANES % channels;                                                   \
        for (size_t i = 0; i < LANES; i++) {                                                       \
            low[i] = infinity;                                                                     \
            high[i] = -infinity;                                                                   \
        }                                                                                          \
        for (size_t at = 0; at < count; at += width) {                                             \
            const bits_type *row = (const bits_type *)numbers + at;                                \
            for (size_t i = 0, lanes = td_min(width, count - at); i < lanes; i++) {                \
                bits_type magnitude = row[i] & no_sign;                                            \
                bits_type finite = -(magnitude < infinity);                                        \
                bits_type key = (row[i] < 0 ? -magnitude : magnitude) & finite;                    \
                bits_type for_low = key | (infinity & ~finite);                                    \
                bits_type for_high = key | (-infinity & ~finite);                                  \
                low[i] = LESSER(low[i], for_low);                                                  \
                high[i] = GREATER(high[i], for_high);                                              \
                sum[i] += to_value(row[i] & finite);                                               \
                zero[i] += magnitude == 0;                                                         \
                nan[i] += magnitude > infinity;                                                    \
                inf[i] += magnitude == infinity;                                                   \
            }                                                                                      \
        }                                                                                          \
        for (size_t channel = 0; channel < channels; channel++)                                    \
            for (size_t i = channel; i < td_min(width, count); i += channels) {                    \
                double min = low[i] < 0 ? -to_value(-low[i]) : to_value(low[i]);                   \
                double max = high[i] < 0 ? -to_value(-high[i]) : to_value(high[i]);                \
                td_sums_merge(&sums[channel],                                                      \
                              &(struct td_sums){sum[i], min, max, nan[i], inf[i], zero[i]});       \
            }                                                                                      \
    }

INTEGER_LOOP(add_uint8, uint8_t, int32_t)
INTEGER_LOOP(add_int8, int8_t, int32_t)
INTEGER_LOOP(add_uint16, uint16_t, int32_t)
INTEGER_LOOP(add_int16, int16_t, int32_t)
INTEGER_LOOP(add_uint32, uint32_t, int64_t)
INTEGER_LOOP(add_int32, int32_t, int64_t)
INTEGER_LOOP(add_uint64, uint64_t, long double)
INTEGER_LOOP(add_int64, int64_t, long double)
FLOAT_LOOP(add_float16, int16_t, INT16_MAX, FLOAT16_INFINITY, td_half_to_float, double)
FLOAT_LOOP(add_bfloat16, int16_t, INT16_MAX, BFLOAT16_INFINITY, td_bfloat16_to_float, double)
FLOAT_LOOP(add_float32, int32_t, INT32_MAX, FLOAT32_INFINITY, float_from_bits, double)
FLOAT_LOOP(add_float64, int64_t, INT64_MAX, FLOAT64_INFINITY, double_from_bits, long double)
/* NOLINTEND(bugprone-macro-parentheses, bugprone-narrowing-conversions) */

/* This many lanes of floats keep all their totals in AVX2's registers. */
#define BLOCK_LANES 16

/*
 * Adds whole rows of LANES floats, in half the time of add_float32. It takes
 * them all to be finite. If they are not, a sum shows it, and this returns false and adds nothing.
 */
TD_VECTORISED static bool add_finite_float32(struct td_sums *sums, size_t channels,
                                             const float *numbers, size_t count)
{
    struct td_sums totals[TD_MOST_CHANNELS];
    memcpy(totals, sums, channels * sizeof *sums);
    for (size_t first = 0; first < LANES; first += BLOCK_LANES) {
        float low[BLOCK_LANES], high[BLOCK_LANES];
        double sum[BLOCK_LANES] = {0};
        int32_t zero[BLOCK_LANES] = {0};
        memcpy(low, numbers + first, sizeof low);
        memcpy(high, numbers + first, sizeof high);
        for (size_t at = first; at < count; at += LANES)
            for (size_t i = 0; i < BLOCK_LANES; i++) {
                float value = numbers[at + i];
                low[i] = LESSER(low[i], value);
                high[i] = GREATER(high[i], value);
                sum[i] += value;
                zero[i] += value == 0;
            }
        for (size_t i = 0; i < BLOCK_LANES; i++) {
            if (!isfinite(sum[i]))
                return false;
            /* Adding 0 turns -0 into 0. */
            td_sums_merge(&totals[(first + i) % channels],
                          &(struct td_sums){sum[i], low[i] + 0.0, high[i] + 0.0, 0, 0, zero[i]});
        }
    }
    memcpy(sums, totals, channels * sizeof *sums);
    return true;
}

void td_sums_add(struct td_sums *sums, struct td_format format, const void *texels, size_t count)
{
    /* The second index is the size of a number in bytes. */
    static void (*const loops[][9])(struct td_sums *, size_t, const void *, size_t) = {
        [TD_NUMBER_UNSIGNED] =
            {[1] = add_uint8, [2] = add_uint16, [4] = add_uint32, [8] = add_uint64},
        [TD_NUMBER_SIGNED] = {[1] = add_int8, [2] = add_int16, [4] = add_int32, [8] = add_int64},
        [TD_NUMBER_FLOAT] = {[2] = add_float16, [4] = add_float32, [8] = add_float64},
    };
    const struct td_type_traits *info = td_type_info(format.type);
    size_t whole = count * format.channels / LANES * LANES;
    if (format.type == TD_TYPE_FLOAT32 && whole && LANES % format.channels == 0 &&
        add_finite_float32(sums, format.channels, texels, whole)) {
        texels = (const float *)texels + whole;
        count -= whole / format.channels;
    }
    (format.type == TD_TYPE_BFLOAT16 ? add_bfloat16 : loops[info->number][info->bytes])(
        sums, format.channels, texels, count * format.channels);
}
