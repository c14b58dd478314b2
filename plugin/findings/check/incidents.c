/* Decides whether an incident is a mistake, and how sure that is. */
#include "check.h"
#include "td_uses.h"

void td_cite_incident(struct td_finding *finding, const struct td_incident *incident)
{
    finding->count = incident->count;
    finding->object = incident->object;
    finding->key = incident->key;
    finding->event = incident->event;
    finding->cause = incident->cause;
    finding->created = incident->created;
}

static bool is_presumed(const struct td_event *event)
{
    return event->what == TD_WHAT_GIVEN && event->grounds != TD_GROUNDS_OBSERVED;
}

/* Returns, as an enum td_basis, how sure it is that the incident's event really uses its object. */
static uint32_t basis_of_use(const struct td_incident *incident, const struct td_declared *declared)
{
    const struct td_event *event = &incident->event;
    if (!is_presumed(event))
        return TD_BASIS_OBSERVED;
    uint32_t basis = event->parameter == TD_NO_PARAMETER
                         ? TD_BASIS_GUESSED
                         : td_use_of_word(declared->event_type, incident->key).basis;
    if (basis != TD_BASIS_NONE && event->grounds == TD_GROUNDS_EARLIER)
        return TD_BASIS_TYPED;
    /*
     * A library's own kernels are full of small numbers, which may equal a handle by chance. One
     * such as CuPy makes textures too, and passes each array as a struct with its sides and
     * strides.
     */
    if (basis == TD_BASIS_GUESSED &&
        (declared->is_from_another_library || (declared->is_from_library && event->is_member)))
        return TD_BASIS_NONE;
    /* A symbol spells a handle as it does a counter or a seed. */
    return basis == TD_BASIS_SYMBOL ? TD_BASIS_GUESSED : basis;
}

/* Tells whether the types rule out that the incident's cause has written. */
static bool cannot_write(const struct td_incident *incident, const struct td_declared *declared)
{
    const struct td_event *cause = &incident->cause;
    if (!is_presumed(cause) || cause->parameter == TD_NO_PARAMETER)
        return false;
    return cause->address ? !td_may_write_through(declared->cause_type)
                          : td_basis_of_handle(declared->cause_type) == TD_BASIS_NONE;
}

static bool is_dismissed(const struct td_incident *incident, const struct td_declared *declared)
{
    return basis_of_use(incident, declared) == TD_BASIS_NONE || cannot_write(incident, declared);
}

/*
 * Sets what a finding about a use rests on. No type says that a kernel does write, nor where, so a
 * race with a writer that was not observed is only a note.
 */
static void weigh(const struct td_incident *incident, const struct td_declared *declared,
                  struct td_finding *finding)
{
    uint32_t basis = basis_of_use(incident, declared);
    if (finding->kind != TD_FINDING_PERHAPS_UNWRITTEN)
        finding->basis = basis;
    if (basis == TD_BASIS_GUESSED)
        td_finding_assume(finding, incident->event.parameter == TD_NO_PARAMETER
                                       ? TD_ASSUMES_TABLE
                                       : TD_ASSUMES_HANDLE);
    else if (is_presumed(&incident->cause) && incident->cause.parameter != TD_NO_PARAMETER)
        td_finding_assume(finding, TD_ASSUMES_WRITE);
    else if (incident->kind == TD_INCIDENT_UNORDERED &&
             (incident->is_uncertain || is_presumed(&incident->cause)))
        td_finding_assume(finding, TD_ASSUMES_OVERLAP);
    else if (incident->kind == TD_INCIDENT_BAD_FETCH && incident->is_uncertain)
        td_finding_assume(finding, TD_ASSUMES_CONTEXTS);
}

/* Adds the finding of an incident that is about the order of calls, and not about texels. */
static void add_finding(const struct td_incident *incident, const struct td_declared *declared,
                        struct td_findings *findings)
{
    static const enum td_finding_kind kinds[] = {
        [TD_INCIDENT_UNMAPPED] = TD_FINDING_UNMAPPED,
        [TD_INCIDENT_DEAD_HANDLE] = TD_FINDING_DEAD_HANDLE,
        [TD_INCIDENT_DEAD_MEMORY] = TD_FINDING_DEAD_MEMORY,
        [TD_INCIDENT_IN_USE] = TD_FINDING_DESTROYED_IN_USE,
        [TD_INCIDENT_FREED_IN_USE] = TD_FINDING_FREED_IN_USE,
        [TD_INCIDENT_BAD_FETCH] = TD_FINDING_BAD_FETCH,
        [TD_INCIDENT_UNORDERED] = TD_FINDING_UNORDERED,
    };
    struct td_finding *finding = td_findings_add(findings, kinds[incident->kind]);
    td_cite_incident(finding, incident);
    weigh(incident, declared, finding);
}

struct td_error *td_incident_judge(struct td_target *target, uint32_t index,
                                   const struct td_declared *declared,
                                   const struct td_judgement *earlier,
                                   struct td_judgement *judgement)
{
    struct td_incident incident;
    struct td_findings *findings = &judgement->findings;
    *judgement = (struct td_judgement){0};
    TD_TRY(td_incident_read(target, index, &incident));
    if (incident.kind == TD_INCIDENT_CREATE_FAILED || incident.kind == TD_INCIDENT_COPY_FAILED)
        return td_judge_failure(target, &incident, true, &findings->items[findings->count++]);
    if (td_judge_call(target, &incident, findings) || is_dismissed(&incident, declared))
        return NULL;
    if (incident.kind == TD_INCIDENT_UNWRITTEN || incident.kind == TD_INCIDENT_FIRST_USE)
        TD_TRY(td_judge_contents(target, &incident, earlier, judgement));
    else
        add_finding(&incident, declared, findings);
    /* What a first use finds wrong with the texture itself is so whether or not a kernel uses it.
     */
    if (incident.kind == TD_INCIDENT_UNWRITTEN && findings->count)
        weigh(&incident, declared, findings->items);
    judgement->created = incident.created.serial;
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
