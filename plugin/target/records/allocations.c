/* This file reads the driver's tree of all allocations, which is ordered by device address. */
#include "records.h"

#define DEEPEST_TREE 64 /* This bounds the walk, since a damaged tree may have a loop. */

/* Every allocation points to the tree, and a context always has some allocations of its own. */
uint64_t td_allocation_tree(const struct td_records *records, uint64_t context)
{
    const struct td_driver_layout *at = records->layout;
    return td_pointer_at(records, td_pointer_at(records, context, at->context.allocation),
                         at->allocation.tree);
}

struct td_error *td_find_allocation(const struct td_records *records, uint64_t context,
                                    uint64_t address, struct td_allocation *allocation)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t tree = td_allocation_tree(records, context);
    uint64_t node = td_pointer_at(records, tree, at->node.root), parent = 0;
    for (int depth = 0; node && depth < DEEPEST_TREE; depth++) {
        struct td_record record;
        if (!td_record_read(records, node, at->node.size, &record) ||
            td_field_u64(&record, at->node.tree) != tree ||
            td_field_u64(&record, at->node.parent) != parent ||
            !td_succeeded(td_read(records->host, td_field_u64(&record, at->node.range), allocation,
                                  sizeof *allocation)))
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

bool td_is_imported(const struct td_records *records, const struct td_allocation *allocation)
{
    const struct td_driver_layout *at = records->layout;
    uint64_t block = td_pointer_at(records, allocation->record, at->allocation.block);
    uint32_t origin =
        td_u32_at(records, block, at->allocation.block_origin) & at->allocation.origin_mask;
    return origin == at->allocation.from_graphics || origin == at->allocation.from_outside;
}

/*
 * Moves `end` past the pieces that follow in a range that the program has reserved and mapped. An
 * allocation that the driver has placed itself is no such piece, and ends the range.
 */
static struct td_error *extend_over_pieces(const struct td_records *records, uint64_t context,
                                           uint64_t *end)
{
    const struct td_driver_layout *at = records->layout;
    for (struct td_allocation next;; *end += next.size) {
        TD_TRY(td_find_allocation(records, context, *end, &next));
        if (!next.record || td_pointer_at(records, next.record, at->allocation.placed))
            return NULL;
    }
}

struct td_error *td_describe_storage(const struct td_records *records,
                                     struct td_description *texture)
{
    const struct td_driver_layout *at = records->layout;
    struct td_allocation found;
    struct td_record record;
    texture->storage = TD_STORAGE_FREED;
    TD_TRY(td_find_allocation(records, texture->context, texture->address, &found));
    if (!found.record)
        return NULL;
    if (!td_record_read(records, found.record, at->allocation.size, &record) ||
        td_field_u64(&record, at->allocation.bytes) != found.size)
        return td_records_disagree("this allocation");
    uint32_t flags =
        td_u32_at(records, td_field_u64(&record, at->allocation.block), at->allocation.block_flags);
    uint32_t use = flags & at->allocation.use_mask;
    if (use == at->allocation.array)
        return NULL;

    uint64_t end = found.start + found.size;
    if (!td_field_u64(&record, at->allocation.placed))
        TD_TRY(extend_over_pieces(records, texture->context, &end));
    texture->capacity = end - texture->address;
    texture->storage = use == at->allocation.managed ? TD_STORAGE_MANAGED : TD_STORAGE_DEVICE;
    uint64_t host = td_field_u64(&record, at->allocation.host_address);
    if (texture->storage == TD_STORAGE_DEVICE && td_field_u64(&record, at->allocation.placed) &&
        (flags & at->allocation.place_mask) == at->allocation.on_host) {
        texture->storage = TD_STORAGE_HOST;
        texture->host_address = host + (texture->address - found.start);
    }
    return NULL;
}
