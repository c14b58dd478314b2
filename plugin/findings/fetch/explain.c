/* Makes one fetch through the program's sampler, and reads the texels behind it. */
#include "fetch.h"

#include <math.h>
#include <string.h>

/* tex1Dfetch takes its index as an int. */
#define INDEX_LIMIT 0x1p31

static uint32_t axes_of(const struct td_description *texture)
{
    uint32_t shape = texture->layout.shape;
    return shape == TD_SHAPE_1D ? 1 : shape == TD_SHAPE_2D ? 2 : 3;
}

/* Refuses a query that the user has typed if it does not suit the texture. */
static struct td_error *check_query(const struct td_description *texture,
                                    const struct td_query *query)
{
    uint32_t axes = axes_of(texture);
    double index = query->at[0];
    if (query->axes != axes)
        return td_error_create(TD_ERROR_INPUT, "this texture takes --at %.*s", (int)axes * 2 - 1,
                               "U,V,W");
    if (query->has_layer && !texture->layout.layers)
        return td_error_create(TD_ERROR_INPUT, "this texture has no layers; leave out --layer");
    if (query->has_lod && texture->resource != TD_RESOURCE_MIPMAPPED_ARRAY)
        return td_error_create(TD_ERROR_INPUT, "this texture has no mip levels; leave out --lod");
    if (query->has_gradient && texture->resource == TD_RESOURCE_LINEAR)
        return td_error_create(TD_ERROR_INPUT,
                               "linear memory has no gradient fetch; leave out --grad");
    if (texture->resource == TD_RESOURCE_LINEAR &&
        !(fabs(index) < INDEX_LIMIT && index == trunc(index)))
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

/*
 * Builds the fetch for a query, and rounds the query in place to the floats that the hardware
 * takes.
 */
static struct td_fetch fetch_for(const struct td_description *texture, struct td_query *query)
{
    const struct td_kernel_call *call = &query->call;
    struct td_fetch fetch = {
        .shape = call->access == TD_ACCESS_FITTING ? td_fitting_shape(texture) : call->shape,
        .gradient = query->has_gradient,
        .point = {.layer = (int32_t)query->layer,
                  .has_lod = query->has_lod,
                  .lod = query->has_lod ? (float)query->lod : -TD_BELOW_ALL_LEVELS,
                  .component = call->component}};
    if (fetch.shape == TD_FETCH_LINEAR)
        fetch.point.index = (int32_t)query->at[0];
    for (uint32_t axis = 0; fetch.shape != TD_FETCH_LINEAR && axis < query->axes; axis++) {
        query->at[axis] = fetch.point.at[axis] = (float)query->at[axis];
        query->dx[axis] = fetch.point.dx[axis] = (float)query->dx[axis];
        query->dy[axis] = fetch.point.dy[axis] = (float)query->dy[axis];
    }
    return fetch;
}

/* Reads the result's registers in the call's type or, if the call has none, in the texture's. */
static struct td_fetched result_of(const struct td_description *texture,
                                   const struct td_kernel_call *call, const uint32_t bits[4])
{
    struct td_format format = call->type.channels ? call->type : td_fetched_format(texture);
    uint32_t mask = call->mask ? call->mask : (1U << format.channels) - 1;
    struct td_fetched fetched = {{format.type, 0}, {0}};
    size_t bytes = td_type_info(format.type)->bytes;
    for (uint32_t i = 0; i < 4 && bytes <= sizeof *bits; i++)
        if (mask >> i & 1)
            memcpy(fetched.bytes + bytes * fetched.format.channels++, &bits[i], bytes);
    return fetched;
}

/*
 * Makes each plausible alternative fetch, and notes those that give another value. One that fails
 * only costs a remark, so its error is dropped.
 */
static void try_alternatives(struct td_texture *texture, const struct td_fetch *own,
                             struct td_explanation *explanation)
{
    const struct td_description *description = &texture->description;
    for (uint32_t alternative = 0;
         alternative < TD_ALTERNATIVE_COUNT && !td_lacks_border(description); alternative++) {
        struct td_sampler sampler = description->sampler;
        struct td_fetch other = *own;
        struct td_fetched *tried = &explanation->tried[alternative];
        uint32_t bits[4];
        other.other = &sampler;
        if (!td_alternative_prepare(alternative, description, explanation, &other.point,
                                    &sampler) ||
            !td_succeeded(td_fetch(texture->sampler, &other, bits, NULL)))
            continue;
        *tried = result_of(description, &explanation->query.call, bits);
        if (memcmp(tried->bytes, explanation->fetched.bytes, sizeof tried->bytes) != 0)
            explanation->alternatives |= 1U << alternative;
    }
}

static struct td_error *explain_fetch(struct td_texture *texture,
                                      struct td_explanation *explanation)
{
    const struct td_description *description = &texture->description;
    const struct td_kernel_call *call = &explanation->query.call;
    struct td_fetch fetch = fetch_for(description, &explanation->query);
    struct td_findings *mismatches = &explanation->mismatches;
    bool fits = !td_findings_have(mismatches, TD_FINDING_WRONG_GEOMETRY);
    uint32_t bits[4];
    TD_TRY(td_target_await_work(texture->target, description));
    if (!texture->sampler)
        TD_TRY(td_open_sampler(texture->target, description, &texture->sampler));
    /* Residency is asked at a level of detail, and the one that gradients pick is not known. */
    bool asks_residency = fits && (!fetch.gradient || description->layout.levels <= 1);
    TD_TRY(td_fetch(texture->sampler, &fetch, bits, asks_residency ? &explanation->hole : NULL));
    explanation->fetched = result_of(description, call, bits);
    if (!fits)
        return NULL;
    if (!td_findings_have(mismatches, TD_FINDING_WRONG_NUMBER) &&
        !td_findings_have(mismatches, TD_FINDING_NARROW_TYPE) &&
        td_changes_sign(description, call, bits))
        td_findings_add(mismatches, TD_FINDING_WRONG_SIGN);
    struct td_query suited = explanation->query;
    suited.axes = axes_of(description);
    td_footprint_locate(description, &suited, &explanation->footprint);
    try_alternatives(texture, &fetch, explanation);
    return read_taps(texture, explanation);
}

struct td_error *td_explain(struct td_texture *texture, const struct td_query *query,
                            struct td_explanation *explanation)
{
    const struct td_description *description = &texture->description;
    if (description->storage == TD_STORAGE_FREED)
        return td_error_create(
            TD_ERROR_INPUT, "the memory behind it has been freed, so a fetch would be undefined");
    if (query->call.access == TD_ACCESS_FITTING)
        TD_TRY(check_query(description, query));
    *explanation = (struct td_explanation){.query = *query};
    struct td_findings *mismatches = &explanation->mismatches;
    td_find_mismatches(description, query, mismatches);
    if (td_findings_have(mismatches, TD_FINDING_WRONG_OBJECT))
        return NULL;
    if (query->call.access <= TD_ACCESS_FETCH)
        return explain_fetch(texture, explanation);
    if (td_findings_have(mismatches, TD_FINDING_WRONG_GEOMETRY))
        return NULL;
    return td_explain_access(texture, explanation);
}
