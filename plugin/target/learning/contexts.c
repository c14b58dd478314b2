/* This file learns the records of contexts, and what hangs on them: GPUs, threads and streams. */
#include "arithmetic.h"
#include "learner.h"

#define NEARBY_BYTES 64   /* The two halves of a compute capability are no further apart. */
#define THREAD_BYTES 2048 /* glibc's struct pthread has its keys within this. */

/* Finds the first pointer in `record` that leads to a record with these bytes in it. */
static bool find_holder(struct td_learner *learner, uint64_t record, const void *value,
                        size_t bytes, size_t alignment, uint32_t *pointer, uint32_t *field)
{
    uint32_t length = td_record_bytes(learner, record);
    for (*pointer = 0; *pointer + TD_POINTER_BYTES <= length; *pointer += TD_POINTER_BYTES) {
        uint64_t holder = td_link_at(learner, record + *pointer);
        td_expect_bytes(learner, field, holder == record ? 0 : holder, value, bytes, alignment);
        if (td_settle(learner, NULL))
            return true;
    }
    return false;
}

/*
 * One GPU cannot tell its compute capability from the other small numbers in its record. So we add
 * 1 to a candidate for a moment, and see whether the driver's answer goes up by `step`.
 */
static bool moves_answer(const struct td_learner *learner, uint64_t address, uint32_t value,
                         uint32_t step)
{
    const struct td_laboratory *laboratory = learner->laboratory;
    uint32_t changed = value + 1;
    if (td_value_at(learner, address, sizeof value) != value ||
        !td_succeeded(td_write(&laboratory->helper->host, address, &changed, sizeof changed)))
        return false;
    uint32_t answer = laboratory->ask_architecture(laboratory->context);
    return td_succeeded(td_write(&laboratory->helper->host, address, &value, sizeof value)) &&
           answer == learner->set->gpu.architecture + step;
}

static bool learn_device(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_gpu *gpu = &learner->set->gpu;
    if (!find_holder(learner, learner->set->context, gpu->uuid, sizeof gpu->uuid, 1,
                     &at->context.device, &at->device.uuid))
        return false;
    uint64_t device = td_link_at(learner, learner->set->context + at->context.device);
    uint32_t length = td_record_bytes(learner, device), *major = &at->device.major,
             *minor = &at->device.minor;
    for (*major = 0; !moves_answer(learner, device + *major, gpu->architecture / 10, 10);)
        if ((*major += sizeof *major) >= length)
            return false;
    /* A zero may be half of an empty pointer, so the likeliest place is tried first. */
    *minor = *major + sizeof *major;
    if (moves_answer(learner, device + *minor, gpu->architecture % 10, 1))
        return true;
    for (*minor = *major - td_min(*major, NEARBY_BYTES);
         *minor < td_min(*major + NEARBY_BYTES, length); *minor += sizeof *minor)
        if (moves_answer(learner, device + *minor, gpu->architecture % 10, 1))
            return true;
    return false;
}

/* The thread has the first set's context at the bottom of its stack, and the second's on top. */
static bool learn_stack(struct td_learner *learner, uint64_t value)
{
    struct td_profile *at = learner->profile;
    uint32_t depth = learner->other->stack_depth,
             length = value ? td_record_bytes(learner, value) : 0;
    for (at->thread.stack = 0; at->thread.stack < length; at->thread.stack += TD_POINTER_BYTES) {
        uint64_t stack = td_link_at(learner, value + at->thread.stack);
        if (td_pointer_at(&learner->records, stack, 0) == learner->set->context &&
            td_pointer_at(&learner->records, stack, (size_t)(depth - 1) * TD_POINTER_BYTES) ==
                learner->other->context) {
            td_expect(learner, &at->thread.depth, value, depth, sizeof depth);
            return td_settle(learner, NULL);
        }
    }
    return false;
}

/* The helper has made a key of its own, which shows where glibc keeps them all. */
static bool learn_thread(struct td_learner *learner)
{
    const struct td_specimens *set = learner->other;
    uint32_t *keys = &learner->profile->thread.keys;
    for (*keys = 0; td_pointer_at(&learner->records, set->thread_pointer,
                                  *keys + set->key * TD_THREAD_KEY_BYTES) != set->key_value;)
        if ((*keys += TD_POINTER_BYTES) >= THREAD_BYTES)
            return false;
    for (size_t key = 0; key < TD_THREAD_KEYS; key++)
        if (learn_stack(learner, td_link_at(learner, set->thread_pointer + *keys +
                                                         key * TD_THREAD_KEY_BYTES)))
            return true;
    return false;
}

