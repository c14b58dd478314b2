/*
 * Every wrapper calls td_intercept, which decides what its call needs, makes it, and has it noted.
 */
#include "observer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

/* Threads that wait in cuInit for the debugger look again at this interval. */
#define READY_POLL_NANOSECONDS 1000000
/* Linux names a thread's CPU clock by the complement of its id, above this many bits. */
#define CLOCK_TYPE_BITS 3

static struct td_journal_head *const head = &texdump_journal.head;
static _Atomic bool has_started; /* a cuInit has succeeded */

static CUresult forward(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    const uint64_t *w = passed->words;
    const double *r = passed->reals;
    return wrapped->function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                             w[11], w[12], w[13], w[14], w[15], r[0], r[1], r[2], r[3], r[4], r[5],
                             r[6], r[7]);
}

static CUresult make_up_for(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    enum action action = wrapped->row->action;
    bool is_about_code = (action >= LOAD && action < START) || action == UNLOAD;
    if (!head->streams && !(is_about_code && td_keeps_code()))
        return forward(wrapped, passed);
    int error = errno;
    struct call call = {.made = {wrapped->row, passed->words, wrapped->per_thread}};
    uint64_t began = td_make_up_before(&call);
    errno = error;
    CUresult result = forward(wrapped, passed);
    error = errno;
    if (result == CUDA_SUCCESS)
        td_make_up_after(&call, began);
    errno = error;
    return result;
}

CUresult td_make(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    bool has_entered = td_enter_driver(wrapped->row);
    CUresult result = make_up_for(wrapped, passed);
    if (has_entered)
        td_leave_driver();
    return result;
}

/* Makes a kernel's launch, and offers it to a `--kernel` watch that wants it. */
static CUresult launch_kernel(const struct td_wrapped *wrapped, const struct td_passed *passed,
                              const struct call *call)
{
    const struct td_noted_launch *noted = call->launch;
    if (noted->ticket)
        return td_launch_observed(wrapped, passed, call, NULL);
    if (noted->is_captured || !td_must_offer(noted->place))
        return td_make(wrapped, passed);
    struct td_offer offer = {.kind = TD_OFFERED_KERNEL,
                             .launch = td_call_launch(&call->made, &td_own_memory),
                             .index = noted->index,
                             .stack = call->event.stack,
                             .races = (uintptr_t)noted->races,
                             .race_count = noted->race_count};
    bool observes = td_offer(&offer, TD_STAGE_BEFORE) & TD_REPLY_OBSERVE;
    return td_end_offer(&offer, observes ? td_launch_observed(wrapped, passed, call, &offer)
                                         : td_make(wrapped, passed));
}

/* Makes a call that is noted both before and after. */
static CUresult make_noted(const struct td_wrapped *wrapped, const struct td_passed *passed,
                           const struct call *call)
{
    const struct td_call_row *row = wrapped->row;
    if (row->action == LAUNCH_GRAPH)
        return td_launch_graph(wrapped, passed, call);
    if (row->action >= SET_GRAPH && row->action <= SET_COPY_NODE)
        return td_change_executable(wrapped, passed, call);
    if (row->action == UNKNOWN && td_changes_executable(texdump_journal.text + wrapped->name))
        td_note_unknown_graph_change();
    bool held = head->checking && row->action == DESTROY && row->object <= TD_OBJECT_SURFACE &&
                td_hold_back(call->subject, row->object, call->queue.context);
    return held ? CUDA_SUCCESS : td_make(wrapped, passed);
}

/*
 * Serves cuGetProcAddress(name, function, cuda_version, flags), and replaces its answer with a
 * wrapper. The answer is usually an exported function, which has one already.
 */
