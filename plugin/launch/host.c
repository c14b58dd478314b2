/* A launch as the host sees it, inside the call that makes it. */
#include "arithmetic.h"
#include "target/target.h"
#include "td_launch.h"

#include <inttypes.h>

/* In the launching thread's context: in any other, the same handles name other textures. */
static struct td_error *send(struct td_target *target, enum td_need need,
                             struct td_request *request)
{
    struct td_contexts contexts;
    TD_TRY(td_contexts_likely(target, &contexts));
    TD_TRY(td_contexts_find_current(target));
    if (target->current && target->current != contexts.items[0])
        return td_error_create(TD_ERROR_INPUT, "the launch is in another context than --device or "
                                               "--context names; leave them out");
    request->context = contexts.items[0];
    TD_TRY(td_target_connect(target, need));
    return td_link_send(&target->link, request);
}

struct td_error *td_signature_of(struct td_target *target, uint64_t function,
                                 struct td_signature *signature)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    if (!td_target_is_host(target, function))
        return td_error_create(TD_ERROR_INPUT, "the launch names %#" PRIx64 ", which is no kernel",
                               function);
    /* Asking may load the kernel, and the driver then waits for cuda-gdb to see that. */
    bool loads =
        target->program.stop->under_cuda_gdb && target->options.read_route != TD_READ_DEBUGGER;
    TD_TRY(send(target, loads ? TD_NEED_GPU : TD_NEED_DESCRIPTION,
                &(struct td_request){.operation = TD_OP_SIGNATURE, .function = function}));
    TD_TRY(td_read(&mailbox->space, td_mailbox_scratch(mailbox), signature, sizeof *signature));
    signature->symbol[sizeof signature->symbol - 1] = '\0';
    signature->count = td_min(signature->count, TD_MOST_PARAMETERS);
    return NULL;
}

struct td_error *td_stream_await(struct td_target *target, uint64_t stream, bool *capturing)
{
    /* No other thread can name a thread's own stream, but the legacy stream waits for it. */
    bool named = stream && stream != (uintptr_t)CU_STREAM_PER_THREAD;
    struct td_request request = {.operation = TD_OP_SYNC,
                                 .wait = target->options.timeout,
                                 .stream = named ? stream : (uintptr_t)CU_STREAM_LEGACY};
    struct td_error *error = send(target, TD_NEED_GPU, &request);
    *capturing = request.status == TD_STATUS_CAPTURING;
    if (!*capturing && request.status != TD_STATUS_BUSY)
        return error;
    td_error_destroy(error);
    return *capturing ? NULL
                      : td_error_create(TD_ERROR_STALLED,
                                        "the launch's stream is still busy after %g s, and may be "
                                        "waiting for the host; --timeout gives it longer",
                                        request.wait);
}

struct td_error *td_launches_watch(struct td_target *target, uint64_t *through)
{
    const struct td_space *host = &target->program.host;
    const struct td_journal_head *head = td_journal_head(target);
    if (target->program.stop->core)
        return td_error_create(
            TD_ERROR_INPUT,
            "a core file launches nothing; texinfo --args lists what its kernel was given");
    *through = head ? td_library_symbol(host, target->journal.library, "texdump_launch") : 0;
    if (!head)
        return NULL;
    return td_write(host, target->journal.address + offsetof(struct td_journal_head, watch),
                    &(uint32_t){head->watch + 1}, sizeof head->watch);
}
