/*
 * Remembers the textures and surfaces in the kernel nodes of each executable graph, so that a
 * launch of the graph counts as a use of them. Where a node's handles cannot be known, it notes
 * TD_GAP_GRAPH.
 */
#include "calls.h"

#include <sys/mman.h>

/* This is the room for all graphs together. */
#define HANDLES 16384

/* Each of these is one handle in one node's arguments. */
static struct kept {
    struct td_node node;
    struct td_entry_ref entry;
    uint32_t kernel;
    uint16_t parameter, offset;
    bool is_switched_off;
} kept[HANDLES];
static uint32_t kept_count;

void td_keep_for_graph(struct td_node node, const struct td_entry *entry,
                       const struct td_event *given)
{
    if (kept_count == HANDLES)
        td_note_gap(TD_GAP_GRAPH);
    else
        kept[kept_count++] = (struct kept){
            node, td_ref_to(entry), given->kernel, given->parameter, given->offset, false};
}

void td_forget_graph(uint64_t graph)
{
    for (uint32_t i = kept_count; i--;)
        if (kept[i].node.graph == graph)
            kept[i] = kept[--kept_count];
}

/*
 * The program names a node by the handle that it had when the executable graph was made. After an
 * update from another graph, and inside a child graph, the recorder does not have that handle. So
 * when the program changes a node, any such use may be that node's, and all of them are dropped.
 */
static void give_up_unnamed(uint64_t graph)
{
    for (uint32_t i = kept_count; i--;)
        if (kept[i].node.graph == graph && !kept[i].node.handle) {
            kept[i] = kept[--kept_count];
            td_note_gap(TD_GAP_GRAPH);
        }
}

struct td_launch td_launch_of_node(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel)
{
    /* An old driver's kernels are known by the handles that the program has looked up itself. */
    bool prefers_kernel = kernel->kern && texdump_journal.head.code;
    CUfunction function = kernel->func && !prefers_kernel ? kernel->func : (CUfunction)kernel->kern;
    return (struct td_launch){.function = (uintptr_t)function,
                              .parameters = (uintptr_t)kernel->kernelParams,
                              .extra = (uintptr_t)kernel->extra,
                              .grid = {kernel->gridDimX, kernel->gridDimY, kernel->gridDimZ},
                              .block = {kernel->blockDimX, kernel->blockDimY, kernel->blockDimZ}};
}

static void note_kernel(const CUDA_KERNEL_NODE_PARAMS_v2 *kernel, uint64_t context,
                        struct td_node node)
{
    struct td_launch launch = td_launch_of_node(kernel);
    td_note_node(&launch, context, node);
}

/* Notes that some nodes could not be read, which matters only if the program has made a handle. */
static void lose_nodes(void)
{
    td_lock();
    if (td_counters->textures)
        td_note_gap(TD_GAP_GRAPH);
    td_unlock();
}

/* NOLINTNEXTLINE(misc-no-recursion): graphs hold graphs. */
static void learn_nodes(uint64_t graph, CUgraph source, uint64_t context, bool has_names)
{
    size_t count = 0;
    if (td_driver.cuGraphGetNodes(source, NULL, &count) || !count)
        return;
    size_t bytes = count * sizeof(CUgraphNode);
    CUgraphNode *nodes = td_map_memory(bytes);
    if (!nodes || td_driver.cuGraphGetNodes(source, nodes, &count)) {
        lose_nodes();
        count = 0;
    }
    for (size_t i = 0; i < count; i++) {
        CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
        CUDA_KERNEL_NODE_PARAMS_v2 kernel;
        CUgraph child;
        td_driver.cuGraphNodeGetType(nodes[i], &type);
        if (type == CU_GRAPH_NODE_TYPE_KERNEL &&
            !td_driver.cuGraphKernelNodeGetParams_v2(nodes[i], &kernel))
            note_kernel(&kernel, context,
                        (struct td_node){graph, has_names ? (uintptr_t)nodes[i] : 0});
        else if (type == CU_GRAPH_NODE_TYPE_GRAPH &&
                 !td_driver.cuGraphChildGraphNodeGetGraph(nodes[i], &child))
            learn_nodes(graph, child, context, false);
        else if (type == CU_GRAPH_NODE_TYPE_KERNEL || (int)type == TD_CONDITIONAL_NODE)
            lose_nodes();
    }
    if (nodes)
        munmap(nodes, bytes);
}

void td_learn_graph(uint64_t graph, CUgraph source, uint64_t context, bool is_update)
{
    /* An update leaves a node that is switched off as it is, and nothing tells which that is. */
    bool has_node_off = false;
    td_lock();
    for (uint32_t i = 0; is_update && i < kept_count; i++)
        has_node_off |= kept[i].node.graph == graph && kept[i].is_switched_off;
    td_forget_graph(graph);
    td_unlock();
    if (has_node_off)
        lose_nodes();
    else if (!td_debugger_library.segments && td_driver.cuGraphKernelNodeGetParams_v2)
        learn_nodes(graph, source, context, !is_update);
}

void td_change_node(struct td_node node, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel, uint64_t context)
{
    bool is_off = false;
    td_lock();
    give_up_unnamed(node.graph);
    for (uint32_t i = kept_count; i--;)
        if (kept[i].node.graph == node.graph && kept[i].node.handle == node.handle) {
            is_off |= kept[i].is_switched_off;
            kept[i] = kept[--kept_count];
        }
    td_unlock();
    if (!kernel) {
        lose_nodes();
        return;
    }
    note_kernel(kernel, context, node);
    td_switch_node(node, !is_off);
}

void td_switch_node(struct td_node node, bool on)
{
    td_lock();
    give_up_unnamed(node.graph);
    for (uint32_t i = 0; i < kept_count; i++)
        if (kept[i].node.graph == node.graph && kept[i].node.handle == node.handle)
            kept[i].is_switched_off = !on;
    td_unlock();
}

void td_note_graph_launch(uint64_t graph, struct td_event event)
{
    event.what = TD_WHAT_GIVEN;
    event.serial = ++texdump_journal.head.serial;
    td_counters->launches++;
    for (uint32_t i = 0; i < kept_count; i++) {
        if (kept[i].node.graph != graph || kept[i].is_switched_off)
            continue;
        event.kernel = kept[i].kernel;
        event.parameter = kept[i].parameter;
        event.offset = kept[i].offset;
        struct td_entry *entry = td_entry_at(kept[i].entry);
        if (!entry) {
            td_note_gap(TD_GAP_GRAPH);
            continue;
        }
        td_entry_use(entry, &event);
        if (texdump_journal.head.checking)
            td_suspect_dead(entry, &event);
    }
}
