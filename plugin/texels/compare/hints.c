/*
 * This file runs the search, and makes the guesses that move values: other channels, flips and
 * orders of axes. The guesses that change values are in conversions.c, and shifts in shifts.c.
 */
#include "hints.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "derived.h"
#include "pair.h"

#include <stdio.h>

enum {
    /* These three are tuning. A guess is tried on this many texels before it is tried on all. */
    PROBED_TEXELS = 64,
    /*
     * No guess is begun once the wrong ones have read the part MOST_PASSES times, and SPARE_TEXELS
     * more.
     */
    MOST_PASSES = 4,
    SPARE_TEXELS = 1 << 20,
    ADVICE_WORDS_BYTES = 48, /* room for the words around the options in an error's advice */
};

static uint32_t nearest(uint32_t place, uint32_t start, uint32_t length)
{
    return td_min(td_max(place, start), start + length - 1);
}

struct td_part td_probe_part(struct td_part part, struct td_part actual, struct td_position at,
                             uint32_t texels)
{
    at.x = nearest(at.x, actual.box.x, actual.box.width);
    at.y = nearest(at.y, actual.box.y, actual.box.height);
    at.z = nearest(at.z, actual.box.z, actual.box.depth);
    part.first_layer += at.layer - actual.first_layer;
    part.first_face += at.face - actual.first_face;
    part.layers = part.faces = 1;
    part.box = (struct td_box){part.box.x + at.x - actual.box.x,
                               part.box.y + at.y - actual.box.y,
                               part.box.z + at.z - actual.box.z,
                               td_min(actual.box.x + actual.box.width - at.x, texels),
                               1,
                               1};
    return part;
}

/*
 * The texels at the first and the worst mismatch rule out most guesses, so they are probed before
 * the whole part is read.
 */
struct td_error *td_try_guess(struct td_hint_search *search, struct td_comparison guess,
                              struct td_remedy remedy)
{
    static const uint32_t probes[] = {1, 1, PROBED_TEXELS, PROBED_TEXELS};
    const struct td_difference *known = search->difference;
    if (search->remedy->hint ||
        search->visited > MOST_PASSES * td_part_texels(&guess.actual_part) + SPARE_TEXELS)
        return NULL;
    guess.stop_early = true;
    for (size_t i = 0; i <= TD_COUNT(probes); i++) {
        struct td_comparison attempt = guess;
        struct td_position at = i % 2 ? known->worst.at : known->first.at;
        struct td_difference difference;
        if (i < TD_COUNT(probes)) {
            attempt.actual_part =
                td_probe_part(guess.actual_part, guess.actual_part, at, probes[i]);
            attempt.expected_part =
                td_probe_part(guess.expected_part, guess.actual_part, at, probes[i]);
        }
        /*
         * A guess may reach past a pointer's memory, which only rules that guess out. Any other
         * error ends the search, and the verdict then has no remedy.
         */
        struct td_error *error = td_compare(&attempt, &difference);
        if (error && error->code != TD_ERROR_INPUT)
            search->visited = UINT64_MAX;
        if (!td_succeeded(error))
            return td_work_check();
        search->visited += difference.visited;
        if (difference.mismatches)
            return NULL;
    }
    *search->remedy = remedy;
    return NULL;
}

/* `from` gives the reference's channel for each of the first four that are compared. */
static struct td_error *try_swap(struct td_hint_search *search, const uint8_t from[4])
{
    const struct td_comparison *asked = search->comparison;
    struct td_comparison guess = *asked;
    struct td_mismatch first = search->difference->first;
    struct td_remedy remedy = {.hint = TD_HINT_SWAPPED};
    char letters[5] = "";
    guess.picked = td_compared_channels(asked);
    for (uint32_t i = 0; i < td_min(guess.picked, TD_MOST_CHANNELS); i++) {
        uint32_t other = i < 4 ? from[i] : i;
        guess.actual_channel[i] = asked->picked ? asked->actual_channel[i] : i;
        guess.expected_channel[i] = asked->picked ? asked->expected_channel[other] : other;
        first.expected.value[i] = search->difference->first.expected.value[other];
        if (i < 4) {
            remedy.channel[i] = guess.expected_channel[i];
            letters[other] = "rgba"[guess.actual_channel[i]];
        }
    }
    if (guess.picked <= 4)
        snprintf(remedy.options, sizeof remedy.options, "--channels %s", letters);
    return td_texels_match(&guess, &first) ? td_try_guess(search, guess, remedy) : NULL;
}

