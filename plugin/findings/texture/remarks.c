/* These rules give the remarks in a dump's own line. Their statistics cover all levels together. */
#include "rules.h"
#include "td_history.h"
#include "td_sampler.h"

#include <math.h>
#include <string.h>

/* Values are faint below this share of the full scale: they use 12 bits or fewer of their 16. */
#define FAINT_SHARE (1.0 / 16)

/* All the texels of a whole level are equal, and no copy is known to have made them so. */
bool td_sees_untouched(struct td_evidence *evidence, struct td_finding *finding)
{
    return td_sees_constant(evidence, finding) && finding->whole &&
           !td_writes_of(evidence->texture->target, evidence->description).copies;
}

/* A fetch turns these 16-bit integers into a sliver of its 0..1 or -1..1. */
bool td_sees_faint(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_texture *texture = evidence->texture;
    const struct td_type_traits *type = td_type_info(evidence->layout->format.type);
    if (!evidence->description->has_sampler || texture->reshaped || texture->selection.sampled ||
        type->bytes != sizeof(uint16_t) || !td_is_promoted(evidence->description))
        return false;
    struct td_stats colours = *evidence->stats;
    colours.channels -= colours.channels == 4; /* Opacity may well be full. */
    struct td_channel_stats all = td_stats_of_all_channels(&colours);
    double full = type->number == TD_NUMBER_SIGNED ? INT16_MAX : UINT16_MAX;
    finding->fetched[0] = all.min / full;
    finding->fetched[1] = all.max / full;
    return all.min < all.max && fmax(-all.min, all.max) / full < FAINT_SHARE;
}

/* Several images were read in the order cnhw, where nchw is as likely. */
bool td_sees_channels_first(struct td_evidence *evidence, struct td_finding *finding)
{
    struct td_part level = td_level_part(evidence->layout, evidence->part->level);
    (void)finding;
    return !strcmp(evidence->texture->selection.order, "cnhw") &&
           evidence->layout->format.channels > 1 &&
           td_part_texels(&level) > (uint64_t)level.box.width * level.box.height;
}

/* The texture is a run of linear memory, and neither its type nor the user has given it rows. */
bool td_sees_unshaped(struct td_evidence *evidence, struct td_finding *finding)
{
    (void)finding;
    return evidence->layout->shape == TD_SHAPE_1D && !evidence->texture->selection.size_axes &&
           evidence->description->resource == TD_RESOURCE_LINEAR && evidence->layout->width > 1;
}
