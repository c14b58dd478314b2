/*
 * Tells the places that leak again and again from those that only leave their few objects for the
 * program's exit to free, which is harmless and common.
 */
#include "check.h"

/* A place leaks if it has left this many objects, or has added to them between so many launches. */
#define MANY_OBJECTS 16
#define MANY_ROUNDS 3

void td_leaks_of(struct td_target *target, struct td_leaks *leaks)
{
    struct td_undestroyed live;
    td_find_undestroyed(target, &live);
    for (leaks->count = 0; leaks->count < live.count; leaks->count++) {
        const struct td_object_event *creation = &live.items[leaks->count];
        bool repeats =
            creation->event.count >= MANY_OBJECTS || live.rounds[leaks->count] >= MANY_ROUNDS;
        struct td_finding *leak = &leaks->items[leaks->count];
        *leak = td_finding_of(TD_FINDING_LEAKED);
        leak->is_minor = !repeats;
        leak->count = creation->event.count;
        leak->object = creation->object;
        leak->key = creation->key;
        leak->created = creation->event;
    }
}
