/* Runs the table's rules on one texture. */
#include "rules.h"

#include "arithmetic.h"

#include <string.h>

enum need {
    NEEDS_DESCRIPTION,
    NEEDS_TEXELS,
};

static const struct rule {
    enum td_finding_kind kind;
    enum td_severity severity;
    enum need need;
    td_rule_check *sees;
} rules[] = {
#define RULE(name, id, severity, basis, need, check)                                               \
    {TD_FINDING_##name, TD_SEVERITY_##severity, NEEDS_##need, check},
    TD_FINDINGS(RULE, TD_NO_RULE)};

_Static_assert(TD_COUNT(rules) <= TD_MOST_FINDINGS, "every rule may apply at once");

/* Only rules whose severity lies in this range are run. */
struct severity_range {
    enum td_severity lowest, highest;
};

static struct severity_range listed_severities(bool notes)
{
    return (struct severity_range){notes ? TD_SEVERITY_NOTE : TD_SEVERITY_WARNING,
                                   TD_SEVERITY_ERROR};
}

/* Keeps what a selection says about how to read the bytes, and drops which part it selects. */
static struct td_selection reading_of(const struct td_selection *selection)
{
    bool on_level = td_selection_reshapes(selection) && selection->level;
    struct td_selection reading = {
        .has_level = on_level,
        .level = on_level ? selection->level : 0,
        .format = selection->format,
        .size_axes = selection->size_axes,
        .size = {selection->size[0], selection->size[1], selection->size[2]},
        .pitch = selection->pitch,
        .unpadded = selection->unpadded,
        .sampled = selection->sampled};
    memcpy(reading.order, selection->order, sizeof reading.order);
    return reading;
}

/* Adds the kinds that have not been found yet. Without `stats`, no texel is looked at. */
static struct td_error *run_rules(struct td_texture *texture, const struct td_part *part,
                                  const struct td_stats *stats, uint32_t index,
                                  struct severity_range wanted, struct td_findings *findings)
{
    struct td_evidence evidence = {.texture = texture,
                                   .description = &texture->description,
                                   .layout = &texture->layout,
                                   .part = part,
                                   .stats = stats};
    bool has_texels = stats && stats->channels;
    for (const struct rule *rule = rules; rule < rules + TD_COUNT(rules) && !evidence.error;
         rule++) {
        if (rule->severity < wanted.lowest || rule->severity > wanted.highest ||
            (rule->need == NEEDS_TEXELS && !has_texels) || td_findings_have(findings, rule->kind))
            continue;
        struct td_finding finding = td_finding_of(rule->kind);
        finding.part = index;
        finding.remedy = reading_of(&texture->selection);
        if (rule->sees(&evidence, &finding))
            findings->items[findings->count++] = finding;
        /* Bytes that were never meant as texels mean nothing, so no more rules look at them. */
        if (td_findings_have(findings, TD_FINDING_NEVER_WRITTEN) ||
            td_findings_have(findings, TD_FINDING_SOURCE_PITCH) ||
            td_findings_have(findings, TD_FINDING_PARTLY_WRITTEN))
            has_texels = false;
    }
    return evidence.error;
}

void td_findings_of_description(struct td_texture *texture, bool notes,
                                struct td_findings *findings)
{
    findings->count = 0;
    td_error_destroy(run_rules(texture, NULL, NULL, 0, listed_severities(notes), findings));
}

struct td_error *td_findings_of_parts(struct td_texture *texture, const struct td_part parts[],
                                      const struct td_stats stats[], uint32_t count, bool notes,
                                      struct td_findings *findings)
{
    findings->count = 0;
    for (uint32_t i = 0; i < count; i++)
        TD_TRY(
            run_rules(texture, &parts[i], &stats[i], i, listed_severities(notes && !i), findings));
    return NULL;
}

void td_remarks_of(struct td_texture *texture, const struct td_part parts[],
                   const struct td_stats stats[], uint32_t count, struct td_findings *remarks)
{
    struct td_stats all = td_stats_of_all_levels(stats, count);
    struct severity_range wanted = {TD_SEVERITY_REMARK, TD_SEVERITY_REMARK};
    remarks->count = 0;
    td_error_destroy(run_rules(texture, &parts[0], &all, 0, wanted, remarks));
}
