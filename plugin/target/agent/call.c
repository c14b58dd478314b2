/* This file makes one call into the program: a frozen call if possible, or else the debugger's. */
#include "link.h"

double td_link_lock_wait(const struct td_link *link)
{
    const struct td_stop *stop = link->program->stop;
    return stop->others_may_run && !stop->under_cuda_gdb ? TD_SHARED_LOCK_SECONDS : TD_LOCK_SECONDS;
}

/* cuda-gdb holds the GPU still, so under it a thread that waits for the GPU waits in vain. */
static double others_wait(const struct td_link *link)
{
    return link->program->stop->under_cuda_gdb ? TD_LOCK_SECONDS : link->options->timeout;
}

struct td_error *td_link_call_by_debugger(const struct td_link *link, struct td_call *call)
{
    const struct td_debugger *debugger = link->program->debugger;
    return debugger->call ? debugger->call(debugger->context, call)
                          : td_error_create(TD_ERROR_INPUT, "the debugger cannot make a call");
}

struct td_frozen td_link_frozen(struct td_link *link, struct td_call *call, uint64_t stack)
{
    return (struct td_frozen){.program = link->program,
                              .call = call,
                              .stack = stack,
                              .lock_wait = td_link_lock_wait(link),
                              .progress = link->agent.progress,
                              .others = &link->others,
                              .others_wait = others_wait(link)};
}

struct td_error *td_link_call(struct td_link *link, struct td_call *call, uint64_t stack)
{
    call->timeout = link->options->timeout;
    if (!td_frozen_is_possible(link->program))
        return td_link_call_by_debugger(link, call);
    struct td_frozen frozen = td_link_frozen(link, call, stack);
    /* A thread cannot both make this call and finish its own. */
    for (size_t i = 0; i < link->others.count; i++)
        if (link->others.items[i].id == call->thread && !link->others.items[i].done)
            frozen.others = NULL;
    return td_frozen_call(&frozen);
}
