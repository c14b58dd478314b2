/* Makes the findings for a creation or a copy that CUDA has refused. */
#include "check.h"

struct td_finding td_finding_of_failure(uint32_t kind, uint32_t object, uint32_t result,
                                        const struct td_rejection *rejection)
{
    struct td_finding finding = td_finding_of(
        kind == TD_INCIDENT_COPY_FAILED ? TD_FINDING_COPY_FAILED : TD_FINDING_CREATE_FAILED);
    finding.object = object;
    finding.event.result = result;
    finding.rejection = *rejection;
    return finding;
}

static struct td_error *find_rejection(struct td_target *target, const struct td_incident *incident,
                                       struct td_rejection *rejection)
{
    const struct td_call_arguments *given = &incident->arguments;
    uint32_t result = incident->event.result;
    /* Any other error, such as a lack of memory or an earlier fault, explains itself. */
    if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_INVALID_HANDLE &&
        result != CUDA_ERROR_NOT_SUPPORTED)
        return NULL;
    if (incident->kind == TD_INCIDENT_COPY_FAILED)
        return td_copy_rejection(target, incident->context, &given->copy, rejection);
    if (incident->object > TD_OBJECT_SURFACE)
        return td_array_rejection(target, incident->context, &given->array, given->levels,
                                  rejection);
    return td_texture_rejection(target, incident->context, incident->object == TD_OBJECT_SURFACE,
                                &given->resource, given->has_sampler ? &given->sampler : NULL,
                                given->has_view ? &given->view : NULL, rejection);
}

struct td_error *td_judge_failure(struct td_target *target, const struct td_incident *incident,
                                  bool just_now, struct td_finding *finding)
{
    struct td_rejection rejection = {0};
    TD_TRY(find_rejection(target, incident, &rejection));
    if (rejection.by_state && !just_now)
        rejection = (struct td_rejection){0};
    *finding =
        td_finding_of_failure(incident->kind, incident->object, incident->event.result, &rejection);
    td_cite_incident(finding, incident);
    return NULL;
}

struct td_error *td_past_failure(struct td_target *target, uint32_t index,
                                 struct td_finding *finding)
{
    struct td_incident incident;
    TD_TRY(td_incident_read(target, index, &incident));
    return td_judge_failure(target, &incident, false, finding);
}
