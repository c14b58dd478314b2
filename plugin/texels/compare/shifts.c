/*
 * This file guesses that the texture is the reference, moved by a few texels. The two are then
 * compared where they overlap. There are a thousand such guesses, so they are first tried on a
 * window around the worst mismatch, which is read once.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "hints.h"

enum {
    /* These are tuning. */
    FARTHEST = 16,      /* along x and y */
    FARTHEST_SLICE = 2, /* along z, which is tried alone */
    WINDOW_SIDE = 4 * FARTHEST,
    MOST_TRIED = 8,     /* on the sides themselves; a flat window lets many through */
    FEWEST_TEXELS = 16, /* A smaller overlap could match by chance. */
};

/* A window is a copy of one side's texels, in a box of one slice. */
struct window {
    void *texels;
    struct td_memory *memory;
    struct td_source *source;
};

static void release_window(struct window *window)
{
    td_source_destroy(window->source);
    td_memory_destroy(window->memory);
    free(window->texels);
}

/* Replaces a side and its part with a window that holds that part. */
static struct td_error *open_window(struct td_source **side, struct td_part *part,
                                    struct window *window)
{
    struct td_layout layout = {TD_SHAPE_2D, part->box.width,       part->box.height, 1, 0,
                               1,           (*side)->layout.format};
    uint64_t bytes = td_part_bytes(layout.format, part);
    window->texels = malloc(bytes);
    if (!window->texels)
        return td_error_no_memory();
    TD_TRY(td_source_read_part(*side, part, window->texels));
    TD_TRY(td_memory_over_buffer(window->texels, bytes, &window->memory));
    TD_TRY(td_source_over_memory(window->memory, &layout, &window->source));
    *side = window->source;
    *part = td_level_part(&layout, 0);
    return NULL;
}

/* Returns where a window starts, so that it lies around `place` and within the range. */
static uint32_t window_start(uint32_t place, uint32_t start, uint32_t length)
{
    return start + td_min(td_max(place - start, WINDOW_SIDE / 2) - WINDOW_SIDE / 2,
                          length - td_min(length, WINDOW_SIDE));
}

/* Cuts each side down to what overlaps the other, once the reference has moved. */
static struct td_comparison overlap(struct td_comparison comparison, const int32_t shift[3])
{
    for (uint32_t axis = 0; axis < 3; axis++) {
        struct td_extent actual = td_box_side(&comparison.actual_part.box, axis);
        struct td_extent expected = td_box_side(&comparison.expected_part.box, axis);
        *(shift[axis] > 0 ? actual : expected).start += abs(shift[axis]);
        *expected.length = *actual.length -= abs(shift[axis]);
    }
    return comparison;
}

/* An edge as wide as the shift goes from both ends of an axis, and some texels must remain. */
static bool is_in_reach(const struct td_comparison *asked, const int32_t shift[3])
{
    struct td_box box = asked->actual_part.box;
    for (uint32_t axis = 0; axis < 3; axis++)
        if (2U * abs(shift[axis]) >= *td_box_side(&box, axis).length)
            return false;
    struct td_part shared = overlap(*asked, shift).actual_part;
    return td_part_texels(&shared) >= FEWEST_TEXELS;
}

/*
 * A flat picture with a wrong edge would match under any shift that leaves the edge out. So a shift
 * counts only if there are mismatches away from the edges, which it has to explain.
 */
static struct td_error *try_shift(struct td_hint_search *search, const int32_t shift[3])
{
    const int32_t back[] = {-shift[0], -shift[1], -shift[2]};
    struct td_comparison inner = overlap(overlap(*search->comparison, shift), back);
    struct td_remedy remedy = {TD_HINT_SHIFTED, .shift = {shift[0], shift[1], shift[2]}};
    if (search->remedy->hint)
        return NULL;
    TD_TRY(td_try_guess(search, overlap(*search->comparison, shift), remedy));
    if (!search->remedy->hint)
        return NULL;
    struct td_difference difference;
    inner.stop_early = true;
    if (!td_succeeded(td_compare(&inner, &difference)) || !difference.mismatches) {
        *search->remedy = (struct td_remedy){0};
        search->visited += td_part_texels(&inner.actual_part);
    }
    return td_work_check();
}

/* `at` is the worst mismatch's place in the windows, whose row is compared first. */
static struct td_error *try_in_windows(struct td_hint_search *search,
                                       const struct td_comparison *windows, struct td_position at,
                                       const int32_t shift[3], uint32_t *tried)
{
    if (search->remedy->hint || *tried == MOST_TRIED || !is_in_reach(search->comparison, shift))
        return NULL;
    struct td_comparison shared = overlap(*windows, shift), row = shared;
    struct td_difference difference;
    row.actual_part = td_probe_part(shared.actual_part, shared.actual_part, at, WINDOW_SIDE);
    row.expected_part = td_probe_part(shared.expected_part, shared.actual_part, at, WINDOW_SIDE);
    TD_TRY(td_compare(&row, &difference));
    if (!difference.mismatches)
        TD_TRY(td_compare(&shared, &difference));
    *tried += !difference.mismatches;
    return difference.mismatches ? NULL : try_shift(search, shift);
}

/* The shortest shifts come first, since a longer one may only repeat a pattern. */
static struct td_error *try_in_plane(struct td_hint_search *search)
{
    struct td_comparison windows = *search->comparison;
    const struct td_part whole = windows.actual_part;
    struct td_position worst = search->difference->worst.at, corner = worst;
    corner.x = window_start(worst.x, whole.box.x, whole.box.width);
    corner.y = window_start(worst.y, whole.box.y, whole.box.height);
    windows.actual_part = td_probe_part(whole, whole, corner, WINDOW_SIDE);
    windows.expected_part = td_probe_part(windows.expected_part, whole, corner, WINDOW_SIDE);
    windows.actual_part.box.height = td_min(whole.box.height, WINDOW_SIDE);
    windows.expected_part.box.height = windows.actual_part.box.height;
    TD_CLEANUP(release_window) struct window actual = {0};
    TD_CLEANUP(release_window) struct window expected = {0};
    TD_TRY(open_window(&windows.actual, &windows.actual_part, &actual));
    TD_TRY(open_window(&windows.expected, &windows.expected_part, &expected));

    struct td_position at = {.y = worst.y - corner.y};
    uint32_t tried = 0;
    for (int32_t distance = 1; distance <= 2 * FARTHEST; distance++)
        for (int32_t y = -FARTHEST; y <= FARTHEST; y++)
            for (int32_t x = -FARTHEST; x <= FARTHEST; x++)
                if (abs(x) + abs(y) == distance)
                    TD_TRY(try_in_windows(search, &windows, at, (int32_t[]){x, y, 0}, &tried));
    return NULL;
}

struct td_error *td_try_shifts(struct td_hint_search *search)
{
    /* As with any guess, a failure to read leaves the verdict without a remedy. */
    if (search->remedy->hint || search->visited == UINT64_MAX ||
        !td_succeeded(try_in_plane(search)))
        return td_work_check();
    for (int32_t distance = 1; distance <= FARTHEST_SLICE; distance++)
        for (int32_t z = -distance; z <= distance; z += 2 * distance)
            if (is_in_reach(search->comparison, (int32_t[]){0, 0, z}))
                TD_TRY(try_shift(search, (int32_t[]){0, 0, z}));
    return NULL;
}
