/*
 * Follows which work is known to come before which. Each stream has a vector clock: for every
 * stream, the serial of the last work there that this one's next work will come after. Whatever is
 * not understood, or has no room in these tables, counts as ordering everything. So when this file
 * says that two calls are unordered, that is never a guess.
 */
#include "recorder.h"

/*
 * These are the sizes of the four tables. Forgetting an item only makes more work count as
 * ordered.
 */
#define STREAMS 32
#define EVENTS 512
#define FLAGS 4096
#define MOMENTS 4096

struct clock {
    uint64_t after[STREAMS]; /* by position in `streams` */
};

static struct stream {
    uint64_t handle, context;
    int32_t thread; /* of a per-thread stream */
    bool blocking;
    struct clock clock;
} streams[STREAMS];
static uint32_t stream_count, turn;

/* By hash, the clock that each CUevent's stream had when it was last recorded. */
static struct {
    uint64_t handle;
    struct clock clock;
} events[EVENTS];

/* By hash, the handles of non-blocking streams. Any other stream counts as blocking. */
static uint64_t non_blocking[FLAGS];
/* The host has waited for the work in this clock, and for all work up to `all_finished`. */
static struct clock finished;
static uint64_t all_finished;

/*
 * By serial, this is what each of the latest calls came after. A launch's observation arrives when
 * the clocks have moved on, and is judged by these.
 */
static struct moment {
    uint64_t serial, all_finished;
    uint32_t stream_count;
    struct clock clock;
} moments[MOMENTS];

_Static_assert(STREAMS <= 32, "an entry has a bit for each stream");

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

/*
 * Finds or adds a stream, and brings its clock up to date with the legacy stream's implicit waits.
 * If the table is full, another stream is forgotten, and all work so far counts as finished.
 */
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

static void keep_moment(const struct td_event *event, const struct clock *clock)
{
    struct moment *moment = &moments[event->serial % MOMENTS];
    moment->serial = event->serial;
    moment->all_finished = all_finished;
    moment->stream_count = stream_count;
    for (uint32_t i = 0; i < stream_count; i++)
        moment->clock.after[i] = td_max(clock->after[i], finished.after[i]);
}

void td_enqueue(const struct td_queue *queue, struct td_event *event)
{
    struct stream *stream = stream_of(queue);
    stream->clock.after[stream - streams] = event->serial;
    /* Captured work runs when its graph is launched, if ever. */
    event->queue = texdump_journal.head.may_be_capturing ? 0 : stream - streams + 1;
    if (event->queue)
        keep_moment(event, &stream->clock);
}

void td_note_host_call(const struct td_event *event)
{
    keep_moment(event, &finished);
}

bool td_has_finished(const struct td_event *event)
{
    return !event->queue || event->serial <= td_max(all_finished, finished.after[event->queue - 1]);
}

bool td_comes_before(const struct td_event *first, const struct td_event *second)
{
    const struct moment *moment = &moments[second->serial % MOMENTS];
    return !first->queue || moment->serial != second->serial ||
           first->serial <= moment->all_finished ||
           (first->queue <= moment->stream_count &&
            first->serial <= moment->clock.after[first->queue - 1]);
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
