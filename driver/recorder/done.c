/*
 * Follows how much of the program's work has surely finished. Unlike order.c, this never overstates
 * it.
 */
#include "recorder.h"

static struct td_journal_head *const head = &texdump_journal.head;
/* `last_work` is the serial of the last call that may have left work on the GPU. */
static _Atomic uint64_t last_work, only_context;
static _Atomic bool has_several;

/* A wait covers only one context, so `done` stops advancing once a second has been used. */
static void meet(uint64_t context)
{
    if (context && context != only_context) {
        has_several |= only_context != 0;
        only_context = context;
    }
}

void td_note_work(uint64_t context)
{
    meet(context);
    /* A call that has no serial of its own comes after the last. */
    if (last_work < head->serial + !context)
        last_work = head->serial + !context;
}

void td_note_done(uint64_t serial, uint64_t context)
{
    meet(context);
    if (!has_several)
        head->done = td_max(head->done, serial);
}

bool td_is_idle(void)
{
    return last_work <= head->done;
}
