/* One fetch, with the texels behind it. */
#include "td_sampling.h"

#include <math.h>

static struct td_error *check(const struct td_description *texture, const struct td_query *query)
{
    uint32_t shape = texture->layout.shape;
    uint32_t axes = shape == TD_SHAPE_1D ? 1 : shape == TD_SHAPE_2D ? 2 : 3;
    double index = query->at[0];
    if (texture->storage == TD_STORAGE_FREED)
        return td_error_create(
            TD_ERROR_INPUT, "the memory behind it has been freed, so a fetch would be undefined");
    if (query->axes != axes)
        return td_error_create(TD_ERROR_INPUT, "this texture takes --at %.*s", (int)axes * 2 - 1,
                               "U,V,W");
    if (query->has_layer && !texture->layout.layers)
        return td_error_create(TD_ERROR_INPUT, "this texture has no layers; leave out --layer");
    if (query->has_lod && texture->resource != TD_RESOURCE_MIPMAPPED_ARRAY)
        return td_error_create(TD_ERROR_INPUT, "this texture has no mip levels; leave out --lod");
    if (texture->resource == TD_RESOURCE_LINEAR && !(fabs(index) < 0x1p31 && index == trunc(index)))
        return td_error_create(TD_ERROR_INPUT,
                               "linear memory is fetched by a 32-bit integer index");
    return NULL;
}

static struct td_error *read_taps(struct td_texture *texture, struct td_explanation *explanation)
{
    const struct td_footprint *footprint = &explanation->footprint;
    struct td_source *source;
    TD_TRY(td_texture_unsampled(texture, &source));
    struct td_format format = explanation->stored_format = source->layout.format;
    for (uint32_t i = 0; i < footprint->taps; i++) {
        const struct td_tap *tap = &footprint->tap[i];
        struct td_plane plane = {tap->level, footprint->layer, footprint->face};
        struct td_box box = {tap->texel[0], tap->texel[1], tap->texel[2], 1, 1, 1};
        char texel[16];
        if (tap->border)
            continue;
        TD_TRY(td_source_read(source, &plane, &box, texel));
        td_to_doubles(format.type, texel, format.channels, explanation->stored[i]);
    }
    return NULL;
}

struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                            struct td_explanation *explanation)
{
    const struct td_description *description = &texture->description;
    TD_TRY(check(description, query));
    *explanation = (struct td_explanation){.query = *query};
    struct td_point point = {
        .layer = (int32_t)query->layer, .has_lod = query->has_lod, .lod = (float)query->lod};
    if (description->resource == TD_RESOURCE_LINEAR)
        point.index = (int32_t)query->at[0];
    else
        for (uint32_t axis = 0; axis < query->axes; axis++)
            explanation->query.at[axis] = point.at[axis] = (float)query->at[axis];
    TD_TRY(td_target_settle(texture->target, description->context));
    TD_TRY(td_fetch(texture->target, description, &point, &explanation->fetched));
    td_footprint_locate(description, &explanation->query, &explanation->footprint);
    return read_taps(texture, explanation);
}
