/* Gives each thing that a launch has reached to the rules, and keeps each mistake once. */
#include "observed.h"

#include <string.h>

static bool is_same_mistake(const struct td_observed_finding *one,
                            const struct td_observed_finding *other)
{
    return one->finding.kind == other->finding.kind &&
           one->finding.created.stack == other->finding.created.stack &&
           one->sites[0] == other->sites[0];
}

struct td_observed_finding *td_add_observed(struct td_judging *judging,
                                            const struct td_trail *trail, struct td_finding finding)
{
    const struct td_description *description = &judging->reached->description;
    struct td_observed_findings *findings = judging->findings;
    struct td_texel_region region = td_region_of(judging->reached, !td_site_reads(&trail->site));
    struct td_observed_finding *found = &judging->spare;
    finding.object = description->object;
    finding.key = description->handle;
    finding.created = judging->reached->created;
    *found = (struct td_observed_finding){.finding = finding,
                                          .reached = judging->reached - judging->effects->reached,
                                          .sites = {trail->index},
                                          .site_count = 1,
                                          .site = trail->site,
                                          .query = td_query_of(trail, trail->use.greatest)};
    memcpy(found->least, region.least, sizeof region.least);
    memcpy(found->greatest, region.greatest, sizeof region.greatest);
    if (td_findings_have(&judging->kinds, finding.kind))
        return found;
    td_findings_add(&judging->kinds, finding.kind);
    for (uint32_t i = 0; i < findings->count; i++)
        if (is_same_mistake(&findings->items[i], found))
            return found;
    if (findings->count == TD_MOST_FINDINGS)
        return found;
    findings->items[findings->count] = *found;
    return &findings->items[findings->count++];
}

void td_effects_judge(const struct td_effects *effects, struct td_observed_findings *findings)
{
    struct td_judging judging = {.effects = effects, .findings = findings};
    findings->count = 0;
    for (uint32_t i = 0; i < effects->count; i++) {
        const struct td_description *description = &effects->reached[i].description;
        judging.reached = &effects->reached[i];
        judging.kinds.count = 0;
        if (description->object == TD_OBJECT_POINTER) {
            td_judge_rows(&judging);
            td_judge_unwritten(&judging);
        } else if (description->storage != TD_STORAGE_FREED &&
                   description->layout.format.type != TD_TYPE_UNKNOWN) {
            td_judge_calls(&judging);
            /* These two take a texture's sites together, and one that is missing may excuse it. */
            if (!effects->has_overflowed) {
                td_judge_coordinates(&judging);
                td_judge_in_place(&judging);
            }
            td_judge_unwritten(&judging);
        }
    }
}
