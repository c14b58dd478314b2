/* Decodes a launch's notes into trails, and sorts those by what they reached. */
#include "arithmetic.h"
#include "cleanup.h"
#include "target/backends/access.h"
#include "target/journal/reader.h"
#include "td_effects.h"

/* A trail, before it is decoded. It is small, so that it can be sorted. */
struct pending {
    uint64_t key; /* the handle, or the start of the allocation */
    uint32_t site;
    uint32_t pair;
    bool has_handle;
};

static int compare(uint64_t first, uint64_t second)
{
    return (first > second) - (first < second);
}

static int by_key_and_site(const void *a, const void *b)
{
    const struct pending *first = a, *second = b;
    int order = compare(second->has_handle, first->has_handle);
    order = order ? order : compare(first->key, second->key);
    return order ? order : compare(first->site, second->site);
}

static bool was_live(const struct td_entry *entry, uint64_t serial)
{
    return entry->created.serial < serial &&
           (!entry->destroyed.serial || entry->destroyed.serial > serial);
}

/* Finds the entry that a key named at a launch. The program has gone on since. */
static bool find_entry(struct td_journal_reader *journal, uint32_t object, uint64_t key,
                       uint64_t context, uint64_t serial, struct td_entry *entry)
{
    bool found = td_entry_look_up(journal, object, key, context, NULL, entry);
    while (found && entry->created.serial > serial) {
        struct td_entry newer = *entry;
        found = td_entry_look_up(journal, object, key, context, &newer, entry) &&
                entry->created.serial < newer.created.serial;
    }
    return found && was_live(entry, serial);
}

/* An allocation that has been freed since the launch is found only by its start. */
static bool find_allocation(struct td_journal_reader *journal, uint64_t address, uint64_t serial,
                            struct td_entry *memory)
{
    return (td_live_allocation(journal, address, memory) && was_live(memory, serial)) ||
           find_entry(journal, TD_OBJECT_POINTER, address, 0, serial, memory);
}

static uint32_t list_pending(struct td_journal_reader *journal,
                             const struct td_observation *observation, struct td_effects *effects,
                             struct pending list[])
{
    uint32_t count = 0;
    struct td_entry memory = {0};
    for (uint32_t pair = 0; pair < observation->layout.pairs; pair++) {
        struct td_handle_use use;
        if (td_noted_handle(observation->notes, observation->layout, observation->sites, pair,
                            &use))
            list[count++] = (struct pending){(uint32_t)use.handle, use.site, pair, true};
    }
    for (uint32_t site = 0; site < observation->layout.sites; site++) {
        struct td_address_use reach;
        if (td_noted_overflow(observation->notes, observation->sites, site))
            effects->lacks_handles = effects->has_overflowed = true;
        if (!td_noted_addresses(observation->notes, observation->sites, site, &reach))
            continue;
        uint64_t serial = observation->launch.serial;
        if (reach.first - memory.key >= memory.size &&
            !find_allocation(journal, reach.first, serial, &memory))
            memory = (struct td_entry){0};
        bool is_inside = reach.last - memory.key < memory.size;
        list[count++] = (struct pending){is_inside ? memory.key : 0, site, 0, false};
    }
    qsort(list, count, sizeof *list, by_key_and_site);
    return count;
}

static void decode(const struct td_observation *observation, const struct pending *pending,
                   struct td_trail *trail)
{
    trail->index = pending->site;
    trail->site = observation->sites[pending->site];
    if (pending->has_handle)
        td_noted_handle(observation->notes, observation->layout, observation->sites, pending->pair,
                        &trail->use);
    else
        td_noted_addresses(observation->notes, observation->sites, pending->site, &trail->reach);
    for (uint32_t anchor = 0; anchor < TD_ANCHORS; anchor++)
        for (uint32_t neighbour = 0; neighbour < TD_NEIGHBOURS; neighbour++) {
            struct td_probe probe;
            if (td_noted_probe(observation->notes, observation->layout, observation->sites,
                               pending->site, anchor, neighbour, &probe) &&
                (!pending->has_handle || (uint32_t)probe.subject == pending->key))
                trail->probes[anchor][neighbour] = probe;
        }
}

