/* Explains a surface access. A surface has no sampler, so the value is the stored bytes. */
#include "arithmetic.h"
#include "fetch.h"

#include <math.h>
#include <string.h>

/* An instruction has no type, so the surface's format stands in if it has the same size. */
static struct td_format format_of(const struct td_kernel_call *call, struct td_format own)
{
    if (call->type.channels)
        return call->type;
    if (call->bytes == td_format_bytes(own) && !td_is_encoded(own.type))
        return own;
    return call->bytes < 4
               ? (struct td_format){call->bytes == 1 ? TD_TYPE_UINT8 : TD_TYPE_UINT16, 1}
               : (struct td_format){TD_TYPE_UINT32, call->bytes / 4};
}

/*
 * Returns whether the access lies outside the surface. `place` gets x, y, z and the layer, clamped
 * to the surface. Its x counts units of the access's size.
 */
static bool locate(const struct td_layout *layout, const struct td_query *query, uint32_t place[4],
                   struct td_footprint *footprint)
{
    uint32_t bytes = query->call.bytes, faces = layout->shape == TD_SHAPE_CUBE ? TD_CUBE_FACES : 1;
    const double sizes[] = {floor((double)td_row_bytes(layout->format, layout->width) / bytes),
                            layout->height, layout->depth,
                            (double)td_max(layout->layers, 1) * faces};
    const double at[] = {floor(query->at[0] / bytes), query->at[1], query->at[2], query->layer};
    bool outside = false;
    for (uint32_t axis = 0; axis < TD_COUNT(at); axis++) {
        place[axis] = (uint32_t)fmax(fmin(at[axis], sizes[axis] - 1), 0);
        outside |= at[axis] < 0 || at[axis] >= sizes[axis];
    }
    *footprint = (struct td_footprint){
        .layer = place[3] / faces, .face = place[3] % faces, .axes = query->axes};
    for (uint32_t axis = 0; axis < TD_COUNT(footprint->landing); axis++) {
        double unit = axis ? 1 : (double)bytes / td_format_bytes(layout->format);
        footprint->landing[axis] = (struct td_landing){
            .size = (uint32_t)(sizes[axis] * unit),
            .position = at[axis] * unit,
            .mode =
                query->call.boundary == TD_BOUNDARY_CLAMP ? TD_ADDRESS_CLAMP : TD_ADDRESS_BORDER,
            .outside = at[axis] < 0 || at[axis] >= sizes[axis],
            .taps = 1,
            .texel = {(int64_t)(place[axis] * unit)}};
    }
    return outside;
}

static struct td_error *read_texels(struct td_texture *surface, const uint32_t place[4],
                                    struct td_explanation *explanation, uint8_t *value)
{
    struct td_footprint *footprint = &explanation->footprint;
    struct td_format own = explanation->stored_format = surface->layout.format;
    uint32_t bytes = explanation->query.call.bytes, texel = td_format_bytes(own);
    uint64_t offset = (uint64_t)place[0] * bytes;
    struct td_box box = {offset / texel, place[1], place[2], td_divide_up(bytes, texel), 1, 1};
    struct td_source *source;
    uint8_t row[16];
    TD_TRY(td_texture_stored(surface, &source));
    TD_TRY(td_source_read(source, &(struct td_plane){0, footprint->layer, footprint->face}, &box,
                          row));
    memcpy(value, row + offset % texel, bytes);
    for (size_t i = 0; i < box.width && !td_is_encoded(own.type); i++) {
        footprint->tap[footprint->taps++] =
            (struct td_tap){.texel = {box.x + i, box.y, box.z}, .weight = 1};
        td_to_doubles(own.type, row + i * texel, own.channels, explanation->stored[i]);
    }
    return NULL;
}

enum td_finding_kind td_fault_of_access(const struct td_layout *layout,
                                        const struct td_query *query)
{
    uint32_t place[4];
    struct td_footprint footprint;
    if (!query->call.bytes)
        return TD_FINDING_NONE;
    if (fmod(query->at[0], query->call.bytes) != 0)
        return TD_FINDING_WRONG_OFFSET;
    return query->call.boundary == TD_BOUNDARY_TRAP && locate(layout, query, place, &footprint)
               ? TD_FINDING_TRAPS
               : TD_FINDING_NONE;
}

struct td_error *td_explain_access(struct td_texture *surface, struct td_explanation *explanation)
{
    const struct td_kernel_call *call = &explanation->query.call;
    const struct td_layout *layout = &surface->layout;
    struct td_fetched *fetched = &explanation->fetched;
    uint32_t place[4];
    if (td_type_info(layout->format.type)->block > 1 || !call->bytes ||
        call->bytes > sizeof fetched->bytes || call->bytes & (call->bytes - 1))
        return td_error_create(TD_ERROR_INPUT,
                               "texdump does not know what an access of %u bytes does to %s",
                               call->bytes, td_format_name(layout->format));
    bool outside = locate(layout, &explanation->query, place, &explanation->footprint);
    explanation->traps = td_findings_have(&explanation->mismatches, TD_FINDING_TRAPS);
    explanation->faults =
        explanation->traps || td_findings_have(&explanation->mismatches, TD_FINDING_WRONG_OFFSET);
    if (!explanation->faults)
        fetched->format = format_of(call, layout->format);
    if (fetched->format.channels && (!outside || call->boundary == TD_BOUNDARY_CLAMP) &&
        call->bytes <= td_row_bytes(layout->format, layout->width))
        TD_TRY(read_texels(surface, place, explanation, fetched->bytes));
    if (call->access == TD_ACCESS_WRITE) {
        fetched->format = format_of(call, layout->format);
        memcpy(fetched->bytes, call->written, call->bytes);
    }
    return NULL;
}