/*
 * Tries every permutation of the first four channels, beginning with those that move the fewest.
 * `code` holds a candidate, in two bits for each channel.
 */
static struct td_error *try_swaps(struct td_hint_search *search)
{
    uint32_t channels = td_min(td_compared_channels(search->comparison), 4);
    for (uint32_t wanted = 2; wanted <= channels; wanted++)
        for (uint32_t code = 0; code < 1U << 2 * channels; code++) {
            uint8_t from[4] = {0};
            uint32_t taken = 0, moved = 0;
            for (uint32_t i = 0; i < channels; i++) {
                from[i] = code >> 2 * (channels - 1 - i) & 3;
                moved += from[i] != i;
                taken |= 1U << from[i];
            }
            if (moved == wanted && taken == (1U << channels) - 1)
                TD_TRY(try_swap(search, from));
        }
    return NULL;
}

static struct td_error *try_flips(struct td_hint_search *search)
{
    static const bool flips[][3] = {{0, 1, 0}, {1, 0, 0}, {0, 0, 1}, {1, 1, 0}};
    const struct td_layout *layout = &search->comparison->expected->layout;
    for (size_t i = 0; i < TD_COUNT(flips); i++) {
        const bool *flip = flips[i];
        struct td_comparison guess = *search->comparison;
        if (layout->width <= flip[0] || layout->height <= flip[1] || layout->depth <= flip[2])
            continue;
        TD_TRY(td_source_flipped(guess.expected, flip, &guess.expected));
        struct td_error *error =
            td_try_guess(search, guess,
                         (struct td_remedy){TD_HINT_FLIPPED, .flip = {flip[0], flip[1], flip[2]}});
        td_source_destroy(guess.expected);
        TD_TRY(error);
    }
    return NULL;
}

/* Says whether --layout would read just the numbers that were compared, in another order. */
static bool can_suggest_layout(const struct td_sides *sides)
{
    const struct td_texture *texture = sides->texture;
    const struct td_selection *how = &texture->selection;
    const struct td_typed *typed = &texture->typed;
    if (sides->other || how->sampled || texture->video || sides->actual->read_holes ||
        td_is_encoded(texture->layout.format.type))
        return false;
    if (texture->description.resource != TD_RESOURCE_LINEAR)
        return !texture->reshaped;
    /*
     * A pitch would still apply, but would separate other lines. And without --size, the letters of
     * --layout name a type's indices.
     */
    struct td_strides tight = td_strides_of(&texture->layout, "", 0, 0);
    return !how->pitch && !typed->pitch && !*how->order && !*typed->order &&
           (how->size_axes || typed->rank < 2) && !memcmp(&texture->strides, &tight, sizeof tight);
}

static struct td_remedy remedy_for(const struct td_sides *sides, struct td_fit_options how)
{
    const struct td_diff_request *request = sides->request;
    bool ordered = how.order != request->order, picked = how.channels != request->channels;
    struct td_remedy remedy = {picked ? TD_HINT_CHANNELS : TD_HINT_LAYOUT,
                               .of_texture = how.texture_order};
    if (!picked && ordered && !strcmp(how.order, "wh"))
        remedy.hint = TD_HINT_TRANSPOSED;
    snprintf(remedy.order, sizeof remedy.order, "%s",
             how.texture_order ? how.texture_order : how.order);
    if (!how.texture_order)
        snprintf(remedy.options, sizeof remedy.options, "%s%s%s%s%s", picked ? "--channels " : "",
                 picked ? how.channels : "", picked && ordered ? " " : "",
                 ordered ? "--with-layout " : "", ordered ? how.order : "");
    else if (can_suggest_layout(sides))
        snprintf(remedy.options, sizeof remedy.options, "--layout %s", how.texture_order);
    return remedy;
}

/*
 * Tries one way to read the sides. `first_fit` receives the first way that suits the reference's
 * shape, whether its values match or not.
 */
