/* This file reads the driver's tree of all allocations, which is ordered by device address. */
#include "records.h"

static bool read_range(const struct td_records *records, uint64_t address,
                       struct td_allocation *allocation)
{
    const struct td_profile *at = records->profile;
    struct td_record range;
    if (!td_record_read(records, address, at->range.size, &range))
        return false;
    *allocation = (struct td_allocation){td_field_u64(&range, at->range.start),
                                         td_field_u64(&range, at->range.bytes),
                                         td_field_u64(&range, at->range.allocation)};
    return true;
}

struct td_error *td_find_allocation(const struct td_records *records, uint64_t context,
                                    uint64_t address, struct td_allocation *allocation)
{
    const struct td_profile *at = records->profile;
    uint64_t tree = td_follow(records, context, &at->context.tree);
    uint64_t node = td_pointer_at(records, tree, at->node.root), parent = 0;
    for (int depth = 0; node && depth < TD_DEEPEST_TREE; depth++) {
        struct td_record record;
        if (!td_record_read(records, node, at->node.size, &record) ||
            td_field_u64(&record, at->node.tree) != tree ||
            td_field_u64(&record, at->node.parent) != parent ||
            !read_range(records, td_field_u64(&record, at->node.range), allocation))
            break;
        if (address - allocation->start < allocation->size)
            return NULL;
        parent = node;
        node =
            td_field_u64(&record, address < allocation->start ? at->node.lower : at->node.higher);
    }
    *allocation = (struct td_allocation){0};
    return node || !parent ? td_records_disagree("its allocations") : NULL;
}

/* Whatever is not like one of CUDA's own kinds that the learner saw counts as imported. */
bool td_is_imported(const struct td_records *records, const struct td_allocation *allocation)
{
    const struct td_profile *at = records->profile;
    uint64_t record = allocation->record;
    uint8_t origin = td_u32_at(records, td_follow(records, record, &at->allocation.to_origin),
                               at->allocation.origin) &
                     at->allocation.origin_mask;
    return !td_byte_set_has(at->allocation.own_origins, origin);
}

/* cuda-gdb reads from the start of the other API's memory, wherever in that the texels begin. */
struct td_error *td_imported_error(void)
{
    return td_error_create(TD_ERROR_DRIVER,
                           "cuda-gdb misreads memory that another API, such as OpenGL or Vulkan, "
                           "may own; texdump needs a stop at which the driver can copy it");
}

/*
 * Moves `end` past the pieces that follow, which the program has mapped itself. An
 * allocation that the driver has placed itself is no such piece, and ends the range.
 */
static struct td_error *extend_over_pieces(const struct td_records *records, uint64_t context,
                                           uint64_t *end)
{
    const struct td_profile *at = records->profile;
    for (struct td_allocation next;; *end += next.size) {
        TD_TRY(td_find_allocation(records, context, *end, &next));
        if (!next.record || td_pointer_at(records, next.record, at->allocation.placed))
            return NULL;
    }
}

struct td_error *td_describe_storage(const struct td_records *records,
                                     struct td_description *texture)
{
    const struct td_profile *at = records->profile;
    struct td_allocation found;
    struct td_record record;
    texture->storage = TD_STORAGE_FREED;
    TD_TRY(td_find_allocation(records, texture->context, texture->address, &found));
    if (!found.record)
        return NULL;
    if (!td_record_read(records, found.record, at->allocation.size, &record) ||
        td_field_u64(&record, at->allocation.bytes) != found.size)
        return td_records_disagree("this allocation");
    uint64_t flags = td_follow(records, found.record, &at->allocation.to_flags);
    uint8_t use = td_u32_at(records, flags, at->allocation.use);
    if (use == at->allocation.array)
        return NULL;

    uint64_t end = found.start + found.size;
    if (!td_field_u64(&record, at->allocation.placed))
        TD_TRY(extend_over_pieces(records, texture->context, &end));
    /* Without this part, the debugger may not read any of it. */
    texture->may_be_imported = !td_records_know(records, TD_PROFILE_ORIGINS);
    texture->capacity = end - texture->address;
    texture->storage = use == at->allocation.managed ? TD_STORAGE_MANAGED : TD_STORAGE_DEVICE;
    uint64_t host = td_field_u64(&record, at->allocation.host_address);
    if (texture->storage == TD_STORAGE_DEVICE && td_field_u64(&record, at->allocation.placed) &&
        (td_u32_at(records, flags, at->allocation.place) & at->allocation.place_mask) ==
            at->allocation.on_host) {
        texture->storage = TD_STORAGE_HOST;
        texture->host_address = host + (texture->address - found.start);
    }
    return NULL;
}
