#include "hints.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "derived.h"
#include "pair.h"

#include <stdio.h>

enum {
    PROBED_TEXELS = 64,
    /* No guess is begun once the wrong ones have read the part this often, and some more. */
    MOST_PASSES = 4,
    SPARE_TEXELS = 1 << 20,
};

/* Some texels of `part`, from where `at` lies in `actual`. */
static struct td_part probed(struct td_part part, struct td_part actual, struct td_position at,
                             uint32_t texels)
{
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

/* The texels at the first and the worst mismatch settle most guesses. */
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
        struct td_comparison trial = guess;
        struct td_position at = i % 2 ? known->worst.at : known->first.at;
        struct td_difference difference;
        if (i < TD_COUNT(probes)) {
            trial.actual_part = probed(guess.actual_part, guess.actual_part, at, probes[i]);
            trial.expected_part = probed(guess.expected_part, guess.actual_part, at, probes[i]);
        }
        /* A guess may reach past a pointer's memory. After worse, the verdict goes without. */
        struct td_error *error = td_compare(&trial, &difference);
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

/* The least changed first. */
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

/* Whether --layout would read just the numbers that were compared, in another order. */
static bool takes_layout(const struct td_sides *sides)
{
    const struct td_texture *texture = sides->texture;
    const struct td_selection *how = &texture->selection;
    const struct td_typed *typed = &texture->typed;
    if (sides->other || how->sampled || texture->video || sides->actual->read_holes ||
        td_is_encoded(texture->layout.format.type))
        return false;
    if (texture->description.resource != TD_RESOURCE_LINEAR)
        return !texture->reshaped;
    /* A pitch would stay and part other lines, and without --size the letters name indices. */
    struct td_strides tight = td_strides_of(&texture->layout, "", 0, 0);
    return !how->pitch && !typed->pitch && !*how->order && !*typed->order &&
           (how->size_axes || typed->rank < 2) && !memcmp(&texture->strides, &tight, sizeof tight);
}

static struct td_remedy remedy_for(const struct td_sides *sides, struct td_fitting how)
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
    else if (takes_layout(sides))
        snprintf(remedy.options, sizeof remedy.options, "--layout %s", how.texture_order);
    return remedy;
}

/* `fitting` receives the first that has the reference's shape, whether it matches or not. */
static struct td_error *try_fitting(struct td_hint_search *search, struct td_fitting how,
                                    struct td_remedy *fitting)
{
    if (search->remedy->hint)
        return NULL;
    TD_CLEANUP(td_fit_release) struct td_fit fit;
    TD_TRY(td_fit(search->sides, how, &fit));
    const struct td_comparison *guess = &fit.comparison;
    if (!guess->expected)
        return NULL;
    /* A guess may leave out what the other side lacks, but of the reference only one channel. */
    uint32_t theirs = guess->expected->layout.format.channels;
    if (how.channels != search->sides->request->channels && theirs > guess->picked &&
        (theirs > guess->picked + 1 || guess->picked < guess->actual->layout.format.channels))
        return NULL;
    struct td_remedy remedy = remedy_for(search->sides, how);
    if (!fitting->hint && (!td_array_is_flat(&search->sides->array) || guess->picked == 3))
        *fitting = remedy;
    return td_try_guess(search, *guess, remedy);
}

static const char *const orders[] = {"hwc", "wh",  "chw", "cnhw", "cwh",
                                     "hcw", "hwn", "whn", "cwhn"};

static struct td_error *try_orders(struct td_hint_search *search, const char *channels,
                                   struct td_remedy *fitting)
{
    const struct td_diff_request *request = search->sides->request;
    struct td_fitting how = {channels, request->order, NULL};
    if (channels != request->channels)
        TD_TRY(try_fitting(search, how, fitting));
    for (size_t i = !*request->order; i < TD_COUNT(orders); i++) {
        how.order = orders[i];
        TD_TRY(try_fitting(search, how, fitting));
    }
    return NULL;
}

static struct td_error *try_fittings(struct td_hint_search *search, struct td_remedy *fitting)
{
    static const char *const picks[] = {"rgb", "bgr", "rg", "r", "g", "b", "a", "rrr"};
    const struct td_sides *sides = search->sides;
    uint32_t own = sides->actual->layout.format.channels;
    TD_TRY(try_orders(search, sides->request->channels, fitting));
    /* Any pick fits a bare pointer, and a short one would prove little. */
    size_t count = !search->comparison                     ? TD_COUNT(picks)
                   : sides->array.kind == TD_ARRAY_UNSIZED ? 2 * (own == 4)
                                                           : 0;
    for (size_t i = 0; i < count && !*sides->request->channels; i++) {
        bool has_them = true;
        for (const char *letter = picks[i]; *letter; letter++)
            has_them &= td_channel_of(*letter) < own;
        if (has_them)
            TD_TRY(try_orders(search, picks[i], fitting));
    }
    return NULL;
}

struct td_error *td_find_remedy(struct td_sides *sides, const struct td_comparison *comparison,
                                struct td_verdict *verdict)
{
    const struct td_diff_request *request = sides->request;
    struct td_hint_search search = {sides, comparison, &verdict->difference, &verdict->remedy, 0};
    struct td_remedy fitting = {0};
    TD_TRY(td_try_rounding(&search));
    TD_TRY(try_swaps(&search));
    TD_TRY(try_flips(&search));
    TD_TRY(try_fittings(&search, &fitting));
    /* An upload in the wrong order leaves the texture's own numbers out of place. */
    for (size_t i = 1; i < TD_COUNT(orders); i++)
        TD_TRY(try_fitting(
            &search, (struct td_fitting){request->channels, request->order, orders[i]}, &fitting));
    return td_try_scales(&search);
}

struct td_error *td_explain_misfit(struct td_sides *sides)
{
    const struct td_part *part = &sides->part;
    struct td_difference probes = {
        .first.at = {part->box.x, part->box.y, part->box.z, part->first_layer, part->first_face}};
    probes.worst.at = probes.first.at;
    probes.worst.at.x += part->box.width / 3;
    probes.worst.at.y += part->box.height / 2;
    struct td_remedy remedy = {0}, fitting = {0};
    struct td_hint_search search = {sides, NULL, &probes, &remedy, 0};
    if (!sides->blocks)
        TD_TRY(try_fittings(&search, &fitting));
    char advice[sizeof remedy.options + 48] = "";
    if (remedy.hint)
        snprintf(advice, sizeof advice, "; they would match %swith %s",
                 remedy.hint == TD_HINT_TRANSPOSED ? "transposed, " : "", remedy.options);
    else if (fitting.hint)
        snprintf(advice, sizeof advice, "; the sizes agree with %s", fitting.options);
    return td_sides_disagree(sides, advice);
}
