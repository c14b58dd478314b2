/* This file makes lists from the journal: one object's events, the incidents, and what is live. */
#include "arithmetic.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"

#include <stdlib.h>

static void add(struct td_history *history, const struct td_entry *entry,
                const struct td_event *event, bool earlier)
{
    if (event->serial && event->what <= TD_WHAT_FAILED && history->count < TD_MOST_HISTORY)
        history->items[history->count++] =
            (struct td_object_event){*event, entry->object, entry->key, earlier};
}

/* Adds an entry's creation and destruction, and those of its uses that touch `range`. */
static void add_events_of(struct td_history *history, const struct td_entry *entry,
                          struct td_range range)
{
    add(history, entry, &entry->created, false);
    for (size_t i = 0; i < TD_USES_KEPT; i++)
        if (td_touches(&entry->uses[i], range))
            add(history, entry, &entry->uses[i], false);
    add(history, entry, &entry->destroyed, false);
    history->forgotten += entry->forgotten;
}

static int by_serial(const void *a, const void *b)
{
    uint64_t first = ((const struct td_object_event *)a)->event.serial;
    uint64_t second = ((const struct td_object_event *)b)->event.serial;
    return (first > second) - (first < second);
}

struct td_error *td_history_of(struct td_target *target, const struct td_reference *reference,
                               struct td_history *history)
{
    struct td_journal_reader *journal = td_target_journal(target);
    struct td_contexts likely = {0};
    struct td_entry entry, other;
    bool handle = reference->object <= TD_OBJECT_SURFACE;
    *history = (struct td_history){0};
    /* If no context is left, or several are likely, a handle in any context will do. */
    if (handle && td_journal_head(journal) &&
        (!td_succeeded(td_contexts_likely(target, &likely)) || likely.count != 1))
        likely.items[0] = 0;
    if (!td_entry_look_up(journal, reference->object, reference->value, likely.items[0], NULL,
                          &entry))
        return NULL;
    add_events_of(history, &entry, (struct td_range){0});
    if (td_entry_read(journal, entry.memory, &other))
        add_events_of(history, &other, td_range_of(&entry));
    if (handle &&
        td_entry_look_up(journal, entry.object, entry.key, entry.context, &entry, &other)) {
        add(history, &other, &other.created, true);
        add(history, &other, &other.destroyed, true);
    }
    qsort(history->items, history->count, sizeof *history->items, by_serial);
    return NULL;
}

struct td_error *td_incident_read(struct td_target *target, uint32_t index,
                                  struct td_incident *incident)
{
    struct td_journal_reader *journal = td_target_journal(target);
    if (index < td_recording_of(target).incidents &&
        td_journal_read(journal, offsetof(struct td_journal, incidents) + index * sizeof *incident,
                        incident, sizeof *incident) &&
        incident->kind < TD_INCIDENT_KINDS && incident->object <= TD_OBJECT_POINTER)
        return NULL;
    return td_error_create(TD_ERROR_INPUT, "the recorder's journal has been overwritten");
}

struct td_texture_now td_texture_of_incident(struct td_target *target,
                                             const struct td_incident *incident)
{
    struct td_journal_reader *journal = td_target_journal(target);
    struct td_entry texture, memory = {0};
    if (!td_entry_read(journal, incident->entry, &texture) ||
        (texture.memory.index && !td_entry_read(journal, texture.memory, &memory)))
        return (struct td_texture_now){.is_destroyed = true, .kernels_may_write = true};
    return (struct td_texture_now){texture.destroyed.serial, !memory.destroyed.serial,
                                   memory.has_surface || memory.object == TD_OBJECT_POINTER};
}

struct td_error *td_incident_summarise(struct td_target *target, uint32_t index,
                                       struct td_incident_summary *summary)
{
    struct td_incident found = {0};
    TD_TRY(td_incident_read(target, index, &found));
    *summary =
        (struct td_incident_summary){found.kind,    found.context,      found.event,   found.cause,
                                     found.created, found.is_confirmed, found.revision};
    return NULL;
}

struct td_live_memory td_allocation_after(struct td_target *target, uint32_t cursor)
{
    struct td_journal_reader *journal = td_target_journal(target);
    const struct td_journal_head *head = td_journal_head(journal);
    struct td_entry entry;
    while (head && cursor++ < head->entries &&
           td_entry_read(journal, (struct td_entry_ref){cursor, 0}, &entry))
        if (entry.object == TD_OBJECT_POINTER && !entry.destroyed.serial)
            return (struct td_live_memory){cursor, entry.key, entry.size, entry.context,
                                           entry.created};
    return (struct td_live_memory){0};
}

uint64_t td_recorded_row(struct td_target *target, uint64_t address)
{
    struct td_entry entry;
    return td_live_allocation(td_target_journal(target), address, &entry) ? entry.row_bytes : 0;
}

void td_find_undestroyed(struct td_target *target, struct td_undestroyed *leaks)
{
    struct td_journal_reader *journal = td_target_journal(target);
    const struct td_journal_head *head = td_journal_head(journal);
    struct td_entry entry;
    uint64_t last_launches[TD_MOST_LEAKS];
    leaks->count = 0;
    for (uint32_t i = 1; head && head->state == TD_RECORDER_COMPLETE && i <= head->entries; i++) {
        if (!td_entry_read(journal, (struct td_entry_ref){i, 0}, &entry))
            break;
        /*
         * An object that is older than an unknown call is skipped, since that may have destroyed
         * it.
         */
        if ((entry.destroyed.serial && !entry.ended_by_release) || entry.is_part ||
            entry.created.serial < head->unknown_call ||
            entry.created.lender == TD_LENDER_GRAPHICS ||
            (entry.object == TD_OBJECT_POINTER && !entry.has_texture))
            continue;
        uint32_t place = 0;
        while (place < leaks->count && leaks->items[place].event.stack != entry.created.stack)
            place++;
        if (place == TD_MOST_LEAKS)
            continue;
        if (place < leaks->count) {
            leaks->items[place].event.count++;
            leaks->rounds[place] += entry.launch_before != last_launches[place];
        } else {
            leaks->items[leaks->count++] =
                (struct td_object_event){entry.created, entry.object, entry.key, false};
            leaks->rounds[place] = 1;
        }
        last_launches[place] = entry.launch_before;
    }
}
