/* The rules behind the findings. */
#ifndef TD_RULES_H
#define TD_RULES_H

#include "search.h"

struct td_evidence {
    struct td_texture *texture;
    const struct td_description *description;
    const struct td_layout *layout;
    const struct td_part *part; /* this and the statistics are for rules that need texels */
    const struct td_stats *stats;
    struct td_error *error; /* of a read that a rule made */
    bool has_searched;
    struct td_search search;
};

/* Returns whether it applies. The remedy comes in as the way in which the texture is being read. */
typedef bool td_rule_check(struct td_evidence *evidence, struct td_finding *finding);

td_rule_check td_sees_freed, td_sees_overrun, td_sees_mixed_modes, td_sees_linear_ignores,
    td_sees_cannot_repeat, td_sees_levels_clamped;
td_rule_check td_sees_never_written, td_sees_perhaps_unwritten, td_sees_partly_written;
td_rule_check td_sees_non_finite, td_sees_empty_levels, td_sees_constant, td_sees_holes;
td_rule_check td_sees_better_reading, td_sees_or_swapped, td_sees_or_transposed, td_sees_empty_part,
    td_sees_packed_rgb;

static inline void td_offer_region(struct td_finding *finding, uint32_t axes, struct td_box box)
{
    finding->has_remedy = true;
    finding->remedy.region_axes = axes;
    for (uint32_t axis = 0; axis < axes; axis++) {
        finding->remedy.corner[axis] = *td_box_side(&box, axis).start;
        finding->remedy.extent[axis] = *td_box_side(&box, axis).length;
    }
}

#endif
