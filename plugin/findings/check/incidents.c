/* Decides whether an incident is a mistake, and how sure that is. */
#include "check.h"

void td_cite_incident(struct td_finding *finding, const struct td_incident *incident)
{
    finding->count = incident->count;
    finding->object = incident->object;
    finding->key = incident->key;
    finding->event = incident->event;
    finding->cause = incident->cause;
    finding->created = incident->created;
}

/* Returns, as an enum td_basis, how sure it is that the incident's event really uses its object. */
static uint32_t basis_of_use(const struct td_incident *incident, const struct td_declared *declared)
{
    if (incident->event.what != TD_WHAT_GIVEN)
        return TD_BASIS_OBSERVED; /* A copy names what it reads. */
    uint32_t basis = td_use_of_word(declared->event_type, incident->key).basis;
    /* A library's own kernels are full of small numbers, which may equal a handle by chance. */
    if (basis == TD_BASIS_GUESSED && declared->is_from_another_library)
        return TD_BASIS_NONE;
    /* An argument that has mostly held other numbers counts only if it is declared as a handle. */
    return incident->event.is_doubtful && basis < TD_BASIS_TYPED ? TD_BASIS_NONE : basis;
}

/* Returns, as an enum td_writing, whether the incident's cause can have written. */
static uint32_t writing_of_cause(const struct td_incident *incident,
                                 const struct td_declared *declared)
{
    return incident->cause.what == TD_WHAT_GIVEN ? td_writing_through(declared->cause_type)
                                                 : TD_WRITES_BY_TYPE;
}

static bool is_dismissed(const struct td_incident *incident, const struct td_declared *declared)
{
    return basis_of_use(incident, declared) == TD_BASIS_NONE ||
           writing_of_cause(incident, declared) == TD_WRITES_NEVER;
}

/* Adds the finding of an incident that is about the order of calls, and not about texels. */
static void add_finding(const struct td_incident *incident, const struct td_declared *declared,
                        struct td_findings *findings)
{
    static const enum td_finding_kind kinds[] = {
        [TD_INCIDENT_DEAD_HANDLE] = TD_FINDING_DEAD_HANDLE,
        [TD_INCIDENT_DEAD_MEMORY] = TD_FINDING_DEAD_MEMORY,
        [TD_INCIDENT_IN_USE] = TD_FINDING_DESTROYED_IN_USE,
        [TD_INCIDENT_UNORDERED] = TD_FINDING_UNORDERED,
    };
    struct td_finding *finding = td_findings_add(findings, kinds[incident->kind]);
    td_cite_incident(finding, incident);
    finding->basis = basis_of_use(incident, declared);
    if (finding->basis == TD_BASIS_GUESSED)
        td_finding_assume(finding, TD_ASSUMES_HANDLE);
    else if (writing_of_cause(incident, declared) == TD_WRITES_PERHAPS)
        td_finding_assume(finding, TD_ASSUMES_WRITE);
}

struct td_error *td_incident_judge(struct td_target *target, uint32_t index,
                                   const struct td_declared *declared,
                                   struct td_judgement *judgement)
{
    struct td_incident incident;
    struct td_findings *findings = &judgement->findings;
    *judgement = (struct td_judgement){0};
    TD_TRY(td_incident_read(target, index, &incident));
    if (incident.kind == TD_INCIDENT_CREATE_FAILED || incident.kind == TD_INCIDENT_COPY_FAILED)
        return td_judge_failure(target, &incident, true, &findings->items[findings->count++]);
    if (is_dismissed(&incident, declared))
        return NULL;
    if (incident.kind == TD_INCIDENT_UNWRITTEN || incident.kind == TD_INCIDENT_FIRST_USE)
        return td_judge_contents(target, &incident,
                                 basis_of_use(&incident, declared) == TD_BASIS_GUESSED, judgement);
    add_finding(&incident, declared, findings);
    return NULL;
}

void td_race_judge(const struct td_race *race, const struct td_declared *declared,
                   struct td_findings *findings)
{
    struct td_incident incident = {.kind = TD_INCIDENT_UNORDERED,
                                   .object = TD_OBJECT_TEXTURE,
                                   .count = 1,
                                   .key = race->handle,
                                   .event = race->given,
                                   .cause = race->written,
                                   .created = race->created};
    findings->count = 0;
    if (!is_dismissed(&incident, declared))
        add_finding(&incident, declared, findings);
}

void td_leaks_of(struct td_target *target, struct td_leaks *leaks)
{
    struct td_undestroyed live;
    td_find_undestroyed(target, &live);
    for (leaks->count = 0; leaks->count < live.count; leaks->count++) {
        const struct td_object_event *creation = &live.items[leaks->count];
        struct td_finding *leak = &leaks->items[leaks->count];
        *leak = td_finding_of(TD_FINDING_LEAKED);
        leak->count = creation->event.count;
        leak->object = creation->object;
        leak->key = creation->key;
        leak->created = creation->event;
    }
}
