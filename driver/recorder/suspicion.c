/*
 * Notes the calls that may be mistakes as incidents, and follows how each stands: open, dismissed
 * or confirmed (verdicts.h). Whether one is a mistake is decided in the debugger, since only it
 * knows a kernel's types: see td_incident_judge in plugin/findings/check/incidents.c.
 *
 * All suspicions of one kind from the same places in the program share an incident. So what an
 * observation shows of one of them carries over to those whose launches are not observed.
 */
#include "verdicts.h"

/* These size the table of distinct suspicions, and the ring of those that await an observation. */
#define CASES 16384
#define CASE_PROBES 32
#define AWAITING 4096

/* A suspicion asks for observations this many times in a row, and then ever more rarely. */
#define FIRST_REQUESTS 8
/* One about a handle's life can be settled by one launch, and keeps asking at this interval. */
#define REQUEST_INTERVAL 64
/* An earlier launch cannot be observed any more. So many of its successors are in its place. */
#define SUCCESSORS 8

/*
 * The textures from one place are examined until they have used up this allowance. Destroying one
 * costs more, so that a place which makes a texture for each frame soon has none left.
 */
#define ALLOWANCE 256
#define COST_OF_DESTROYING 63

static struct td_journal_head *const head = &texdump_journal.head;

/* There is one case for each distinct suspicion, also for one too weak to get an incident. */
static struct suspected_case {
    uint64_t key;
    uint32_t incident; /* its index plus 1, or 0 */
    uint32_t requests;
} cases[CASES];

/* These are the latest suspicions that rest on presumed uses. */
static struct awaiting {
    uint64_t serials[2]; /* of the event and the cause */
    uint32_t kernels[2];
    uint32_t incident; /* its index plus 1, or 0 */
    bool is_by_pointer[2];
    bool is_upheld; /* It has come up again while the current observation is judged. */
} awaiting[AWAITING];
static uint64_t awaiting_count;
static bool is_settling;

/* By the stack that creates textures, this is how much of the allowance has been used. */
static uint16_t spent[TD_JOURNAL_STACKS];

/* Hashes the kind and the places. Each examination of a texture is a case of its own. */
static uint64_t key_of(const struct td_suspicion *suspicion)
{
    const struct td_event *event = suspicion->event, *cause = suspicion->cause;
    const struct td_entry *entry = suspicion->entry;
    uint64_t key = td_mix(0, suspicion->kind + 1);
    if (suspicion->kind == TD_INCIDENT_FIRST_USE)
        return td_mix(td_mix(key, entry->created.serial), entry->examined_at) | 1;
    /* Every kernel of a module can reach its variables, so a guess about one is made only once. */
    static const struct td_event anywhere;
    if (event->parameter == TD_NO_PARAMETER && event->grounds == TD_GROUNDS_VALUE)
        event = &anywhere;
    const uint64_t parts[] = {event->what,
                              event->stack,
                              event->call,
                              event->kernel,
                              event->parameter,
                              event->offset,
                              event->result,
                              cause ? cause->stack : 0,
                              cause ? cause->kernel : 0,
                              entry ? entry->created.stack : 0};
    for (size_t i = 0; i < TD_COUNT(parts); i++)
        key = td_mix(key, parts[i]);
    return key | 1;
}

static struct suspected_case *case_of(const struct td_suspicion *suspicion)
{
    uint64_t key = key_of(suspicion);
    for (uint32_t probe = 0; probe < CASE_PROBES; probe++) {
        struct suspected_case *found = &cases[(td_hash(key, CASES) + probe) % CASES];
        found->key = found->key ? found->key : key;
        if (found->key == key)
            return found;
    }
    td_note_gap(TD_GAP_NO_ROOM);
    return NULL;
}

static uint32_t index_of(const struct td_incident *incident)
{
    return incident - texdump_journal.incidents;
}

static struct td_incident *incident_of(const struct suspected_case *known)
{
    return known && known->incident ? &texdump_journal.incidents[known->incident - 1] : NULL;
}

static bool is_dismissed(const struct td_incident *incident)
{
    return td_counters->is_dismissed[index_of(incident)];
}

static void dismiss(const struct td_incident *incident)
{
    td_counters->is_dismissed[index_of(incident)] = !incident->is_confirmed;
}

static void set_count(struct td_incident *incident, uint64_t count)
{
    td_counters->repeats[index_of(incident)] = incident->count = count;
}

