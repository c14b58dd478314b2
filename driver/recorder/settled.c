/*
 * Turns an observation into the uses that its launch really had, and judges those in place of the
 * presumed ones. The program has gone on since, so everything is taken as it was at the launch.
 */
#include "verdicts.h"

/* What one launch is judged by. If it has more, it counts as not fully observed. */
#define MOST_SUBJECTS 1024
#define MOST_PRESUMED 1024
/* The sites that reach one subject in one direction are gathered into this many areas. */
#define MOST_PIECES 4
/* A site that can have filled less than one part in this many of its box may have left out any. */
#define SPARSEST 4
/* A filtered fetch or a gather reads this many texels of a plane. */
#define TEXELS_OF_A_FILTER 4

static struct td_journal_head *const head = &texdump_journal.head;

struct reached_piece {
    struct td_area area;
    uint64_t most_bytes; /* that its sites can have reached, going by their probes */
};

/* This is a texture, surface or allocation that the launch has used. */
struct subject {
    struct td_entry *entry;
    struct td_entry *memory; /* NULL if that is not known, or was dead */
    struct td_event event;
    bool is_dead, is_ambiguous; /* The second says that several arguments name it. */
    uint32_t piece_counts[2];   /* These two are for reading, and for writing. */
    struct reached_piece pieces[2][MOST_PIECES];
};

/* This is too large for the stack of one of the program's threads, and the lock guards it. */
static struct {
    const struct td_observation *observation;
    bool knows_handles, knows_writes;
    uint32_t presumed_count, subject_count;
    struct td_area_access *presumed[MOST_PRESUMED];
    struct subject subjects[MOST_SUBJECTS];
} current;

static void collect_presumed(void)
{
    uint64_t cursor = 0;
    for (current.presumed_count = 0; current.presumed_count < MOST_PRESUMED;
         current.presumed_count++)
        if (!(current.presumed[current.presumed_count] =
                  td_next_presumed(&current.observation->launch, &cursor)))
            break;
}

/* Says in a subject's event which argument names it. Of several pointers, it is the nearest below.
 */
static void name_argument(struct subject *subject, uint64_t address)
{
    struct td_event *event = &subject->event;
    for (uint32_t i = 0; i < current.presumed_count; i++) {
        const struct td_event *given = &current.presumed[i]->event;
        if (td_entry_at(current.presumed[i]->subject) != subject->entry ||
            given->parameter == TD_NO_PARAMETER ||
            (given->parameter == event->parameter && given->offset == event->offset))
            continue;
        bool is_named = event->parameter != TD_NO_PARAMETER;
        subject->is_ambiguous |= is_named && given->address == event->address;
        bool is_nearer = given->address <= address &&
                         (event->address > address || given->address > event->address);
        /* The arguments come from the last to the first, so of equal handles the first wins. */
        if (!is_named || is_nearer || (!address && td_grounds_of(given) >= td_grounds_of(event))) {
            event->parameter = given->parameter;
            event->offset = given->offset;
            event->address = given->address;
        }
    }
}

/* `address` is 0 for a handle. This gives NULL if there is no room. */
static struct subject *subject_of(struct td_entry *entry, uint64_t address)
{
    struct subject *added = &current.subjects[td_min(current.subject_count, MOST_SUBJECTS - 1)];
    if (current.subject_count == MOST_SUBJECTS) {
        current.knows_handles = current.knows_writes = false;
        return NULL;
    }
    added->entry = entry;
    added->event = current.observation->launch;
    added->event.grounds = TD_GROUNDS_OBSERVED;
    added->event.parameter = TD_NO_PARAMETER;
    added->is_ambiguous = false;
    name_argument(added, address);
    for (struct subject *known = current.subjects; known < added; known++)
        if (known->entry == entry && known->event.address == added->event.address)
            return known;
    current.subject_count++;
    added->piece_counts[false] = added->piece_counts[true] = 0;
    added->is_dead = td_suspect_dead(entry, &added->event);
    added->memory = added->is_dead ? NULL : td_memory_of(entry);
    /* Pages that were mapped under a texture after the launch are not those that it read. */
    if (added->memory && added->memory->created.serial > added->event.serial)
        added->memory = NULL;
    return added;
}

/*
 * Gives how often a site can have run, in the threads along the grid's axes from `first_axis` on.
 * It is 0 if the grid's middle block had no part in it, as when only the threads at an image's
 * border run the site.
 */
