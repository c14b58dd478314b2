/*
 * This header is shared by the files that judge incidents, as td_check.h describes. incidents.c
 * decides whether an incident is a mistake, and passes failed calls to failures.c and textures to
 * contents.c.
 */
#ifndef TD_CHECK_PRIVATE_H
#define TD_CHECK_PRIVATE_H

#include "findings/table.h"
#include "journal.h"
#include "td_check.h"

/* Copies the incident's object, events and count into a finding. */
void td_cite_incident(struct td_finding *finding, const struct td_incident *incident);
/*
 * Says why a call failed. Unless it failed `just_now`, memory may have changed, and is not judged.
 */
struct td_error *td_judge_failure(struct td_target *target, const struct td_incident *incident,
                                  bool just_now, struct td_finding *finding);
/*
 * Adds the finding of a kernel's crash, or of a call's wrong argument. Returns false for any other
 * kind of incident.
 */
bool td_judge_call(struct td_target *target, const struct td_incident *incident,
                   struct td_findings *findings);
/*
 * Looks at a texture that a launch uses for the first time, or with nothing written to it.
 * `earlier` is as for td_incident_judge.
 */
struct td_error *td_judge_contents(struct td_target *target, const struct td_incident *incident,
                                   const struct td_judgement *earlier,
                                   struct td_judgement *judgement);

#endif
