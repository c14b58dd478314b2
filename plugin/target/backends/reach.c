/*
 * This file answers what the search for a launch's uses asks: what many values name, and which
 * variables a kernel's module has.
 */
#include "arithmetic.h"
#include "internal.h"

struct td_error *td_agent_describe_all(struct td_target *target, const struct td_question *question)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    const struct td_list *list = question->answer;
    const uint32_t most = TD_SCRATCH_BYTES / sizeof *list->items;
    for (uint32_t first = 0; first < list->count; first += most) {
        struct td_request request = {.operation = TD_OP_DESCRIBE_ALL,
                                     .context = question->context,
                                     .limit = td_min(list->count - first, most)};
        uint64_t scratch = td_mailbox_scratch(mailbox), bytes = request.limit * sizeof *list->items;
        TD_TRY(td_write(&mailbox->space, scratch, list->items + first, bytes));
        TD_TRY(td_link_send(&target->link, &request));
        TD_TRY(td_read(&mailbox->space, scratch, list->items + first, bytes));
    }
    return NULL;
}

struct td_error *td_records_describe_all(struct td_target *target,
                                         const struct td_question *question)
{
    const struct td_list *list = question->answer;
    for (struct td_description *item = list->items; item < list->items + list->count; item++) {
        if (item->context)
            continue;
        struct td_description asked = *item;
        asked.context = question->context;
        TD_TRY(td_work_check());
        struct td_error *error = td_records_backend.answer[TD_ASK_DESCRIBE](
            target, &(struct td_question){.texture = &asked});
        if (error && error->code != TD_ERROR_NOT_FOUND)
            return error;
        if (td_succeeded(error))
            *item = asked;
    }
    return NULL;
}

/* Adds what only the recording tells, and forgets an address that is in no allocation. */
static void complete(struct td_target *target, uint64_t context, struct td_description *item)
{
    struct td_entry entry;
    if (item->object == TD_OBJECT_POINTER) {
        item->context = item->storage == TD_STORAGE_FREED ? 0 : item->context;
    } else if (target->program.stop->at_kernel_stop &&
               td_destroyed_after_launch(&target->journal, item->handle, context, &entry)) {
        *item = (struct td_description){
            .handle = item->handle, .context = context, .object = entry.object, .destroyed = true};
    } else if (item->context) {
        td_journal_mark_freed(&target->journal, item);
    }
}

struct td_error *td_target_describe_all(struct td_target *target, struct td_list list)
{
    struct td_contexts contexts;
    TD_TRY(td_contexts_likely(target, &contexts));
    for (uint32_t i = 0; i < contexts.count; i++) {
        struct td_question question = {.context = contexts.items[i], .answer = &list};
        TD_TRY(td_target_ask(target, TD_ASK_DESCRIBE_ALL, &question));
    }
    for (uint32_t i = 0; i < list.count; i++)
        complete(target, contexts.items[0], &list.items[i]);
    return NULL;
}

/*
 * Gives the driver's word on a kernel's module, or 0. Under cuda-gdb a call that may load a kernel
 * has to run the whole program, which this is not worth.
 */
static struct td_error *ask_for_module(struct td_target *target, uint64_t context,
                                       uint64_t function, uint64_t *module)
{
    struct td_request request = {
        .operation = TD_OP_MODULE, .context = context, .function = function};
    struct td_payload payload = {.received = module, .received_bytes = sizeof *module};
    *module = 0;
    if (!function || target->program.stop->under_cuda_gdb)
        return NULL;
    struct td_error *error = td_target_send(target, TD_NEED_DESCRIPTION, &request, payload);
    if (error && error->code == TD_ERROR_INTERRUPTED)
        return error;
    td_error_destroy(error);
    return NULL;
}

struct td_error *td_target_variables(struct td_target *target, uint64_t function,
                                     const char *symbol, struct td_variables *variables)
{
    struct td_contexts contexts;
    uint64_t module;
    if (!td_records_know(&target->records, TD_PROFILE_VARIABLES))
        return td_why_unknown(target, "its variables");
    TD_TRY(td_contexts_likely(target, &contexts));
    TD_TRY(ask_for_module(target, contexts.items[0], function, &module));
    if (!td_records_has_module(&target->records, contexts.items[0], module))
        TD_TRY(td_records_module_of(&target->records, contexts.items[0], symbol, &module));
    return module ? td_records_variables(&target->records, module, variables) : NULL;
}