static struct td_error *try_fitting(struct td_hint_search *search, struct td_fit_options how,
                                    struct td_remedy *first_fit)
{
    if (search->remedy->hint)
        return NULL;
    TD_CLEANUP(td_fit_release) struct td_fit fit;
    TD_TRY(td_fit(search->sides, how, &fit));
    const struct td_comparison *guess = &fit.comparison;
    if (!guess->expected)
        return NULL;
    /*
     * A guess may leave out channels that the other side lacks, but at most one of the reference's.
     */
    uint32_t theirs = guess->expected->layout.format.channels;
    if (how.channels != search->sides->request->channels && theirs > guess->picked &&
        (theirs > guess->picked + 1 || guess->picked < guess->actual->layout.format.channels))
        return NULL;
    struct td_remedy remedy = remedy_for(search->sides, how);
    if (!first_fit->hint && (!td_array_is_flat(&search->sides->array) || guess->picked == 3))
        *first_fit = remedy;
    return td_try_guess(search, *guess, remedy);
}

/* These are the orders of axes to guess. The first is the default. */
static const char *const orders[] = {"hwc", "wh",  "chw", "cnhw", "cwh",
                                     "hcw", "hwn", "whn", "cwhn"};

static struct td_error *try_orders(struct td_hint_search *search, const char *channels,
                                   struct td_remedy *first_fit)
{
    const struct td_diff_request *request = search->sides->request;
    struct td_fit_options how = {channels, request->order, NULL};
    if (channels != request->channels)
        TD_TRY(try_fitting(search, how, first_fit));
    for (size_t i = !*request->order; i < TD_COUNT(orders); i++) {
        how.order = orders[i];
        TD_TRY(try_fitting(search, how, first_fit));
    }
    return NULL;
}

static struct td_error *try_fittings(struct td_hint_search *search, struct td_remedy *first_fit)
{
    static const char *const picks[] = {"rgb", "bgr", "rg", "r", "g", "b", "a", "rrr", "rgba"};
    const struct td_sides *sides = search->sides;
    uint32_t own = sides->actual->layout.format.channels;
    TD_TRY(try_orders(search, sides->request->channels, first_fit));
    /*
     * Any choice of channels fits a bare pointer, and a short one would prove little. So only "rgb"
     * and "bgr" are tried there, and only for a texture of four channels.
     */
    size_t count = !search->comparison                     ? TD_COUNT(picks)
                   : sides->array.kind == TD_ARRAY_UNSIZED ? 2 * (own == 4)
                                                           : 0;
    for (size_t i = 0; i < count && !*sides->request->channels; i++) {
        bool has_them = true;
        for (const char *letter = picks[i]; *letter; letter++)
            has_them &= td_channel_of(*letter) < own;
        if (has_them)
            TD_TRY(try_orders(search, picks[i], first_fit));
    }
    return NULL;
}

struct td_error *td_find_remedy(struct td_sides *sides, const struct td_comparison *comparison,
                                struct td_verdict *verdict)
{
    const struct td_diff_request *request = sides->request;
    struct td_hint_search search = {sides, comparison, &verdict->difference, &verdict->remedy, 0};
    struct td_remedy first_fit = {0};
    TD_TRY(td_try_rounding(&search));
    TD_TRY(try_swaps(&search));
    TD_TRY(try_flips(&search));
    TD_TRY(try_fittings(&search, &first_fit));
    /* An upload in the wrong order leaves the texture's own numbers out of place. */
    for (size_t i = 1; i < TD_COUNT(orders); i++)
        TD_TRY(try_fitting(&search,
                           (struct td_fit_options){request->channels, request->order, orders[i]},
                           &first_fit));
    TD_TRY(td_try_scales(&search));
    return td_try_shifts(&search);
}

struct td_error *td_explain_wrong_size(struct td_sides *sides)
{
    const struct td_part *part = &sides->part;
    /* No comparison has run, so two places stand in for the first and the worst mismatch. */
    struct td_difference probes = {
        .first.at = {part->box.x, part->box.y, part->box.z, part->first_layer, part->first_face}};
    probes.worst.at = probes.first.at;
    probes.worst.at.x += part->box.width / 3;
    probes.worst.at.y += part->box.height / 2;
    struct td_remedy remedy = {0}, first_fit = {0};
    struct td_hint_search search = {sides, NULL, &probes, &remedy, 0};
    if (!sides->blocks)
        TD_TRY(try_fittings(&search, &first_fit));
    char advice[sizeof remedy.options + ADVICE_WORDS_BYTES] = "";
    if (remedy.hint)
        snprintf(advice, sizeof advice, "; they would match %swith %s",
                 remedy.hint == TD_HINT_TRANSPOSED ? "transposed, " : "", remedy.options);
    else if (first_fit.hint)
        snprintf(advice, sizeof advice, "; the sizes agree with %s", first_fit.options);
    return td_wrong_size_error(sides, advice);
}
