/*
 * This file finds the driver's tree of all allocations. No specimen's handle leads to it, so it is
 * recognised by its shape: a node has two children that point back to it, and each node points to a
 * range of device memory. The tree that we want has the range of every specimen.
 */
#include "arithmetic.h"
#include "learner.h"

#define NODE_BYTES 96 /* A node or a range has its fields within this. */

/* Gathers a subtree in order. Returns false if it is not well formed, or too large. */
static bool gather(struct td_learner *learner, uint64_t node, uint64_t parent, uint32_t depth)
{
    const struct td_profile *at = learner->profile;
    const struct td_records *records = &learner->records;
    if (!node)
        return true;
    if (depth == TD_DEEPEST_TREE || td_pointer_at(records, node, at->node.parent) != parent ||
        !gather(learner, td_pointer_at(records, node, at->node.lower), node, depth + 1) ||
        learner->node_count == TD_COUNT(learner->nodes))
        return false;
    learner->nodes[learner->node_count++] = node;
    return gather(learner, td_pointer_at(records, node, at->node.higher), node, depth + 1);
}

static uint64_t range_field(const struct td_learner *learner, uint64_t node, uint32_t offset)
{
    const struct td_records *records = &learner->records;
    return td_pointer_at(records, td_pointer_at(records, node, learner->profile->node.range),
                         offset);
}

/* Returns whether the ranges ascend, and have the specimens' sizes at the specimens' addresses. */
static bool has_specimens(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    uint32_t found = 0;
    for (uint32_t i = 1; i < learner->node_count; i++)
        if (range_field(learner, learner->nodes[i - 1], at->range.start) >=
            range_field(learner, learner->nodes[i], at->range.start))
            return false;
    for (uint32_t i = 0; i < learner->node_count; i++)
        for (const struct td_memory_specimen *memory = set->memory;
             memory < set->memory + set->memory_count; memory++)
            if (range_field(learner, learner->nodes[i], at->range.start) == memory->address) {
                td_expect(learner, &at->range.bytes,
                          td_link_at(learner, learner->nodes[i] + at->node.range), memory->bytes,
                          sizeof memory->bytes);
                found++;
            }
    at->range.size = at->range.start + TD_POINTER_BYTES;
    return td_settle(learner, &at->range.size) && found == set->memory_count;
}

static bool learn_ranges(struct td_learner *learner, uint64_t root)
{
    struct td_profile *at = learner->profile;
    learner->node_count = 0;
    if (!gather(learner, root, 0, 0) || learner->node_count < learner->set->memory_count)
        return false;
    for (at->node.range = 0; at->node.range < NODE_BYTES; at->node.range += TD_POINTER_BYTES)
        for (at->range.start = 0; at->range.start < NODE_BYTES; at->range.start += TD_POINTER_BYTES)
            if (has_specimens(learner))
                return true;
    return false;
}

static bool is_child(const struct td_learner *learner, uint64_t node, uint32_t offset)
{
    uint64_t child = td_link_at(learner, node + offset);
    return child != node &&
           td_pointer_at(&learner->records, child, learner->profile->node.parent) == node;
}

static bool learn_nodes(struct td_learner *learner, uint64_t root)
{
    struct td_profile *at = learner->profile;
    for (at->node.parent = 0; at->node.parent < NODE_BYTES; at->node.parent += TD_POINTER_BYTES) {
        if (td_pointer_at(&learner->records, root, at->node.parent))
            continue;
        for (at->node.lower = 0; at->node.lower < NODE_BYTES; at->node.lower += TD_POINTER_BYTES) {
            if (!is_child(learner, root, at->node.lower))
                continue;
            for (at->node.higher = 0; at->node.higher < NODE_BYTES;
                 at->node.higher += TD_POINTER_BYTES)
                if (at->node.higher != at->node.lower && is_child(learner, root, at->node.higher) &&
                    learn_ranges(learner, root))
                    return true;
        }
    }
    return false;
}

/* Both contexts share the tree. */
static bool is_root(struct td_learner *learner, const struct td_specimens *set, uint64_t record)
{
    (void)set;
    return record && learn_nodes(learner, record);
}

/* Returns whether each array with memory of its own points to the allocation of a range of its own.
 */
static bool links_arrays(const struct td_learner *learner)
{
    const struct td_profile *at = learner->profile;
    uint64_t previous = 0;
    for (uint32_t i = 0; i < learner->set->array_count; i++) {
        const struct td_array_specimen *array = &learner->set->arrays[i];
        uint64_t allocation = td_link_at(learner, array->handle + at->array.allocation);
        uint32_t node = 0;
        if (array->level || array->whole || array->planes)
            continue;
        while (allocation && node < learner->node_count &&
               range_field(learner, learner->nodes[node], at->range.allocation) != allocation)
            node++;
        if (!allocation || node == learner->node_count || allocation == previous)
            return false;
        previous = allocation;
    }
    return true;
}

static bool learn_link(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    uint32_t length = td_record_bytes(learner, learner->set->arrays[0].handle);
    for (at->array.allocation = 0; at->array.allocation < length;
         at->array.allocation += TD_POINTER_BYTES)
        for (at->range.allocation = 0; at->range.allocation < NODE_BYTES;
             at->range.allocation += TD_POINTER_BYTES)
            if (links_arrays(learner)) {
                at->array.size = td_max(at->array.size, at->array.allocation + TD_POINTER_BYTES);
                at->range.size = td_max(at->range.size, at->range.allocation + TD_POINTER_BYTES);
                return true;
            }
    return false;
}

bool td_learn_tree(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    struct td_path *path = &at->context.tree;
    if (!td_find_path(learner, is_root, path) ||
        !learn_nodes(learner, td_follow(&learner->records, learner->set->context, path)))
        return false;
    at->node.root = path->steps[--path->length];
    path->steps[path->length] = 0;
    uint64_t tree = td_follow(&learner->records, learner->set->context, path);
    for (uint32_t i = 0; i < learner->node_count; i++)
        td_expect(learner, &at->node.tree, learner->nodes[i], tree, TD_POINTER_BYTES);
    at->node.size = TD_POINTER_BYTES + td_max(td_max(at->node.lower, at->node.higher),
                                              td_max(at->node.parent, at->node.range));
    return td_settle(learner, &at->node.size) && learn_link(learner);
}
