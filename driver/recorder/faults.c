/*
 * Finds the launch that has crashed, under `texdump check`. A kernel's crash shows only as the
 * error of some later call. So this file keeps the launches that are not known to have ended well,
 * and names them at the first such error.
 *
 * A launch is cleared only by a successful wait that is documented to cover it. In doubt it stays,
 * which is the opposite of order.c: the launch that crashed must never be missing from the list.
 */
#include "calls.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define PLACES 256
#define EVENTS 512

/* These are CUDA_ERROR_TENSOR_MEMORY_LEAK and CUDA_ERROR_CONTAINED, which older headers lack. */
#define ERROR_TENSOR_MEMORY_LEAK 721
#define ERROR_CONTAINED 226

/* These are the launches of one kernel, from one place in the program and into one stream. */
static struct pending_launches {
    struct td_queue queue;
    uint32_t stack, kernel;
    uint32_t in_driver; /* launch calls that have not returned */
    uint64_t returned;  /* the tick at which the last successful one did; 0 if none has */
    struct td_event first;
} pending[PLACES];
static uint32_t pending_count;
static uint64_t faulted_context; /* that of the last crash, until it ends */
static bool has_lost_some;       /* The table was full, and has not been emptied since. */

/* By hash, the stream of each CUevent and the tick at which it was last recorded. */
static struct recording {
    uint64_t handle, tick;
    struct td_queue queue;
} events[EVENTS];

/* A wait covers a launch if that had returned before the wait began. These ticks tell. */
static _Atomic uint64_t ticks;

static struct td_journal_head *const head = &texdump_journal.head;

bool td_is_fault(CUresult result)
{
    switch ((int)result) {
    case ERROR_CONTAINED:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case ERROR_TENSOR_MEMORY_LEAK:
        return true;
    default:
        return false;
    }
}

/* Tells whether the driver waits for each kernel inside the call that launches it. */
static bool launches_block(void)
{
    static _Atomic enum {
        UNREAD,
        NO,
        YES
    } answer;
    if (answer == UNREAD) {
        const char *value = getenv("CUDA_LAUNCH_BLOCKING");
        answer = value && !strcmp(value, "1") ? YES : NO;
    }
    return answer == YES;
}

/* Gives a queue in a form that is equal for the same stream, however a call has named it. */
static struct td_queue plain_queue(struct td_queue queue)
{
    if (queue.stream == (uintptr_t)CU_STREAM_LEGACY)
        queue.stream = 0;
    if (queue.stream != (uintptr_t)CU_STREAM_PER_THREAD)
        queue.thread = 0;
    if (queue.stream > (uintptr_t)CU_STREAM_PER_THREAD)
        queue.context = 0;
    return queue;
}

static bool is_same_stream(const struct td_queue *a, const struct td_queue *b)
{
    struct td_queue first = plain_queue(*a), second = plain_queue(*b);
    return first.stream == second.stream && first.context == second.context &&
           first.thread == second.thread;
}

static bool runs_kernels(const struct call *call)
{
    enum action action = call->made.row->action;
    return (action == LAUNCH && !call->launch->is_captured) || action == LAUNCH_GRAPH ||
           action == LAUNCH_OPTIX;
}

static struct pending_launches *place_of(const struct call *call)
{
    for (struct pending_launches *each = pending + pending_count; each-- > pending;)
        if (each->stack == call->event.stack && each->kernel == call->event.kernel &&
            is_same_stream(&each->queue, &call->queue))
            return each;
    return NULL;
}

static void drop_if_idle(struct pending_launches *place)
{
    if (!place->in_driver && !place->returned)
        *place = pending[--pending_count];
}

void td_await_outcome(struct call *call)
{
    if (!head->checking)
        return;
    call->tick = atomic_fetch_add(&ticks, 1) + 1;
    if (!runs_kernels(call))
        return;
    td_lock();
    struct pending_launches *place = place_of(call);
    if (!place && pending_count < PLACES) {
        place = &pending[pending_count++];
        *place = (struct pending_launches){call->queue, call->event.stack, call->event.kernel,
                                           .first = call->event};
        place->first.what = TD_WHAT_GIVEN;
        place->first.serial = head->serial;
    }
    if (place)
        place->in_driver++;
    has_lost_some |= !place;
    td_unlock();
}

