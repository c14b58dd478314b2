/* Decides which other fetches a programmer may have meant in place of this one. */
#include "fetch.h"

#include <math.h>

/* A coordinate of 0..1 gets this far when it is scaled to pick one of a pixel's channels. */
#define FEW_TEXELS 4
/* That is allowed for only on an axis that is longer than this. */
#define LONG_AXIS (8 * FEW_TEXELS)

bool td_is_near_origin(double position, double size)
{
    return position <= (size > LONG_AXIS ? FEW_TEXELS : 1);
}

/*
 * Returns whether coordinates that count texels look as if they were meant to be normalised. A
 * kernel that does count texels fetches at a texel's corner or centre, so other fractions are the
 * sign.
 */
static bool looks_normalized(const struct td_footprint *footprint)
{
    bool fraction = false, in_unit = footprint->axes == 1;
    for (const struct td_landing *axis = footprint->landing;
         axis < footprint->landing + footprint->axes; axis++) {
        if (axis->position < 0 || !td_is_near_origin(axis->position, axis->size))
            return false;
        fraction |= fmod(axis->position, 0.5) != 0;
        in_unit |= axis->position <= 1 && axis->size > 1;
    }
    return fraction && in_unit;
}

/*
 * Returns whether normalised coordinates look as if they were meant to count texels. A program that
 * wraps goes beyond 0..1 on purpose, but seldom to what would be a texel's corner or centre.
 */
static bool looks_unnormalized(const struct td_explanation *explanation)
{
    const struct td_footprint *footprint = &explanation->footprint;
    bool beyond = false;
    for (uint32_t i = 0; i < footprint->axes; i++) {
        double at = explanation->query.at[i];
        if (at < 0 || at > footprint->landing[i].size || fmod(at, 0.5) != 0)
            return false;
        beyond |= at >= 2;
    }
    return beyond;
}

/* Moves a fetch from a texel's corner to its centre. Returns false if it is not at a corner. */
static bool move_to_centre(const struct td_description *texture,
                           const struct td_footprint *footprint, struct td_point *point)
{
    for (uint32_t i = 0; i < footprint->axes; i++) {
        const struct td_landing *axis = &footprint->landing[i];
        if (fabs(axis->position - round(axis->position)) > 0.5 / TD_WEIGHT_STEPS)
            return false;
        point->at[i] += td_is_normalized(texture) ? 0.5F / (float)axis->size : 0.5F;
    }
    return true;
}

/* Takes the mip bias and clamps out of a sampler, and returns whether that changes the level. */
static bool remove_level_limits(const struct td_description *texture, double reached, double lod,
                                struct td_sampler *sampler)
{
    struct td_description unbound = *texture;
    sampler->mip_bias = sampler->mip_min = 0;
    sampler->mip_max = (float)texture->layout.levels;
    unbound.sampler = *sampler;
    return td_reached_level(&unbound, lod) != reached;
}

bool td_alternative_prepare(enum td_alternative_kind alternative,
                            const struct td_description *texture,
                            const struct td_explanation *explanation, struct td_point *point,
                            struct td_sampler *sampler)
{
    const struct td_footprint *footprint = &explanation->footprint;
    bool flat = texture->resource != TD_RESOURCE_LINEAR && texture->layout.shape != TD_SHAPE_CUBE;
    switch (alternative) {
    case TD_ALTERNATIVE_NORMALIZED:
        sampler->normalized_coords = true;
        return flat && !td_is_normalized(texture) && looks_normalized(footprint);
    case TD_ALTERNATIVE_TEXELS:
        sampler->normalized_coords = false;
        return flat && texture->resource != TD_RESOURCE_MIPMAPPED_ARRAY &&
               td_is_normalized(texture) && looks_unnormalized(explanation);
    case TD_ALTERNATIVE_CENTRE:
        return flat && sampler->filter == TD_FILTER_LINEAR &&
               explanation->query.call.shape != TD_FETCH_GATHER &&
               !(explanation->alternatives & 1U << TD_ALTERNATIVE_TEXELS) &&
               move_to_centre(texture, footprint, point);
    case TD_ALTERNATIVE_LINEAR:
        sampler->srgb = false;
        return texture->sampler.srgb && !td_type_info(texture->layout.format.type)->srgb;
    default:
        return remove_level_limits(texture, footprint->level, footprint->lod, sampler);
    }
}
