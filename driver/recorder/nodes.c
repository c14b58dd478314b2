/*
 * Copies a graph's nodes, with their kernels' arguments, into a td_executable.
 *
 * They are sorted by level: a node's level is the length of the longest chain of dependencies
 * before it. That is an order in which they can be run. It also tells which node is which after an
 * update from another graph, which must have the same edges: a node that is alone on its level
 * keeps its place. How the driver pairs the others cannot be asked.
 */
#include "executables.h"

#include <string.h>
#include <sys/mman.h>

/* This is CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, which came with CUDA 12.4. */
#define DEVICE_UPDATABLE 13

static bool grow(struct td_growing *block, size_t bytes)
{
    if (bytes <= block->bytes)
        return true;
    struct td_growing larger = {td_map_memory(2 * bytes), 2 * bytes};
    if (!larger.memory)
        return false;
    if (block->memory) {
        memcpy(larger.memory, block->memory, block->bytes);
        munmap(block->memory, block->bytes);
    }
    *block = larger;
    return true;
}

void td_free_nodes(struct td_executable *graph)
{
    if (graph->nodes.memory)
        munmap(graph->nodes.memory, graph->nodes.bytes);
    if (graph->arguments.memory)
        munmap(graph->arguments.memory, graph->arguments.bytes);
}

/* Gives a node's room for this many bytes of arguments, or NULL. */
static char *room_for(struct td_executable *graph, struct td_executable_node *node, size_t bytes)
{
    if (bytes > node->room || !node->room) {
        size_t room = (bytes / TD_WORD_BYTES + 1) * TD_WORD_BYTES;
        if (!grow(&graph->arguments, graph->arguments_used + room))
            return NULL;
        node->kernel.arguments = graph->arguments_used;
        node->room = room;
        graph->arguments_used += room;
    }
    return (char *)graph->arguments.memory + node->kernel.arguments;
}

static bool copy_arguments(struct td_executable *graph, struct td_executable_node *node,
                           const struct td_launch *launch, const struct td_kernel_facts *facts)
{
    size_t table_bytes = facts->count * sizeof *facts->parameters, bytes = 0;
    for (uint32_t i = 0; i < facts->count; i++)
        bytes = td_max(bytes, facts->parameters[i].offset + facts->parameters[i].size);
    char *room = room_for(graph, node, table_bytes + bytes);
    if (!room)
        return false;
    memcpy(room, facts->parameters, table_bytes);
    for (uint32_t i = 0; i < facts->count; i++) {
        struct td_parameter place = facts->parameters[i];
        uint64_t address = td_argument_address(launch, i, place, &td_own_memory);
        if (!address)
            return false;
        memcpy(room + table_bytes + place.offset, (const void *)address, place.size);
    }
    node->kernel.count = facts->count;
    return true;
}

void td_read_kernel(struct td_executable *graph, struct td_executable_node *node,
                    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    struct td_launch launch = td_launch_of_node(kernel);
    struct td_kernel_facts facts;
    td_look_up_kernel((CUfunction)launch.function, &facts);
    node->place = facts.place;
    node->shared_bytes = kernel->sharedMemBytes;
    node->kernel.name = facts.name;
    node->kernel.has_arguments = facts.has_parameters && !node->is_device_updatable &&
                                 copy_arguments(graph, node, &launch, &facts);
    launch.parameters = launch.extra = 0;
    node->kernel.launch = launch;
}

/* A kernel can change the arguments of such a node, and the host never learns of it. */
static bool is_device_updatable(CUgraphNode node)
{
    CUkernelNodeAttrValue value = {0};
    int is_set = 0; /* The value starts with this. */
    if (td_driver.cuFuncGetParamInfo && !td_driver.cuGraphKernelNodeGetAttribute(
                                            node, (CUkernelNodeAttrID)DEVICE_UPDATABLE, &value))
        memcpy(&is_set, &value, sizeof is_set);
    return is_set;
}

/* This is one graph's nodes and edges, with the room to sort them, all in one mapping. */
struct sorting {
    size_t count, edge_count, bytes;
    CUgraphNode *nodes, *from, *to;
    uint64_t *edge_data; /* Each is a CUgraphEdgeData, which is 0 for an ordinary edge. */
    /* These three hold an index plus 1, and 0 for none. */
    uint32_t *by_handle;  /* a hash table of nodes, with two places for each and one more */
    uint32_t *first_edge; /* from each node */
    uint32_t *next_edge;  /* from the same node */
    uint32_t *waiting;    /* how many of each node's dependencies are not in `order` yet */
    uint32_t *order;
};

static CUresult get_edges(CUgraph source, struct sorting *all)
{
    if (td_driver.cuGraphGetEdges_v2)
        return td_driver.cuGraphGetEdges_v2(source, all->from, all->to, (void *)all->edge_data,
                                            &all->edge_count);
    return td_driver.cuGraphGetEdges(source, all->from, all->to, &all->edge_count);
}

static bool get_nodes_and_edges(CUgraph source, struct sorting *all)
{
    if (td_driver.cuGraphGetNodes(source, NULL, &all->count) || get_edges(source, all))
        return false;
    size_t nodes = all->count, edges = all->edge_count;
    if (!nodes)
        return true;
    size_t words = nodes + 3 * edges, indices = (2 * nodes + 1) + 3 * nodes + edges;
    all->bytes = words * sizeof(uint64_t) + indices * sizeof(uint32_t);
    if (!(all->nodes = td_map_memory(all->bytes)))
        return false;
    all->from = all->nodes + nodes;
    all->to = all->from + edges;
    all->edge_data = (uint64_t *)(all->to + edges);
    all->by_handle = (uint32_t *)(all->edge_data + edges);
    all->first_edge = all->by_handle + 2 * nodes + 1;
    all->waiting = all->first_edge + nodes;
    all->order = all->waiting + nodes;
    all->next_edge = all->order + nodes;
    return !td_driver.cuGraphGetNodes(source, all->nodes, &all->count) && all->count == nodes &&
           (!edges || !get_edges(source, all)) && all->edge_count == edges;
}

