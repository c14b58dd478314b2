/* This file works out which of a sampler's settings take effect. */
#include "td_sampler.h"

#include "arithmetic.h"
#include "fetch_job.h"
#include "td_source.h"

#include <math.h>

#define MOST_LEVELS 32 /* A side of 32 bits has no more, and their mask fits a uint32_t. */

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

struct td_format td_fetched_format(const struct td_description *texture)
{
    struct td_format format = texture->layout.format;
    if (td_is_promoted(texture) || td_type_info(format.type)->number == TD_NUMBER_FLOAT)
        format.type = TD_TYPE_FLOAT32;
    if (format.channels == 3)
        format.channels = 4;
    return format;
}

uint32_t td_fitting_shape(const struct td_description *texture)
{
    static const uint32_t shapes[][2] = {
        [TD_SHAPE_1D] = {TD_FETCH_1D, TD_FETCH_1D_LAYERED},
        [TD_SHAPE_2D] = {TD_FETCH_2D, TD_FETCH_2D_LAYERED},
        [TD_SHAPE_3D] = {TD_FETCH_3D, TD_FETCH_3D},
        [TD_SHAPE_CUBE] = {TD_FETCH_CUBE, TD_FETCH_CUBE_LAYERED},
    };
    return texture->resource == TD_RESOURCE_LINEAR
               ? TD_FETCH_LINEAR
               : shapes[texture->layout.shape][texture->layout.layers > 0];
}

bool td_filters(const struct td_description *texture)
{
    return texture->has_sampler && texture->sampler.filter == TD_FILTER_LINEAR &&
           texture->resource != TD_RESOURCE_LINEAR &&
           td_fetched_format(texture).type == TD_TYPE_FLOAT32;
}

bool td_repeats_on(const struct td_description *texture, uint32_t axis)
{
    uint32_t mode = texture->sampler.address[axis];
    return td_is_normalized(texture) && (mode == TD_ADDRESS_WRAP || mode == TD_ADDRESS_MIRROR);
}

bool td_wraps_only_last(const struct td_description *texture, uint32_t axes)
{
    const uint32_t *modes = texture->sampler.address;
    return texture->has_sampler && axes > 1 && td_is_normalized(texture) &&
           modes[axes - 1] == TD_ADDRESS_WRAP && modes[axes - 2] == modes[0] &&
           (modes[0] == TD_ADDRESS_CLAMP || modes[0] == TD_ADDRESS_BORDER);
}

bool td_lacks_border(const struct td_description *texture)
{
    uint32_t axes = td_level_part(&texture->layout, 0).axes;
    const uint32_t *modes = texture->sampler.address;
    return texture->resource != TD_RESOURCE_LINEAR && !texture->sampler.border_known &&
           (modes[0] == TD_ADDRESS_BORDER || (axes & TD_AXIS_Y && modes[1] == TD_ADDRESS_BORDER) ||
            (axes & TD_AXIS_Z && modes[2] == TD_ADDRESS_BORDER));
}

static double within_levels(const struct td_description *texture, double level)
{
    return fmin(fmax(level, 0), (double)td_min(td_max(texture->layout.levels, 1), MOST_LEVELS) - 1);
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
        high = floor(high + 0.5);
    }
    return ((uint64_t)2 << (int)ceil(high)) - ((uint64_t)1 << (int)fmin(low, high));
}
