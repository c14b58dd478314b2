/* Finds how a kernel's call differs from the texture or surface that it is given. */
#include "arithmetic.h"
#include "fetch.h"

#include <math.h>

/* A fetch misses a level if it asks for this much more than there is. */
#define LEVEL_MARGIN 0.5
/* The level of a gradient is only estimated, so it gets a whole one. */
#define GRADIENT_MARGIN 1

bool td_has_geometry(const struct td_description *texture, const struct td_query *query)
{
    uint32_t own = td_fitting_shape(texture), called = query->call.shape;
    if (called == TD_FETCH_GATHER)
        return own == TD_FETCH_2D;
    /* A surface's faces are its layers. */
    if (query->call.access != TD_ACCESS_FETCH && texture->layout.shape == TD_SHAPE_CUBE)
        return called == own || called == TD_FETCH_2D_LAYERED;
    /* tex1D is tex2D at y = 0, and programs mix the two on a single row. */
    if (query->call.access == TD_ACCESS_FETCH && texture->layout.height == 1 &&
        (own == TD_FETCH_1D || own == TD_FETCH_2D))
        return called == TD_FETCH_1D || called == TD_FETCH_2D;
    return called == own;
}

static bool is_float(struct td_format format)
{
    return td_type_info(format.type)->number == TD_NUMBER_FLOAT;
}

static void judge_fetch(const struct td_description *texture, const struct td_kernel_call *call,
                        struct td_findings *found)
{
    struct td_format own = td_fetched_format(texture), type = call->type;
    if (type.type != TD_TYPE_UNKNOWN && is_float(type) != is_float(own))
        td_findings_add(found, TD_FINDING_WRONG_NUMBER);
    else if (type.channels && td_type_info(type.type)->bytes < td_type_info(own.type)->bytes)
        td_findings_add(found, TD_FINDING_NARROW_TYPE);
    /* The compiler leaves out the channels that go unused. */
    bool differs = call->shape == TD_FETCH_GATHER ? call->component >= own.channels
                   : type.channels                ? type.channels != own.channels
                                                  : call->mask >> own.channels;
    if (differs && !td_is_encoded(texture->layout.format.type))
        td_findings_add(found, TD_FINDING_WRONG_CHANNELS);
}

/*
 * A surface access only moves bytes, and programs pack a texel's integers or halves into any
 * integer type. So only the size counts, and whether both types are float32.
 */
static void judge_access(const struct td_description *surface, const struct td_kernel_call *call,
                         struct td_findings *found)
{
    struct td_format own = surface->layout.format;
    bool differs = (call->type.type == TD_TYPE_FLOAT32) != (own.type == TD_TYPE_FLOAT32);
    if (call->bytes != td_format_bytes(own))
        td_findings_add(found, TD_FINDING_WRONG_SIZE);
    else if (call->type.channels && differs)
        td_findings_add(found, TD_FINDING_WRONG_NUMBER);
}

/* A chain of levels is whole if it goes down to one texel, or to one compressed block. */
static void judge_level(const struct td_description *texture, const struct td_query *query,
                        struct td_findings *found)
{
    const struct td_layout *layout = &texture->layout;
    const struct td_sampler *sampler = &texture->sampler;
    if (texture->resource != TD_RESOURCE_MIPMAPPED_ARRAY ||
        !(query->has_lod || query->has_gradient))
        return;
    double asked = td_asked_level(texture, query) + sampler->mip_bias;
    /* An anisotropic filter takes several samples of a finer level instead. */
    if (query->has_gradient && sampler->max_anisotropy > 1)
        asked -= log2(sampler->max_anisotropy);
    double last = td_reached_level(texture, INFINITY);
    uint32_t longest = td_max(td_max(layout->width, layout->height), layout->depth);
    uint32_t smallest = td_max(td_type_info(layout->format.type)->block, 1);
    if (td_level_size(longest, (uint32_t)ceil(last)) > smallest &&
        (query->has_gradient ? asked >= last + GRADIENT_MARGIN : asked > last + LEVEL_MARGIN))
        td_findings_add(found, TD_FINDING_MISSING_LEVEL)->asked_level = asked;
}

void td_find_mismatches(const struct td_description *texture, const struct td_query *query,
                        struct td_findings *found)
{
    const struct td_kernel_call *call = &query->call;
    if (call->access == TD_ACCESS_FITTING) {
        judge_level(texture, query, found);
        return;
    }
    if ((call->access == TD_ACCESS_FETCH) == (texture->object == TD_OBJECT_SURFACE)) {
        td_findings_add(found, TD_FINDING_WRONG_OBJECT);
        return;
    }
    bool fits = td_has_geometry(texture, query);
    if (!fits)
        td_findings_add(found, TD_FINDING_WRONG_GEOMETRY);
    if (call->access == TD_ACCESS_FETCH) {
        judge_fetch(texture, call, found);
        if (fits)
            judge_level(texture, query, found);
        return;
    }
    judge_access(texture, call, found);
    enum td_finding_kind fault =
        fits ? td_fault_of_access(&texture->layout, query) : TD_FINDING_NONE;
    if (fault != TD_FINDING_NONE)
        td_findings_add(found, fault);
}

bool td_changes_sign(const struct td_description *texture, const struct td_kernel_call *call,
                     const uint32_t bits[4])
{
    uint32_t own = td_fetched_format(texture).type;
    uint32_t channels = call->shape == TD_FETCH_GATHER ? 4 : texture->layout.format.channels;
    for (uint32_t i = 0; i < call->type.channels && i < channels; i++) {
        double meant, got;
        td_to_doubles(own, &bits[i], 1, &meant);
        td_to_doubles(call->type.type, &bits[i], 1, &got);
        if (!is_float(call->type) && meant != got)
            return true;
    }
    return false;
}
