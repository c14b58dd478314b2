/* The textures and surfaces in the kernel nodes of each executable graph. */
#include "recorder.h"

#define HANDLES 4096
#define NODES 1024
#define DRIVER(name) TD_BORROWED(TD_LIBRARY_DRIVER, name)

static struct {
    uint64_t graph;
    struct td_link_to_entry entry;
    uint32_t kernel;
    uint16_t parameter, offset;
} kept[HANDLES];
static uint32_t kept_count;

void td_keep_for_graph(uint64_t graph, const struct td_entry *entry, const struct td_event *given)
{
    if (kept_count < HANDLES)
        kept[kept_count++] = (__typeof__(*kept)){graph, td_link_to(entry), given->kernel,
                                                 given->parameter, given->offset};
}

void td_forget_graph(uint64_t graph)
{
    for (uint32_t i = kept_count; i--;)
        if (kept[i].graph == graph)
            kept[i] = kept[--kept_count];
}

void td_learn_graph(uint64_t graph, CUgraph source, uint64_t context)
{
    CUgraphNode nodes[NODES];
    size_t count = NODES;
    if (td_libraries[TD_LIBRARY_DRIVER_DEBUGGER] || !DRIVER(cuGraphKernelNodeGetParams_v2) ||
        DRIVER(cuGraphGetNodes)(source, nodes, &count))
        return;
    for (size_t i = 0; i < td_min(count, NODES); i++) {
        CUgraphNodeType type;
        CUDA_KERNEL_NODE_PARAMS_v2 node;
        if (!DRIVER(cuGraphNodeGetType)(nodes[i], &type) && type == CU_GRAPH_NODE_TYPE_KERNEL &&
            !DRIVER(cuGraphKernelNodeGetParams_v2)(nodes[i], &node))
            td_note_node(&(struct td_launch){node.func ? node.func : (CUfunction)node.kern,
                                             node.kernelParams, node.extra},
                         context, graph);
    }
}

void td_note_graph_launch(uint64_t graph, struct td_event event)
{
    event.what = TD_WHAT_GIVEN;
    event.serial = ++texdump_journal.head.serial;
    for (uint32_t i = 0; i < kept_count; i++) {
        struct td_entry *entry = kept[i].graph == graph ? td_entry_at(kept[i].entry) : NULL;
        if (!entry)
            continue;
        event.kernel = kept[i].kernel;
        event.parameter = kept[i].parameter;
        event.offset = kept[i].offset;
        td_entry_use(entry, &event);
        if (texdump_journal.head.checking)
            td_suspect_dead(entry, &event);
    }
}
