/* Reads a trail: as a call, as steps from thread to thread, and as a region of texels. */
#include "findings/fetch/fetch.h"
#include "observed.h"

#include <math.h>

/* Steps in floats agree to within this share, which covers the rounding of normalised ones. */
#define STEP_TOLERANCE 0.01

struct td_query td_query_of(const struct td_trail *trail, const double at[TD_NOTED_AXES])
{
    const struct td_site *site = &trail->site;
    uint32_t access = !td_site_takes_surface(site) ? TD_ACCESS_FETCH
                      : td_site_writes(site)       ? TD_ACCESS_WRITE
                                                   : TD_ACCESS_READ;
    struct td_query query = {.axes = td_min(site->axes, 3),
                             .at = {at[TD_NOTED_X], at[TD_NOTED_Y], at[TD_NOTED_Z]},
                             .has_layer = trail->use.seen[TD_NOTED_LAYER],
                             .layer = (uint32_t)(int64_t)at[TD_NOTED_LAYER],
                             .has_lod = site->level_mode == TD_LEVEL_GIVEN,
                             .lod = at[TD_NOTED_LEVEL],
                             .has_gradient = site->level_mode == TD_LEVEL_GRADIENT,
                             .dx = {trail->use.steepest[0]},
                             .dy = {0, trail->use.steepest[1]},
                             .call = {.access = access,
                                      .shape = site->shape,
                                      .bytes = site->bytes,
                                      .boundary = site->boundary,
                                      .component = site->component}};
    if (access == TD_ACCESS_FETCH) {
        query.call.type.type = site->format.type;
        query.call.mask = site->mask;
    }
    return query;
}

uint32_t td_side_of(const struct td_description *texture, uint32_t axis)
{
    const struct td_layout *layout = &texture->layout;
    return td_max(axis == 0 ? layout->width : axis == 1 ? layout->height : layout->depth, 1);
}

bool td_suits(const struct td_reached *reached, const struct td_trail *trail)
{
    struct td_query query = td_query_of(trail, trail->use.least);
    return td_moves_texels(&trail->site) &&
           td_site_takes_surface(&trail->site) ==
               (reached->description.object == TD_OBJECT_SURFACE) &&
           td_has_geometry(&reached->description, &query);
}

bool td_step_of(const struct td_trail *trail, uint32_t neighbour, uint32_t axis, double *step)
{
    bool has_handle = td_site_has_handle(&trail->site);
    double steps[TD_ANCHORS];
    uint32_t count = 0;
    for (uint32_t anchor = 0; anchor < TD_ANCHORS; anchor++) {
        const struct td_probe *own = &trail->probes[anchor][TD_NEIGHBOUR_SELF];
        const struct td_probe *next = &trail->probes[anchor][neighbour];
        if (own->visits && next->visits)
            steps[count++] = has_handle ? next->at[axis] - own->at[axis]
                                        : (double)(int64_t)(next->subject - own->subject);
    }
    for (uint32_t i = 0; i < count; i++) {
        *step = steps[i];
        if (fabs(steps[(i + 1) % count] - *step) <= (has_handle ? STEP_TOLERANCE * fabs(*step) : 0))
            return true;
    }
    return false;
}

/* Gives the texels of level 0 that a fetch anywhere in the trail's range can blend on one axis. */
static void bound_fetches(const struct td_description *texture, const struct td_trail *trail,
                          uint32_t axis, double bounds[2])
{
    double side = td_side_of(texture, axis), scale = td_is_normalized(texture) ? side : 1;
    bool is_linear = texture->resource == TD_RESOURCE_LINEAR;
    bool blends = !is_linear && (td_filters(texture) || trail->site.kind == TD_SITE_GATHER);
    double low = trail->use.least[axis], high = trail->use.greatest[axis];
    if (!is_linear) {
        low *= scale;
        high *= scale;
    }
    bounds[0] = floor(blends ? td_filter_start(low) : low);
    bounds[1] = blends ? ceil(td_filter_start(high)) : floor(high);
    if (trail->site.kind == TD_SITE_GATHER)
        bounds[1] = floor(td_filter_start(high)) + 1;
    /* Half a texel past the edge, a mirror gives the texel at that edge. */
    double slack = texture->sampler.address[axis] == TD_ADDRESS_MIRROR;
    bool comes_round = !is_linear && td_repeats_on(texture, axis) &&
                       (bounds[0] < -slack || bounds[1] >= side + slack);
    if (comes_round || texture->layout.shape == TD_SHAPE_CUBE ||
        trail->site.flags & TD_SITE_HAS_OFFSET) {
        bounds[0] = 0;
        bounds[1] = side;
    }
}

