/* This file learns the records of allocations, and what in them tells one kind from another. */
#include "arithmetic.h"
#include "learner.h"

/* An array's memory and a module's variable are further kinds, after those of td_memory_kind. */
enum {
    KIND_ARRAY = TD_MEMORY_IMPORTED + 1,
    KIND_VARIABLE,
    KIND_COUNT
};

#define MOST_KNOWN (TD_MOST_SPECIMENS + TD_MOST_MEMORY_SPECIMENS + 1)

/* The allocations whose kind we know. */
struct known {
    uint32_t count;
    struct {
        uint32_t kind;
        struct td_allocation range;
    } items[MOST_KNOWN];
    uint64_t first[KIND_COUNT]; /* the record of one of each kind, or 0 */
};

static struct td_allocation allocation_at(const struct td_learner *learner, uint64_t address)
{
    struct td_allocation found;
    bool is_sound =
        td_succeeded(td_find_allocation(&learner->records, learner->set->context, address, &found));
    return is_sound ? found : (struct td_allocation){0};
}

struct td_allocation td_allocation_of(const struct td_learner *learner,
                                      const struct td_array_specimen *array)
{
    const struct td_profile *at = learner->profile;
    uint64_t record = td_link_at(learner, array->handle + at->array.allocation);
    struct td_allocation found =
        allocation_at(learner, td_pointer_at(&learner->records, record, at->allocation.address));
    return found.record == record ? found : (struct td_allocation){0};
}

static void add(struct known *known, uint32_t kind, struct td_allocation range)
{
    known->items[known->count].kind = kind;
    known->items[known->count++].range = range;
    known->first[kind] = known->first[kind] ? known->first[kind] : range.record;
}

static void gather(const struct td_learner *learner, struct known *known)
{
    const struct td_specimens *set = learner->set;
    *known = (struct known){0};
    for (uint32_t i = 0; i < set->memory_count; i++)
        add(known, set->memory[i].kind, allocation_at(learner, set->memory[i].address));
    for (uint32_t i = 0; i < set->array_count; i++)
        if (set->arrays[i].rows)
            add(known, KIND_ARRAY, td_allocation_of(learner, &set->arrays[i]));
    if (set->module_count)
        add(known, KIND_VARIABLE, allocation_at(learner, set->modules[0].variables[0].address));
}

typedef void (*clue_giver)(struct td_learner *learner, const struct known *known, uint32_t index);

/* The byte may be in the allocation's own record, or in any that this points to. */
static bool learn_byte(struct td_learner *learner, const struct known *known, clue_giver give_clues,
                       struct td_path *path)
{
    uint32_t length = td_record_bytes(learner, known->first[TD_MEMORY_DEVICE]);
    for (*path = (struct td_path){0}; path->steps[0] < length; path->length = 1) {
        for (uint32_t i = 0; i < known->count; i++)
            give_clues(learner, known, i);
        if (td_settle(learner, NULL))
            return true;
        path->steps[0] += path->length * TD_POINTER_BYTES;
    }
    return false;
}

static uint8_t byte_at(const struct td_learner *learner, uint64_t record,
                       const struct td_path *path, uint32_t offset)
{
    return td_value_at(learner, td_follow(&learner->records, record, path) + offset, 1);
}

/* Says whether the allocation is like the first of a kind, if there is one, as it should be. */
static void compare_with_kind(struct td_learner *learner, const struct known *known, uint32_t index,
                              uint32_t kind, const struct td_path *path, uint32_t *field)
{
    const struct td_records *records = &learner->records;
    if (known->first[kind])
        td_expect_alike(learner, field, td_follow(records, known->items[index].range.record, path),
                        td_follow(records, known->first[kind], path), UINT8_MAX,
                        known->items[index].kind == kind);
}

static void give_clues_of_use(struct td_learner *learner, const struct known *known, uint32_t index)
{
    struct td_profile *at = learner->profile;
    compare_with_kind(learner, known, index, KIND_ARRAY, &at->allocation.to_flags,
                      &at->allocation.use);
    compare_with_kind(learner, known, index, TD_MEMORY_MANAGED, &at->allocation.to_flags,
                      &at->allocation.use);
}

static bool learn_use(struct td_learner *learner, const struct known *known)
{
    struct td_profile *at = learner->profile;
    struct td_path *path = &at->allocation.to_flags;
    if (!known->first[KIND_ARRAY] || !learn_byte(learner, known, give_clues_of_use, path))
        return false;
    uint64_t managed = known->first[TD_MEMORY_MANAGED];
    at->allocation.array = byte_at(learner, known->first[KIND_ARRAY], path, at->allocation.use);
    at->allocation.managed =
        managed ? byte_at(learner, managed, path, at->allocation.use) : TD_NO_VALUE;
    return true;
}

