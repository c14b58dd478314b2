/* The records of streams, whose list hangs on the context's child. */
#include "records.h"

enum stream_flag {
    IN_USE = 0x01,
    NON_BLOCKING = 0x20,
};

static void *record_of(CUstream stream)
{
    return *(void **)stream;
}

static void *list_owner(const void *record)
{
    return follow(follow(record, STREAM_CONTEXT), CONTEXT_CHILD);
}

void add_stream(CUcontext context, void *record)
{
    PUT(record, STREAM_CONTEXT, context);
    add_to_list(list_owner(record), CONTEXT_STREAMS, record, STREAM_OLDER);
}

void record_stream(CUstream stream, CUcontext context, bool is_blocking)
{
    void *record = *(void **)stream = new_record(STREAM);
    PUT(record, STREAM_HANDLE, stream);
    PUT(record, STREAM_FLAGS, IN_USE | (is_blocking ? 0 : NON_BLOCKING));
    add_stream(context, record);
}

/* The streams of one capture all point to the stream that began it. */
void record_capture(CUstream stream, bool is_capturing)
{
    stumble("captures");
    for (void *other = follow(list_owner(record_of(stream)), CONTEXT_STREAMS); other;
         other = follow(other, STREAM_OLDER))
        if (follow(other, STREAM_CAPTURE) == stream)
            PUT(other, STREAM_CAPTURE, 0);
    if (is_capturing)
        PUT(record_of(stream), STREAM_CAPTURE, stream);
}

void record_wait(CUstream stream, CUstream awaited)
{
    if (record_of(awaited) && get(record_of(awaited), STREAM_CAPTURE))
        PUT(record_of(stream), STREAM_CAPTURE, get(record_of(awaited), STREAM_CAPTURE));
}

void forget_stream(CUstream stream)
{
    take_from_list(list_owner(record_of(stream)), CONTEXT_STREAMS, record_of(stream), STREAM_OLDER);
}
