/*
 * Every wrapper calls td_intercept, which decides what its call needs, makes it, and has it noted.
 */
#include "calls.h"

#include <pthread.h>
#include <stdatomic.h>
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

/* Forwards a call of the program's, and notes what an old driver cannot be asked later. */
static CUresult make(const struct td_wrapped *wrapped, const struct td_passed *passed)
{
    if (!head->code && !head->streams)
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

/*
 * For `--kernel`, the debugger has a breakpoint here, which runs KernelBreakpoint._entered in
 * debugger/watch/launches.py. It reads the offer, and may wait for this to return, so the launch
 * itself has to be made inside. It declines a kernel by setting the offer's `is_declined`.
 */
__attribute__((visibility("default"), noinline)) CUresult
texdump_launch(struct td_launch_offer *offer, const struct td_wrapped *wrapped,
               const struct td_passed *passed);
CUresult texdump_launch(struct td_launch_offer *offer, const struct td_wrapped *wrapped,
                        const struct td_passed *passed)
{
    (void)offer;
    return make(wrapped, passed);
}

static CUresult offer_launch(const struct td_wrapped *wrapped, const struct td_passed *passed,
                             const struct call *call)
{
    /* Through this pointer, the compiler cannot tell that only the debugger touches the offer. */
    __typeof__(texdump_launch) *volatile launch = texdump_launch;
    struct td_launch_offer offer = {.launch = td_call_launch(&call->made, &td_own_memory)};
    CUresult result = launch(&offer, wrapped, passed);
    int error = errno;
    if (offer.is_declined)
        td_decline_kernel((CUfunction)offer.launch.function, call->watch);
    errno = error;
    return result;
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

__attribute__((noinline)) CUresult td_intercept(const struct td_wrapped *wrapped,
                                                const struct td_passed *passed, uintptr_t caller)
{
    enum action action = wrapped->row->action;
    /* Calls that cuda-gdb's library makes are not the program's. */
    if (head->state == TD_RECORDER_DORMANT || td_library_segment(&td_debugger_library, caller))
        return forward(wrapped, passed);
    if (action == FINISH_ALL || action == AWAIT) /* these can make a stream wait */
        td_note_work(0);
    if (action >= FINISH_ALL && action < START && (!head->checking || action >= LOAD))
        return make(wrapped, passed);
    if (action >= START)
        return (action == START ? start : look_up)(wrapped, passed);

    int error = errno;
    struct call call = {.made = {wrapped->row, passed->words, wrapped->per_thread}};
    call.queue = queue_of(&call);
    call.event = (struct td_event){.count = 1,
                                   .stream = call.queue.stream,
                                   .thread = call.queue.thread,
                                   .stack = action < UNLOAD ? td_stack_here() : 0,
                                   .call = wrapped->name};
    td_note_before(&call);
    td_tell_debugger(false);
    errno = error;
    if (action == LAUNCH)
        return call.watch ? offer_launch(wrapped, passed, &call) : make(wrapped, passed);

    bool held = head->checking && action == DESTROY && call.made.row->object <= TD_OBJECT_SURFACE &&
                td_hold_back(call.subject, call.made.row->object, call.queue.context);
    call.event.result = held ? CUDA_SUCCESS : make(wrapped, passed);
    error = errno;
    td_note_after(&call);
    td_tell_debugger(false);
    errno = error;
    return call.event.result;
}
