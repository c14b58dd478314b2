/*
 * Notes the calls that may be mistakes as incidents. Whether they are is decided in the debugger,
 * since only it knows a kernel's types: see td_incident_judge in plugin/findings/check/incidents.c.
 */
#include "recorder.h"

static struct td_journal_head *const head = &texdump_journal.head;

/*
 * Two incidents are the same if their kind and their places in the program are. For a first use,
 * only the place that created the texture counts.
 */
static bool is_same(const struct td_incident *a, uint32_t kind, const struct td_event *event,
                    const struct td_event *cause, const struct td_entry *entry)
{
    if (a->kind != kind || a->created.stack != (entry ? entry->created.stack : 0))
        return false;
    return kind == TD_INCIDENT_FIRST_USE ||
           (td_repeats(&a->event, event) && a->event.is_doubtful == event->is_doubtful &&
            a->cause.stack == (cause ? cause->stack : 0));
}

struct td_incident *td_incident_add(uint32_t kind, const struct td_event *event,
                                    const struct td_event *cause, const struct td_entry *entry)
{
    struct td_incident *incident = texdump_journal.incidents;
    for (; incident < texdump_journal.incidents + head->incidents; incident++)
        if (is_same(incident, kind, event, cause, entry)) {
            td_counters->repeats[incident - texdump_journal.incidents] = ++incident->count;
            return incident;
        }
    if (head->incidents == TD_MOST_INCIDENTS) {
        td_note_gap(TD_GAP_NO_ROOM);
        return NULL;
    }
    incident->kind = kind;
    incident->count = 1;
    incident->event = *event;
    if (cause)
        incident->cause = *cause;
    if (entry) {
        incident->entry = td_ref_to(entry);
        incident->created = entry->created;
        incident->object = entry->object;
        incident->key = entry->key;
        incident->context = entry->context;
    }
    head->incidents++;
    return incident;
}

bool td_is_unordered(const struct td_entry *memory, struct td_range range,
                     const struct td_event *reading)
{
    const struct td_event *written = &memory->written;
    return written->serial != reading->serial && td_touches(written, range) &&
           !td_comes_before(written, reading);
}

void td_suspect_write(const struct td_entry *texture, const struct td_entry *memory,
                      struct td_range range, const struct td_event *reading)
{
    if (head->checking && td_is_unordered(memory, range, reading))
        td_incident_add(TD_INCIDENT_UNORDERED, reading, &memory->written, texture);
}

/* Asks the debugger to look at a texture's texels, once, when they are known to have arrived. */
static void examine(struct td_entry *texture, const struct td_entry *memory)
{
    if (texture->examined || texture->object != TD_OBJECT_TEXTURE || head->may_be_capturing ||
        (memory && (memory->destroyed.serial || !td_has_finished(&memory->written))))
        return;
    texture->examined = true;
    td_incident_add(TD_INCIDENT_FIRST_USE, &texture->given, NULL, texture);
}

bool td_suspect_dead(struct td_entry *texture, const struct td_event *given)
{
    const struct td_entry *dead = texture->destroyed.serial ? texture : td_memory_of(texture);
    if (!dead || !dead->destroyed.serial)
        return false;
    /* An unknown call may have given that handle to a new texture. */
    if (dead->destroyed.serial < head->unknown_handles)
        return true;
    td_incident_add(dead == texture ? TD_INCIDENT_DEAD_HANDLE : TD_INCIDENT_DEAD_MEMORY, given,
                    &dead->destroyed, texture);
    return true;
}

void td_suspect_given(struct td_entry *texture)
{
    const struct td_entry *memory = td_memory_of(texture);
    if (td_suspect_dead(texture, &texture->given))
        return;
    if (memory && texture->object == TD_OBJECT_TEXTURE)
        td_suspect_write(texture, memory, td_range_of(texture), &texture->given);
    if (memory && texture->object == TD_OBJECT_TEXTURE && !memory->written.serial &&
        td_sees_writes(head, memory) && !head->may_be_capturing)
        td_incident_add(TD_INCIDENT_UNWRITTEN, &texture->given, NULL, texture);
    examine(texture, memory);
}

void td_suspect_destroyed(struct td_entry *texture, const struct td_event *event)
{
    if (!texture->given.serial || texture->destroyed.serial)
        return;
    if (!td_has_finished(&texture->given))
        td_incident_add(TD_INCIDENT_IN_USE, &texture->given, event, texture);
    examine(texture, td_memory_of(texture));
}
