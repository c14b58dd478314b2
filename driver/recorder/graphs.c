/*
 * Remembers what the kernel nodes of each executable graph are given, so that a launch of the graph
 * counts as a use of it. Where a node's handles cannot be known, it notes TD_GAP_GRAPH.
 */
#include "observer.h"
#include "verdicts.h"

#include <sys/mman.h>

/* This is the room for all graphs together. Only handles may take the second half of it. */
#define WORDS 32768
#define GRAPHS 1024

/* Each of these is one word in one node's arguments or, with no entry, the node's kernel. */
static struct kept {
    struct td_node node;
    struct td_entry_ref entry;
    uint64_t address, function;
    uint32_t kernel;
    uint16_t parameter, offset;
    bool is_member, is_switched_off;
} kept[WORDS];
static uint32_t kept_count;

/* By hash, this is what is known of a graph's nodes. One that is not here may do anything. */
static struct traits {
    uint64_t graph;
    bool shows_writes; /* It has only kernels, and all their arguments are kept. */
    bool shows_order;  /* No node waits for, or signals, anything outside the graph. */
    bool was_launched;
} traits[GRAPHS];

static struct traits *traits_of(uint64_t graph)
{
    static struct traits unknown;
    struct traits *found = &traits[td_hash(graph, GRAPHS)];
    unknown = (struct traits){0};
    return found->graph == graph ? found : &unknown;
}

void td_note_unseen_writes(uint64_t graph)
{
    traits_of(graph)->shows_writes = false;
}

void td_keep_for_graph(struct td_node node, const struct td_entry *entry,
                       const struct td_event *given, uint64_t function)
{
    bool is_handle = entry && entry->object <= TD_OBJECT_SURFACE;
    bool judges_writes = texdump_journal.head.checking || texdump_observing;
    bool is_kept = is_handle ? kept_count < WORDS
                             : judges_writes && td_counters->textures && kept_count < WORDS / 2;
    if (is_kept)
        kept[kept_count++] = (struct kept){node,          td_ref_to(entry), given->address,
                                           function,      given->kernel,    given->parameter,
                                           given->offset, given->is_member, false};
    else
        td_note_unseen_writes(node.graph);
    if (!is_kept && is_handle)
        td_note_gap(TD_GAP_GRAPH);
}

void td_forget_graph(uint64_t graph)
{
    *traits_of(graph) = (struct traits){0};
    for (uint32_t i = kept_count; i--;)
        if (kept[i].node.graph == graph)
            kept[i] = kept[--kept_count];
}

