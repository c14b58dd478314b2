/* Makes findings from the rows of table.h, and keeps lists of them. */
#include "table.h"

static const struct {
    const char *name, *id;
    enum td_severity severity;
    enum td_basis basis;
} kinds[] = {
#define OTHER(name, id, severity, basis) {#name, id, TD_SEVERITY_##severity, TD_BASIS_##basis},
#define RULE(name, id, severity, basis, ...) OTHER(name, id, severity, basis)
    TD_FINDINGS(RULE, OTHER)};

struct td_finding td_finding_of(enum td_finding_kind kind)
{
    return (struct td_finding){.kind = kind,
                               .name = kinds[kind].name,
                               .id = kinds[kind].id,
                               .severity = kinds[kind].severity,
                               .basis = kinds[kind].basis,
                               .count = 1};
}

struct td_finding *td_findings_add(struct td_findings *findings, enum td_finding_kind kind)
{
    struct td_finding *added = &findings->items[findings->count++];
    *added = td_finding_of(kind);
    return added;
}

bool td_findings_have(const struct td_findings *findings, enum td_finding_kind kind)
{
    for (uint32_t i = 0; i < findings->count; i++)
        if (findings->items[i].kind == kind)
            return true;
    return false;
}

void td_finding_assume(struct td_finding *finding, enum td_assumption assumption)
{
    finding->assumption = assumption;
    finding->basis = TD_BASIS_GUESSED;
    finding->severity = TD_SEVERITY_NOTE;
}

struct td_finding td_finding_of_no_check(void)
{
    return td_finding_of(TD_FINDING_UNCHECKED);
}

const char *td_finding_id_at(uint32_t row)
{
    return row < TD_FINDING_NONE ? kinds[row].id : NULL;
}
