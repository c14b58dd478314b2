/* The lists that the journal gives: one object's events, the incidents, and what is still live. */
#include "arithmetic.h"
#include "target/target.h"

#include <stdlib.h>

static void add(struct td_history *history, const struct td_entry *entry,
                const struct td_event *event, bool earlier)
{
    if (event->serial && event->what <= TD_WHAT_FAILED && history->count < TD_MOST_EPISODES)
        history->items[history->count++] =
            (struct td_episode){*event, entry->object, entry->key, earlier};
}

/* Only the uses that touch a range of its memory. */
static void add_life(struct td_history *history, const struct td_entry *entry,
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
    uint64_t first = ((const struct td_episode *)a)->event.serial;
    uint64_t second = ((const struct td_episode *)b)->event.serial;
    return (first > second) - (first < second);
}

struct td_error *td_history_of(struct td_target *target, const struct td_reference *reference,
                               struct td_history *history)
{
    struct td_contexts likely = {0};
    struct td_entry entry, other;
    bool handle = reference->object <= TD_OBJECT_SURFACE;
    *history = (struct td_history){0};
    /* Where none is left, or several are, any context will do. */
    if (handle && td_journal_head(target) &&
        (!td_succeeded(td_contexts_likely(target, &likely)) || likely.count != 1))
        likely.items[0] = 0;
    if (!td_entry_look_up(target, reference->object, reference->value, likely.items[0], NULL,
                          &entry))
        return NULL;
    add_life(history, &entry, (struct td_range){0});
    if (td_entry_read(target, entry.memory, &other))
        add_life(history, &other, td_range_of(&entry));
    if (handle &&
        td_entry_look_up(target, entry.object, entry.key, entry.context, &entry, &other)) {
        add(history, &other, &other.created, true);
        add(history, &other, &other.destroyed, true);
    }
    qsort(history->items, history->count, sizeof *history->items, by_serial);
    return NULL;
}

static struct td_error *read_incident(struct td_target *target, uint32_t index,
                                      struct td_incident *incident)
{
    if (index < td_recording_of(target).incidents &&
        td_journal_read(target, offsetof(struct td_journal, incidents) + index * sizeof *incident,
                        incident, sizeof *incident) &&
        incident->kind <= TD_INCIDENT_FIRST_USE && incident->object <= TD_OBJECT_POINTER)
        return NULL;
    return td_error_create(TD_ERROR_INPUT, "the recorder's journal has been overwritten");
}

struct td_error *td_incident_read(struct td_target *target, uint32_t index,
                                  struct td_report *report)
{
    struct td_incident found = {0};
    TD_TRY(read_incident(target, index, &found));
    *report = (struct td_report){found.kind,    found.object, found.count, found.key,
                                 found.context, found.event,  found.cause, found.created};
    return NULL;
}

struct td_error *td_incident_rejection(struct td_target *target, uint32_t index, bool just_now,
                                       struct td_rejection *rejection)
{
    struct td_incident found = {0};
    TD_TRY(read_incident(target, index, &found));
    const struct td_arguments *given = &found.arguments;
    *rejection = (struct td_rejection){0};
    /* Any other error, such as a lack of memory or an earlier fault, says what happened. */
    if (found.event.result != CUDA_ERROR_INVALID_VALUE &&
        found.event.result != CUDA_ERROR_INVALID_HANDLE &&
        found.event.result != CUDA_ERROR_NOT_SUPPORTED)
        return NULL;
    if (found.kind == TD_INCIDENT_COPY_FAILED)
        TD_TRY(td_copy_rejection(target, found.context, &given->copy, rejection));
    else if (found.object > TD_OBJECT_SURFACE)
        TD_TRY(td_array_rejection(target, found.context, &given->array, given->levels, rejection));
    else
        TD_TRY(td_texture_rejection(target, found.context, found.object == TD_OBJECT_SURFACE,
                                    &given->resource, given->has_sampler ? &given->sampler : NULL,
                                    given->has_view ? &given->view : NULL, rejection));
    if (rejection->by_state && !just_now)
        *rejection = (struct td_rejection){0};
    return NULL;
}

struct td_live_memory td_allocation_after(struct td_target *target, uint32_t cursor)
{
    const struct td_journal_head *head = td_journal_head(target);
    struct td_entry entry;
    while (head && cursor++ < head->entries &&
           td_entry_read(target, (struct td_link_to_entry){cursor, 0}, &entry))
        if (entry.object == TD_OBJECT_POINTER && !entry.destroyed.serial)
            return (struct td_live_memory){cursor, entry.key, entry.size, entry.context,
                                           entry.created};
    return (struct td_live_memory){0};
}

uint64_t td_recorded_row(struct td_target *target, uint64_t address)
{
    struct td_entry entry;
    bool found = td_entry_look_up(target, TD_OBJECT_POINTER, address, 0, NULL, &entry);
    return found && !entry.destroyed.serial ? entry.row_bytes : 0;
}

struct td_error *td_leaks_of(struct td_target *target, struct td_leaks *leaks)
{
    const struct td_journal_head *head = td_journal_head(target);
    struct td_entry entry;
    leaks->count = 0;
    for (uint32_t i = 1; head && head->state == TD_RECORDER_COMPLETE && i <= head->entries; i++) {
        if (!td_entry_read(target, (struct td_link_to_entry){i, 0}, &entry))
            break;
        /* An unknown call may have destroyed it. */
        if ((entry.destroyed.serial && !entry.ended_by_release) || entry.is_part ||
            entry.created.serial < head->unknown_call ||
            (entry.object == TD_OBJECT_POINTER && !entry.has_texture))
            continue;
        struct td_episode *place = leaks->items;
        while (place < leaks->items + leaks->count && place->event.stack != entry.created.stack)
            place++;
        if (place < leaks->items + leaks->count)
            place->event.count++;
        else if (leaks->count < TD_MOST_LEAKS)
            leaks->items[leaks->count++] =
                (struct td_episode){entry.created, entry.object, entry.key, false};
    }
    return NULL;
}