static void add_writes(struct td_journal_reader *journal, const struct td_entry *memory,
                       uint64_t serial, struct td_reached *reached)
{
    _Static_assert(TD_COUNT(reached->filled) == TD_COUNT(memory->filled.areas), "the same room");
    if (!td_knows_filled(td_journal_head(journal), memory, serial))
        return;
    reached->written = memory->filled.last;
    reached->filled_count = td_min(memory->filled.count, TD_COUNT(reached->filled));
    memcpy(reached->filled, memory->filled.areas, sizeof reached->filled);
}

static void describe_allocation(struct td_journal_reader *journal, uint64_t serial,
                                struct td_reached *reached)
{
    struct td_entry memory;
    reached->description.object = TD_OBJECT_POINTER;
    if (!reached->description.handle ||
        !find_allocation(journal, reached->description.handle, serial, &memory))
        return;
    reached->description.address = memory.key;
    reached->description.capacity = memory.size;
    reached->created = memory.created;
    reached->recorded = td_recorded_memory_of(&memory, memory.key);
    add_writes(journal, &memory, serial, reached);
}

/* One that was dead by the launch, or never was a handle, has findings of its own. */
static bool describe_handle(struct td_target *target, uint64_t serial, struct td_reached *reached,
                            struct td_trail trails[])
{
    struct td_journal_reader *journal = td_target_journal(target);
    struct td_description *description = &reached->description;
    struct td_entry entry, memory = {0};
    if (!find_entry(journal, TD_OBJECT_TEXTURE, description->handle, description->context, serial,
                    &entry))
        return false;
    bool has_memory = td_entry_read(journal, entry.memory, &memory);
    if (has_memory && !was_live(&memory, serial))
        return false;
    reached->created = entry.created;
    description->object = entry.object;
    /* Only the driver knows the arrays that OpenGL or a video decoder has made. */
    if (!td_describe_recorded(&entry, has_memory ? &memory : NULL, description))
        return !memory.destroyed.serial && td_succeeded(td_target_describe(target, description));
    if (!has_memory)
        return true;
    add_writes(journal, &memory, serial, reached);
    for (struct td_trail *trail = trails; trail < trails + reached->trail_count; trail++)
        trail->area = td_area_of_use(&entry, &memory, &trail->site, &trail->use);
    return true;
}

static struct td_error *fill(struct td_target *target, const struct td_observation *observation,
                             struct td_effects *effects)
{
    struct td_journal_reader *journal = td_target_journal(target);
    if (!td_journal_head(journal))
        return td_error_create(TD_ERROR_INPUT, "the program has no recorder of this version");
    TD_AUTO_FREE struct pending *list =
        calloc((size_t)observation->layout.pairs + observation->layout.sites + 1, sizeof *list);
    if (!list)
        return td_error_no_memory();
    uint32_t count = list_pending(journal, observation, effects, list);
    effects->trails = calloc(count + 1, sizeof *effects->trails);
    effects->reached = calloc(count + 1, sizeof *effects->reached);
    if (!effects->trails || !effects->reached)
        return td_error_no_memory();
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        TD_TRY(td_work_check());
        struct td_trail *trails = &effects->trails[first];
        bool has_handle = list[first].has_handle;
        for (;
             end < count && list[end].key == list[first].key && list[end].has_handle == has_handle;
             end++)
            decode(observation, &list[end], &effects->trails[end]);
        struct td_reached *reached = &effects->reached[effects->count];
        *reached = (struct td_reached){
            .description = {.handle = list[first].key, .context = observation->context},
            .trails = trails,
            .trail_count = end - first};
        uint64_t serial = observation->launch.serial;
        if (!has_handle)
            describe_allocation(journal, serial, reached);
        if (!has_handle || describe_handle(target, serial, reached, trails))
            effects->count++;
        else
            effects->lacks_handles = true;
    }
    return NULL;
}

struct td_error *td_effects_open(struct td_target *target, const struct td_observation *observation,
                                 struct td_effects *effects)
{
    *effects = (struct td_effects){.unnoted = observation->unnoted};
    memcpy(effects->grid, observation->grid, sizeof effects->grid);
    memcpy(effects->block, observation->block, sizeof effects->block);
    struct td_error *error = fill(target, observation, effects);
    if (error)
        td_effects_close(effects);
    return error;
}

void td_effects_close(struct td_effects *effects)
{
    free(effects->trails);
    free(effects->reached);
    *effects = (struct td_effects){0};
}
