/* The values are kept in a hash table, whose next free slot takes one that collides. */
#include "lookups.h"

#include "journal.h"
#include "target/backends/access.h"

#include <stdlib.h>

/* This is more than the words in all of a launch's arguments and constant memory together. */
#define MOST_VALUES 0x4000
#define SLOTS (2 * MOST_VALUES)

struct td_lookups {
    struct td_target *target;
    uint32_t count, asked;
    uint16_t slots[SLOTS]; /* Each counts the items from 1. */
    struct td_description items[];
};

struct td_lookups *td_lookups_create(struct td_target *target)
{
    /* The items are not cleared, so that only those in use cost anything. */
    struct td_lookups *lookups = malloc(sizeof *lookups + MOST_VALUES * sizeof *lookups->items);
    if (lookups)
        *lookups = (struct td_lookups){.target = target};
    return lookups;
}

static uint32_t slot_of(const struct td_lookups *lookups, uint64_t value)
{
    uint32_t slot = td_hash(value, SLOTS);
    while (lookups->slots[slot] && lookups->items[lookups->slots[slot] - 1].handle != value)
        slot = (slot + 1) % SLOTS;
    return slot;
}

bool td_lookups_add(struct td_lookups *lookups, uint64_t value)
{
    uint16_t *slot = &lookups->slots[slot_of(lookups, value)];
    if (!value || *slot || lookups->count == MOST_VALUES)
        return false;
    lookups->items[lookups->count] = (struct td_description){
        .handle = value, .object = value < TD_HANDLE_LIMIT ? TD_OBJECT_TEXTURE : TD_OBJECT_POINTER};
    *slot = ++lookups->count;
    return true;
}

struct td_error *td_lookups_ask(struct td_lookups *lookups)
{
    struct td_list list = {lookups->items + lookups->asked, lookups->count - lookups->asked};
    if (list.count)
        TD_TRY(td_target_describe_all(lookups->target, list));
    lookups->asked = lookups->count;
    return NULL;
}

const struct td_description *td_lookups_live(const struct td_lookups *lookups, uint64_t value)
{
    uint32_t number = lookups->slots[slot_of(lookups, value)];
    const struct td_description *item = number ? &lookups->items[number - 1] : NULL;
    return item && number <= lookups->asked && item->context ? item : NULL;
}
