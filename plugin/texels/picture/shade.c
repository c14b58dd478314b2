/*
 * A texel is shaded in steps. Its values become levels from 0 to 255, the levels become a colour,
 * and then alpha and any mark are applied.
 */
#include "shade.h"

#include "arithmetic.h"
#include "vectorised.h"

#include <float.h>
#include <math.h>
#include <pthread.h>

#define KNEE_DIVISOR 1e6 /* see knee_of; tuning */

static const struct td_marks marks = {.nan = {255, 0, 255, 255},
                                      .inf = {0, 255, 128, 255},
                                      .fill = {0, 64, 96, 255},
                                      .hole = {96, 48, 24, 255}};

const struct td_marks *td_mark_colours(void)
{
    return &marks;
}

/* A scale takes the low end of a range to 0, and the high end to some top level. */
struct scale {
    double origin, factor, offset;
};

/* Values are halved first, so that the widest range does not overflow. */
static struct scale scale_for(double low, double high, double top)
{
    if (low == high)
        return (struct scale){0, 0, low == 0 ? 0 : top / 2};
    return (struct scale){low / 2, top / (high / 2 - low / 2), 0};
}

static inline double scaled(struct scale scale, double value, double bias, double top)
{
    double level = (value / 2 - scale.origin) * scale.factor + (scale.offset + bias);
    level = level > 0 ? level : 0;
    return level < top ? level : top;
}

/* With a constant for `top`, GCC clamps with masks, which takes three times as long. */
TD_VECTORISED static void to_linear_levels(struct scale scale, double top,
                                           const double *restrict values, size_t count,
                                           uint8_t *restrict levels)
{
    for (size_t i = 0; i < count; i++)
        levels[i] = (uint8_t)(int32_t)scaled(scale, values[i], 0.5, top);
}

/* sRGB codes are more than a step apart, so a table and one comparison round exactly. */
#define SRGB_STEPS 4096
static uint8_t srgb_code[SRGB_STEPS + 1];
static double srgb_limit[256]; /* in steps: where the next code begins */

static void tabulate_srgb(void)
{
    size_t step = 0;
    for (int code = 0; code < 256; code++) {
        double limit = (code + 0.5) / 255;
        /* This is the sRGB transfer function of IEC 61966-2-1. */
        limit = limit <= 0.04045 ? limit / 12.92 : pow((limit + 0.055) / 1.055, 2.4);
        srgb_limit[code] = limit * SRGB_STEPS;
        while (step <= SRGB_STEPS && (double)step < srgb_limit[code])
            srgb_code[step++] = code;
    }
}

static void to_srgb_levels(struct scale scale, double top, const double *values, size_t count,
                           uint8_t *levels)
{
    static pthread_once_t tabulated = PTHREAD_ONCE_INIT;
    pthread_once(&tabulated, tabulate_srgb);
    for (size_t i = 0; i < count; i++) {
        double step = scaled(scale, values[i], 0, top);
        uint8_t code = srgb_code[(int32_t)step];
        levels[i] = code + (step >= srgb_limit[code]);
    }
}

/*
 * A range above zero takes the plain logarithm. Any other takes one that is mirrored at zero, and
 * turns linear below a knee: 1 for integers, and else a millionth of the larger end.
 */
static double knee_of(const struct td_style *style)
{
    double low = style->mapping.low, high = style->mapping.high;
    if (low > 0 && high > 0)
        return 0;
    if (td_type_info(style->format.type)->number != TD_NUMBER_FLOAT)
        return 1;
    return fmax(fmax(fabs(low), fabs(high)) / KNEE_DIVISOR, DBL_MIN);
}

static double logarithm(double value, double knee)
{
    return knee ? copysign(log1p(fabs(value) / knee), value) : log(value > 0 ? value : 0);
}

static void to_levels(const struct td_style *style, const double *values, size_t count,
                      uint8_t *levels)
{
    const struct td_mapping *mapping = &style->mapping;
    double top = style->options.srgb ? SRGB_STEPS : 255, gain = exp2(mapping->exposure);
    double logarithms[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    struct scale scale = scale_for(mapping->low, mapping->high, top * gain);
    if (mapping->log && mapping->low != mapping->high) {
        double knee = knee_of(style);
        for (size_t i = 0; i < count; i++)
            logarithms[i] = logarithm(values[i] * gain, knee);
        values = logarithms;
        scale = scale_for(logarithm(mapping->low, knee), logarithm(mapping->high, knee), top);
    }
    (style->options.srgb ? to_srgb_levels : to_linear_levels)(scale, top, values, count, levels);
}

/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign): it cannot tell that count * in > 0 */
static inline void pick_colours(const uint8_t *restrict levels, size_t in, size_t red, size_t green,
                                size_t blue, uint8_t blue_mask, size_t count,
                                uint8_t *restrict pixels, size_t out)
{
    for (size_t i = 0; i < count; i++, levels += in, pixels += out) {
        pixels[0] = levels[red];
        pixels[1] = levels[green];
        pixels[2] = levels[blue] & blue_mask;
    }
}
/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

