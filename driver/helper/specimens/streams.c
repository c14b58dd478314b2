/* This file makes streams of both kinds, and leaves some of them capturing a graph. */
#include "arithmetic.h"
#include "making.h"

enum stream_role {
    BLOCKING,
    NON_BLOCKING,
    HAS_CAPTURED,
    CAPTURING,
    JOINED, /* It has joined the capture of the stream before it, by waiting for an event. */
};

/* These are the stream whose capture is under way, and the one that has joined it. */
static CUstream capturing, joined;

static bool wait_for(CUstream waiting, CUstream other)
{
    CUevent event = NULL;
    return TD_MAKE(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING) &&
           TD_MAKE(cuEventRecord, event, other) && TD_MAKE(cuStreamWaitEvent, waiting, event, 0);
}

/* Returns whether the stream is left capturing. */
static bool play(CUstream stream, enum stream_role role)
{
    CUgraph graph = NULL;
    if (role == JOINED && capturing && wait_for(stream, capturing))
        return (joined = stream);
    if ((role != HAS_CAPTURED && role != CAPTURING) ||
        !TD_MAKE(cuStreamBeginCapture, stream, CU_STREAM_CAPTURE_MODE_RELAXED))
        return false;
    if (role == CAPTURING)
        return (capturing = stream);
    return !TD_MAKE(cuStreamEndCapture, stream, &graph);
}

void td_end_captures(void)
{
    CUgraph graph = NULL;
    if (joined)
        wait_for(capturing, joined);
    if (capturing)
        TD_MAKE(cuStreamEndCapture, capturing, &graph);
}

/* Only the first set has captures that are still under way, so that both states are proved. */
void td_make_streams(struct td_specimens *set, uint32_t number)
{
    static const enum stream_role roles[][TD_STREAM_SPECIMENS] = {
        [TD_SET_TO_LEARN] = {BLOCKING, NON_BLOCKING, HAS_CAPTURED, BLOCKING, CAPTURING, JOINED,
                             BLOCKING},
        [TD_SET_TO_PROVE] = {NON_BLOCKING, BLOCKING, BLOCKING, HAS_CAPTURED, NON_BLOCKING, BLOCKING,
                             NON_BLOCKING}};
    CUstream stream = NULL;
    for (int i = 0; i < TD_STREAM_SPECIMENS; i++) {
        enum stream_role role = roles[number][i];
        int priority = -(i % 3);
        if (!TD_MAKE(cuStreamCreateWithPriority, &stream,
                     role == BLOCKING ? CU_STREAM_DEFAULT : CU_STREAM_NON_BLOCKING, priority))
            return;
        set->streams[set->stream_count++] =
            (struct td_stream_specimen){(uintptr_t)stream, role == BLOCKING, play(stream, role)};
    }
    /* This tells the head of the driver's list from a note of the last stream that was made. */
    if (TD_MAKE(cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING))
        TD_MAKE(cuStreamDestroy, stream);
}
