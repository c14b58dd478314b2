/* The table of rules. */
#include "rules.h"

#include <string.h>

static const struct {
    const char *id, *severity;
    bool needs_texels;
    td_rule_check *sees;
} rules[TD_RULE_COUNT] = {
    [TD_RULE_FREED] = {"memory-freed", "error", false, td_sees_freed},
    [TD_RULE_OVERRUN] = {"overrun", "error", false, td_sees_overrun},
    [TD_RULE_NEVER_WRITTEN] = {"never-written", "warning", true, td_sees_never_written},
    [TD_RULE_PARTLY_WRITTEN] = {"partly-written", "warning", true, td_sees_partly_written},
    [TD_RULE_NON_FINITE] = {"non-finite", "warning", true, td_sees_non_finite},
    [TD_RULE_ELEMENT_TYPE] = {"element-type", "warning", true, td_sees_better_reading},
    [TD_RULE_EMPTY_TAIL] = {"empty-tail", "warning", true, td_sees_better_reading},
    [TD_RULE_CHANNELS] = {"layout", "warning", true, td_sees_better_reading},
    [TD_RULE_PLANES] = {"layout", "warning", true, td_sees_better_reading},
    [TD_RULE_TRANSPOSED] = {"layout", "warning", true, td_sees_better_reading},
    [TD_RULE_ROW_STRIDE] = {"row-stride", "warning", true, td_sees_better_reading},
    [TD_RULE_EMPTY_LEVELS] = {"empty-mip-levels", "warning", true, td_sees_empty_levels},
    [TD_RULE_OR_SWAPPED] = {"row-stride", "note", true, td_sees_or_swapped},
    [TD_RULE_OR_TRANSPOSED] = {"layout", "note", true, td_sees_or_transposed},
    [TD_RULE_EMPTY_PART] = {"empty-tail", "note", true, td_sees_empty_part},
    [TD_RULE_MIXED_MODES] = {"mixed-address-modes", "note", false, td_sees_mixed_modes},
    [TD_RULE_PERHAPS_UNWRITTEN] = {"never-written", "note", true, td_sees_perhaps_unwritten},
    [TD_RULE_CONSTANT] = {"constant", "note", true, td_sees_constant},
    [TD_RULE_PACKED_RGB] = {"packed-rgb", "note", true, td_sees_packed_rgb},
    [TD_RULE_HOLES] = {"sparse-holes", "note", true, td_sees_holes},
    [TD_RULE_LINEAR_IGNORES] = {"ignored-setting", "note", false, td_sees_linear_ignores},
    [TD_RULE_CANNOT_REPEAT] = {"ignored-setting", "note", false, td_sees_cannot_repeat},
    [TD_RULE_LEVELS_CLAMPED] = {"ignored-setting", "note", false, td_sees_levels_clamped},
};

/* The selection without its part. */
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

static bool is_found(const struct td_findings *findings, uint32_t rule)
{
    for (uint32_t i = 0; i < findings->count; i++)
        if (findings->items[i].rule == rule)
            return true;
    return false;
}

static struct td_error *check(struct td_texture *texture, const struct td_part *part,
                              const struct td_stats *stats, uint32_t index, bool notes,
                              struct td_findings *findings)
{
    struct td_evidence evidence = {.texture = texture,
                                   .description = &texture->description,
                                   .layout = &texture->layout,
                                   .part = part,
                                   .stats = stats};
    for (uint32_t rule = 0; rule < TD_RULE_COUNT && !evidence.error; rule++) {
        if ((rules[rule].needs_texels && !(stats && stats->channels)) || is_found(findings, rule) ||
            (!notes && !strcmp(rules[rule].severity, "note")))
            continue;
        struct td_finding finding = {.rule = rule,
                                     .id = rules[rule].id,
                                     .severity = rules[rule].severity,
                                     .part = index,
                                     .remedy = reading_of(&texture->selection)};
        if (rules[rule].sees(&evidence, &finding))
            findings->items[findings->count++] = finding;
        /* What is in memory that was not written means nothing. */
        if (is_found(findings, TD_RULE_NEVER_WRITTEN) || is_found(findings, TD_RULE_PARTLY_WRITTEN))
            stats = NULL;
    }
    return evidence.error;
}

void td_findings_of_description(struct td_texture *texture, bool notes,
                                struct td_findings *findings)
{
    findings->count = 0;
    td_error_destroy(check(texture, NULL, NULL, 0, notes, findings));
}

struct td_error *td_findings_of_parts(struct td_texture *texture, const struct td_part parts[],
                                      const struct td_stats stats[], uint32_t count, bool notes,
                                      struct td_findings *findings)
{
    findings->count = 0;
    for (uint32_t i = 0; i < count; i++)
        TD_TRY(check(texture, &parts[i], &stats[i], i, notes && !i, findings));
    return NULL;
}
