/* The records of allocations, in one tree for all contexts. */
#include "records.h"

#include <assert.h>
#include <stdio.h>

#define MAX_ALLOCATIONS 8192

/* No one of these bytes tells every kind apart. */
static const struct {
    unsigned char use, place, origin;
} kinds[] = {
    [MEMORY_DEVICE] = {7, 0x01, 0x41}, [MEMORY_POOLED] = {7, 0x01, 0x42},
    [MEMORY_MAPPED] = {9, 0x01, 0x42}, [MEMORY_IMPORTED] = {7, 0x01, 0x4c},
    [MEMORY_ARRAY] = {21, 0x01, 0x41}, [MEMORY_MANAGED] = {34, 0x03, 0x41},
    [MEMORY_PINNED] = {7, 0x11, 0x41}, [MEMORY_REGISTERED] = {9, 0x13, 0x42},
};

/* These are in the order of their addresses. */
static struct entry {
    const struct allocation *allocation;
    void *node;
} entries[MAX_ALLOCATIONS];
static size_t count;

void *tree_record(void)
{
    static void *tree;
    if (!tree)
        tree = new_record(TREE);
    return tree;
}

/* Links these entries into a balanced tree, and returns its root. */
static void *link_nodes(const struct entry *first, size_t length, void *parent)
{
    if (!length)
        return NULL;
    size_t middle = length / 2;
    void *node = first[middle].node;
    PUT(node, NODE_PARENT, parent);
    PUT(node, NODE_LOWER, link_nodes(first, middle, node));
    PUT(node, NODE_HIGHER, link_nodes(first + middle + 1, length - middle - 1, node));
    return node;
}

static struct entry *first_from(CUdeviceptr address)
{
    struct entry *entry = entries;
    while (entry < entries + count && entry->allocation->base < address)
        entry++;
    return entry;
}

void *allocation_record(CUdeviceptr address)
{
    return follow(follow(first_from(address)->node, NODE_RANGE), RANGE_ALLOCATION);
}

static void *new_allocation(const struct allocation *allocation)
{
    enum memory_kind kind = allocation->kind;
    if (kind == MEMORY_IMPORTED && misleads("imports"))
        kind = MEMORY_DEVICE;
    void *record = new_record(ALLOCATION), *flags = new_record(FLAGS);
    PUT(flags, ALLOCATION_USE, kinds[kind].use);
    PUT(flags, ALLOCATION_PLACE, kinds[kind].place);
    PUT(flags, ALLOCATION_ORIGIN, kinds[kind].origin);
    PUT(record, ALLOCATION_TO_FLAGS, flags);
    PUT(record, ALLOCATION_ADDRESS, allocation->base);
    PUT(record, ALLOCATION_BYTES, allocation->size);
    PUT(record, ALLOCATION_HOST_ADDRESS, kind >= MEMORY_MANAGED ? allocation->base : 0);
    PUT(record, ALLOCATION_PLACED, kind == MEMORY_MAPPED ? 0 : allocation->base);
    PUT(record, ALLOCATION_TREE, tree_record());
    return record;
}

void record_allocation(const struct allocation *allocation)
{
    void *node = new_record(NODE), *range = new_record(RANGE);
    PUT(range, RANGE_START, allocation->base);
    PUT(range, RANGE_BYTES, allocation->size);
    PUT(range, RANGE_ALLOCATION, new_allocation(allocation));
    PUT(node, NODE_RANGE, range);
    PUT(node, NODE_TREE, tree_record());
    assert(count < MAX_ALLOCATIONS);
    struct entry *entry = first_from(allocation->base);
    memmove(entry + 1, entry, (entries + count++ - entry) * sizeof *entry);
    *entry = (struct entry){allocation, node};
    PUT(tree_record(), NODE_ROOT, link_nodes(entries, count, NULL));
}

void forget_allocation(const struct allocation *allocation)
{
    struct entry *entry = first_from(allocation->base);
    memmove(entry, entry + 1, (entries + --count - entry) * sizeof *entry);
    PUT(tree_record(), NODE_ROOT, link_nodes(entries, count, NULL));
}

void standin_save_memory(const char *path)
{
    FILE *file = fopen(path, "wb");
    assert(file);
    for (size_t i = 0; i < count; i++) {
        const struct allocation *each = entries[i].allocation;
        if (each->kind > MEMORY_MANAGED)
            continue;
        fwrite((uint64_t[]){each->base, each->size}, sizeof(uint64_t), 2, file);
        fwrite(each->bytes, 1, each->size, file);
    }
    fclose(file);
}