/* Gives a node's place in the hash table, which holds 0 until it is entered. */
static uint32_t *place_of(const struct sorting *all, CUgraphNode node)
{
    uint32_t size = 2 * all->count + 1, at = td_hash((uintptr_t)node, size);
    while (all->by_handle[at] && all->nodes[all->by_handle[at] - 1] != node)
        at = (at + 1) % size;
    return &all->by_handle[at];
}

static bool link_edges(const struct sorting *all)
{
    for (uint32_t i = 0; i < all->count; i++)
        *place_of(all, all->nodes[i]) = i + 1;
    for (uint32_t i = all->edge_count; i--;) {
        uint32_t from = *place_of(all, all->from[i]), to = *place_of(all, all->to[i]);
        if (!from || !to)
            return false;
        all->next_edge[i] = all->first_edge[from - 1];
        all->first_edge[from - 1] = i + 1;
        all->waiting[to - 1]++;
    }
    return true;
}

/* This is the state of one td_read_nodes. */
struct reading {
    struct td_executable *graph;
    uint32_t next; /* the place of the next node */
    uint64_t context;
};

/* Gives the place for a node, or NULL. `is_sure` says that an update leaves it in that place. */
static struct td_executable_node *next_node(struct reading *reading, uint64_t handle, bool is_sure)
{
    struct td_executable *graph = reading->graph;
    if (!grow(&graph->nodes, (reading->next + 1) * sizeof(struct td_executable_node)))
        return NULL;
    struct td_executable_node *node = &td_nodes_of(graph)[reading->next++];
    if (reading->next > graph->count) {
        graph->count = reading->next;
        node->first_handle = handle;
    } else if (!is_sure) {
        node->first_handle = 0;
        graph->has_unseen_switch |= node->is_off;
    }
    node->last_handle = handle;
    node->descendants = 0;
    return node;
}

static bool read_graph(struct reading *reading, CUgraph source, bool is_sure);

/* NOLINTNEXTLINE(misc-no-recursion): graphs hold graphs. */
static bool read_node(struct reading *reading, CUgraphNode handle, bool is_sure)
{
    struct td_executable_node *node = next_node(reading, (uintptr_t)handle, is_sure);
    if (!node || td_driver.cuGraphNodeGetType(handle, &node->type))
        return false;
    if (node->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        CUDA_KERNEL_NODE_PARAMS_v2 kernel = {0};
        if (td_driver.cuGraphKernelNodeGetParams_v2(handle, &kernel))
            return false;
        node->context = kernel.ctx ? (uintptr_t)kernel.ctx : reading->context;
        node->is_device_updatable = is_device_updatable(handle);
        td_read_kernel(reading->graph, node, &kernel);
    } else if (node->type == CU_GRAPH_NODE_TYPE_GRAPH) {
        uint32_t first = reading->next;
        CUgraph child;
        if (td_driver.cuGraphChildGraphNodeGetGraph(handle, &child) ||
            !read_graph(reading, child, is_sure))
            return false;
        td_nodes_of(reading->graph)[first - 1].descendants = reading->next - first;
    } else if ((int)node->type == TD_CONDITIONAL_NODE) {
        reading->graph->unseen |= TD_UNSEEN_CONDITIONAL;
    }
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_by_level(struct reading *reading, const struct sorting *all, bool is_sure)
{
    uint32_t sorted = 0;
    for (uint32_t i = 0; i < all->count; i++)
        if (!all->waiting[i])
            all->order[sorted++] = i;
    for (uint32_t start = 0, end = sorted; start < end; start = end, end = sorted)
        for (uint32_t i = start; i < end; i++) {
            uint32_t node = all->order[i];
            reading->graph->has_branches |= end - start > 1;
            if (!read_node(reading, all->nodes[node], is_sure && end - start == 1))
                return false;
            for (uint32_t edge = all->first_edge[node]; edge; edge = all->next_edge[edge - 1]) {
                uint32_t to = *place_of(all, all->to[edge - 1]) - 1;
                reading->graph->has_special_edges |= all->edge_data[edge - 1] != 0;
                if (!--all->waiting[to])
                    all->order[sorted++] = to;
            }
        }
    return sorted == all->count;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool read_graph(struct reading *reading, CUgraph source, bool is_sure)
{
    struct sorting all = {0};
    bool is_read = get_nodes_and_edges(source, &all) &&
                   (!all.nodes || (link_edges(&all) && read_by_level(reading, &all, is_sure)));
    if (all.nodes)
        munmap(all.nodes, all.bytes);
    return is_read;
}

void td_read_nodes(struct td_executable *graph, uint32_t first, CUgraph source, uint64_t context)
{
    struct reading reading = {graph, first, context};
    uint32_t end = first ? first + td_nodes_of(graph)[first - 1].descendants : graph->count;
    bool is_update = graph->count;
    if (!td_driver.cuGraphKernelNodeGetParams_v2 || !read_graph(&reading, source, true) ||
        (is_update && reading.next != end))
        graph->unseen |= TD_UNSEEN_UNREADABLE;
}