/* Host memory comes in several kinds, which have no more than a bit in common. */
static bool learn_place(struct td_learner *learner, const struct known *known)
{
    struct td_profile *at = learner->profile;
    const struct td_path *path = &at->allocation.to_flags;
    uint64_t host = td_follow(&learner->records, known->first[TD_MEMORY_HOST], path);
    for (uint32_t bit = 1; bit <= UINT8_MAX; bit *= 2) {
        for (uint32_t i = 0; i < known->count; i++)
            td_expect_alike(learner, &at->allocation.place,
                            td_follow(&learner->records, known->items[i].range.record, path), host,
                            bit, known->items[i].kind == TD_MEMORY_HOST);
        if (td_settle(learner, NULL)) {
            at->allocation.place_mask = bit;
            at->allocation.on_host = td_value_at(learner, host + at->allocation.place, 1) & bit;
            return true;
        }
    }
    return false;
}

bool td_learn_allocations(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    for (uint32_t i = 0; i < set->memory_count; i++)
        if (set->memory[i].kind == TD_MEMORY_DEVICE)
            td_expect(learner, &at->allocation.address,
                      allocation_at(learner, set->memory[i].address).record, set->memory[i].address,
                      TD_POINTER_BYTES);
    if (!td_settle(learner, &at->allocation.size))
        return false;
    struct known known;
    gather(learner, &known);
    uint64_t tree = td_follow(&learner->records, set->context, &at->context.tree);
    for (uint32_t i = 0; i < known.count; i++) {
        uint32_t kind = known.items[i].kind;
        const struct td_allocation *range = &known.items[i].range;
        td_expect(learner, &at->allocation.bytes, range->record, range->size, sizeof range->size);
        td_expect(learner, &at->allocation.placed, range->record,
                  kind == TD_MEMORY_MAPPED ? 0 : range->start, TD_POINTER_BYTES);
        if (kind == KIND_ARRAY)
            td_expect(learner, &at->allocation.tree, range->record, tree, TD_POINTER_BYTES);
    }
    for (const struct td_description *answer = set->answers;
         answer < set->answers + set->answer_count; answer++)
        if (answer->object == TD_OBJECT_POINTER && answer->storage == TD_STORAGE_HOST) {
            struct td_allocation range = allocation_at(learner, answer->address);
            td_expect(learner, &at->allocation.host_address, range.record,
                      answer->host_address - (answer->address - range.start), TD_POINTER_BYTES);
        }
    /* Where the host and the device use the same address, the device's copies come first. */
    td_prefer_last(learner, &at->allocation.host_address);
    return td_settle(learner, &at->allocation.size) && learn_use(learner, &known) &&
           learn_place(learner, &known);
}

/* The byte names a kind, so it is also the same in all of cuMemAlloc's memory, and in all arrays.
 */
static void give_clues_of_origin(struct td_learner *learner, const struct known *known,
                                 uint32_t index)
{
    struct td_profile *at = learner->profile;
    uint32_t kind = known->items[index].kind;
    compare_with_kind(learner, known, index, TD_MEMORY_IMPORTED, &at->allocation.to_origin,
                      &at->allocation.origin);
    if (kind == TD_MEMORY_DEVICE || kind == KIND_ARRAY)
        compare_with_kind(learner, known, index, kind, &at->allocation.to_origin,
                          &at->allocation.origin);
}

bool td_learn_origins(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    struct td_path *path = &at->allocation.to_origin;
    struct known known;
    gather(learner, &known);
    if (!known.first[TD_MEMORY_IMPORTED] ||
        !learn_byte(learner, &known, give_clues_of_origin, path))
        return false;
    /* A bit that is the same in every specimen may be a flag that has nothing to do with origin. */
    uint8_t imported =
        byte_at(learner, known.first[TD_MEMORY_IMPORTED], path, at->allocation.origin);
    for (uint32_t i = 0; i < known.count; i++)
        at->allocation.origin_mask |=
            imported ^ byte_at(learner, known.items[i].range.record, path, at->allocation.origin);
    for (uint32_t i = 0; i < known.count; i++)
        if (known.items[i].kind != TD_MEMORY_IMPORTED)
            td_byte_set_add(at->allocation.own_origins,
                            at->allocation.origin_mask & byte_at(learner,
                                                                 known.items[i].range.record, path,
                                                                 at->allocation.origin));
    return true;
}