/*
 * The same child has to be there in both contexts, and from the start. A texture or a module points
 * back to its context too, but a program may have none.
 */
static bool learn_child(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    uint64_t contexts[] = {learner->set->context, learner->other->context};
    uint32_t length = td_record_bytes(learner, contexts[0]);
    for (at->context.child = 0; at->context.child < length; at->context.child += TD_POINTER_BYTES) {
        if (learner->laboratory->was_empty[at->context.child / TD_POINTER_BYTES])
            continue;
        for (size_t i = 0; i < TD_COUNT(contexts); i++)
            td_expect(learner, &at->context.in_child,
                      td_link_at(learner, contexts[i] + at->context.child), contexts[i],
                      TD_POINTER_BYTES);
        if (td_settle(learner, NULL))
            return true;
    }
    return false;
}

bool td_learn_contexts(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    uint64_t older = learner->set->context, newer = learner->other->context;
    td_expect(learner, &at->context.newer, older, newer, TD_POINTER_BYTES);
    td_expect(learner, &at->context.newer, newer, 0, TD_POINTER_BYTES);
    td_expect(learner, &at->context.older, newer, older, TD_POINTER_BYTES);
    td_expect(learner, &at->context.older, older, 0, TD_POINTER_BYTES);
    return td_settle(learner, NULL) && learn_child(learner) && learn_device(learner) &&
           learn_thread(learner);
}

bool td_learn_green(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    if (!set->green[0] || !set->green[1])
        return !set->has_green_contexts;
    td_expect(learner, &at->context.parent, set->green[0], set->context, TD_POINTER_BYTES);
    td_expect(learner, &at->context.newest_green, set->context, set->green[1], TD_POINTER_BYTES);
    td_expect(learner, &at->context.newest_green, learner->other->context, 0, TD_POINTER_BYTES);
    return td_settle(learner, NULL);
}

/* A stream's handle points to a word that holds the address of its record. */
static uint64_t stream_record(const struct td_learner *learner, const struct td_specimens *set,
                              uint32_t index)
{
    return td_link_at(learner, set->streams[index].handle);
}

static bool is_newest_stream(struct td_learner *learner, const struct td_specimens *set,
                             uint64_t record)
{
    return record == stream_record(learner, set, TD_STREAM_SPECIMENS - 1);
}

bool td_learn_streams(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    if (set->stream_count < TD_STREAM_SPECIMENS)
        return false;
    /* The first stream is blocking, and the second is not. */
    uint64_t blocking = stream_record(learner, set, 0),
             non_blocking = stream_record(learner, set, 1);
    bool has_capture = false;
    for (uint32_t i = 0; i < set->stream_count; i++) {
        const struct td_stream_specimen *stream = &set->streams[i];
        uint64_t record = stream_record(learner, set, i);
        td_expect(learner, &at->stream.context, record, set->context, TD_POINTER_BYTES);
        td_expect(learner, &at->stream.handle, record, stream->handle, TD_POINTER_BYTES);
        if (i)
            td_expect(learner, &at->stream.older, record, stream_record(learner, set, i - 1),
                      TD_POINTER_BYTES);
        has_capture |= stream->is_capturing;
        if (stream->is_capturing) {
            td_expect_link(learner, &at->stream.capture, record);
            continue;
        }
        td_expect(learner, &at->stream.capture, record, 0, TD_POINTER_BYTES);
        td_expect_alike(learner, &at->stream.flags, record, blocking, UINT8_MAX,
                        stream->is_blocking);
        td_expect_alike(learner, &at->stream.flags, record, non_blocking, UINT8_MAX,
                        !stream->is_blocking);
    }
    if (!td_settle(learner, &at->stream.size) || !has_capture)
        return false;
    uint32_t flags = td_value_at(learner, blocking + at->stream.flags, 1);
    at->stream.blocking_mask = flags ^ td_value_at(learner, non_blocking + at->stream.flags, 1);
    at->stream.blocking = flags & at->stream.blocking_mask;
    return td_find_path(learner, is_newest_stream, &at->context.streams);
}