static CUresult look_up(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    CUresult result = forward(wrapped, passed);
    const char *name = (const char *)passed->words[0];
    uintptr_t *function = (uintptr_t *)passed->words[1];
    if (result != CUDA_SUCCESS || !*function)
        return result;
    uintptr_t wrapper = td_wrapper_of(*function);
    const struct td_call_row *row =
        wrapper ? NULL : td_row_for_request(name, (int)passed->words[2]);
    bool per_thread = passed->words[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    if (wrapper || row)
        *function = wrapper ? wrapper : td_wrap(*function, row, name, per_thread);
    return result;
}

/*
 * The child stops recording. CUDA does not work there, and another thread may have been in the
 * middle of a change.
 */
static void after_fork(void)
{
    head->state = TD_RECORDER_DORMANT;
    td_stop_checking();
}

/* Serves cuInit. No thread returns from it before the debugger of `texdump check` has come. */
static CUresult start(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    static _Atomic bool is_ready;
    CUresult result = forward(wrapped, passed);
    int error = errno;
    if (result == CUDA_SUCCESS && !atomic_exchange(&has_started, true)) {
        pthread_atfork(NULL, NULL, after_fork);
        td_await_debugger();
        is_ready = true;
    }
    while (result == CUDA_SUCCESS && !is_ready)
        nanosleep(&(struct timespec){.tv_nsec = READY_POLL_NANOSECONDS}, NULL);
    errno = error;
    return result;
}

/* Gives the thread's id with no system call, from the name of its clock. */
static int32_t own_thread(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return ~(clock >> CLOCK_TYPE_BITS);
}

static struct td_queue queue_of(const struct call *call)
{
    struct td_queue queue = {.stream = td_call_stream(&call->made, &td_own_memory),
                             .thread = own_thread()};
    if (!(queue.context = number(call, ARG_CONTEXT)) && has_started)
        td_driver.cuCtxGetCurrent((CUcontext *)&queue.context);
    return queue;
}

/* Takes the notes of the twins that have ended, so that the next call is judged by them. */
static void gather_before(const struct call *call)
{
    enum action action = call->made.row->action;
    if (action == END_CONTEXT || action == RESET_DEVICE || action == RELEASE_DEVICE)
        td_await_twins(false);
    td_gather(call->queue.context, CUDA_SUCCESS);
}

static void gather_after(const struct call *call)
{
    const struct td_call_row *row = call->made.row;
    if (row->action == NEW_CONTEXT && !call->event.result && strstr(row->name, "Green")) {
        td_lock();
        td_note_green_context(*(const uint64_t *)pointer(call, ARG_RESULT));
        td_unlock();
    }
    td_gather(call->queue.context, call->event.result);
}

__attribute__((noinline)) CUresult td_intercept(const struct td_wrapped *wrapped,
                                                const struct td_passed *passed, uintptr_t caller)
{
    enum action action = wrapped->row->action;
    /* Calls that cuda-gdb's library makes are not the program's. */
    if (head->state == TD_RECORDER_DORMANT || td_library_segment(&td_debugger_library, caller))
        return forward(wrapped, passed);
    /* Until then a fork's child would share the watch's counts. */
    if (has_started)
        td_notice_watch();
    if (action == FINISH_ALL || action == AWAIT) /* these can make a stream wait */
        td_note_work(0);
    bool follows_order = head->checking || td_watch_has_begun();
    if (action >= FINISH_ALL && action < START && (!follows_order || action >= LOAD))
        return td_make(wrapped, passed);
    if (action == START || action == LOOK_UP)
        return (action == START ? start : look_up)(wrapped, passed);

    int error = errno;
    struct td_noted_launch launch;
    launch.ticket = 0;
    struct call call = {.made = {wrapped->row, passed->words, wrapped->per_thread},
                        .launch = &launch};
    call.queue = queue_of(&call);
    gather_before(&call);
    call.event =
        (struct td_event){.count = 1,
                          .stream = call.queue.stream,
                          .thread = call.queue.thread,
                          .stack = action < UNLOAD || action == LAUNCH_OPTIX ? td_stack_here() : 0,
                          .call = wrapped->name};
    td_note_before(&call);
    /* For a graph that may be observed, td_sample_graph does this. */
    if (action == LAUNCH || (action == LAUNCH_GRAPH && !td_is_sampling()))
        td_search_tables(&call.event);
    td_tell_debugger(false);
    errno = error;
    if (action == LAUNCH || action == LAUNCH_OPTIX)
        return td_note_launched(
            &call, (action == LAUNCH ? launch_kernel : td_launch_optix)(wrapped, passed, &call));

    call.event.result = make_noted(wrapped, passed, &call);
    error = errno;
    td_note_after(&call);
    gather_after(&call);
    td_tell_debugger(false);
    errno = error;
    return call.event.result;
}
