/*
 * Makes a context quiet, so that a twin can be loaded.
 *
 * The calls that could start a long kernel, or a capture, pass through a gate. The thread that is
 * preparing closes it, waits for those that are already inside, and then for the GPU. Both waits
 * have a deadline, since the work in hand may be waiting for a call that stands at the gate. Once
 * the GPU is idle, nothing is left that the load could wait for.
 *
 * Anything else that the preparing thread does may wait for the GPU, and so for one of the threads
 * that it keeps waiting. Those put up with that only for a while, and then go on unobserved.
 */
#include "clock.h"
#include "observer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PATIENCE_SECONDS 1.0
/* This is used once a kernel is known that may be a persistent one. */
#define SHORT_PATIENCE_SECONDS 0.1
/* After this many waits in vain, a context's work is taken to wait for the host as a rule. */
#define MOST_VAIN_WAITS 3
#define LEAST_PATIENCE_SECONDS 0.01
#define NAP_NANOSECONDS 50000
/* A nap counts for no more than this, since the debugger may have stopped the program in it. */
#define LONGEST_NAP_SECONDS 0.01

static _Atomic pthread_t preparer; /* 0 for none */
static _Atomic bool is_closed;
static _Atomic bool is_loading; /* The gate is closed for work that is sure to end. */
static _Atomic bool is_overdue; /* A thread has lost its patience with the preparer. */
static _Atomic uint32_t inside;
/* Only the preparer uses these two. */
static const struct td_arena *quiet_arena;
static int cancel_state;

void td_nap(void)
{
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NANOSECONDS},
            NULL);
}

static bool is_worth_waiting_for(void)
{
    return is_loading || !is_overdue;
}

/* Waits for the preparer for a moment. Start `waited` at 0. */
static void await_preparer(double *waited)
{
    double start = td_now();
    td_nap();
    double napped = td_now() - start;
    if (!is_loading)
        *waited += napped < LONGEST_NAP_SECONDS ? napped : LONGEST_NAP_SECONDS;
    if (*waited > PATIENCE_SECONDS)
        is_overdue = true;
}

/*
 * A stream can also be made to wait for the host, by a function, a value or a semaphore; or for
 * another GPU or process, by an event.
 */
static bool may_occupy_gpu(const struct td_call_row *row)
{
    enum action action = row->action;
    return action == LAUNCH || action == LAUNCH_GRAPH || action == LAUNCH_OPTIX ||
           action == BEGIN_CAPTURE || action == MAP || action == FINISH_ALL || action == UNKNOWN ||
           (action == AWAIT && row->arguments[0] == ARG_STREAM);
}

static bool must_wait_at_gate(void)
{
    return is_closed && preparer != pthread_self() && is_worth_waiting_for();
}

bool td_enter_driver(const struct td_call_row *row)
{
    if (!texdump_observing || !may_occupy_gpu(row))
        return false;
    for (inside++; must_wait_at_gate(); inside++) {
        inside--;
        int error = errno;
        for (double waited = 0; must_wait_at_gate();)
            await_preparer(&waited);
        errno = error;
    }
    return true;
}

void td_leave_driver(void)
{
    inside--;
}

bool td_begin_preparing(void)
{
    double waited = 0;
    for (pthread_t none = 0; !atomic_compare_exchange_strong(&preparer, &none, pthread_self());
         none = 0) {
        if (!is_worth_waiting_for())
            return false;
        await_preparer(&waited);
    }
    is_overdue = false;
    /* The driver reads and writes its cache of compiled code, which are points of cancellation. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    return true;
}

void td_end_preparing(void)
{
    int state = cancel_state;
    quiet_arena = NULL;
    is_overdue = is_loading = is_closed = false;
    preparer = 0;
    pthread_setcancelstate(state, NULL);
}

bool td_end_loading(void)
{
    bool stays_quiet = is_closed;
    is_loading = false;
    if (!stays_quiet)
        td_end_preparing();
    return stays_quiet;
}

CUstreamCaptureMode td_exchange_mode(CUstreamCaptureMode mode)
{
    td_driver.cuThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

CUresult td_query_event(CUevent event)
{
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = td_driver.cuEventQuery(event);
    td_exchange_mode(mode);
    return result;
}

/* With an old driver, the legacy stream stands for all but the non-blocking streams. */
static CUresult mark_all_work(const struct td_arena *arena)
{
    if (td_driver.cuCtxRecordEvent)
        return td_driver.cuCtxRecordEvent((CUcontext)arena->context, arena->idle);
    td_lock();
    bool has_other_work = td_may_have_unawaited_stream(arena->context);
    td_unlock();
    return has_other_work ? CUDA_ERROR_NOT_READY
                          : td_driver.cuEventRecord(arena->idle, CU_STREAM_LEGACY);
}

static double patience_with(const struct td_arena *arena)
{
    if (arena->vain_waits >= MOST_VAIN_WAITS)
        return LEAST_PATIENCE_SECONDS;
    return arena->has_waiting_kernel ? SHORT_PATIENCE_SECONDS : PATIENCE_SECONDS;
}

static struct td_why_unobserved await_idle(struct td_arena *arena, double deadline)
{
    while (inside && td_now() < deadline)
        td_nap();
    if (inside)
        return td_because(TD_UNOBSERVED_BUSY, 0);
    /* A capture is noted before its call comes to the gate. */
    if (texdump_journal.head.may_be_capturing)
        return td_because(TD_UNOBSERVED_CAPTURE, 0);
    CUresult result = mark_all_work(arena);
    if (result == CUDA_SUCCESS) {
        while ((result = td_query_event(arena->idle)) == CUDA_ERROR_NOT_READY &&
               td_now() < deadline)
            td_nap();
        arena->is_stalled = result == CUDA_ERROR_NOT_READY;
    }
    if (result == CUDA_ERROR_NOT_READY)
        return td_because(TD_UNOBSERVED_BUSY, 0);
    return td_because(result ? TD_UNOBSERVED_REFUSED : TD_UNOBSERVED_NOT, result);
}

struct td_why_unobserved td_make_quiet(struct td_arena *arena)
{
    if (quiet_arena == arena)
        return td_because(TD_UNOBSERVED_NOT, 0);
    /* Work that has outlasted one wait is not waited for again. */
    if (arena->is_stalled && td_query_event(arena->idle) == CUDA_ERROR_NOT_READY)
        return td_because(TD_UNOBSERVED_BUSY, 0);
    is_closed = is_loading = true;
    double deadline = td_now() + patience_with(arena);
    struct td_why_unobserved why = await_idle(arena, deadline);
    arena->vain_waits = why.reason ? arena->vain_waits + (td_now() >= deadline) : 0;
    quiet_arena = why.reason ? NULL : arena;
    is_loading = is_closed = !why.reason;
    return why;
}
