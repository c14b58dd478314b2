/*
 * Remembers the shapes of a watch's latest buffers. A pool gives one address to one buffer after
 * another, so nothing is taken on its address alone.
 */
#include "shapes.h"

typedef bool remembered_test(const struct td_remembered_shape *item, const struct td_study *study);

static const struct td_remembered_shape *newest(const struct td_shape_memory *memory,
                                                const struct td_study *study, remembered_test *test)
{
    const struct td_remembered_shape *found = NULL;
    for (const struct td_remembered_shape *item = memory->items;
         item < memory->items + TD_SHAPES_REMEMBERED; item++)
        if (item->age && (!found || item->age > found->age) && test(item, study))
            found = item;
    return found;
}

/*
 * Returns a hash of which arguments are a shape's sizes. It changes with any of those, but not with
 * a frame's number or a seed.
 */
static uint64_t givens_of(const struct td_clues *clues, const struct td_buffer_shape *shape)
{
    uint64_t pitch = shape->strides.y, area = shape->width * shape->height, hash = 0;
    const uint64_t sizes[] = {shape->width,
                              shape->height,
                              shape->depth,
                              shape->format.channels,
                              pitch,
                              pitch / td_max(shape->strides.x, 1),
                              pitch / td_max(shape->strides.channel, 1),
                              area,
                              td_shape_numbers(shape),
                              shape->width * 2,
                              shape->width / 2,
                              shape->height * 2,
                              shape->height / 2};
    for (uint32_t i = 0; i < clues->number_count; i++) {
        bool is_size = false;
        for (size_t size = 0; size < TD_COUNT(sizes); size++)
            is_size |= clues->numbers[i] == sizes[size];
        hash = is_size ? td_mix(hash, clues->numbers[i]) : hash;
    }
    return hash;
}

static bool has_role(const struct td_remembered_shape *item, const struct td_study *study)
{
    return item->role == study->role;
}

static bool has_address(const struct td_remembered_shape *item, const struct td_study *study)
{
    const struct td_buffer_facts *facts = study->facts;
    return item->address == facts->address && item->room == facts->room &&
           item->serial == facts->recorded.serial;
}

static bool is_latest_at_address(const struct td_remembered_shape *item,
                                 const struct td_study *study)
{
    return item->is_latest && has_address(item, study);
}

const struct td_remembered_shape *td_recall_role(const struct td_shape_memory *memory,
                                                 const struct td_study *study)
{
    const struct td_remembered_shape *found = newest(memory, study, has_role);
    return found && found->is_confirmed && td_shape_reach(&found->shape) <= study->most &&
                   found->givens == givens_of(study->clues, &found->shape)
               ? found
               : NULL;
}

uint64_t td_recall_written(const struct td_shape_memory *memory, const struct td_study *study)
{
    const struct td_remembered_shape *found = newest(memory, study, has_role);
    return found ? found->written : 0;
}

const struct td_remembered_shape *td_recall_address(const struct td_shape_memory *memory,
                                                    const struct td_study *study)
{
    const struct td_remembered_shape *found = newest(memory, study, is_latest_at_address);
    return found && td_shape_reach(&found->shape) <= study->most ? found : NULL;
}

const struct td_remembered_shape *td_recall_same_use(const struct td_shape_memory *memory,
                                                     const struct td_study *study)
{
    const struct td_remembered_shape *found = newest(memory, study, has_role);
    return found && has_address(found, study) ? found : NULL;
}

static uint64_t fingerprint_of(const struct td_study *study, const void *bytes,
                               const struct td_buffer_shape *shape)
{
    uint64_t reach = td_shape_reach(shape);
    return bytes && reach <= study->facts->length ? td_fingerprint(bytes, reach) : 0;
}

bool td_has_same_bytes(const struct td_remembered_shape *earlier, const struct td_study *study)
{
    const void *bytes = study->facts->before ? study->facts->before : study->facts->now;
    return earlier->fingerprint &&
           earlier->fingerprint == fingerprint_of(study, bytes, &earlier->shape);
}

void td_remember(struct td_shape_memory *memory, const struct td_study *study,
                 const struct td_shape_answer *answer, uint64_t written,
                 struct td_stack_progress progress)
{
    const struct td_buffer_facts *facts = study->facts;
    bool is_kept = answer->source != TD_SHAPED_BY_NONE;
    struct td_remembered_shape *oldest = memory->items;
    for (struct td_remembered_shape *item = memory->items;
         item < memory->items + TD_SHAPES_REMEMBERED; item++) {
        bool is_here = item->address == facts->address, has_same_role = item->role == study->role;
        if (is_here && (is_kept || study->changed_end))
            item->is_latest = false;
        if (has_same_role)
            item->role = 0;
        if (!item->is_latest && !item->role)
            item->age = 0;
        oldest = item->age < oldest->age ? item : oldest;
    }
    if (is_kept || written)
        *oldest = (struct td_remembered_shape){
            .address = is_kept ? facts->address : 0,
            .written = written,
            .arguments_hash = study->clues->arguments_hash,
            .progress = progress,
            .room = facts->room,
            .serial = facts->recorded.serial,
            .role = study->role,
            .givens = givens_of(study->clues, &answer->shape),
            .fingerprint = fingerprint_of(study, facts->now, &answer->shape),
            .age = ++memory->clock,
            .source = answer->source,
            .is_latest = is_kept,
            .is_confirmed = answer->is_confirmed,
            .is_stack = answer->is_stack,
            .shape = answer->shape};
}
