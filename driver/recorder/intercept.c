/* Makes a call, and notes what it did. */
#include "calls.h"

#include <pthread.h>
#include <stdatomic.h>

/* glibc's own name for pthread_atfork. */
int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void), /* NOLINT */
                      void *owner);

static struct td_journal_head *const head = &texdump_journal.head;
static _Atomic bool has_started;

static CUresult forward(const struct td_wrapped *wrapped, const uint64_t *a)
{
    return wrapped->function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10],
                             a[11]);
}

/* A launch that the debugger may want to see. It sets `unwanted` for a kernel that it does not. */
struct offer {
    uint64_t unwanted;
    const struct td_wrapped *wrapped;
    const uint64_t *arguments;
};

/* The debugger has a breakpoint here, and reads the parameters. */
__attribute__((visibility("default"), noinline)) CUresult
texdump_launch(void *function, void *parameters, void *extra, uint64_t stream, struct offer *offer);
CUresult texdump_launch(void *function, void *parameters, void *extra, uint64_t stream,
                        struct offer *offer)
{
    (void)function, (void)parameters, (void)extra, (void)stream;
    return forward(offer->wrapped, offer->arguments);
}

static CUresult offer_launch(const struct td_wrapped *wrapped, const struct call *call)
{
    __typeof__(texdump_launch) *volatile launch = texdump_launch;
    struct offer offer = {false, wrapped, call->arguments};
    CUresult result = launch(pointer(call, 'f'), pointer(call, 'P'), pointer(call, 'E'),
                             call->queue.stream, &offer);
    int error = *td_errno();
    if (offer.unwanted)
        td_pass_kernel(pointer(call, 'f'), call->watch);
    *td_errno() = error;
    return result;
}

static CUresult look_up(const struct td_wrapped *wrapped, const uint64_t *arguments)
{
    CUresult result = forward(wrapped, arguments);
    void **out = (void **)arguments[1];
    if (result != CUDA_SUCCESS)
        return result;
    /* Before CUDA 3.2, addresses had 32 bits. */
    const struct td_row *row = td_row_for((const char *)arguments[0], (int)arguments[2] < 3020);
    *out = td_wrap(*out, row, arguments[3] & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
    return result;
}

/* CUDA does not work there, and another thread may have been in the middle of a change. */
static void after_fork(void)
{
    head->state = TD_RECORDER_DORMANT;
    head->checking = false;
}

static CUresult start(const struct td_wrapped *wrapped, const uint64_t *arguments)
{
    CUresult result = forward(wrapped, arguments);
    int error = *td_errno();
    if (result == CUDA_SUCCESS && !atomic_exchange(&has_started, true)) {
        TD_BORROWED(TD_LIBRARY_C, __register_atfork)(NULL, NULL, after_fork, NULL);
        td_await_debugger();
    }
    *td_errno() = error;
    return result;
}

/* A thread's clock is named after its id, which this gets with no system call. */
static int32_t own_thread(void)
{
    clockid_t clock = 0;
    TD_BORROWED(TD_LIBRARY_C, pthread_getcpuclockid)
    (TD_BORROWED(TD_LIBRARY_C, pthread_self)(), &clock);
    return ~(clock >> 3);
}

static struct td_queue queue_of(const struct call *call, bool per_thread)
{
    const CUlaunchConfig *configuration = pointer(call, 'C');
    uint64_t stream = configuration ? (uintptr_t)configuration->hStream : number(call, 'S');
    struct td_queue queue = {.stream =
                                 !stream && per_thread ? (uintptr_t)CU_STREAM_PER_THREAD : stream,
                             .thread = own_thread()};
    if (has_started)
        TD_BORROWED(TD_LIBRARY_DRIVER, cuCtxGetCurrent)((CUcontext *)&queue.context);
    return queue;
}

__attribute__((noinline)) CUresult td_intercept(const struct td_wrapped *wrapped,
                                                const uint64_t *arguments)
{
    enum action action = wrapped->row->action;
    if (action == FINISH_ALL || action == AWAIT) /* these can hold a stream up */
        td_note_work(0);
    if (head->state == TD_RECORDER_DORMANT ||
        (action >= FINISH_ALL && action < START && !head->checking))
        return forward(wrapped, arguments);
    if (action >= START)
        return (action == START ? start : look_up)(wrapped, arguments);

    int error = *td_errno();
    struct call call = {.row = wrapped->row, .arguments = arguments};
    call.queue = queue_of(&call, wrapped->per_thread);
    call.event = (struct td_event){.count = 1,
                                   .stream = call.queue.stream,
                                   .thread = call.queue.thread,
                                   .stack = action < UNLOAD ? td_stack_here() : 0,
                                   .call = wrapped->name};
    td_note_before(&call);
    td_report(false);
    *td_errno() = error;
    if (action == LAUNCH)
        return call.watch ? offer_launch(wrapped, &call) : forward(wrapped, arguments);

    bool held = head->checking && action == DESTROY && call.row->object <= TD_OBJECT_SURFACE &&
                td_hold_back(call.subject, call.row->object, call.queue.context);
    call.event.result = held ? CUDA_SUCCESS : forward(wrapped, arguments);
    error = *td_errno();
    td_note_after(&call);
    td_report(false);
    *td_errno() = error;
    return call.event.result;
}
