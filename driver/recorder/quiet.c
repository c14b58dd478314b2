/*
 * Makes a context quiet, so that a twin can be loaded.
 *
 * The calls that could start a long kernel, or a capture, pass through a gate. The thread that is
 * preparing closes it, waits for those that are already inside, and then for the GPU. Both waits
 * have a deadline, since the work in hand may be waiting for a call that stands at the gate. Once
 * the GPU is idle, nothing is left that the load could wait for.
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
#define NAP_NANOSECONDS 50000

static _Atomic pthread_t preparer; /* 0 for none */
static _Atomic bool is_closed;
static _Atomic uint32_t inside;
/* Only the preparer uses these two. */
static const struct td_arena *quiet_arena;
static int cancel_state;

void td_nap(void)
{
    syscall(SYS_clock_nanosleep, CLOCK_MONOTONIC, 0, &(struct timespec){.tv_nsec = NAP_NANOSECONDS},
            NULL);
}

/* A stream can also be made to wait for the host, by a function, a value or a semaphore. */
static bool may_occupy_gpu(enum action action)
{
    return action == LAUNCH || action == LAUNCH_GRAPH || action == LAUNCH_OPTIX ||
           action == BEGIN_CAPTURE || action == MAP || action == FINISH_ALL || action == UNKNOWN;
}

bool td_enter_driver(enum action action)
{
    if (!texdump_observing || !may_occupy_gpu(action))
        return false;
    for (inside++; is_closed && preparer != pthread_self(); inside++) {
        inside--;
        int error = errno;
        while (is_closed)
            td_nap();
        errno = error;
    }
    return true;
}

void td_leave_driver(void)
{
    inside--;
}

void td_begin_preparing(void)
{
    for (pthread_t none = 0; !atomic_compare_exchange_strong(&preparer, &none, pthread_self());
         none = 0)
        td_nap();
    /* The driver reads and writes its cache of compiled code, which are points of cancellation. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
}

void td_end_preparing(void)
{
    int state = cancel_state;
    quiet_arena = NULL;
    is_closed = false;
    preparer = 0;
    pthread_setcancelstate(state, NULL);
}

bool td_is_quiet(void)
{
    return is_closed;
}

CUresult td_query_event(CUevent event)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    td_driver.cuThreadExchangeStreamCaptureMode(&mode);
    CUresult result = td_driver.cuEventQuery(event);
    td_driver.cuThreadExchangeStreamCaptureMode(&mode);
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

static struct td_why_unobserved await_idle(struct td_arena *arena)
{
    double deadline =
        td_now() + (arena->has_waiting_kernel ? SHORT_PATIENCE_SECONDS : PATIENCE_SECONDS);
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
    is_closed = true;
    struct td_why_unobserved why = await_idle(arena);
    quiet_arena = why.reason ? NULL : arena;
    is_closed = !why.reason;
    return why;
}
