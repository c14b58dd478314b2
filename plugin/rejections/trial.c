#include "trial.h"

#include "target/target.h"

#include <stdio.h>
#include <stdlib.h>

/* A question that fails only leaves some rules unchecked. */
static bool answered(struct td_trial *trial, struct td_error *error)
{
    if (!error)
        return true;
    trial->verdict->unchecked = true;
    if (error->code == TD_ERROR_INTERRUPTED && !trial->interruption)
        trial->interruption = error;
    else
        td_error_destroy(error);
    return false;
}

struct td_trial td_trial_begin(struct td_target *target, uint64_t context,
                               struct td_rejection *verdict)
{
    *verdict = (struct td_rejection){.attribute = ""};
    return (struct td_trial){target, context, verdict, .prefix = "", .attribute = ""};
}

struct td_error *td_trial_end(struct td_trial *trial)
{
    return trial->interruption;
}

void td_rule(struct td_trial *trial, bool sure, bool broken, enum td_reject rule, const char *field,
             uint64_t value, uint64_t limit)
{
    struct td_rejection *verdict = trial->verdict;
    if (!broken || verdict->rule || (verdict->doubt && !sure))
        return;
    *verdict = (struct td_rejection){.rule = sure ? rule : TD_REJECT_NONE,
                                     .doubt = sure ? TD_REJECT_NONE : rule,
                                     .by_state = trial->by_state,
                                     .unchecked = verdict->unchecked,
                                     .value = value,
                                     .limit = limit,
                                     .attribute = trial->attribute,
                                     .format = trial->format};
    snprintf(verdict->field, sizeof verdict->field, "%s%s", trial->prefix, field);
}

/* Whether there is still something to find out, and a context to ask in. */
static bool may_ask(struct td_trial *trial)
{
    struct td_contexts contexts;
    const struct td_records *records = &trial->target->records;
    if (trial->verdict->rule || trial->interruption)
        return false;
    if (!trial->context && answered(trial, td_contexts_likely(trial->target, &contexts)) &&
        contexts.count == 1)
        trial->context = contexts.items[0];
    bool live =
        trial->context && (records->layout ? td_has_context(&records->contexts, trial->context)
                                           : td_target_is_host(trial->target, trial->context));
    trial->verdict->unchecked |= !live;
    return live;
}

static struct td_error *ask_for_limits(struct td_trial *trial)
{
    struct td_link *link = &trial->target->link;
    struct td_request request = {.operation = TD_OP_LIMITS, .context = trial->context};
    /* As with the GPU's activity, the answer is not worth a call that may have to wait. */
    TD_TRY(td_target_connect(trial->target, TD_NEED_ACTIVITY));
    struct td_error *error = td_link_send(link, &request);
    td_target_note(trial->target, error);
    return error ? error
                 : td_read(&link->mailbox.space, td_mailbox_scratch(&link->mailbox), &trial->limits,
                           sizeof trial->limits);
}

uint64_t td_limit(struct td_trial *trial, CUdevice_attribute attribute)
{
    if (!trial->asked && may_ask(trial))
        trial->has_limits = answered(trial, ask_for_limits(trial));
    trial->asked = true;
    return trial->has_limits ? (uint32_t)trial->limits.attributes[attribute] : 0;
}

void td_rule_at_most(struct td_trial *trial, bool sure, const char *field, uint64_t value,
                     struct td_attribute limit)
{
    uint64_t most = limit.id ? td_limit(trial, limit.id) : 0;
    trial->attribute = limit.name;
    td_rule(trial, sure, most && value > most, TD_REJECT_TOO_LARGE, field, value, most);
    trial->attribute = "";
}

static bool describe(struct td_trial *trial, uint64_t context, enum td_object object,
                     uint64_t value, struct td_description *found)
{
    *found = (struct td_description){.handle = value, .context = context, .object = object};
    return answered(trial,
                    td_target_ask(trial->target, TD_ASK_DESCRIBE,
                                  &(struct td_question){.context = context, .texture = found}));
}

bool td_judge_handle(struct td_trial *trial, const char *field, enum td_object object,
                     uint64_t handle, struct td_description *array)
{
    const struct td_records *records = &trial->target->records;
    TD_REFUSE(trial, !handle, TD_REJECT_NULL, field, 0, 0);
    if (!may_ask(trial))
        return false;
    /* A handle points into the driver's heap, and the driver follows it unchecked. */
    uint64_t context = trial->context;
    if (records->layout)
        context = td_records_owner(records, object, handle);
    else if (handle % sizeof handle || !td_target_is_host(trial->target, handle))
        context = 0;
    if (context && !describe(trial, context, object, handle, array))
        return false;
    bool live = context && array->storage != TD_STORAGE_FREED;
    trial->by_state = true;
    TD_REFUSE(trial, !live, TD_REJECT_DEAD_ARRAY, field, handle, 0);
    return live;
}

/* The driver must not be asked about just any address: without records, only textures tell. */
static bool is_handle(struct td_trial *trial, uint64_t address)
{
    struct td_target *target = trial->target;
    if (target->records.layout)
        return td_records_owner(&target->records, TD_OBJECT_ARRAY, address) ||
               td_records_owner(&target->records, TD_OBJECT_MIPMAPPED, address);
    struct td_list callers = target->list;
    bool found = false;
    target->list = (struct td_list){0};
    answered(trial,
             td_target_ask(target, TD_ASK_LIST, &(struct td_question){.context = trial->context}));
    for (uint32_t i = 0; i < target->list.count; i++)
        found |= td_is_array(&target->list.items[i]) && target->list.items[i].address == address;
    free(target->list.items);
    target->list = callers;
    return found;
}

uint64_t td_judge_address(struct td_trial *trial, const char *field, uint64_t address,
                          enum td_reach reach, enum td_reject as_array)
{
    struct td_description memory;
    if (!may_ask(trial) || !describe(trial, trial->context, TD_OBJECT_POINTER, address, &memory))
        return 0;
    if (memory.storage != TD_STORAGE_FREED)
        return memory.capacity;
    bool was_by_state = trial->by_state;
    trial->by_state = true;
    if (td_target_is_host(trial->target, address)) {
        /* Some systems let the device use any of the host's memory. */
        bool sure = reach == TD_REACH_ENFORCED &&
                    !td_limit(trial, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS) &&
                    trial->has_limits;
        td_rule(trial, sure, is_handle(trial, address), as_array, field, address, 0);
        td_rule(trial, sure, reach != TD_REACH_OPTIONAL, TD_REJECT_HOST_POINTER, field, address, 0);
    } else {
        td_rule(trial, reach == TD_REACH_ENFORCED, true, TD_REJECT_NO_ALLOCATION, field, address,
                0);
    }
    trial->by_state = was_by_state;
    return 0;
}
