/* Finds how a kernel's call differs from the texture or surface that it is given. */
#include "fetch.h"

static bool has_geometry(const struct td_description *texture, const struct td_query *query)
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
    if (type.channels && is_float(type) != is_float(own))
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

void td_find_mismatches(const struct td_description *texture, const struct td_query *query,
                        struct td_findings *found)
{
    const struct td_kernel_call *call = &query->call;
    if (call->access == TD_ACCESS_FITTING)
        return;
    if ((call->access == TD_ACCESS_FETCH) == (texture->object == TD_OBJECT_SURFACE)) {
        td_findings_add(found, TD_FINDING_WRONG_OBJECT);
        return;
    }
    if (!has_geometry(texture, query))
        td_findings_add(found, TD_FINDING_WRONG_GEOMETRY);
    if (call->access == TD_ACCESS_FETCH)
        judge_fetch(texture, call, found);
    else
        judge_access(texture, call, found);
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
