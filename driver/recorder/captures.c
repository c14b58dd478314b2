/*
 * Keeps a list of the streams that may be capturing a graph. If the plugin waited for the whole
 * context, it would ruin any capture, and no call tells whether there is one. So a stream is listed
 * from before its capture begins until that has surely ended.
 */
#include "recorder.h"

#define CAPTURES 64

static struct td_journal_head *const head = &texdump_journal.head;
static struct td_queue capturing[CAPTURES];
static uint32_t count;
static bool has_lost_track; /* a capture is not in the list, so its end will not be seen */

static uint32_t position_of(const struct td_queue *queue)
{
    bool per_thread = queue->stream == (uintptr_t)CU_STREAM_PER_THREAD;
    uint32_t i = 0;
    while (i < count && (capturing[i].stream != queue->stream ||
                         (per_thread && capturing[i].thread != queue->thread)))
        i++;
    return i;
}

static void remove_capture(uint32_t position)
{
    capturing[position] = capturing[--count];
    head->may_be_capturing = count || has_lost_track;
}

bool td_begin_capture(const struct td_queue *queue)
{
    head->may_be_capturing = true;
    has_lost_track |= !queue || count == CAPTURES;
    if (has_lost_track || position_of(queue) < count)
        return false;
    capturing[count++] = *queue;
    return true;
}

void td_end_capture(const struct td_queue *queue)
{
    if (position_of(queue) < count)
        remove_capture(position_of(queue));
}

void td_end_captures(uint64_t context)
{
    for (uint32_t i = count; i--;)
        if (!context || capturing[i].context == context)
            remove_capture(i);
}