static uint64_t most_runs(uint32_t site, size_t first_axis)
{
    const struct td_observation *seen = current.observation;
    struct td_probe probe;
    uint64_t runs = 0;
    for (uint32_t neighbour = 0; neighbour < TD_NEIGHBOUR_BLOCK_X; neighbour++)
        if (td_noted_probe(seen->notes, seen->layout, seen->sites, site, TD_ANCHOR_MIDDLE,
                           neighbour, &probe))
            runs = td_max(runs, probe.visits < TD_MOST_VISITS ? probe.visits : UINT32_MAX);
    for (size_t axis = first_axis; axis < TD_COUNT(seen->grid); axis++)
        runs = td_multiply(runs, td_multiply(seen->grid[axis], seen->block[axis]));
    return runs;
}

static void add_piece(struct subject *subject, bool writes, struct reached_piece added)
{
    struct reached_piece *pieces = subject->pieces[writes];
    uint32_t *count = &subject->piece_counts[writes], place = 0;
    if (!added.area.levels)
        return;
    while (place < *count && !td_areas_meet(&pieces[place].area, &added.area))
        place++;
    if (place == *count && place < MOST_PIECES) {
        pieces[(*count)++] = added;
        return;
    }
    struct reached_piece *joined = &pieces[td_min(place, MOST_PIECES - 1)];
    uint32_t fit = td_max(joined->area.fit, added.area.fit);
    joined->area = td_area_around(&joined->area, &added.area);
    joined->area.fit = place < MOST_PIECES ? fit : TD_FIT_AT_MOST;
    joined->most_bytes = td_add(joined->most_bytes, added.most_bytes);
}

/* Finds what a value that is no handle stands for, if the journal tells. It may lack its upper
 * half. */
static const struct td_entry *meaning_of(uint64_t *value)
{
    for (uint32_t i = 0; current.observation->is_cut_short && i < current.presumed_count; i++)
        if (*value && (uint32_t)current.presumed[i]->event.address == *value)
            *value = current.presumed[i]->event.address;
    static const uint32_t objects[] = {TD_OBJECT_POINTER, TD_OBJECT_ARRAY, TD_OBJECT_MIPMAPPED};
    for (size_t i = 0; i < TD_COUNT(objects); i++)
        if (td_entry_find(objects[i], *value, 0))
            return td_entry_find(objects[i], *value, 0);
    return td_handle_in_any_context(*value);
}

static void suspect_bad_handle(uint64_t value)
{
    if (head->state != TD_RECORDER_COMPLETE || head->unknown_handles)
        return;
    struct td_event event = current.observation->launch;
    event.grounds = TD_GROUNDS_OBSERVED;
    event.parameter = TD_NO_PARAMETER;
    const struct td_entry *meant = meaning_of(&value);
    /* Some contexts share their handles with another, as a green one does with its device's. */
    td_suspect((struct td_suspicion){TD_INCIDENT_BAD_FETCH, &event, NULL, meant, value,
                                     .is_uncertain = meant && meant->object <= TD_OBJECT_SURFACE});
}

/* A site that goes round a ring of layers reads the first and the last, and not all between. */
static bool may_skip_layers(const struct td_site *site, const struct td_handle_use *use)
{
    double distance = use->greatest[TD_NOTED_LAYER] - use->least[TD_NOTED_LAYER];
    return td_site_reads(site) && use->seen[TD_NOTED_LAYER] && distance > 1 &&
           distance >= (double)most_runs(use->site, site->axes);
}

static void take_handle_use(const struct td_handle_use *use)
{
    const struct td_observation *seen = current.observation;
    const struct td_site *site = &seen->sites[use->site];
    /* The hardware ignores a handle's upper half. */
    uint32_t number = use->handle;
    struct td_entry *handle = td_handle_at(number, seen->context, seen->launch.serial);
    if (!handle && !td_entry_find(TD_OBJECT_TEXTURE, number, seen->context))
        suspect_bad_handle(use->handle);
    struct subject *subject = handle ? subject_of(handle, 0) : NULL;
    if (!subject || seen->is_cut_short)
        return;
    struct reached_piece piece = {.area.levels = 1};
    if (subject->memory) {
        uint64_t bytes = td_site_takes_surface(site)
                             ? site->bytes
                             : TEXELS_OF_A_FILTER * td_texel_bytes(handle, subject->memory);
        piece = (struct reached_piece){td_area_of_use(handle, subject->memory, site, use),
                                       td_multiply(most_runs(use->site, 0), bytes)};
        if (may_skip_layers(site, use))
            piece.area.fit = TD_FIT_AT_MOST;
    }
    if (td_site_reads(site))
        add_piece(subject, false, piece);
    if (td_site_writes(site))
        add_piece(subject, true, piece);
}

