/*
 * Which work is known to come before which. Each stream has a vector clock of serials. Whatever is
 * not understood counts as ordering everything, so a lack of order is never a guess of this file's.
 */
#include "recorder.h"

#define STREAMS 32
#define EVENTS 512
#define FLAGS 4096

struct clock {
    uint64_t after[STREAMS];
};

static struct stream {
    uint64_t handle, context;
    int32_t thread; /* of a per-thread stream */
    bool blocking;
    struct clock clock;
} streams[STREAMS];
static uint32_t stream_count, turn;

static struct {
    uint64_t handle;
    struct clock clock;
} events[EVENTS];

static uint64_t non_blocking[FLAGS];
static struct clock finished;
static uint64_t all_finished;

static void join(struct clock *clock, const struct clock *other)
{
    for (uint32_t i = 0; i < stream_count; i++)
        clock->after[i] = td_max(clock->after[i], other->after[i]);
}

void td_finish_all(void)
{
    all_finished = texdump_journal.head.serial;
}

static bool is_legacy(const struct stream *stream)
{
    return !stream->handle;
}

static struct stream *stream_of(const struct td_queue *queue)
{
    uint64_t handle = queue->stream == (uintptr_t)CU_STREAM_LEGACY ? 0 : queue->stream;
    bool per_thread = handle == (uintptr_t)CU_STREAM_PER_THREAD;
    struct stream *found = streams;
    for (; found < streams + stream_count; found++)
        if (found->handle == handle &&
            (found->context == queue->context || (handle && !per_thread)) &&
            (!per_thread || found->thread == queue->thread))
            break;
    if (found == streams + STREAMS) {
        found = &streams[turn++ % STREAMS];
        td_finish_all();
    }
    stream_count += found == streams + stream_count;
    found->handle = handle;
    found->context = queue->context;
    found->thread = queue->thread;
    found->blocking = !handle || non_blocking[td_hash(handle, FLAGS)] != handle;
    /* The legacy stream and the blocking ones wait for each other. */
    for (const struct stream *other = streams; other < streams + stream_count; other++)
        if (other != found && other->context == found->context && other->blocking &&
            found->blocking && (is_legacy(other) || is_legacy(found)))
            join(&found->clock, &other->clock);
    return found;
}

void td_enqueue(const struct td_queue *queue, struct td_event *event)
{
    struct stream *stream = stream_of(queue);
    stream->clock.after[stream - streams] = event->serial;
    /* Captured work runs when its graph is launched, if ever. */
    event->queue = texdump_journal.head.may_be_capturing ? 0 : stream - streams + 1;
}

bool td_has_finished(const struct td_event *event)
{
    return !event->queue || event->serial <= td_max(all_finished, finished.after[event->queue - 1]);
}

bool td_comes_before(const struct td_event *first, const struct td_event *second)
{
    return td_has_finished(first) || !second->queue ||
           first->serial <= streams[second->queue - 1].clock.after[first->queue - 1];
}

void td_finish_stream(const struct td_queue *queue)
{
    join(&finished, &stream_of(queue)->clock);
}

void td_record_event(const struct td_queue *queue, uint64_t event)
{
    uint32_t place = td_hash(event, EVENTS);
    const struct stream *stream = stream_of(queue);
    events[place].handle = event;
    for (uint32_t i = 0; i < stream_count; i++)
        ((volatile uint64_t *)events[place].clock.after)[i] = stream->clock.after[i];
}

void td_await_event(const struct td_queue *queue, uint64_t event)
{
    uint32_t place = td_hash(event, EVENTS);
    if (events[place].handle != event)
        td_finish_all();
    else
        join(queue ? &stream_of(queue)->clock : &finished, &events[place].clock);
}

void td_note_stream(uint64_t stream, bool blocking)
{
    non_blocking[td_hash(stream, FLAGS)] = blocking ? 0 : stream;
}