static void bound_axis(const struct td_description *texture, const struct td_trail *trail,
                       uint32_t axis, double bounds[2])
{
    const struct td_site *site = &trail->site;
    bounds[0] = trail->use.least[axis];
    bounds[1] = trail->use.greatest[axis];
    if (axis == TD_NOTED_LAYER) {
        /* A cubemap surface counts its faces as layers. */
        bool counts_faces = td_site_takes_surface(site) && texture->layout.shape == TD_SHAPE_CUBE;
        for (size_t end = 0; counts_faces && end < 2; end++)
            bounds[end] = floor(bounds[end] / TD_CUBE_FACES);
    } else if (!td_site_takes_surface(site)) {
        bound_fetches(texture, trail, axis, bounds);
    } else if (axis == TD_NOTED_X && !(site->flags & TD_SITE_FORMATTED)) {
        double texel = (double)td_max(td_format_bytes(texture->layout.format), 1);
        bounds[0] = floor(bounds[0] / texel);
        bounds[1] = floor((bounds[1] + site->bytes - 1) / texel);
    }
}

/* Returns the level that the trail's fetches reach at one end of their range. */
static double level_at(const struct td_description *texture, const struct td_trail *trail,
                       bool coarsest)
{
    struct td_query query = td_query_of(trail, coarsest ? trail->use.greatest : trail->use.least);
    /* Only the steepest gradient is noted. */
    query.has_gradient &= coarsest;
    return td_site_takes_surface(&trail->site)
               ? 0
               : td_reached_level(texture, td_asked_level(texture, &query));
}

static void widen(struct td_texel_region *region, const struct td_description *texture,
                  const struct td_trail *trail)
{
    bool is_first = !region->is_any;
    region->is_any = true;
    region->axes = td_max(region->axes, td_min(trail->site.axes, 3));
    for (uint32_t axis = 0; axis < TD_NOTED_LEVEL; axis++) {
        double bounds[2];
        double side = axis == TD_NOTED_LAYER ? (double)td_max(texture->layout.layers, 1)
                                             : td_side_of(texture, axis);
        bound_axis(texture, trail, axis, bounds);
        uint32_t first = (uint32_t)fmin(fmax(bounds[0], 0), side - 1);
        uint32_t last = (uint32_t)fmin(fmax(bounds[1], 0), side - 1);
        region->first[axis] = is_first ? first : td_min(region->first[axis], first);
        region->last[axis] = td_max(region->last[axis], last);
    }
    for (uint32_t axis = 0; axis < TD_COUNT(region->least); axis++) {
        double least = trail->use.least[axis], greatest = trail->use.greatest[axis];
        region->least[axis] = is_first ? least : fmin(region->least[axis], least);
        region->greatest[axis] = is_first ? greatest : fmax(region->greatest[axis], greatest);
    }
    uint32_t finest = (uint32_t)floor(level_at(texture, trail, false));
    region->levels[0] = is_first ? finest : td_min(region->levels[0], finest);
    region->levels[1] = td_max(region->levels[1], (uint32_t)ceil(level_at(texture, trail, true)));
}

struct td_texel_region td_region_of(const struct td_reached *reached, bool written)
{
    struct td_texel_region region = {0};
    for (uint32_t i = 0; i < reached->trail_count; i++) {
        const struct td_trail *trail = &reached->trails[i];
        if (td_site_has_handle(&trail->site) &&
            (written ? td_site_writes(&trail->site) : td_site_reads(&trail->site)))
            widen(&region, &reached->description, trail);
    }
    return region;
}