static bool has_handle(const struct kept *word)
{
    return word->entry.index && !word->address;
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
            if (has_handle(&kept[i]))
                td_note_gap(TD_GAP_GRAPH);
            td_note_unseen_writes(graph);
            kept[i] = kept[--kept_count];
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
static void lose_nodes(uint64_t graph)
{
    td_lock();
    *traits_of(graph) = (struct traits){0};
    if (td_counters->textures)
        td_note_gap(TD_GAP_GRAPH);
    td_unlock();
}

static void note_other_node(uint64_t graph, CUgraphNodeType type)
{
    td_lock();
    struct traits *known = traits_of(graph);
    known->shows_writes &= type == CU_GRAPH_NODE_TYPE_EMPTY;
    known->shows_order &= type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
                          type == CU_GRAPH_NODE_TYPE_MEMSET;
    td_unlock();
}

/* NOLINTNEXTLINE(misc-no-recursion): graphs hold graphs. */
static void learn_nodes(uint64_t graph, CUgraph source, uint64_t context, bool has_names)
{
    size_t count = 0;
    if (td_driver.cuGraphGetNodes(source, NULL, &count) || !count) {
        note_other_node(graph, CU_GRAPH_NODE_TYPE_GRAPH);
        return;
    }
    size_t bytes = count * sizeof(CUgraphNode);
    CUgraphNode *nodes = td_map_memory(bytes);
    if (!nodes || td_driver.cuGraphGetNodes(source, nodes, &count)) {
        lose_nodes(graph);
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
            lose_nodes(graph);
        else
            note_other_node(graph, type);
    }
    if (nodes)
        munmap(nodes, bytes);
}

void td_learn_graph(uint64_t graph, CUgraph source, uint64_t context, bool is_update)
{
    /* An update leaves a node that is switched off as it is, and nothing tells which that is. */
    bool has_node_off = false;
    bool can_ask = !td_debugger_library.segments && td_driver.cuGraphKernelNodeGetParams_v2;
    td_lock();
    for (uint32_t i = 0; is_update && i < kept_count; i++)
        has_node_off |= kept[i].node.graph == graph && kept[i].is_switched_off;
    bool was_launched = is_update && (traits_of(graph)->was_launched || !traits_of(graph)->graph);
    td_forget_graph(graph);
    traits[td_hash(graph, GRAPHS)] = (struct traits){graph, can_ask, can_ask, was_launched};
    td_unlock();
    if (has_node_off)
        lose_nodes(graph);
    else if (can_ask)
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
        lose_nodes(node.graph);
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

/* These are the three passes over a graph's words. Any node's write may come before any read. */
enum pass {
    PASS_WRITES,
    PASS_TEXTURES,
    PASS_KERNELS,
};

/* Returns whether the word stands for a kernel that ought to be observed. */
static bool presume_word(const struct kept *word, enum pass pass, struct td_event event,
                         uint64_t context)
{
    struct td_entry *entry = td_entry_at(word->entry);
    event.kernel = word->kernel;
    bool is_suspect = !word->entry.index && pass == PASS_KERNELS &&
                      td_presume_the_rest(&event, word->function, context);
    if (!entry && has_handle(word))
        td_note_gap(TD_GAP_GRAPH);
    /* A graph may keep an address whose memory has been allocated anew. */
    entry = word->address ? td_entry_find(TD_OBJECT_POINTER, word->address, 0) : entry;
    if (!entry || pass != (entry->object == TD_OBJECT_TEXTURE ? PASS_TEXTURES : PASS_WRITES))
        return is_suspect;
    event.parameter = word->parameter;
    event.offset = word->offset;
    event.is_member = word->is_member;
    event.address = word->address;
    event.grounds = td_grounds_of(&event);
    td_presume_use(entry, event);
    return is_suspect;
}

bool td_note_graph_launch(uint64_t graph, const struct td_queue *queue, struct td_event *event)
{
    struct td_journal_head *head = &texdump_journal.head;
    struct traits *known = traits_of(graph);
    event->what = TD_WHAT_GIVEN;
    event->serial = ++head->serial;
    /* CUDA orders a graph's launch after its last one, as if the graph were an event. */
    if (known->shows_order && known->was_launched)
        td_await_event(queue, graph);
    if (known->shows_order) {
        td_enqueue(queue, event);
        td_record_event(queue, graph);
    }
    known->was_launched = true;
    if (!known->shows_writes)
        head->opaque_copy = head->serial + 1;
    td_begin_launch(event, TD_LAUNCHED_GRAPH);
    bool is_suspect = false;
    for (enum pass pass = PASS_WRITES; pass <= PASS_KERNELS; pass++)
        for (uint32_t i = 0; i < kept_count; i++)
            if (kept[i].node.graph == graph && !kept[i].is_switched_off)
                is_suspect |= presume_word(&kept[i], pass, *event, queue->context);
    return is_suspect;
}

void td_note_graph_launched(uint64_t graph, const struct td_queue *queue)
{
    const struct traits *known = traits_of(graph);
    td_note_work(queue->context);
    if (!known->shows_writes)
        texdump_journal.head.opaque_copy = texdump_journal.head.serial;
    if (!known->shows_order)
        td_finish_all();
}
