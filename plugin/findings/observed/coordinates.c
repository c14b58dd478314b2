/*
 * These rules are about where a launch samples a texture. They look at all of its fetches from that
 * texture together, since a kernel that is right at one site seldom is wrong at another.
 */
#include "findings/fetch/fetch.h"
#include "observed.h"

#include <math.h>

enum {
    SHORTEST_TELLING_SIDE = 8, /* On a shorter axis, 0..1 is much like a count of texels. */
    SHORTEST_SCALED_SIDE = 32, /* A shorter one may well be tiled once for each of its texels. */
    WIDEST_STENCIL = 64,       /* in texels past an edge */
};

/* Normalised coordinates stray this far from 0..1 when a picture is rotated or shifted. */
#define UNIT_MARGIN 0.5
/* A coordinate that varies by less than this is not told from one that is constant. */
#define LEAST_VARIATION 0.125
/* Looked-up values span a table's 0..1 if they come this close to both of its ends. */
#define NEAR_AN_END 0.1
/* A repeating texture that moves on by this share of itself for each thread shows only noise. */
#define ALIASING_STEP 0.25
/* A position is at a texel's corner within this many texels, which covers a float's rounding. */
#define CORNER_TOLERANCE 0.01

/* All of a launch's fetches from one texture. */
struct sampling {
    const struct td_effects *effects;
    const struct td_reached *reached;
    const struct td_description *texture;
    const struct td_trail *first;
    uint32_t axes;
    uint32_t seen[3]; /* enum td_seen */
    double least[3], greatest[3];
    double side[3];
};

/* Returns false unless all of the fetches have the texture's geometry and plain coordinates. */
static bool sum_up(const struct td_judging *judging, struct sampling *all)
{
    const struct td_reached *reached = judging->reached;
    const struct td_description *texture = &reached->description;
    struct td_texel_region region = td_region_of(reached, false);
    *all = (struct sampling){.effects = judging->effects, .reached = reached, .texture = texture};
    for (uint32_t i = 0; i < reached->trail_count; i++) {
        const struct td_trail *trail = &reached->trails[i];
        if (!td_moves_texels(&trail->site))
            continue;
        if (!td_suits(reached, trail) || trail->site.coordinate_type != TD_TYPE_FLOAT32)
            return false;
        all->first = all->first ? all->first : trail;
        for (uint32_t axis = 0; axis < TD_COUNT(all->seen); axis++)
            all->seen[axis] |= trail->use.seen[axis];
    }
    for (uint32_t axis = 0; axis < TD_COUNT(all->side); axis++) {
        all->least[axis] = region.least[axis];
        all->greatest[axis] = region.greatest[axis];
        all->side[axis] = td_side_of(texture, axis);
        /* The axes end at the last one that has more than one texel. */
        all->axes = axis < region.axes && all->side[axis] > 1 ? axis + 1 : all->axes;
    }
    return all->first && all->axes && texture->has_sampler &&
           texture->layout.shape != TD_SHAPE_CUBE;
}

/* Returns the largest step of a coordinate along any axis of the grid, or 0 if none is known. */
static double largest_step(const struct sampling *all, uint32_t axis)
{
    double largest = 0, step;
    for (uint32_t i = 0; i < all->reached->trail_count; i++)
        for (uint32_t neighbour = TD_NEIGHBOUR_X; neighbour <= TD_NEIGHBOUR_Z; neighbour++)
            if (td_step_of(&all->reached->trails[i], neighbour, axis, &step))
                largest = fmax(largest, fabs(step));
    return largest;
}

static double threads_along(const struct td_effects *effects, uint32_t axis)
{
    return (double)effects->grid[axis] * effects->block[axis];
}

/* Returns whether a coordinate goes from 0 to 1 once, as the thread's index crosses the grid. */
static bool follows_grid(const struct sampling *all, uint32_t axis)
{
    double step = largest_step(all, axis);
    for (uint32_t along = 0; along < 3; along++) {
        double threads = threads_along(all->effects, along);
        if (step * threads >= 1 - NEAR_AN_END && step * (threads - all->effects->block[along]) <= 1)
            return all->greatest[axis] > 1 - NEAR_AN_END;
    }
    return false;
}

/*
 * Returns the kind of finding for coordinates that look normalised. A table is also sampled over a
 * small range, but along one axis, at places that the data decides, and often from a texel's
 * centre.
 */