/* Clears the launches before a tick: those of one stream, or else those of a context or of all. */
static void clear(const struct td_queue *queue, uint64_t context, uint64_t tick)
{
    for (struct pending_launches *each = pending + pending_count; each-- > pending;)
        if (each->returned < tick && (queue ? is_same_stream(&each->queue, queue)
                                            : !context || each->queue.context == context)) {
            each->returned = 0;
            drop_if_idle(each);
        }
    has_lost_some &= queue || pending_count;
}

void td_end_launches(uint64_t context)
{
    clear(NULL, context, UINT64_MAX);
    if (!context || context == faulted_context)
        faulted_context = 0;
}

bool td_has_crashed(uint64_t context)
{
    return context && context == faulted_context;
}

static void note_return(const struct call *call)
{
    struct pending_launches *place = place_of(call);
    if (!place || !place->in_driver)
        return;
    bool blocks = launches_block() && call->made.row->action == LAUNCH;
    CUresult result = call->event.result;
    place->in_driver--;
    /* A launch that does not wait can only have failed with an earlier kernel's crash. */
    if (launches_block() && td_is_fault(result) ? !head->has_faulted : !result && !blocks)
        place->returned = atomic_fetch_add(&ticks, 1) + 1;
    drop_if_idle(place);
}

/* Clears what a call that has succeeded has waited for. */
static void note_success(const struct call *call)
{
    enum action action = call->made.row->action;
    struct recording *event = &events[td_hash(number(call, ARG_EVENT), EVENTS)];
    bool is_download = action == COPY && !has(call, ARG_STREAM) &&
                       td_copy_of(call).dstMemoryType == CU_MEMORYTYPE_HOST;
    if (action == SYNCHRONISE)
        clear(NULL, call->queue.context, call->tick);
    else if (action == FINISH_STREAM || is_download)
        clear(&call->queue, 0, call->tick);
    else if (action == RECORD)
        *event = (struct recording){number(call, ARG_EVENT), call->tick, call->queue};
    else if (action == AWAIT && !has(call, ARG_STREAM) && event->handle == number(call, ARG_EVENT))
        clear(&event->queue, 0, td_min(event->tick, call->tick));
}

/* Adds a launch in the order of their serials, unless another stream has the same one. */
static void add_suspect(struct td_suspect_launches *suspects, struct td_event launch)
{
    for (uint32_t i = 0; i < suspects->count; i++)
        if (td_repeats(&suspects->items[i], &launch))
            return;
    for (uint32_t i = 0; i < suspects->count; i++)
        if (launch.serial < suspects->items[i].serial) {
            struct td_event later = suspects->items[i];
            suspects->items[i] = launch;
            launch = later;
        }
    if (suspects->count < TD_MOST_SUSPECT_LAUNCHES)
        suspects->items[suspects->count++] = launch;
    else
        suspects->has_others = true;
}

/* Tells whether an error is a new crash: the first, or one after a launch in another context. */
static bool is_new_fault(const struct call *call)
{
    for (const struct pending_launches *each = pending; each < pending + pending_count; each++)
        if (each->returned && each->queue.context == call->queue.context &&
            call->queue.context != faulted_context)
            return true;
    return !head->has_faulted;
}

/* A crash can spread to the process's other contexts, so their launches are suspects too. */
static void report_fault(const struct call *call, uint32_t stack)
{
    struct td_event failed = call->event;
    failed.what = TD_WHAT_FAILED;
    failed.stack = stack;
    failed.serial = head->serial;
    struct td_suspect_launches suspects = {.has_others = has_lost_some};
    for (const struct pending_launches *each = pending; each < pending + pending_count; each++)
        add_suspect(&suspects, each->first);
    struct td_incident *incident = td_incident_add(TD_INCIDENT_FAULT, &failed, NULL, NULL);
    if (incident)
        incident->suspects = suspects;
    head->has_faulted = true;
    td_end_launches(0);
    faulted_context = call->queue.context;
}

void td_note_outcome(struct call *call)
{
    if (!call->tick)
        return;
    bool is_fault = td_is_fault(call->event.result);
    /* A wait is recorded with no stack. */
    uint32_t stack = is_fault && !call->event.stack ? td_unwound_stack() : call->event.stack;
    td_lock();
    if (runs_kernels(call))
        note_return(call);
    else if (call->event.result == CUDA_SUCCESS)
        note_success(call);
    if (is_fault && is_new_fault(call))
        report_fault(call, stack);
    /* Nothing runs any more, so a wait that has failed is as good as one that has not. */
    if (is_fault)
        td_finish_all();
    td_unlock();
}
