/*
 * Keeps a validation's verdict, and makes the queries that rules need about the device and memory.
 */
#include "validation.h"

#include <stdio.h>

/*
 * Returns whether a query succeeded, and takes over its error. A failure only leaves some rules
 * unchecked.
 */
static bool answered(struct td_validation *validation, struct td_error *error)
{
    if (!error)
        return true;
    validation->verdict->unchecked = true;
    if (error->code == TD_ERROR_INTERRUPTED && !validation->interruption)
        validation->interruption = error;
    else
        td_error_destroy(error);
    return false;
}

struct td_validation td_validation_begin(struct td_target *target, uint64_t context,
                                         struct td_rejection *verdict)
{
    *verdict = (struct td_rejection){.attribute = ""};
    return (struct td_validation){target, context, verdict, .prefix = "", .attribute = ""};
}

struct td_error *td_validation_end(struct td_validation *validation)
{
    return validation->interruption;
}

void td_apply_rule(struct td_validation *validation, bool sure, bool broken, enum td_reject rule,
                   const char *field, uint64_t value, uint64_t limit)
{
    struct td_rejection *verdict = validation->verdict;
    if (!broken || verdict->rule || (verdict->doubt && !sure))
        return;
    *verdict = (struct td_rejection){.rule = sure ? rule : TD_REJECT_NONE,
                                     .doubt = sure ? TD_REJECT_NONE : rule,
                                     .by_state = validation->by_state,
                                     .unchecked = verdict->unchecked,
                                     .value = value,
                                     .limit = limit,
                                     .attribute = validation->attribute,
                                     .format = validation->format};
    snprintf(verdict->field, sizeof verdict->field, "%s%s", validation->prefix, field);
}

/* Returns whether there is still something to find out, and a context to ask in. */
static bool may_ask(struct td_validation *validation)
{
    struct td_contexts contexts;
    if (validation->verdict->rule || validation->interruption)
        return false;
    if (!validation->context &&
        answered(validation, td_contexts_likely(validation->target, &contexts)) &&
        contexts.count == 1)
        validation->context = contexts.items[0];
    bool live =
        validation->context && td_target_may_be_context(validation->target, validation->context);
    validation->verdict->unchecked |= !live;
    return live;
}

uint64_t td_device_limit(struct td_validation *validation, CUdevice_attribute attribute)
{
    if (!validation->asked && may_ask(validation))
        validation->has_limits =
            answered(validation, td_target_limits(validation->target, validation->context,
                                                  &validation->limits));
    validation->asked = true;
    return validation->has_limits ? (uint32_t)validation->limits.attributes[attribute] : 0;
}

void td_apply_limit(struct td_validation *validation, bool sure, const char *field, uint64_t value,
                    struct td_attribute limit)
{
    uint64_t most = limit.id ? td_device_limit(validation, limit.id) : 0;
    validation->attribute = limit.name;
    td_apply_rule(validation, sure, most && value > most, TD_REJECT_TOO_LARGE, field, value, most);
    validation->attribute = "";
}

static bool describe(struct td_validation *validation, uint64_t context, enum td_object object,
                     uint64_t value, struct td_description *found)
{
    *found = (struct td_description){.handle = value, .context = context, .object = object};
    return answered(validation, td_target_describe(validation->target, found));
}

bool td_judge_handle(struct td_validation *validation, const char *field, enum td_object object,
                     uint64_t handle, struct td_description *array)
{
    TD_REFUSE(validation, !handle, TD_REJECT_NULL, field, 0, 0);
    if (!may_ask(validation))
        return false;
    struct td_contexts owners;
    if (!answered(validation, td_target_owners(validation->target, object, handle,
                                               validation->context, &owners)))
        return false;
    uint64_t context = owners.count ? owners.items[0] : 0;
    if (context && !describe(validation, context, object, handle, array))
        return false;
    bool live = context && array->storage != TD_STORAGE_FREED;
    validation->by_state = true;
    TD_REFUSE(validation, !live, TD_REJECT_DEAD_ARRAY, field, handle, 0);
    return live;
}

static bool is_array_handle(struct td_validation *validation, uint64_t address)
{
    uint32_t object;
    answered(validation,
             td_target_array_at(validation->target, address, validation->context, &object));
    return object;
}

uint64_t td_judge_address(struct td_validation *validation, const char *field, uint64_t address,
                          enum td_reach reach, enum td_reject as_array)
{
    struct td_description memory;
    if (!may_ask(validation) ||
        !describe(validation, validation->context, TD_OBJECT_POINTER, address, &memory))
        return 0;
    if (memory.storage != TD_STORAGE_FREED)
        return memory.capacity;
    bool was_by_state = validation->by_state;
    validation->by_state = true;
    if (td_target_is_host(validation->target, address)) {
        /* Some systems let the device use any of the host's memory. */
        bool sure = reach == TD_REACH_ENFORCED &&
                    !td_device_limit(validation, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) &&
                    validation->has_limits;
        td_apply_rule(validation, sure, is_array_handle(validation, address), as_array, field,
                      address, 0);
        td_apply_rule(validation, sure, reach != TD_REACH_OPTIONAL, TD_REJECT_HOST_POINTER, field,
                      address, 0);
    } else {
        td_apply_rule(validation, reach == TD_REACH_ENFORCED, true, TD_REJECT_NO_ALLOCATION, field,
                      address, 0);
    }
    validation->by_state = was_by_state;
    return 0;
}