static uint32_t judge_as_normalized(const struct sampling *all)
{
    uint32_t varying = 0, last = 0;
    bool in_unit = false;
    for (uint32_t axis = 0; axis < all->axes; axis++) {
        double least = all->least[axis], greatest = all->greatest[axis];
        if (least < -UNIT_MARGIN || !td_is_near_origin(greatest - UNIT_MARGIN, all->side[axis]))
            return TD_FINDING_NONE;
        if (all->side[axis] < SHORTEST_TELLING_SIDE || !(all->seen[axis] & TD_SEEN_OTHER) ||
            least >= 0.5 || greatest - least < LEAST_VARIATION)
            continue;
        in_unit |= greatest <= 1 + UNIT_MARGIN;
        varying++;
        last = axis;
    }
    if (!in_unit)
        return TD_FINDING_NONE;
    if (varying > 1 || follows_grid(all, last))
        return TD_FINDING_LOOKS_NORMALIZED;
    return all->least[last] < NEAR_AN_END && fabs(all->greatest[last] - 1) < NEAR_AN_END
               ? TD_FINDING_PERHAPS_NORMALIZED
               : TD_FINDING_NONE;
}

/*
 * Returns whether a coordinate runs over this many texels, with the same margin at both ends for a
 * stencil. A kernel that tests no bounds runs on to its grid's end instead.
 */
static bool runs_over(const struct sampling *all, uint32_t axis, double side)
{
    double least = all->least[axis], ends = least + all->greatest[axis];
    if (least < -WIDEST_STENCIL || least > 1)
        return false;
    bool matches = ends >= side - 2 && ends <= side + 1;
    for (uint32_t along = 0; along < 3; along++) {
        double threads = threads_along(all->effects, along);
        matches |= threads > side && threads - side < all->effects->block[along] &&
                   ends >= threads - 1 && ends <= threads;
    }
    return matches;
}

/*
 * Returns whether normalised coordinates look as if they count texels. Tiling goes far beyond 0..1
 * too, but in small steps, and so not only to whole numbers and halves.
 */
static bool counts_texels(const struct sampling *all)
{
    bool any = false;
    for (uint32_t axis = 0; axis < all->axes; axis++) {
        double side = all->side[axis], least = all->least[axis], greatest = all->greatest[axis];
        bool is_whole = !(all->seen[axis] & TD_SEEN_OTHER);
        if (side < SHORTEST_TELLING_SIDE || (is_whole && least == greatest))
            continue;
        bool is_scaled =
            side >= SHORTEST_SCALED_SIDE && runs_over(all, axis, side) &&
            (!td_repeats_on(all->texture, axis) || largest_step(all, axis) >= ALIASING_STEP);
        bool is_counted =
            is_whole && least >= -WIDEST_STENCIL && greatest - least >= SHORTEST_TELLING_SIDE - 1;
        if (!is_scaled && !is_counted && !is_whole)
            return false;
        any |= is_scaled || is_counted;
    }
    return any;
}

/* Returns the enum td_axis bits of two axes that each run over the other's side, or 0. */
static uint32_t exchanged_axes(const struct sampling *all)
{
    for (uint32_t one = 0; one < all->axes; one++)
        for (uint32_t other = one + 1; other < all->axes; other++)
            if (fmin(all->side[one], all->side[other]) >= SHORTEST_TELLING_SIDE &&
                runs_over(all, one, all->side[other]) && runs_over(all, other, all->side[one]) &&
                !runs_over(all, one, all->side[one]) && !runs_over(all, other, all->side[other]))
                return 1U << one | 1U << other;
    return 0;
}

static bool is_corner(double position)
{
    return fabs(position - round(position)) <= CORNER_TOLERANCE;
}

/* The notes do not class a normalised coordinate by texels, so there the probes stand for all. */
static bool is_always_at_corners(const struct sampling *all, uint32_t axis, double scale)
{
    if (!td_is_normalized(all->texture))
        return !(all->seen[axis] & (TD_SEEN_HALF | TD_SEEN_OTHER));
    for (uint32_t i = 0; i < all->reached->trail_count; i++) {
        const struct td_trail *trail = &all->reached->trails[i];
        if (!is_corner(trail->use.least[axis] * scale) ||
            !is_corner(trail->use.greatest[axis] * scale))
            return false;
        for (uint32_t anchor = 0; anchor < TD_ANCHORS; anchor++)
            for (uint32_t neighbour = 0; neighbour < TD_NEIGHBOURS; neighbour++)
                if (!is_corner(trail->probes[anchor][neighbour].at[axis] * scale))
                    return false;
    }
    return fabs(largest_step(all, axis) * scale - 1) <= CORNER_TOLERANCE;
}

