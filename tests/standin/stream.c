/* Streams, events and graph capture. A queued copy runs when somebody next asks about it. */
#include "standin.h"

#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

struct CUstream_st {
    void *record;
    CUcontext context; /* NULL once destroyed */
    bool blocking;
    CUstreamCaptureStatus capture;
    CUstreamCaptureMode capture_mode;
    pthread_t capturer;
    CUgraph graph;
    CUstream next;
};

struct CUevent_st {
    bool whole_context;
    unsigned idle_moments; /* when it was recorded for the whole context */
    CUstream stream;
};

struct queued {
    struct transfer transfer;
    CUstream stream;
    struct queued *next;
};

CUstream volatile standin_waiting_stream;

static CUstream streams;
static struct queued *queue, *kernels;
static unsigned idle_moments; /* This counts the waits for a context that was not busy. */
static _Thread_local CUstreamCaptureMode thread_mode;

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

static CUresult check_stream(CUstream stream)
{
    CUcontext context;
    if (is_default(stream))
        return current_context(&context);
    return stream->context ? (CUresult)standin_error : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

void release_streams(CUcontext context)
{
    for (CUstream stream = streams; stream; stream = stream->next)
        if (stream->context == context)
            *stream = (struct CUstream_st){.next = stream->next};
}

static bool any_capture(CUstream stream)
{
    return stream->capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

static bool blocking_capture(CUstream stream)
{
    return any_capture(stream) && stream->blocking;
}

static bool strict_capture(CUstream stream)
{
    if (!any_capture(stream) || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(stream->capturer, pthread_self()))
        return stream->capture_mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           stream->capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

static CUresult ruin_captures(bool (*affected)(CUstream), CUresult error)
{
    CUresult result = CUDA_SUCCESS;
    for (CUstream stream = streams; stream; stream = stream->next) {
        if (affected(stream)) {
            stream->capture = CU_STREAM_CAPTURE_STATUS_INVALIDATED;
            result = error;
        }
    }
    return result;
}

CUresult check_capture(void)
{
    return ruin_captures(strict_capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

void finish_transfers(void)
{
    while (queue) {
        struct queued *first = queue;
        queue = first->next;
        run_transfer(&first->transfer);
        free(first);
    }
}

static void append(struct queued **last, CUstream stream, const struct transfer *transfer)
{
    while (*last)
        last = &(*last)->next;
    *last = must_allocate(sizeof **last);
    **last = (struct queued){*transfer, stream, NULL};
}

CUresult queue_transfer(CUstream stream, const struct transfer *transfer)
{
    TRY(check_stream(stream));
    if (!is_default(stream) && any_capture(stream))
        return CUDA_SUCCESS;
    if (stream && stream == standin_waiting_stream) {
        fputs("stand-in: a copy has been queued behind a kernel that waits\n", stderr);
        abort();
    }
    if (standin_stall_at && !--standin_stall_at)
        standin_stall = 1;
    while (transfer->blocks && standin_stall)
        ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000000}, NULL);
    append(&queue, stream, transfer);
    if (transfer->blocks)
        finish_transfers();
    return CUDA_SUCCESS;
}

CUresult queue_kernel(CUstream stream, const struct transfer *transfer)
{
    TRY(check_stream(stream));
    if (is_default(stream) || !any_capture(stream))
        append(&kernels, stream, transfer);
    return CUDA_SUCCESS;
}

/* A default stream waits for every blocking one. */
void finish_kernels_of(CUstream stream)
{
    for (struct queued **link = &kernels, *kernel; (kernel = *link);) {
        bool blocking = is_default(kernel->stream) || kernel->stream->blocking;
        if (kernel->stream != stream && !(is_default(stream) && blocking)) {
            link = &kernel->next;
            continue;
        }
        *link = kernel->next;
        run_transfer(&kernel->transfer);
        free(kernel);
    }
}

void finish_kernels(void)
{
    while (kernels)
        finish_kernels_of(kernels->stream);
}

static CUresult progress(CUstream stream)
{
    if (stream && stream == standin_waiting_stream)
        return CUDA_ERROR_NOT_READY;
    finish_kernels_of(stream);
    if (!standin_stall)
        finish_transfers();
    for (const struct queued *queued = queue; queued; queued = queued->next)
        if (queued->stream == stream)
            return CUDA_ERROR_NOT_READY;
    if (standin_busy < 0 && !ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000000}, NULL))
        standin_busy++;
    return is_default(stream) && standin_busy ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    ENTER_CONTEXT(context);
    *stream = must_allocate(sizeof **stream);
    **stream = (struct CUstream_st){
        .context = context, .blocking = !(flags & CU_STREAM_NON_BLOCKING), .next = streams};
    streams = *stream;
    TELL(record_stream, *stream, context, (*stream)->blocking);
    return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority)
{
    (void)priority;
    return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream)
{
    ENTER();
    REQUIRE(!is_default(stream));
    TRY(check_stream(stream));
    stream->context = NULL;
    TELL(forget_stream, stream);
    return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
    ENTER();
    TRY(check_stream(stream));
    if (is_default(stream))
        TRY(ruin_captures(blocking_capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT));
    TRY(check_capture());
    return progress(stream);
}

CUresult cuStreamSynchronize(CUstream stream)
{
    ENTER();
    CUresult result = cuStreamQuery(stream);
    finish_transfers();
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

CUresult cuCtxSynchronize(void)
{
    ENTER_CONTEXT(context);
    finish_transfers();
    finish_kernels();
    idle_moments += !standin_busy;
    return ruin_captures(any_capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    ENTER();
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    ENTER();
    if (is_default(stream))
        return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
    TRY(check_stream(stream));
    stream->capture = CU_STREAM_CAPTURE_STATUS_ACTIVE;
    stream->capture_mode = mode;
    stream->capturer = pthread_self();
    TELL(record_capture, stream, true);
    return cuGraphCreate(&stream->graph, 0);
}

CUgraph captured_graph(CUstream stream)
{
    return !is_default(stream) && any_capture(stream) ? stream->graph : NULL;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    ENTER();
    if (is_default(stream) || !any_capture(stream))
        return CUDA_ERROR_ILLEGAL_STATE;
    bool ruined = stream->capture == CU_STREAM_CAPTURE_STATUS_INVALIDATED;
    stream->capture = CU_STREAM_CAPTURE_STATUS_NONE;
    TELL(record_capture, stream, false);
    *graph = ruined ? NULL : stream->graph;
    return ruined ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

/* A stream's struct is never freed, so its address will do. */
CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
    ENTER();
    *id = (uintptr_t)stream;
    return check_stream(stream);
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    ENTER();
    TRY(check_stream(stream));
    if (is_default(stream))
        return current_context(context);
    *context = stream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    ENTER();
    TRY(check_stream(stream));
    if (!is_default(stream)) {
        *status = stream->capture;
        return CUDA_SUCCESS;
    }
    for (CUstream other = streams; other; other = other->next)
        if (blocking_capture(other))
            return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    *status = CU_STREAM_CAPTURE_STATUS_NONE;
    return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    (void)flags;
    ENTER_CONTEXT(context);
    *event = must_allocate(sizeof **event);
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    free(event);
    return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    ENTER();
    TRY(check_stream(stream));
    *event = (struct CUevent_st){.stream = stream};
    return CUDA_SUCCESS;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    (void)context;
    ENTER();
    *event = (struct CUevent_st){.whole_context = true, .idle_moments = idle_moments};
    return ruin_captures(any_capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult cuEventQuery(CUevent event)
{
    ENTER();
    if (standin_slow)
        sleep(standin_slow);
    standin_slow = 0;
    TRY(check_capture());
    if (event->whole_context && event->idle_moments != idle_moments)
        return (CUresult)standin_error;
    if (event->whole_context)
        finish_kernels();
    TRY(progress(event->stream));
    return event->whole_context && queue ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventSynchronize(CUevent event)
{
    ENTER();
    CUresult result = cuEventQuery(event);
    finish_transfers();
    return result == CUDA_ERROR_NOT_READY ? CUDA_SUCCESS : result;
}

/* No time passes on the stand-in. */
CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
    TRY(cuEventQuery(start));
    *milliseconds = 0;
    return cuEventQuery(end);
}

/* The event's work is done at once, which is one of the orders that a GPU may take. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    (void)flags;
    ENTER();
    TRY(check_stream(stream));
    finish_transfers();
    finish_kernels_of(event->stream);
    if (!is_default(stream) && !is_default(event->stream))
        TELL(record_wait, stream, event->stream);
    return CUDA_SUCCESS;
}