static void describe(struct td_incident *incident, const struct td_suspicion *suspicion)
{
    const struct td_entry *entry = suspicion->entry;
    incident->kind = suspicion->kind;
    incident->event = *suspicion->event;
    incident->is_uncertain = suspicion->is_uncertain;
    if (suspicion->cause)
        incident->cause = *suspicion->cause;
    if (entry) {
        incident->entry = td_ref_to(entry);
        incident->created = entry->created;
        incident->object = entry->object;
        incident->key = entry->key;
        incident->context = entry->context;
    }
    if (suspicion->key)
        incident->key = suspicion->key;
}

/* Gives NULL if there is no room. */
static struct td_incident *open_incident(struct suspected_case *known,
                                         const struct td_suspicion *suspicion, bool is_confirmed)
{
    if (head->incidents == TD_MOST_INCIDENTS) {
        td_note_gap(TD_GAP_NO_ROOM);
        return NULL;
    }
    struct td_incident *incident = &texdump_journal.incidents[head->incidents];
    describe(incident, suspicion);
    incident->count = 1;
    incident->is_confirmed = is_confirmed;
    known->incident = ++head->incidents;
    return incident;
}

struct td_incident *td_incident_add(uint32_t kind, const struct td_event *event,
                                    const struct td_event *cause, const struct td_entry *entry)
{
    struct td_suspicion suspicion = {kind, event, cause, .entry = entry};
    struct suspected_case *known = case_of(&suspicion);
    struct td_incident *incident = incident_of(known);
    if (!incident)
        return known ? open_incident(known, &suspicion, true) : NULL;
    set_count(incident, incident->count + 1);
    return incident;
}

/* Tells whether the grounds for a launch's use are too weak to tell the user of. */
static bool is_faint(const struct td_event *event)
{
    return event && td_is_presumed(event) && event->grounds < TD_GROUNDS_VALUE;
}

/* Tells whether a use rests only on a number that was found in a table or a variable. */
static bool is_guessed_from_table(const struct td_event *event)
{
    return event && td_is_presumed(event) && event->parameter == TD_NO_PARAMETER;
}

/*
 * Tables are full of small numbers, and list much that a kernel leaves alone. So a guess about one
 * is worth a note only if it is a read, and all else is known.
 */
static bool is_far_fetched(const struct td_suspicion *suspicion)
{
    const struct td_event *cause = suspicion->cause;
    if (is_guessed_from_table(cause))
        return true;
    return is_guessed_from_table(suspicion->event) &&
           (suspicion->kind == TD_INCIDENT_UNWRITTEN
                ? suspicion->is_uncertain
                : cause && td_is_presumed(cause) && cause->grounds < TD_GROUNDS_EARLIER);
}

static void request_observations(struct suspected_case *known, const struct td_suspicion *suspicion)
{
    const struct td_event *sides[] = {suspicion->event, suspicion->cause};
    bool is_past = false;
    for (size_t i = 0; i < TD_COUNT(sides); i++)
        is_past |= sides[i] && td_is_presumed(sides[i]) && sides[i]->serial != head->serial;
    uint32_t count = ++known->requests;
    if (count > FIRST_REQUESTS && (is_past ? count & (count - 1) : count % REQUEST_INTERVAL))
        return;
    for (size_t i = 0; i < TD_COUNT(sides); i++)
        if (sides[i] && sides[i]->what == TD_WHAT_GIVEN)
            td_want_observed(sides[i], is_past ? SUCCESSORS : 1);
}

/*
 * Keeps a suspicion until its launches are observed. Returns false if it is the one that has been
 * kept already, so that it is not counted again.
 */
static bool await(const struct td_incident *incident, const struct td_suspicion *suspicion,
                  bool upholds)
{
    const struct td_event *event = suspicion->event, *cause = suspicion->cause;
    struct awaiting added = {{event->serial, cause ? cause->serial : 0},
                             {event->kernel, cause ? cause->kernel : 0},
                             index_of(incident) + 1,
                             {event->address, cause && cause->address},
                             upholds && is_settling};
    for (uint32_t i = 0; is_settling && i < td_min(awaiting_count, AWAITING); i++)
        if (awaiting[i].incident == added.incident && awaiting[i].serials[0] == added.serials[0] &&
            awaiting[i].serials[1] == added.serials[1]) {
            awaiting[i].is_upheld |= upholds;
            return false;
        }
    awaiting[awaiting_count++ % AWAITING] = added;
    return true;
}

static uint32_t count_presumed(const struct td_event *event, const struct td_event *cause)
{
    return td_is_presumed(event) + (cause && td_is_presumed(cause));
}

/* Puts a suspicion with better grounds in an incident's place, and has it judged again. */
static void revise(struct td_incident *incident, const struct td_suspicion *suspicion, bool is_sure)
{
    if (is_dismissed(incident))
        set_count(incident, 1);
    describe(incident, suspicion);
    incident->is_confirmed = is_sure;
    td_counters->is_dismissed[index_of(incident)] = false;
    incident->revision = ++head->revisions;
}