/*
 * Returns whether an axis is sampled at the indices of its texels, 0 to side - 1, or in a stencil
 * around those. A kernel that means to blend two texels has its corners half a texel to either side
 * of the centres, so the ends of its range add up to the side itself. One that halves a picture
 * visits only every second corner, or with a blur all of them, but leaves out an odd side's end.
 */
static bool is_indexed(const struct sampling *all, uint32_t axis)
{
    double side = all->side[axis], scale = td_is_normalized(all->texture) ? side : 1;
    double least = round(all->least[axis] * scale);
    double ends = least + round(all->greatest[axis] * scale);
    bool has_both = all->seen[axis] & TD_SEEN_EVEN && all->seen[axis] & TD_SEEN_ODD;
    bool halves_odd_side = fmod(side, 2) == 1 && largest_step(all, axis) == 2;
    bool matches = ends == side - 1 && !halves_odd_side;
    for (uint32_t along = 0; along < 3; along++) {
        double threads = threads_along(all->effects, along);
        matches |= threads > side + 1 && threads - side < all->effects->block[along] &&
                   ends == threads - 1;
    }
    return matches && least <= 0 && (has_both || scale > 1) &&
           is_always_at_corners(all, axis, scale);
}

static bool is_half_a_texel_off(const struct sampling *all)
{
    if (!td_filters(all->texture) || all->texture->layout.levels > 1 ||
        all->side[0] < SHORTEST_TELLING_SIDE)
        return false;
    for (uint32_t i = 0; i < all->reached->trail_count; i++) {
        const struct td_site *site = &all->reached->trails[i].site;
        if (site->kind == TD_SITE_GATHER)
            return false;
    }
    for (uint32_t axis = 0; axis < all->axes; axis++) {
        /* A launch may take one slice of a volume. */
        bool is_slice = axis == TD_NOTED_Z && all->least[axis] == all->greatest[axis];
        if (!is_slice && !is_indexed(all, axis))
            return false;
    }
    return true;
}

/* A coordinate that goes well beyond 0..1 is meant to wrap. */
static bool blends_across_last_edge(const struct sampling *all)
{
    uint32_t axis = all->axes - 1;
    double least = all->least[axis], greatest = all->greatest[axis], side = all->side[axis];
    return td_filters(all->texture) && td_wraps_only_last(all->texture, all->axes) &&
           least >= -NEAR_AN_END && greatest <= 1 + NEAR_AN_END &&
           (td_filter_start(least * side) < 0 || td_filter_start(greatest * side) > side - 1);
}

void td_judge_coordinates(struct td_judging *judging)
{
    struct sampling all;
    if (!sum_up(judging, &all))
        return;
    bool is_normalized = td_is_normalized(all.texture);
    uint32_t exchanged = is_normalized ? 0 : exchanged_axes(&all);
    uint32_t kind = exchanged             ? TD_FINDING_EXCHANGED
                    : !is_normalized      ? judge_as_normalized(&all)
                    : counts_texels(&all) ? TD_FINDING_LOOKS_LIKE_TEXELS
                                          : TD_FINDING_NONE;
    if (kind != TD_FINDING_NONE) {
        td_add_observed(judging, all.first, td_finding_of(kind))->finding.axes = exchanged;
        return;
    }
    if (is_half_a_texel_off(&all))
        td_add_observed(judging, all.first, td_finding_of(TD_FINDING_HALF_TEXEL));
    /* A picture may well be a cylinder or in polar coordinates, and wrap on y alone. */
    kind = all.axes == 3 ? TD_FINDING_SEAM : TD_FINDING_PERHAPS_SEAM;
    uint32_t wrapping = all.axes == 3 ? TD_AXIS_Z : TD_AXIS_Y;
    if (blends_across_last_edge(&all))
        td_add_observed(judging, all.first, td_finding_of(kind))->finding.axes = wrapping;
}
