/* These rules are about the memory behind a texture, and what the program asked of its sampler. */
#include "arithmetic.h"
#include "rules.h"
#include "td_history.h"
#include "td_sampler.h"

bool td_sees_freed(struct td_evidence *evidence, struct td_finding *finding)
{
    if (evidence->description->storage != TD_STORAGE_FREED)
        return false;
    finding->cause = td_withdrawal_of(evidence->texture->target, evidence->description);
    return true;
}

/* Keeping a texture while its resource is unmapped is correct, as long as no kernel uses it. */
bool td_sees_not_mapped(struct td_evidence *evidence, struct td_finding *finding)
{
    finding->cause = td_withdrawal_of(evidence->texture->target, evidence->description);
    return finding->cause.what == TD_WHAT_UNMAPPED;
}

/* Returns whether the texels lie row by row, so that those which exist are a box. */
static bool lies_in_rows(const struct td_layout *layout, const struct td_strides *strides)
{
    return (layout->format.channels == 1 ||
            strides->channel == td_type_info(layout->format.type)->bytes) &&
           (layout->height == 1 || strides->x <= strides->y) &&
           (layout->depth == 1 || strides->image == td_multiply(strides->y, layout->height));
}

bool td_sees_overrun(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_texture *texture = evidence->texture;
    const struct td_layout *layout = evidence->layout;
    const struct td_strides *strides = &texture->strides;
    uint64_t capacity = evidence->description->capacity;
    if (!capacity || td_sees_freed(evidence, finding))
        return false;
    finding->reach = td_texture_reach(texture);
    if (finding->reach <= capacity)
        return false;
    uint64_t first = strides->offset + td_format_bytes(layout->format);
    if (texture->video || first > capacity || !lies_in_rows(layout, strides))
        return true;
    uint64_t row_bytes = td_span(strides->x, first, layout->width);
    uint64_t rows = (capacity - td_min(capacity, row_bytes)) / td_max(strides->y, 1) + 1;
    struct td_box box = {.width =
                             td_min(layout->width, (capacity - first) / td_max(strides->x, 1) + 1),
                         .height = td_min(rows, layout->height),
                         .depth = td_max(rows / layout->height, 1)};
    td_offer_region(finding, layout->depth > 1 ? 3 : 2, box);
    return true;
}

/* Without normalised coordinates, wrap acts as clamp. */
bool td_sees_mixed_modes(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_description *texture = evidence->description;
    (void)finding;
    return texture->layout.shape == TD_SHAPE_3D && td_wraps_only_last(texture, 3);
}

/*
 * Returns whether the texture has a sampler and live memory, and is of the kind asked for: linear
 * memory if `by_index` is set, and any other if not.
 */
static bool is_sampled(const struct td_description *texture, bool by_index)
{
    return texture->has_sampler && texture->storage != TD_STORAGE_FREED &&
           (texture->resource == TD_RESOURCE_LINEAR) == by_index;
}

bool td_sees_linear_ignores(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_sampler *sampler = &evidence->description->sampler;
    (void)finding;
    /* Wrap is what a zeroed descriptor says, and a border of zeros is what takes effect. */
    return is_sampled(evidence->description, true) &&
           (sampler->filter == TD_FILTER_LINEAR || sampler->address[0] == TD_ADDRESS_CLAMP ||
            sampler->address[0] == TD_ADDRESS_MIRROR);
}

/* Wrap is 0, so it was asked for only if a later axis was set too, or another axis mirrors. */
bool td_sees_cannot_repeat(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_description *texture = evidence->description;
    uint32_t axes = td_level_part(&texture->layout, 0).axes;
    bool is_deliberate = false;
    for (uint32_t axis = 0; axis < 3 && axes >> axis & 1; axis++) {
        uint32_t mode = texture->sampler.address[axis];
        is_deliberate |= mode == TD_ADDRESS_MIRROR || (finding->axes && mode != TD_ADDRESS_WRAP);
        finding->axes |= (mode == TD_ADDRESS_WRAP || mode == TD_ADDRESS_MIRROR) << axis;
    }
    return is_sampled(texture, false) && is_deliberate && !td_is_normalized(texture);
}

bool td_sees_levels_clamped(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_description *texture = evidence->description;
    finding->levels = td_reachable_levels(texture);
    return is_sampled(texture, false) &&
           (uint32_t)__builtin_popcount(finding->levels) < texture->layout.levels;
}
