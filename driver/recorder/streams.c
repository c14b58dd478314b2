/*
 * Keeps the journal's list of non-blocking streams, for a driver that cannot record an event for a
 * whole context. The plugin waits for each of them in place of that. The legacy stream answers for
 * all the others.
 *
 * A stream's work goes on after its destruction, and can then no longer be asked about. So a stream
 * that may have had work stays in the list, with no handle, until the program has waited for its
 * context.
 */
#include "recorder.h"

static struct td_stream_list *list;
/* This orders the ends of the calls that queue work, and the starts of those that wait. */
static uint64_t moment;

void td_begin_streams(void)
{
    if (!list && !td_driver.cuCtxRecordEvent)
        list = td_map_memory(sizeof *list);
    texdump_journal.head.streams = td_driver.cuCtxRecordEvent ? 0 : (uintptr_t)list;
}

/* A handle of 0 finds what stands for a context's destroyed streams, or with no context a gap. */
static struct td_listed_stream *find(uint64_t handle, uint64_t context)
{
    for (struct td_listed_stream *each = list->items; each < list->items + list->count; each++)
        if (each->handle == handle && (handle || each->context == context))
            return each;
    return NULL;
}

/* The plugin may look at any moment, and gives the driver whatever handle it finds. */
static void set_identity(struct td_listed_stream *stream, uint64_t handle, uint64_t context)
{
    __atomic_store_n(&stream->handle, 0, __ATOMIC_SEQ_CST);
    __atomic_store_n(&stream->context, context, __ATOMIC_SEQ_CST);
    __atomic_store_n(&stream->handle, handle, __ATOMIC_SEQ_CST);
}

void td_list_stream(uint64_t handle, uint64_t context)
{
    struct td_listed_stream *stream = find(0, 0);
    if (!stream && list->count < TD_LISTED_STREAMS)
        stream = &list->items[list->count++];
    if (!stream || !context) {
        td_lose_streams();
        return;
    }
    stream->queued = stream->awaited = 0;
    set_identity(stream, handle, context);
}

void td_lose_streams(void)
{
    list->lacks_some = true;
}

void td_unlist_stream(uint64_t handle)
{
    struct td_listed_stream *stream = handle ? find(handle, 0) : NULL;
    if (!stream)
        return;
    bool has_work = stream->queued > stream->awaited;
    struct td_listed_stream *earlier = has_work ? find(0, stream->context) : NULL;
    if (earlier)
        earlier->queued = td_max(earlier->queued, stream->queued);
    set_identity(stream, 0, has_work && !earlier ? stream->context : 0);
}

void td_note_queued(uint64_t handle)
{
    struct td_listed_stream *stream = handle ? find(handle, 0) : NULL;
    if (stream)
        stream->queued = ++moment;
}

void td_note_queued_anywhere(void)
{
    moment++;
    for (struct td_listed_stream *each = list->items; each < list->items + list->count; each++)
        if (each->handle)
            each->queued = moment;
}

uint64_t td_stream_moment(void)
{
    return moment;
}

void td_note_stream_awaited(uint64_t handle, uint64_t began)
{
    struct td_listed_stream *stream = handle ? find(handle, 0) : NULL;
    if (stream)
        stream->awaited = td_max(stream->awaited, began);
}

void td_note_context_awaited(uint64_t context, uint64_t began)
{
    for (struct td_listed_stream *each = list->items; each < list->items + list->count; each++) {
        if (each->context != context)
            continue;
        each->awaited = td_max(each->awaited, began);
        if (!each->handle && each->queued <= began)
            set_identity(each, 0, 0);
    }
}

bool td_may_have_unawaited_stream(uint64_t context)
{
    for (uint32_t i = 0; list && i < list->count; i++)
        if (list->items[i].context == context && list->items[i].queued > list->items[i].awaited)
            return true;
    return !list || list->lacks_some;
}

void td_end_streams(uint64_t context)
{
    for (uint32_t i = 0; list && i < list->count; i++)
        if (!context || list->items[i].context == context)
            set_identity(&list->items[i], 0, 0);
}