TD_VECTORISED static void set_colours(const struct td_style *style, const uint8_t *restrict levels,
                                      size_t count, uint8_t *restrict pixels)
{
    size_t in = style->format.channels, out = style->pixel_bytes;
    size_t red = style->mapping.picks[0], green = style->mapping.picks[1],
           blue = style->mapping.picks[2];
    uint8_t blue_mask = style->mapping.colours == 3 ? 255 : 0;
    if (in == 1 && out == 1) {
        memcpy(pixels, levels, count);
    } else if (out == 1) {
        for (size_t i = 0; i < count; i++)
            pixels[i] = levels[i * in + red];
    } else if (style->mapping.colours == 1) {
        for (size_t i = 0; i < count; i++)
            memcpy(pixels + i * out, style->palette.colours[levels[i * in + red]], 3);
    } else if (in == 4 && out == 3 && red == 0 && green == 1 && blue == 2) {
        /* This is the usual case. The loop vectorises only when its arguments are constants. */
        pick_colours(levels, 4, 0, 1, 2, 255, count, pixels, 3);
    } else {
        pick_colours(levels, in, red, green, blue, blue_mask, count, pixels, out);
    }
}

/* Opacity is always linear. */
static void set_alpha(const struct td_style *style, const double *values, size_t count,
                      uint8_t *pixels)
{
    struct scale scale = style->alpha_high
                             ? scale_for(0, style->alpha_high, 255)
                             : scale_for(style->mapping.low, style->mapping.high, 255);
    size_t in = style->format.channels;
    values += style->mapping.picks[style->mapping.colours];
    for (size_t i = 0; i < count; i++)
        pixels[i * 4 + 3] = (uint8_t)scaled(scale, values[i * in], 0.5, 255);
}

/*
 * A fill value that was found lies far outside the range, so one channel that holds it marks the
 * texel. One that the user gave may be an ordinary value such as 0, so every colour must hold it.
 */
static const uint8_t *mark_for(const struct td_style *style, const double *texel)
{
    bool infinite = false;
    uint32_t filled = 0;
    for (uint32_t i = 0; i < style->mapping.colours + style->alpha; i++) {
        double value = texel[style->mapping.picks[i]];
        if (isnan(value))
            return marks.nan;
        infinite |= isinf(value) != 0;
        filled += i < style->mapping.colours && value == style->mapping.fill_value;
    }
    if (infinite)
        return marks.inf;
    uint32_t needed = style->options.fill == TD_FILL_VALUE ? style->mapping.colours : 1;
    return style->mapping.has_fill && filled >= needed ? marks.fill : NULL;
}

static void set_marks(const struct td_style *style, const double *values, const uint8_t *holes,
                      size_t count, uint8_t *pixels)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *mark =
            holes && holes[i] ? marks.hole : mark_for(style, values + i * style->format.channels);
        if (mark && style->alpha)
            memcpy(pixels + i * 4, mark, 4);
        else if (mark)
            memcpy(pixels + i * 3, mark, 3);
    }
}

size_t td_shade(const struct td_style *style, const struct td_run *run, size_t start,
                uint8_t *pixels)
{
    size_t count = td_min(TD_CHUNK_TEXELS, run->count - start);
    size_t channels = style->format.channels;
    bool as_is = style->mapping.scaling == TD_SCALING_AS_IS && !style->options.srgb;
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    uint8_t levels[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    if (!as_is || style->alpha || style->marks)
        td_run_widen(run, start, values);
    if (!as_is)
        to_levels(style, values, count * channels, levels);
    set_colours(style, as_is ? run->texels + start * channels : levels, count, pixels);
    if (style->alpha)
        set_alpha(style, values, count, pixels);
    if (style->marks)
        set_marks(style, values, run->holes ? run->holes + start : NULL, count, pixels);
    return count;
}
