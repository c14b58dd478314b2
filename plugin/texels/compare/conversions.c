/*
 * These are the guesses that change values: the two sides may differ only by rounding, by a scale
 * such as 255, or by the sRGB curve. docs/comparing.md states the tolerances.
 */
#include "arithmetic.h"
#include "hints.h"
#include "pair.h"

#include <math.h>

/* The gap between 1 and the next value of each type. */
#define BFLOAT16_STEP 0x1p-7
#define FLOAT16_STEP 0x1p-10
/* This is two steps of float32, since the program may have done its arithmetic in that type. */
#define FINEST_STEP 0x1p-22
#define SMALLEST_FLOAT16 0x1p-24 /* the smallest subnormal */
/* These two are tuned allowances, as shares of the value and of the full scale. */
#define SRGB_SLACK 1e-5
#define ROUNDING_SLACK 1e-6

/* A source gives bfloat16 values as float32, so only the texture knows their real type. */
static uint32_t stored_type(const struct td_texture *texture, const struct td_source *values)
{
    bool widened = texture && texture->layout.format.type == TD_TYPE_BFLOAT16;
    return widened ? TD_TYPE_BFLOAT16 : values->layout.format.type;
}

static bool is_float(uint32_t type)
{
    return td_type_info(type)->number == TD_NUMBER_FLOAT;
}

/* Two mismatches that are already in hand rule out most conversions, with no reading. */
static struct td_error *try_conversion(struct td_hint_search *search, struct td_comparison guess,
                                       uint32_t hint)
{
    if (!td_texels_match(&guess, &search->difference->first) ||
        !td_texels_match(&guess, &search->difference->worst))
        return NULL;
    return td_try_guess(search, guess, (struct td_remedy){hint, .conversion = guess.conversion});
}

struct td_error *td_try_rounding(struct td_hint_search *search)
{
    struct td_comparison guess = *search->comparison;
    guess.conversion.type = stored_type(search->sides->texture, guess.actual);
    if (!is_float(guess.conversion.type) || guess.conversion.type == TD_TYPE_FLOAT64)
        return NULL;
    return try_conversion(search, guess, TD_HINT_ROUNDED);
}

/* Returns the error to allow for a type, as a share of the value. */
static double precision(uint32_t type)
{
    return type == TD_TYPE_BFLOAT16  ? BFLOAT16_STEP
           : type == TD_TYPE_FLOAT16 ? FLOAT16_STEP
                                     : FINEST_STEP;
}

/*
 * Tries a conversion whose side, curve and scales are set, with the rounding and the tolerance that
 * suit the two types.
 */
static struct td_error *try_scale(struct td_hint_search *search, struct td_conversion how)
{
    const struct td_sides *sides = search->sides;
    struct td_comparison guess = *search->comparison;
    const uint32_t types[] = {stored_type(sides->request->other, guess.expected),
                              stored_type(sides->texture, guess.actual)};
    uint32_t from = types[how.of_actual], to = types[!how.of_actual];
    uint32_t hint = how.curve ? TD_HINT_SRGB : TD_HINT_SCALED;
    if ((!how.curve && how.before == how.after) ||
        (how.before > UINT8_MAX && td_type_info(from)->bytes == 1) ||
        (how.after > UINT8_MAX && td_type_info(to)->bytes == 1))
        return NULL;
    /* A tolerance meant for 0..255 would pass anything in 0..1. */
    guess.tolerance *= fmin(how.after / how.before, 1);
    guess.conversion = how;
    if (is_float(to) || how.after == 1) {
        guess.relative += fmax(precision(from), precision(to)) * (how.curve ? 2 : 1) +
                          (how.curve ? SRGB_SLACK : 0);
        guess.tolerance +=
            from == TD_TYPE_FLOAT16 || to == TD_TYPE_FLOAT16 ? SMALLEST_FLOAT16 * how.after : 0;
        return try_conversion(search, guess, hint);
    }
    struct td_comparison down = guess;
    down.conversion.rounding = TD_ROUNDING_DOWN;
    guess.conversion.rounding = TD_ROUNDING_NEAREST;
    guess.tolerance += 0.5 + how.after * ROUNDING_SLACK;
    TD_TRY(try_conversion(search, guess, hint));
    return is_float(from) ? try_conversion(search, down, hint) : NULL;
}

struct td_error *td_try_scales(struct td_hint_search *search)
{
    static const double scales[] = {1, UINT8_MAX, UINT16_MAX};
    static const struct td_conversion curves[] = {
        {.curve = TD_CURVE_NONE},
        {.curve = TD_CURVE_DECODED, .linear_alpha = true},
        {.curve = TD_CURVE_ENCODED, .linear_alpha = true},
        {.curve = TD_CURVE_DECODED},
        {.curve = TD_CURVE_ENCODED},
    };
    const struct td_mismatch *worst = &search->difference->worst;
    uint32_t channels = td_compared_channels(search->comparison);
    /* Anything can be scaled down until it rounds to a texture that was never written. */
    bool informative = false;
    for (uint32_t i = 0; i < channels; i++) {
        double actual = worst->actual.value[i], expected = worst->expected.value[i];
        informative |= actual != 0 && expected != 0 && actual != expected;
    }
    for (size_t i = 0; informative && i < TD_COUNT(curves); i++)
        /* `code` counts through both sides, and every pair of the three scales. */
        for (size_t code = 0; code < 2 * 3 * 3; code++) {
            struct td_conversion how = curves[i];
            how.of_actual = code / 9;
            how.before = scales[code / 3 % 3];
            how.after = scales[code % 3];
            if (!how.linear_alpha || channels == 4 || channels == 2)
                TD_TRY(try_scale(search, how));
        }
    return NULL;
}
