/*
 * This file finds out whether a context has work that may yet change its textures, and waits for
 * that work.
 */
#include "cleanup.h"
#include "internal.h"

#include <math.h>

/* This is the shortest wait. It is enough for the tail of an upload whose call has returned. */
#define POLL_SECONDS 0.01
#define IDLE_SECONDS 0.5 /* Without --sync, --live gives the GPU this long to become idle. */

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

enum capture {
    CAPTURE_NONE,
    CAPTURE_UNDER_WAY,
    CAPTURE_UNKNOWN,
};

/*
 * Lists the streams, and says whether a graph is being captured. A wait for the whole context ruins
 * any capture, and no call tells whether there is one, so we ask the records or the journal.
 */
static enum capture find_streams(struct td_target *target, uint64_t context,
                                 struct td_streams *streams)
{
    td_records_streams(&target->records, context, streams);
    if (streams->capturing || streams->complete)
        return streams->capturing ? CAPTURE_UNDER_WAY : CAPTURE_NONE;
    const struct td_journal_head *journal = td_journal_head(&target->journal);
    if (!journal || journal->state != TD_RECORDER_COMPLETE)
        return CAPTURE_UNKNOWN;
    if (!journal->may_be_capturing && td_journal_has_streams(&target->journal))
        td_journal_streams(&target->journal, context, streams);
    return journal->may_be_capturing ? CAPTURE_UNDER_WAY : CAPTURE_NONE;
}

/* An old driver cannot wait for a whole context, so this has the request ask each stream. */
static struct td_error *ask_each_stream(struct td_target *target, struct td_streams *streams,
                                        struct td_request *request, struct td_payload *payload)
{
    const char *lacking = td_journal_streams(&target->journal, request->context, streams);
    const struct td_link *link = &target->link;
    if (!lacking && streams->count &&
        (link->way == TD_WAY_TOGETHER || link->others.some_run || link->others.inside))
        lacking = "one could be destroyed meanwhile; use gdb, at a stop where no thread runs or is "
                  "inside the driver";
    if (lacking)
        return td_error_create(TD_ERROR_INPUT,
                               "with a driver before 555, %s waits for each stream, but %s",
                               target->options.sync ? "--sync" : "--live", lacking);
    request->operation = TD_OP_POLL;
    request->limit = streams->count;
    payload->sent = streams->non_blocking;
    payload->sent_bytes = streams->count * sizeof *streams->non_blocking;
    return NULL;
}

/* This is the wait of --sync and --live, which fails unless the whole context becomes idle. */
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
    enum capture capture = find_streams(target, context, streams);
    if (capture == CAPTURE_UNDER_WAY)
        return td_status_error(TD_STATUS_CAPTURING);
    if (capture == CAPTURE_UNKNOWN && !options->assumes_no_capture)
        return td_error_create(TD_ERROR_INPUT,
                               "%s would ruin a graph capture, and here only a recording tells "
                               "whether there is one; `set texdump record on` and run again, or "
                               "add --assume-no-capture",
                               options->sync ? "--sync" : "--live");
    struct td_request request = {
        .operation = TD_OP_SYNC,
        .context = context,
        .wait = options->sync || options->timeout < IDLE_SECONDS ? options->timeout : IDLE_SECONDS};
    struct td_payload payload = {0};
    if (td_journal_has_streams(&target->journal))
        TD_TRY(ask_each_stream(target, streams, &request, &payload));
    struct td_error *error = td_target_send(target, TD_NEED_GPU, &request, payload);
    if (request.status != TD_STATUS_BUSY)
        return error;
    td_error_destroy(error);
    return still_busy(options);
}

/* Asks the agent about the listed streams, or the whole context. Returns the request's status. */
static uint32_t poll_status(struct td_target *target, struct td_request request,
                            const struct td_streams *streams)
{
    struct td_payload payload = {streams->non_blocking,
                                 streams->count * sizeof *streams->non_blocking, NULL, 0};
    struct td_error *error = td_target_send(target, TD_NEED_ACTIVITY, &request, payload);
    return td_succeeded(error) || request.status != TD_STATUS_OK ? request.status
                                                                 : TD_STATUS_UNSURE;
}

/* This is the ordinary, short wait. It leaves `activity` alone if the agent cannot tell. */
static struct td_error *poll_streams(struct td_target *target, uint64_t context,
                                     struct td_streams *streams, uint32_t *activity)
{
    /* Connecting may let other threads finish their calls, so the streams are listed after it. */
    TD_TRY(td_target_connect(target, TD_NEED_ACTIVITY));
    enum capture capture = find_streams(target, context, streams);
    /* Threads that run meanwhile may queue more, or begin a capture. */
    bool is_still = !target->link.others.some_run;
    double wait = fmax(is_still ? target->options.patience : 0, POLL_SECONDS);
    struct td_request request = {
        .operation = TD_OP_POLL, .context = context, .wait = wait, .limit = streams->count};
    uint32_t status = poll_status(target, request, streams);
    bool has_seen_all = streams->complete;
    if (status == TD_STATUS_OK && !has_seen_all && capture == CAPTURE_NONE && is_still) {
        request.operation = TD_OP_SYNC;
        uint32_t of_all = poll_status(target, request, streams); /* An older driver refuses this. */
        has_seen_all = of_all == TD_STATUS_OK;
        status = of_all == TD_STATUS_BUSY ? of_all : status;
    }
    if (status == TD_STATUS_BUSY)
        *activity = TD_ACTIVITY_QUEUED;
    else if (status == TD_STATUS_CAPTURING)
        *activity = TD_ACTIVITY_CAPTURING;
    else if (status == TD_STATUS_OK && has_seen_all)
        *activity = 0;
    else if (status == TD_STATUS_OK)
        *activity = td_lookup_backend(target)->unlisted_streams;
    return NULL;
}

static struct td_error *await_context(struct td_target *target, uint64_t context,
                                      uint32_t *activity)
{
    const struct td_stop *stop = target->program.stop;
    TD_AUTO_FREE struct td_streams *streams = malloc(sizeof *streams);
    if (!streams)
        return td_error_no_memory();
    if (target->options.sync || target->options.live)
        return wait_until_idle(target, context, streams);
    if (stop->core)
        return NULL;
    if (stop->kernels_stopped) {
        *activity = stop->at_kernel_stop ? 0 : TD_ACTIVITY_QUEUED;
    } else {
        /*
         * An error is dropped here, since the read that follows will meet its cause and report it.
         */
        *activity = TD_ACTIVITY_UNASKED;
        td_error_destroy(poll_streams(target, context, streams, activity));
    }
    if (find_streams(target, context, streams) == CAPTURE_UNDER_WAY)
        *activity |= TD_ACTIVITY_CAPTURING;
    return NULL;
}

struct td_error *td_target_await_work(struct td_target *target,
                                      const struct td_description *texture)
{
    uint64_t context = texture->context;
    uint32_t activity = 0;
    if (!context || td_has_context(&target->awaited, context))
        return NULL;
    if (!target->options.sync && !target->options.live &&
        td_texels_are_final(&target->journal, texture) &&
        !td_journal_head(&target->journal)->may_be_capturing)
        return NULL;
    TD_TRY(await_context(target, context, &activity));
    target->activity |= activity;
    if (target->awaited.count < TD_MOST_CONTEXTS)
        target->awaited.items[target->awaited.count++] = context;
    return NULL;
}

uint32_t td_target_activity(const struct td_target *target)
{
    return target->activity;
}
