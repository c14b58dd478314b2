/* What takes effect of a sampler's settings. */
#include "td_sampling.h"

#include "arithmetic.h"

#include <math.h>

bool td_is_promoted(const struct td_description *texture)
{
    const struct td_type_traits *type = td_type_info(texture->layout.format.type);
    return type->normalized ||
           (type->number != TD_NUMBER_FLOAT && type->bytes < 4 && texture->sampler.normalized_read);
}

bool td_is_normalized(const struct td_description *texture)
{
    return texture->sampler.normalized_coords || texture->layout.shape == TD_SHAPE_CUBE ||
           texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
}

static double within_levels(const struct td_description *texture, double level)
{
    return fmin(fmax(level, 0), (double)td_min(td_max(texture->layout.levels, 1), 32) - 1);
}

double td_reached_level(const struct td_description *texture, double lod)
{
    const struct td_sampler *sampler = &texture->sampler;
    double level = within_levels(
        texture, fmin(fmax(lod + sampler->mip_bias, sampler->mip_min), sampler->mip_max));
    return sampler->mip_filter == TD_FILTER_POINT
               ? floor(level + 0.5)
               : floor(level * TD_WEIGHT_STEPS) / TD_WEIGHT_STEPS;
}

uint32_t td_reachable_levels(const struct td_description *texture)
{
    double low = within_levels(texture, texture->sampler.mip_min);
    double high = within_levels(texture, texture->sampler.mip_max);
    if (texture->sampler.mip_filter == TD_FILTER_POINT) {
        low = floor(low + 0.5);
        high = ceil(high - 0.5);
    }
    return ((uint64_t)2 << (int)ceil(high)) - ((uint64_t)1 << (int)fmin(low, high));
}