/* Finds the allocation that held an address at the launch. One that it was given may be gone. */
static struct td_entry *allocation_at(uint64_t address)
{
    for (uint32_t i = 0; i < current.presumed_count; i++) {
        struct td_entry *given = td_entry_at(current.presumed[i]->subject);
        if (given && given->object == TD_OBJECT_POINTER && address - given->key < given->size)
            return given;
    }
    struct td_entry *live = td_entry_find(TD_OBJECT_POINTER, address, 0);
    return live && live->created.serial < current.observation->launch.serial ? live : NULL;
}

static void take_addresses(uint32_t index, struct td_address_use use)
{
    const struct td_site *site = &current.observation->sites[index];
    struct td_entry *lowest = allocation_at(use.first), *highest = allocation_at(use.last);
    if (lowest != highest || !lowest) {
        /* It goes through a table of pointers, and may have written any allocation in between. */
        current.knows_writes &= !td_site_writes(site) ||
                                !(lowest || highest || td_has_allocation_in(use.first, use.last));
        return;
    }
    struct subject *subject = subject_of(lowest, use.first);
    struct reached_piece piece = {td_area_of_bytes(use.first, use.last - use.first + 1),
                                  td_multiply(most_runs(index, 0), site->bytes)};
    piece.area.fit = TD_FIT_ENDS;
    if (subject && td_site_writes(site))
        add_piece(subject, true, piece);
}

static void take_sites(void)
{
    const struct td_observation *seen = current.observation;
    struct td_handle_use handle_use;
    struct td_address_use address_use;
    for (uint32_t pair = 0; pair < seen->layout.pairs; pair++)
        if (td_noted_handle(seen->notes, seen->layout, seen->sites, pair, &handle_use))
            take_handle_use(&handle_use);
    for (uint32_t site = 0; !seen->is_cut_short && site < seen->layout.sites; site++) {
        if (td_noted_overflow(seen->notes, seen->sites, site)) {
            current.knows_handles = false;
            current.knows_writes &= !td_site_writes(&seen->sites[site]);
        } else if (td_noted_addresses(seen->notes, seen->sites, site, &address_use)) {
            take_addresses(site, address_use);
        }
    }
}

static void void_presumed(void)
{
    for (uint32_t i = 0; i < current.presumed_count; i++) {
        struct td_area_access *access = current.presumed[i];
        struct td_entry *subject = td_entry_at(access->subject);
        access->is_void = access->event.address ? current.knows_writes : current.knows_handles;
        if (access->is_void && subject && td_is_same_launch(&subject->given, &access->event))
            subject->given.grounds = TD_GROUNDS_UNLIKELY;
    }
}

/* Counts an area's bytes. With only its ends known, it may be a rectangle in its memory's rows. */
static uint64_t least_bytes(const struct td_area *area, const struct td_entry *memory)
{
    uint64_t bytes = td_area_bytes(area), least = bytes;
    for (uint32_t i = 0; area->fit == TD_FIT_ENDS && i < TD_JOURNAL_REGIONS; i++) {
        uint64_t pitch = memory->regions.with_rows[i].pitch;
        if (pitch)
            least = td_min(least, td_divide_up(bytes, pitch) * ((bytes - 1) % pitch + 1));
    }
    return least;
}

/* A box says where a site's accesses end. Only one that they can have filled says where they lie.
 */
static struct td_area area_of(const struct reached_piece *piece, const struct td_entry *memory)
{
    struct td_area area = piece->area;
    if (td_multiply(piece->most_bytes, SPARSEST) < least_bytes(&area, memory))
        area.fit = TD_FIT_AT_MOST;
    return area;
}

static void add_accesses(const struct subject *subject, bool writes)
{
    struct td_entry *memory = subject->memory;
    for (uint32_t i = 0; memory && i < subject->piece_counts[writes]; i++) {
        struct td_area area = area_of(&subject->pieces[writes][i], memory);
        td_add_access(memory, subject->entry, &subject->event, area, writes);
        if (writes)
            td_note_filled(memory, area, &subject->event);
        if (writes && memory->written.serial <= subject->event.serial)
            memory->written = subject->event;
    }
}

