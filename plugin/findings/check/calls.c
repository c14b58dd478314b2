/*
 * Makes the findings that need no kernel's types: a kernel's crash, and a call whose arguments the
 * recorder has found to be wrong.
 */
#include "check.h"

static void add_fault(struct td_target *target, const struct td_incident *incident,
                      struct td_findings *findings)
{
    struct td_finding *finding = td_findings_add(findings, TD_FINDING_KERNEL_FAULT);
    td_cite_incident(finding, incident);
    finding->suspects = incident->suspects;
    if (finding->suspects.count > TD_MOST_SUSPECT_LAUNCHES)
        finding->suspects.count = TD_MOST_SUSPECT_LAUNCHES;
    /* OptiX launches its kernels by calls that the recorder does not see. */
    if (td_recording_of(target).has_optix)
        finding->suspects.has_others = true;
}

/* The incident's entry is what the value really names, if it names anything. */
static void add_bad_destruction(struct td_target *target, const struct td_incident *incident,
                                struct td_findings *findings)
{
    struct td_finding *finding = td_findings_add(
        findings, incident->cause.what ? TD_FINDING_DESTROYED_TWICE : TD_FINDING_BAD_DESTROY);
    td_cite_incident(finding, incident);
    finding->is_other_object = incident->entry.index &&
                               incident->other_object != TD_OBJECT_TEXREF &&
                               incident->other_object <= TD_OBJECT_POINTER;
    finding->other_object = incident->other_object;
    finding->is_host_address = td_target_is_host(target, incident->key);
}

bool td_judge_call(struct td_target *target, const struct td_incident *incident,
                   struct td_findings *findings)
{
    switch (incident->kind) {
    case TD_INCIDENT_FAULT:
        add_fault(target, incident, findings);
        return true;
    case TD_INCIDENT_BAD_DESTROY:
        add_bad_destruction(target, incident, findings);
        return true;
    case TD_INCIDENT_SOURCE_PITCH:
        td_cite_incident(td_findings_add(findings, TD_FINDING_SOURCE_OVERRUN), incident);
        return true;
    default:
        return false;
    }
}