void td_suspect(struct td_suspicion suspicion)
{
    struct suspected_case *known = case_of(&suspicion);
    if (!known)
        return;
    struct td_incident *incident = incident_of(known);
    uint32_t presumed = count_presumed(suspicion.event, suspicion.cause);
    /* Whether memory was written is the plugin's to say, by its texels. Other doubts remain. */
    bool is_sure =
        !presumed && (!suspicion.is_uncertain || suspicion.kind == TD_INCIDENT_UNWRITTEN);
    bool is_voiced =
        !is_faint(suspicion.event) && !is_faint(suspicion.cause) && !is_far_fetched(&suspicion);
    if (presumed && !(incident && incident->is_confirmed))
        request_observations(known, &suspicion);
    if (!incident) {
        incident = is_voiced ? open_incident(known, &suspicion, is_sure) : NULL;
        if (incident)
            await(incident, &suspicion, true);
        return;
    }
    bool is_open = !incident->is_confirmed && !is_dismissed(incident);
    bool counts = is_voiced && (is_sure || !is_dismissed(incident));
    if ((is_open || counts) && await(incident, &suspicion, is_voiced) && counts)
        set_count(incident, incident->count + 1);
    bool is_better =
        is_open && is_voiced && presumed < count_presumed(&incident->event, &incident->cause);
    if (is_better || (is_sure && !incident->is_confirmed))
        revise(incident, &suspicion, is_sure);
}

void td_begin_settling(void)
{
    is_settling = true;
    for (uint32_t i = 0; i < td_min(awaiting_count, AWAITING); i++)
        awaiting[i].is_upheld = false;
}

/* Tells whether an observation of this launch would have upheld a suspicion if that were true. */
static bool is_tested(const struct awaiting *suspicion, const struct td_event *launch,
                      bool knows_handles, bool knows_writes)
{
    for (size_t side = 0; side < TD_COUNT(suspicion->serials); side++)
        if (suspicion->serials[side] == launch->serial &&
            suspicion->kernels[side] == launch->kernel)
            return suspicion->is_by_pointer[side] ? knows_writes : knows_handles;
    return false;
}

void td_end_settling(const struct td_event *launch, bool knows_handles, bool knows_writes)
{
    is_settling = false;
    /* Of several races from one place only the latest comes up again, and it upholds them all. */
    static bool is_upheld[TD_MOST_INCIDENTS + 1];
    uint32_t count = td_min(awaiting_count, AWAITING);
    for (uint32_t i = 0; i < count; i++)
        is_upheld[awaiting[i].incident] = false;
    for (uint32_t i = 0; i < count; i++)
        is_upheld[awaiting[i].incident] |= awaiting[i].is_upheld;
    for (uint32_t i = 0; i < count; i++)
        if (!is_upheld[awaiting[i].incident] &&
            is_tested(&awaiting[i], launch, knows_handles, knows_writes))
            dismiss(&texdump_journal.incidents[awaiting[i].incident - 1]);
}

void td_dismiss_parameter(const struct td_event *given)
{
    for (uint32_t i = 0; i < head->incidents; i++) {
        const struct td_incident *incident = &texdump_journal.incidents[i];
        if ((!incident->event.address && td_repeats(&incident->event, given)) ||
            (!incident->cause.address && td_repeats(&incident->cause, given)))
            dismiss(incident);
    }
}

static bool had_ended(const struct td_entry *entry, const struct td_event *given)
{
    return entry && entry->destroyed.serial && entry->destroyed.serial < given->serial;
}

bool td_suspect_dead(struct td_entry *texture, const struct td_event *given)
{
    td_follow_remapping(texture, given->serial);
    const struct td_entry *dead = had_ended(texture, given) ? texture : td_memory_of(texture);
    if (!had_ended(dead, given))
        return dead && td_suspect_unmapped(texture, dead, given);
    /* An unknown call may have given that handle to a new texture. */
    if (dead->destroyed.serial >= head->unknown_handles)
        td_suspect((struct td_suspicion){dead == texture ? TD_INCIDENT_DEAD_HANDLE
                                                         : TD_INCIDENT_DEAD_MEMORY,
                                         given, &dead->destroyed, .entry = texture});
    return true;
}

/*
 * Memory that a kernel can write may have been written through an address that no launch shows. So
 * it is surely unwritten only if each launch since its allocation has been observed.
 */
