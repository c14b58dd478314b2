/* Whether a context has work that may yet change its textures, and waiting for that work. */
#include "cleanup.h"
#include "target.h"

#define POLL_SECONDS 0.01 /* enough for the tail of an upload that has returned to the program */
#define IDLE_SECONDS 0.5

static struct td_error *still_busy(const struct td_options *options)
{
    if (options->sync)
        return td_error_create(TD_ERROR_STALLED,
                               "the GPU is still busy after %g s; leave out --sync, or raise "
                               "--timeout",
                               options->timeout);
    return td_error_create(TD_ERROR_STALLED, "--live needs an idle GPU, and this one is busy; "
                                             "leave it out, or add --sync");
}

static struct td_error *wait_until_idle(struct td_target *target, uint64_t context,
                                        struct td_streams *streams)
{
    const struct td_options *options = &target->options;
    const struct td_stop *stop = target->program.stop;
    if (stop->at_kernel_stop && !stop->core)
        return td_error_create(TD_ERROR_INPUT,
                               "%s would resume the stopped kernel; leave it out at this stop",
                               options->sync ? "--sync" : "--live");
    if (stop->kernels_stopped && !options->sync && !stop->core)
        return still_busy(options);
    TD_TRY(td_target_connect(target, TD_NEED_GPU));
    td_records_streams(&target->records, context, streams);
    if (streams->capturing)
        return td_refusal(TD_STATUS_CAPTURING);
    struct td_request request = {
        .operation = TD_OP_SYNC,
        .context = context,
        .wait = options->sync || options->timeout < IDLE_SECONDS ? options->timeout : IDLE_SECONDS};
    struct td_error *error = td_link_send(&target->link, &request);
    if (request.status != TD_STATUS_BUSY)
        return error;
    td_error_destroy(error);
    return still_busy(options);
}

static struct td_error *poll_streams(struct td_target *target, uint64_t context,
                                     struct td_streams *streams, uint32_t *activity)
{
    const struct td_mailbox *mailbox = &target->link.mailbox;
    TD_TRY(td_target_connect(target, TD_NEED_ACTIVITY));
    td_records_streams(&target->records, context, streams);
    TD_TRY(td_write(&mailbox->space, td_mailbox_scratch(mailbox), streams->non_blocking,
                    streams->count * sizeof *streams->non_blocking));
    struct td_request request = {
        .operation = TD_OP_POLL, .context = context, .wait = POLL_SECONDS, .limit = streams->count};
    struct td_error *error = td_link_send(&target->link, &request);
    if (request.status == TD_STATUS_BUSY)
        *activity = TD_ACTIVITY_QUEUED;
    else if (request.status == TD_STATUS_CAPTURING)
        *activity = TD_ACTIVITY_CAPTURING;
    else if (!error && streams->complete)
        *activity = 0;
    else if (!error && !target->records.layout)
        *activity = TD_ACTIVITY_UNSEEN;
    td_target_note(target, error);
    return error;
}

static struct td_error *settle(struct td_target *target, uint64_t context, uint32_t *activity)
{
    const struct td_stop *stop = target->program.stop;
    TD_AUTO_FREE struct td_streams *streams = malloc(sizeof *streams);
    if (!streams)
        return td_error_no_memory();
    if (target->options.sync || target->options.live)
        return wait_until_idle(target, context, streams);
    if (stop->core)
        return NULL;
    td_records_streams(&target->records, context, streams);
    if (stop->kernels_stopped) {
        *activity = stop->at_kernel_stop ? 0 : TD_ACTIVITY_QUEUED;
    } else {
        /* Whatever keeps the question from being asked, the read will meet and report. */
        *activity = TD_ACTIVITY_UNASKED;
        td_error_destroy(poll_streams(target, context, streams, activity));
    }
    *activity |= streams->capturing ? TD_ACTIVITY_CAPTURING : 0;
    return NULL;
}

struct td_error *td_target_settle(struct td_target *target, uint64_t context)
{
    uint32_t activity = 0;
    if (!context || td_has_context(&target->settled, context))
        return NULL;
    TD_TRY(settle(target, context, &activity));
    target->activity |= activity;
    if (target->settled.count < TD_MOST_CONTEXTS)
        target->settled.items[target->settled.count++] = context;
    return NULL;
}

uint32_t td_target_activity(const struct td_target *target)
{
    return target->activity;
}