/* Two areas that each take more than half of every side cannot be apart. */
static bool takes_most(const struct td_area *area, const struct td_area *whole)
{
    for (uint32_t axis = 0; axis < TD_AREA_AXES; axis++)
        if (area->end[axis] - area->start[axis] <= (whole->end[axis] - whole->start[axis]) / 2)
            return false;
    return area->levels == whole->levels &&
           area->row_bytes * 2 >= (area->pitch ? td_max(whole->row_bytes, area->pitch / 2) : 0);
}

static struct td_role role_of(const struct subject *subject)
{
    struct td_role role = {subject->event.parameter, subject->event.offset,
                           subject->piece_counts[false], .writes = subject->piece_counts[true]};
    for (uint32_t i = 0; subject->memory && i < subject->piece_counts[role.writes]; i++) {
        struct td_area area = area_of(&subject->pieces[role.writes][i], subject->memory);
        struct td_area whole = td_area_of_entry(subject->entry, subject->memory);
        if (area.fit == TD_FIT_AT_MOST || !takes_most(&area, &whole))
            continue;
        role.takes_most = true;
        role.first = area.start[0] - subject->event.address;
        role.size = area.end[0] - area.start[0];
    }
    return role;
}

/* Keeps what carries over to the later launches from this place. */
static void learn(struct td_place *place)
{
    place->knows_handles |= current.knows_handles;
    place->knows_writes |= current.knows_writes;
    td_begin_reached(place, &current.observation->launch);
    for (uint32_t i = 0; i < current.subject_count; i++) {
        const struct subject *subject = &current.subjects[i];
        bool is_handle = subject->entry->object != TD_OBJECT_POINTER;
        if (subject->event.parameter == TD_NO_PARAMETER && is_handle)
            td_add_reached(place, subject->entry);
        else if (subject->event.parameter != TD_NO_PARAMETER && !subject->is_ambiguous &&
                 (is_handle || subject->piece_counts[true]))
            td_learn_role(place, role_of(subject));
    }
}

/*
 * Extends the run of launches whose writes are all known. A graph's launch joins it with the last
 * of its kernels, if the writes of each were known. What its other nodes write is graphs.c's care.
 */
static void note_run(const struct td_observation *observation)
{
    static uint64_t counted_launch;
    static uint32_t known_kernels;
    const struct td_event *launch = &observation->launch;
    if (!current.knows_writes || launch->serial < head->observed_until)
        return;
    known_kernels = launch->serial == counted_launch ? known_kernels + 1 : 1;
    counted_launch = launch->serial;
    if (known_kernels <= observation->other_kernels)
        return;
    if (td_launch_before(launch) != head->observed_until)
        head->observed_after = td_launch_before(launch);
    head->observed_until = launch->serial;
}

static void judge_subjects(void)
{
    struct subject *end = current.subjects + current.subject_count;
    for (const struct subject *subject = current.subjects; subject < end; subject++)
        add_accesses(subject, true);
    note_run(current.observation);
    for (struct subject *subject = current.subjects; subject < end; subject++) {
        struct td_entry *entry = subject->entry;
        add_accesses(subject, false);
        if (entry->given.serial <= subject->event.serial)
            entry->given = subject->event;
        if (entry->object == TD_OBJECT_TEXTURE && !subject->is_dead && subject->piece_counts[false])
            td_suspect_contents(entry, subject->memory, &subject->event);
    }
}

void td_note_observation(uint32_t ticket, const struct td_observation *observation)
{
    td_end_ticket(ticket);
    if (!head->checking)
        return;
    current.observation = observation;
    current.knows_handles = !observation->is_cut_short;
    current.knows_writes =
        !observation->is_cut_short && !(observation->unnoted & TD_UNNOTED_WRITES);
    current.subject_count = 0;
    collect_presumed();
    td_begin_settling();
    take_sites();
    struct td_place *place = td_place_of(&observation->launch);
    if (!observation->is_cut_short) {
        void_presumed();
        if (place)
            learn(place);
        judge_subjects();
    }
    td_end_settling(&observation->launch, current.knows_handles, current.knows_writes);
}

void td_note_unobserved(uint32_t ticket)
{
    td_end_ticket(ticket);
}
