#include "hints.h"

#include "arithmetic.h"

#include <math.h>

#define PROBED_TEXELS 64

struct td_error *td_matches(struct td_comparison comparison, bool *equal)
{
    struct td_difference difference;
    comparison.stop_early = true;
    TD_TRY(td_compare(&comparison, &difference));
    *equal = !difference.mismatches;
    return NULL;
}

/* A few texels of `part`, from where `at` lies in `actual`. */
static struct td_part probed(struct td_part part, struct td_part actual, struct td_position at)
{
    part.first_layer += at.layer - actual.first_layer;
    part.first_face += at.face - actual.first_face;
    part.layers = part.faces = 1;
    part.box = (struct td_box){part.box.x + at.x - actual.box.x,
                               part.box.y + at.y - actual.box.y,
                               part.box.z + at.z - actual.box.z,
                               td_min(actual.box.x + actual.box.width - at.x, PROBED_TEXELS),
                               1,
                               1};
    return part;
}

/* The texels from the first mismatch on settle most guesses. */
static struct td_error *try_guess(struct td_comparison guess, uint32_t hint,
                                  struct td_verdict *verdict)
{
    struct td_comparison probe = guess;
    struct td_position at = verdict->difference.first.at;
    bool equal = false;
    probe.actual_part = probed(guess.actual_part, guess.actual_part, at);
    probe.expected_part = probed(guess.expected_part, guess.actual_part, at);
    TD_TRY(td_matches(probe, &equal));
    if (equal)
        TD_TRY(td_matches(guess, &equal));
    if (equal)
        verdict->hint = hint;
    return NULL;
}

static struct td_error *try_change(struct td_comparison guess, uint32_t hint,
                                   struct td_rearrangement change, struct td_verdict *verdict)
{
    if (verdict->hint)
        return NULL;
    TD_TRY(td_source_rearranged(guess.expected, &change, &guess.expected));
    struct td_error *error = try_guess(guess, hint, verdict);
    td_source_destroy(guess.expected);
    verdict->change = change;
    return error;
}

static bool is_close(double a, double b, double tolerance)
{
    return a == b || fabs(a - b) <= tolerance || (isnan(a) && isnan(b));
}

/* The orders that would mend the first mismatch, the least changed first. */
static struct td_error *try_orders(const struct td_comparison *comparison,
                                   struct td_verdict *verdict)
{
    const struct td_mismatch *first = &verdict->difference.first;
    uint32_t channels = td_min(verdict->expected.channels, 4);
    for (uint32_t wanted = 2; wanted <= channels; wanted++)
        for (uint32_t code = 0; code < 1U << 2 * channels; code++) {
            struct td_rearrangement change = {0};
            uint32_t taken = 0, moved = 0;
            for (uint32_t i = 0; i < channels; i++) {
                uint32_t from = change.channel[i] = code >> 2 * (channels - 1 - i) & 3;
                moved += from != i;
                if (from < channels)
                    taken |=
                        is_close(first->actual[i], first->expected[from], comparison->tolerance)
                        << from;
            }
            if (moved == wanted && taken == (1U << channels) - 1)
                TD_TRY(try_change(*comparison, TD_HINT_SWAPPED, change, verdict));
        }
    return NULL;
}

struct td_error *td_find_hint(const struct td_fit *fit, struct td_verdict *verdict)
{
    static const bool flips[][3] = {{0, 1, 0}, {1, 0, 0}, {0, 0, 1}, {1, 1, 0}};
    const struct td_layout *layout = &fit->comparison.expected->layout;
    uint32_t type = verdict->actual.type;
    if ((type == TD_TYPE_FLOAT16 || type == TD_TYPE_FLOAT32) && layout->format.type != type) {
        struct td_comparison rounded = fit->comparison;
        rounded.round_expected = true;
        TD_TRY(try_guess(rounded, TD_HINT_ROUNDED, verdict));
    }
    TD_TRY(try_orders(&fit->comparison, verdict));
    for (size_t i = 0; i < TD_COUNT(flips); i++) {
        const bool *flip = flips[i];
        struct td_rearrangement change = {{flip[0], flip[1], flip[2]}, false, {0, 1, 2, 3}};
        if (layout->width > flip[0] && layout->height > flip[1] && layout->depth > flip[2])
            TD_TRY(try_change(fit->comparison, TD_HINT_FLIPPED, change, verdict));
    }
    if (fit->transposed.expected)
        return verdict->hint ? NULL : try_guess(fit->transposed, TD_HINT_TRANSPOSED, verdict);
    if (layout->width != layout->height)
        return NULL;
    struct td_rearrangement change = {.transpose = true, .channel = {0, 1, 2, 3}};
    return try_change(fit->comparison, TD_HINT_TRANSPOSED, change, verdict);
}
