/*
 * These are the rules that look at one texture. The table of findings names each rule's function,
 * and this header declares them from it. inspect.c gives each rule the evidence, and the rule
 * returns whether its finding applies.
 */
#ifndef TD_RULES_H
#define TD_RULES_H

#include "findings/layout/search.h"
#include "findings/table.h"

/*
 * What the rules may look at. It borrows all that it points to, but inspect.c takes over the error.
 */
struct td_evidence {
    struct td_texture *texture;
    const struct td_description *description;
    const struct td_layout *layout;
    const struct td_part *part; /* only rules that need texels may use this and `stats` */
    const struct td_stats *stats;
    struct td_error *error; /* a rule sets this if a read fails, and no more rules run */
    bool has_searched;      /* several rules share one search, which the first of them makes */
    struct td_layout_search search;
};

/*
 * A rule fills in the finding's figures, and returns whether it applies. The finding's remedy
 * starts as the way in which the texture is being read.
 */
typedef bool td_rule_check(struct td_evidence *evidence, struct td_finding *finding);

#define TD_DECLARE_RULE(name, id, severity, basis, need, check) td_rule_check check;
#define TD_NO_RULE(...)
/* NOLINTNEXTLINE(readability-redundant-declaration): several kinds may share a check. */
TD_FINDINGS(TD_DECLARE_RULE, TD_NO_RULE)

/* Gives a finding about the texels the copy that has brought them, if a recording shows one. */
void td_cite_upload(const struct td_evidence *evidence, struct td_finding *finding);

/* Makes the remedy a --region that selects `box` on the first `axes` axes. */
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
