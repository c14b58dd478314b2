/*
 * Keeps the latest reads and writes of all memory in one ring, with two chains through it for each
 * memory. Two accesses race if one writes what the other reads, and nothing orders them, whichever
 * was called first. An access that has left the ring counts as ordered.
 *
 * A read here is a fetch, a surface's read, or a copy into a texture's memory. What kernels read
 * through pointers is left out, since they may order that themselves, with flags and fences.
 */
#include "verdicts.h"

#define ACCESSES 8192
/* A call is compared with this many earlier ones. An observation is rare, so it goes through all.
 */
#define COMPARED 32

static struct td_area_access accesses[ACCESSES];
static uint64_t access_count; /* Accesses are numbered from 1. */

static struct td_area_access *access_numbered(uint64_t number)
{
    return number && number + ACCESSES > access_count ? &accesses[number % ACCESSES] : NULL;
}

static bool are_ordered(const struct td_event *a, const struct td_event *b)
{
    return a->serial == b->serial ||
           (a->serial < b->serial ? td_comes_before(a, b) : td_comes_before(b, a));
}

/* Two areas that meet surely share a byte if both are known closely, or such a one holds the other.
 */
static bool surely_meet(const struct td_area *a, const struct td_area *b)
{
    if (a->fit != TD_FIT_AT_MOST && b->fit != TD_FIT_AT_MOST)
        return true;
    return a->fit != TD_FIT_AT_MOST ? td_area_holds(a, b)
                                    : b->fit != TD_FIT_AT_MOST && td_area_holds(b, a);
}

/*
 * Gives an access's event, with the grounds that there now are for it. Launches from its place may
 * have been observed since it was made. If they reached only a part, its own part cannot be told.
 */
static struct td_event event_now(const struct td_area_access *access,
                                 const struct td_area_access *other)
{
    struct td_event event = access->event;
    if (!td_is_presumed(&event) || event.parameter == TD_NO_PARAMETER)
        return event;
    event.grounds = td_grounds_of(&event);
    if (event.grounds != TD_GROUNDS_EARLIER)
        return event;
    const struct td_role *role = td_role_of(td_place_of(&event), &event);
    bool is_all_covered = other->area.fit == TD_FIT_CLOSE && !event.address &&
                          td_area_holds(&other->area, &access->area);
    if (!(access->writes ? role->writes : role->reads) || !(role->takes_most || is_all_covered))
        event.grounds = TD_GROUNDS_UNLIKELY;
    return event;
}

static void suspect_race(const struct td_area_access *read, const struct td_area_access *write)
{
    struct td_event reading = event_now(read, write), writing = event_now(write, read);
    const struct td_entry *subject = td_entry_at(read->subject);
    if (subject)
        td_suspect((struct td_suspicion){TD_INCIDENT_UNORDERED, &reading, &writing, subject,
                                         .is_uncertain = !surely_meet(&read->area, &write->area)});
}

/* Of several accesses from one place that race with the new one, the latest is enough. */
static void find_races(const struct td_entry *memory, const struct td_area_access *added)
{
    bool is_late = added->event.serial != texdump_journal.head.serial ||
                   added->event.grounds == TD_GROUNDS_OBSERVED;
    const struct td_area_access *other = access_numbered(memory->last_access[!added->writes]);
    const struct td_event *last = NULL;
    for (uint32_t count = 0; other && (is_late || count < COMPARED);
         count++, other = access_numbered(other->earlier)) {
        if (other->is_void || other->event.queue == added->event.queue ||
            (last && td_repeats(last, &other->event) &&
             td_is_presumed(last) == td_is_presumed(&other->event)) ||
            are_ordered(&other->event, &added->event) || !td_areas_meet(&other->area, &added->area))
            continue;
        last = &other->event;
        suspect_race(added->writes ? other : added, added->writes ? added : other);
    }
}

/* Suspects an access that the end of a handle or of its memory does not wait for. */
static bool suspect_end(const struct td_area_access *access, const struct td_entry *ended)
{
    const struct td_entry *subject = td_entry_at(access->subject);
    if (!subject || !ended || ended->destroyed.serial <= access->event.serial ||
        td_comes_before(&access->event, &ended->destroyed))
        return false;
    struct td_event event = access->event;
    if (td_is_presumed(&event) && event.parameter != TD_NO_PARAMETER)
        event.grounds = td_grounds_of(&event);
    uint32_t kind =
        ended->object <= TD_OBJECT_SURFACE ? TD_INCIDENT_IN_USE : TD_INCIDENT_FREED_IN_USE;
    td_suspect((struct td_suspicion){kind, &event, &ended->destroyed, .entry = subject});
    return true;
}

static bool is_through_handle(const struct td_area_access *access)
{
    const struct td_entry *subject = td_entry_at(access->subject);
    return subject && subject->object <= TD_OBJECT_SURFACE;
}

void td_add_access(struct td_entry *memory, const struct td_entry *subject,
                   const struct td_event *event, struct td_area area, bool writes)
{
    if (!texdump_journal.head.checking)
        return;
    struct td_area_access *added = &accesses[++access_count % ACCESSES];
    *added = (struct td_area_access){*event,
                                     area,
                                     td_ref_to(memory),
                                     td_ref_to(subject),
                                     memory ? memory->last_access[writes] : 0,
                                     .writes = writes};
    if (!memory || !event->queue)
        return;
    memory->last_access[writes] = access_count;
    uint32_t own_queue = 1U << (event->queue - 1);
    memory->queues |= own_queue;
    if (memory->queues != own_queue)
        find_races(memory, added);
    /* By the time that a launch's observation comes, what it used may have ended. */
    if (is_through_handle(added)) {
        suspect_end(added, subject);
        suspect_end(added, memory);
    }
}

void td_note_filled(struct td_entry *memory, struct td_area area, const struct td_event *write)
{
    struct td_filled *filled = &memory->filled;
    filled->first = filled->first ? td_min(filled->first, write->serial) : write->serial;
    if (filled->last.serial <= write->serial)
        filled->last = *write;
    uint32_t place = 0;
    while (place < filled->count && !td_area_holds(&filled->areas[place], &area) &&
           !td_area_holds(&area, &filled->areas[place]))
        place++;
    if (place == filled->count && place < TD_JOURNAL_AREAS) {
        filled->areas[filled->count++] = area;
        return;
    }
    place = td_min(place, TD_JOURNAL_AREAS - 1);
    filled->areas[place] = td_area_around(&filled->areas[place], &area);
}

struct td_area_access *td_next_presumed(const struct td_event *launch, uint64_t *cursor)
{
    struct td_area_access *access;
    while ((access = access_numbered(access_count - (*cursor)++))) {
        if (!td_is_presumed(&access->event))
            continue;
        /* Presumed accesses are added in the order of their launches, but for searched tables. */
        if (access->event.serial < launch->serial && access->event.parameter != TD_NO_PARAMETER)
            break;
        if (td_is_same_launch(&access->event, launch))
            return access;
    }
    return NULL;
}

void td_suspect_ended(struct td_entry *entry)
{
    const struct td_entry *memory = td_memory_of(entry);
    for (uint32_t writes = 0; memory && writes < TD_COUNT(memory->last_access); writes++) {
        const struct td_area_access *access = access_numbered(memory->last_access[writes]);
        for (uint32_t count = 0; access && count < COMPARED;
             count++, access = access_numbered(access->earlier)) {
            bool matters =
                entry == memory ? is_through_handle(access) : td_entry_at(access->subject) == entry;
            if (matters && !access->is_void && suspect_end(access, entry))
                return;
        }
    }
}
