/* Holds each site to the rules that `texfetch` has for one call, at the ends of its range. */
#include "findings/fetch/fetch.h"
#include "observed.h"

#include <math.h>

/*
 * Returns whether accesses of another size than a texel's are plainly meant. One call cannot show
 * that, but a launch can: it moves several texels at a time and stays inside the rows, or it moves
 * single channels and fills the rows to their last byte.
 */
static bool moves_bytes_on_purpose(const struct td_judging *judging, const struct td_trail *trail)
{
    const struct td_reached *surface = judging->reached;
    const struct td_layout *layout = &surface->description.layout;
    double row = (double)td_row_bytes(layout->format, layout->width), end = 0;
    double least = trail->use.least[TD_NOTED_X], greatest = trail->use.greatest[TD_NOTED_X];
    if (least < 0 || least == greatest)
        return false;
    if (trail->site.bytes > td_format_bytes(layout->format))
        return greatest + trail->site.bytes <= row;
    for (const struct td_trail *each = surface->trails;
         each < surface->trails + surface->trail_count; each++)
        if (each->site.kind == trail->site.kind && each->site.bytes == trail->site.bytes)
            end = fmax(end, each->use.greatest[TD_NOTED_X] + each->site.bytes);
    return end == row || judging->effects->has_overflowed;
}

static bool is_excused(const struct td_judging *judging, const struct td_trail *trail,
                       uint32_t kind)
{
    /* A formatted access converts its values, and counts x in texels. */
    if (trail->site.flags & TD_SITE_FORMATTED)
        return kind != TD_FINDING_WRONG_OBJECT && kind != TD_FINDING_WRONG_GEOMETRY;
    return kind == TD_FINDING_WRONG_SIZE && moves_bytes_on_purpose(judging, trail);
}

static void judge_at(struct td_judging *judging, const struct td_trail *trail,
                     const double at[TD_NOTED_AXES])
{
    const struct td_description *texture = &judging->reached->description;
    struct td_query query = td_query_of(trail, at);
    struct td_findings found;
    found.count = 0;
    td_find_mismatches(texture, &query, &found);
    for (const struct td_finding *each = found.items; each < found.items + found.count; each++)
        if (!is_excused(judging, trail, each->kind) &&
            !td_findings_have(&judging->kinds, each->kind))
            td_add_observed(judging, trail, *each)->query = query;
}

void td_judge_calls(struct td_judging *judging)
{
    const struct td_reached *reached = judging->reached;
    for (const struct td_trail *trail = reached->trails;
         trail < reached->trails + reached->trail_count; trail++) {
        if (!td_moves_texels(&trail->site))
            continue;
        /*
         * A cubemap's gradients count for less the longer its direction is. So a fetch is judged
         * only at the range's far corner, where no gradient can be taken for more than it was.
         */
        double farthest[TD_NOTED_AXES];
        for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++)
            farthest[axis] = axis < TD_NOTED_LAYER
                                 ? fmax(-trail->use.least[axis], trail->use.greatest[axis])
                                 : trail->use.greatest[axis];
        if (!td_site_takes_surface(&trail->site)) {
            judge_at(judging, trail, farthest);
            continue;
        }
        const struct td_probe *second = &trail->probes[TD_ANCHOR_FIRST][TD_NEIGHBOUR_X];
        if (second->visits)
            judge_at(judging, trail, second->at);
        judge_at(judging, trail, trail->use.greatest);
        judge_at(judging, trail, trail->use.least);
    }
}