static void suspect_unwritten(const struct td_entry *texture, const struct td_entry *memory,
                              const struct td_event *given)
{
    if (!td_sees_writes(head, memory) || head->may_be_capturing ||
        (memory->filled.first && memory->filled.first <= given->serial))
        return;
    uint64_t last_writer = td_last_writer(given);
    bool is_sure =
        last_writer < memory->created.serial || td_knows_filled(head, memory, last_writer);
    bool may_be_written = (memory->first_given && memory->first_given <= given->serial) ||
                          head->opaque_launch > memory->created.serial;
    /* A table may well list a kernel's target before anything has been drawn in it. */
    bool may_be_target = is_guessed_from_table(given) && memory->has_surface;
    /* A launch may write through an argument what it reads through a table. */
    bool is_own_work = td_is_presumed(given) && memory->first_given == given->serial;
    if ((is_sure && !is_own_work) || !may_be_written)
        td_suspect((struct td_suspicion){TD_INCIDENT_UNWRITTEN, given, NULL, texture,
                                         .is_uncertain = !is_sure || may_be_target});
}

/* Tells whether a texture's texels are still those that the launch in `given` reads. */
static bool can_be_read(const struct td_entry *memory, const struct td_event *given)
{
    /* The launch may be a graph that has yet to copy into it. */
    if (head->may_be_capturing || (td_is_presumed(given) && head->opaque_copy > head->serial))
        return false;
    if (!memory)
        return true;
    /* A launch that has been observed has finished, and so has all that came before it. */
    return !memory->destroyed.serial && !td_was_unmapped(memory, UINT64_MAX) &&
           (td_has_finished(&memory->written) ||
            (!td_is_presumed(given) && memory->written.serial < given->serial &&
             td_comes_before(&memory->written, given)));
}

/*
 * Tells whether kernels have been seen to write only some of a texture's layers, levels or rows so
 * far, as when a pyramid is being built. The rest holds anything, and is no mistake.
 */
static bool is_being_built(const struct td_entry *texture, const struct td_entry *memory,
                           const struct td_event *given)
{
    if (!memory || memory->written.what != TD_WHAT_GIVEN || !memory->filled.count)
        return false;
    /* This launch or a later one is still making levels. */
    if (td_has_levels(texture) && memory->written.serial >= given->serial)
        return true;
    struct td_area whole = td_area_of_entry(texture, memory), filled = {0};
    for (uint32_t i = 0; i < memory->filled.count; i++)
        if (td_areas_meet(&memory->filled.areas[i], &whole))
            filled = td_area_around(&filled, &memory->filled.areas[i]);
    /* Only the first level is examined. */
    whole.levels &= -whole.levels;
    return filled.levels && !td_area_holds(&filled, &whole);
}

/* Each place's first texture is examined. Others are while at least half the incidents are free. */
static bool may_examine(const struct td_entry *texture)
{
    uint16_t used = spent[texture->created.stack];
    return !used || (used < ALLOWANCE && head->incidents < TD_MOST_INCIDENTS / 2);
}

/*
 * Has the debugger look at a texture's texels, once, when they are known to have arrived. That is
 * done before a launch if it can be, since the texture may be gone when the observation comes.
 */
static void examine(struct td_entry *texture, const struct td_entry *memory,
                    const struct td_event *given)
{
    struct td_suspicion suspicion = {TD_INCIDENT_FIRST_USE, given, .entry = texture};
    const struct td_incident *earlier =
        texture->examined_at ? incident_of(case_of(&suspicion)) : NULL;
    if ((earlier && earlier->is_confirmed) || td_has_crashed(texture->context))
        return;
    bool is_unchanged = !memory || memory->written.serial <= texture->examined_at;
    if (earlier && !td_is_presumed(given) && (is_unchanged || !is_dismissed(earlier))) {
        td_suspect(suspicion);
    } else if ((!earlier || is_dismissed(earlier)) && !is_faint(given) && may_examine(texture) &&
               can_be_read(memory, given) && !is_being_built(texture, memory, given)) {
        spent[texture->created.stack]++;
        texture->examined_at = head->serial;
        td_suspect(suspicion);
    }
}

void td_suspect_contents(struct td_entry *texture, const struct td_entry *memory,
                         const struct td_event *given)
{
    if (memory)
        suspect_unwritten(texture, memory, given);
    examine(texture, memory, given);
}

void td_examine_last(struct td_entry *texture)
{
    if (texture->object != TD_OBJECT_TEXTURE || texture->destroyed.serial)
        return;
    if (texture->given.serial && !texture->examined_at)
        examine(texture, td_memory_of(texture), &texture->given);
    if (texture->examined_at && spent[texture->created.stack] < ALLOWANCE)
        spent[texture->created.stack] += COST_OF_DESTROYING;
}
