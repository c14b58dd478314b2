/* These rules are about the values in a texture. */
#include "arithmetic.h"
#include "rules.h"
#include "strips.h"
#include "td_sampler.h"

/* The region that is offered around the first non-finite value is this many texels a side. */
#define SHOWN_SIDE 4

enum {
    TINY_LEVEL = 16,       /* a level is tiny if it has fewer texels than this in each layer */
    TINY_ZERO_DIVISOR = 4, /* it may be empty if over a quarter of level 0 is zero */
    ZERO_PERCENT = 99,     /* a larger level may be empty if more of level 0 than this is zero */
};

bool td_sees_non_finite(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_stats *stats = evidence->stats;
    struct td_channel_stats all = td_stats_of_all_channels(stats);
    if (!all.nan && !all.inf)
        return false;
    struct td_position at = stats->first_non_finite;
    struct td_box box = evidence->part->box;
    for (uint32_t axis = 0; axis < 2; axis++) {
        struct td_extent side = td_box_side(&box, axis);
        uint32_t place = axis ? at.y : at.x, length = td_min(*side.length, SHOWN_SIDE);
        *side.start = td_min(place - (place > *side.start), *side.start + *side.length - length);
        *side.length = length;
    }
    td_offer_region(finding, 2, box);
    struct td_selection *remedy = &finding->remedy;
    finding->axes = td_level_part(evidence->layout, 0).axes;
    remedy->level += evidence->part->level;
    remedy->has_level = remedy->level;
    remedy->has_layer = finding->axes & TD_AXIS_LAYER;
    remedy->layer = at.layer;
    remedy->has_face = finding->axes & TD_AXIS_FACE;
    remedy->face = at.face;
    remedy->slice_axis = finding->axes & TD_AXIS_Z;
    remedy->slice = at.z;
    return true;
}

/*
 * Looks only where level 0 has data. A level that a filter made from a small patch on black has its
 * data in the same place.
 */
static struct td_error *level_looks_empty(const struct td_evidence *evidence, uint32_t level,
                                          bool *empty)
{
    struct td_box used = evidence->stats->used;
    struct td_part part = *evidence->part;
    part.level = level;
    part.box = td_level_part(evidence->layout, level).box;
    for (uint32_t axis = 0; axis < 3; axis++) {
        struct td_extent side = td_box_side(&part.box, axis), patch = td_box_side(&used, axis);
        uint32_t size = *side.length, last = (*patch.start + *patch.length - 1) >> level;
        *side.start = td_min(*patch.start >> level, size - 1);
        *side.length = last + 1 - *side.start;
        td_cover(side.start, side.length, size, td_type_info(evidence->layout->format.type)->block);
    }
    struct td_source *source;
    TD_TRY(td_texture_stored(evidence->texture, &source));
    return td_part_looks_empty(source, &part, empty);
}

/* Returns whether picking or averaging level 0's texels could well give this level only zeros. */
static bool may_shrink_to_zero(const struct td_evidence *evidence, uint32_t level)
{
    const struct td_stats *stats = evidence->stats;
    struct td_part whole = td_level_part(evidence->layout, level);
    bool tiny = td_part_texels(&whole) < TINY_LEVEL * (uint64_t)whole.layers;
    for (const struct td_channel_stats *c = stats->channel; c < stats->channel + stats->channels;
         c++)
        if (tiny ? c->zero * TINY_ZERO_DIVISOR <= stats->texels && !(c->min < 0 && c->max > 0)
                 : c->zero * 100 <= stats->texels * ZERO_PERCENT)
            return false;
    return true;
}

bool td_sees_empty_levels(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_texture *texture = evidence->texture;
    if (!evidence->description->has_sampler ||
        evidence->description->storage == TD_STORAGE_SPARSE || texture->reshaped ||
        texture->selection.sampled || evidence->part->level || !evidence->stats->used.width)
        return false;
    uint32_t reachable = td_reachable_levels(evidence->description);
    bool is_suspicious = false;
    for (uint32_t level = 1; level < TD_MOST_LEVELS; level++) {
        bool empty = false;
        if (reachable >> level & 1 &&
            (evidence->error = level_looks_empty(evidence, level, &empty)))
            return false;
        finding->levels |= (uint32_t)empty << level;
        is_suspicious |= empty && !may_shrink_to_zero(evidence, level);
    }
    finding->has_remedy = finding->remedy.all_levels = true;
    return is_suspicious;
}

bool td_sees_constant(struct td_evidence *evidence, struct td_finding *finding)
{
    struct td_part whole = td_level_part(evidence->layout, evidence->part->level);
    finding->whole = td_part_texels(evidence->part) == td_part_texels(&whole);
    return td_stats_constant(evidence->stats, td_type_info(evidence->layout->format.type));
}

bool td_sees_holes(struct td_evidence *evidence, struct td_finding *finding)
{
    (void)finding;
    return evidence->stats->holes;
}
