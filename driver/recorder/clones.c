/*
 * Runs a launch of a graph in pieces, so that a watch can look between its kernels. Observing runs
 * it as one piece (observed_graphs.c).
 *
 * A private clone of the source is given every change that the program makes to its executable
 * graph, which is itself never changed. A piece is a copy of that clone with the other nodes taken
 * out. It is instantiated, launched once in the program's stream, and destroyed, which CUDA puts
 * off until it has ended. So each node runs once, with all its attributes, after those that it
 * depends on.
 *
 * It would be cheaper to switch nodes off than to take them out. But with driver 580 on a busy GPU,
 * a graph with such nodes can hang, crash or give wrong results. So no piece has one.
 *
 * The clone holds references to the graph's user objects, as the program's executable graph does.
 * It is destroyed when that is updated or destroyed.
 */
#include "executables.h"

#include <string.h>
#include <sys/mman.h>

/*
 * A kernel can launch such a graph to run when its own graph has ended, which would then be at the
 * end of a piece.
 */
static _Atomic bool has_device_graphs;

static bool driver_can_divide(void)
{
    return td_driver.cuGraphExecGetFlags && td_driver.cuStreamGetId &&
           !td_debugger_library.segments;
}

void td_note_instantiation(uint64_t handle)
{
    cuuint64_t flags = 0;
    if (driver_can_divide() && (td_driver.cuGraphExecGetFlags((CUgraphExec)handle, &flags) ||
                                flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH))
        has_device_graphs = true;
}

static void drop_clone(struct td_executable *graph, enum td_whole why)
{
    graph->why_no_clone = why;
    if (!graph->clone)
        return;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    td_driver.cuGraphDestroy(graph->clone);
    td_exchange_mode(mode);
    graph->clone = NULL;
    graph->is_clone_spoilt = false;
}

void td_end_clone(struct td_executable *graph)
{
    drop_clone(graph, TD_WHOLE_UNWANTED);
    /* The event may have gone with its context. */
    if (graph->ended && graph->contexts_ended == td_contexts_ended)
        td_driver.cuEventDestroy(graph->ended);
}

static bool does_work(const struct td_executable_node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL || node->type == CU_GRAPH_NODE_TYPE_MEMCPY ||
           node->type == CU_GRAPH_NODE_TYPE_MEMSET;
}

static enum td_whole why_whole(const struct td_executable *graph)
{
    if (td_unseen_of(graph))
        return TD_WHOLE_UNSEEN;
    if (!driver_can_divide())
        return td_debugger_library.segments ? TD_WHOLE_CUDA_GDB : TD_WHOLE_REFUSED;
    for (uint32_t i = 0; i < graph->count; i++) {
        const struct td_executable_node *node = &td_nodes_of(graph)[i];
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->kernel.has_arguments)
            return TD_WHOLE_UNSEEN;
        if (td_is_sampling() && td_runs_kernel(node) && node->context != graph->context)
            return TD_WHOLE_UNSEEN;
        if (!does_work(node) && node->type != CU_GRAPH_NODE_TYPE_EMPTY)
            return TD_WHOLE_NODES;
    }
    if (graph->has_special_edges)
        return TD_WHOLE_NODES;
    /* Kernels on two branches may wait for each other, and would never end if run in turn. */
    if (graph->has_branches && !td_is_sampling())
        return TD_WHOLE_BRANCHES;
    return has_device_graphs ? TD_WHOLE_DEVICE : TD_WHOLE_NOT;
}

static bool is_wanted(const struct td_executable *graph)
{
    const struct td_executable_node *nodes = td_nodes_of(graph);
    for (uint32_t i = 0; i < graph->count; i++)
        if (nodes[i].type == CU_GRAPH_NODE_TYPE_KERNEL && td_is_wanted(nodes[i].place))
            return true;
    return td_is_sampling();
}

void td_clone_source(struct td_executable *graph, CUgraph source)
{
    drop_clone(graph, TD_WHOLE_UNWANTED);
    if (why_whole(graph) || !is_wanted(graph))
        return;
    CUgraph clone = NULL;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = td_driver.cuGraphClone(&clone, source);
    td_exchange_mode(mode);
    graph->clone = result ? NULL : clone;
    struct td_executable_node *nodes = td_nodes_of(graph);
    for (uint32_t i = 0; !result && i < graph->count; i++)
        result = td_driver.cuGraphNodeFindInClone(&nodes[i].in_clone,
                                                  (CUgraphNode)nodes[i].last_handle, clone);
    if (result)
        drop_clone(graph, TD_WHOLE_REFUSED);
}

/* Makes the program's change to a node of the clone. */
static CUresult change_node(const struct td_executable_node *node, const struct call *call)
{
    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel = pointer(call, ARG_KERNEL_NODE);
    if (kernel) {
        /* The first version of this struct ends before `kern`, which counts only with no `func`. */
        CUDA_KERNEL_NODE_PARAMS_v2 whole = {0};
        memcpy(&whole, kernel, kernel->func ? offsetof(__typeof__(whole), kern) : sizeof whole);
        return td_driver.cuGraphKernelNodeSetParams_v2(node->in_clone, &whole);
    }
    if (has(call, ARG_ANY_NODE))
        return td_driver.cuGraphNodeSetParams(node->in_clone, pointer(call, ARG_ANY_NODE));
    return node->type == CU_GRAPH_NODE_TYPE_MEMCPY
               ? td_driver.cuGraphMemcpyNodeSetParams(node->in_clone, pointer(call, ARG_COPY_NODE))
               : td_driver.cuGraphMemsetNodeSetParams(node->in_clone, pointer(call, ARG_COPY_NODE));
}

void td_change_clone(struct td_executable *graph, const struct td_executable_node *node,
                     const struct call *call)
{
    if (!graph->clone)
        return;
    if (!texdump_watch.round && !td_is_sampling())
        drop_clone(graph, TD_WHOLE_UNWANTED);
    else if (!node)
        drop_clone(graph, TD_WHOLE_UNSEEN);
    else if (change_node(node, call))
        drop_clone(graph, TD_WHOLE_REFUSED);
}

/*
 * CUDA orders each launch of an executable graph after the last one, in whichever stream that was.
 * It does not do so for pieces. An event marks the end of a launch's last piece. The program's own
 * launches have no such mark, so pieces can follow one only in the same stream.
 */
uint32_t td_begin_graph_launch(struct td_graph_launch *launch)
{
    const struct td_executable *graph = launch->graph;
    launch->has_stream_id =
        driver_can_divide() && !td_driver.cuStreamGetId(launch->stream, &launch->stream_id);
    bool is_ordered =
        !graph->was_launched || (launch->has_stream_id && launch->stream_id == graph->last_stream);
    if (!is_ordered && graph->was_divided)
        is_ordered = !td_driver.cuStreamWaitEvent(launch->stream, graph->ended, 0);
    enum td_whole why =
        texdump_watch.round || td_is_sampling() ? why_whole(graph) : TD_WHOLE_UNWANTED;
    if (why || !graph->clone)
        return why ? why : graph->why_no_clone;
    if (!launch->has_stream_id)
        return TD_WHOLE_REFUSED;
    return is_ordered ? TD_WHOLE_NOT : TD_WHOLE_STREAM;
}

static void note_launched(const struct td_graph_launch *launch, bool was_divided)
{
    launch->graph->was_launched = true;
    launch->graph->was_divided = was_divided;
    launch->graph->last_stream = launch->has_stream_id ? launch->stream_id : UINT64_MAX;
}

CUresult td_launch_whole(const struct td_graph_launch *launch)
{
    CUresult result = td_make(launch->wrapped, launch->passed);
    if (result == CUDA_SUCCESS && launch->graph)
        note_launched(launch, false);
    return result;
}

bool td_prepare_pieces(const struct td_graph_launch *launch)
{
    struct td_executable *graph = launch->graph;
    CUevent event = NULL;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    if (!graph->ended && !td_driver.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING)) {
        graph->ended = event;
        graph->contexts_ended = td_contexts_ended;
    }
    bool is_ready = graph->ended && !td_driver.cuEventRecord(graph->ended, launch->stream);
    td_exchange_mode(mode);
    graph->has_run_a_piece = false;
    if (!is_ready)
        drop_clone(graph, TD_WHOLE_REFUSED);
    return is_ready;
}

/* Adds an empty node with the edges of another, which has no more than `most` neighbours. */
static CUresult add_bypass(CUgraph piece, CUgraphNode node, size_t most)
{
    size_t bytes = most * sizeof(CUgraphNode), before = most, after = most;
    CUgraphNode bypass = NULL, *others = td_map_memory(bytes);
    if (!others)
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = td_driver.cuGraphNodeGetDependencies(node, others, &before);
    result = result ? result : td_driver.cuGraphAddEmptyNode(&bypass, piece, others, before);
    result = result ? result : td_driver.cuGraphNodeGetDependentNodes(node, others, &after);
    for (size_t i = 0; !result && i < after; i++)
        result = td_driver.cuGraphAddDependencies(piece, &bypass, &others[i], 1);
    munmap(others, bytes);
    return result;
}

static CUresult instantiate_piece(const struct td_executable *graph, uint32_t first, uint32_t end,
                                  CUgraphExec *made)
{
    const struct td_executable_node *nodes = td_nodes_of(graph);
    CUgraph piece = NULL;
    CUresult result = td_driver.cuGraphClone(&piece, graph->clone);
    if (result)
        return result;
    for (uint32_t i = 0; !result && i < graph->count; i++) {
        bool is_inside = first <= i && i < end;
        if (is_inside && !nodes[i].is_off)
            continue;
        CUgraphNode node = NULL;
        result = td_driver.cuGraphNodeFindInClone(&node, nodes[i].in_clone, piece);
        /* A node that the program has switched off still orders its neighbours. */
        if (!result && is_inside)
            result = add_bypass(piece, node, graph->count);
        result = result ? result : td_driver.cuGraphDestroyNode(node);
    }
    result = result ? result : td_driver.cuGraphInstantiateWithFlags(made, piece, 0);
    td_driver.cuGraphDestroy(piece);
    return result;
}

/*
 * Once one piece has run, the others must. So whatever would refuse them has to show beforehand.
 * That may be a lack of memory, so an earlier launch of the same nodes proves nothing.
 */
static CUresult try_all_nodes(const struct td_executable *graph)
{
    CUgraphExec made = NULL;
    CUresult result = td_driver.cuGraphInstantiateWithFlags(&made, graph->clone, 0);
    return result ? result : td_driver.cuGraphExecDestroy(made);
}

CUresult td_run_nodes(const struct td_graph_launch *launch, uint32_t first, uint32_t end)
{
    struct td_executable *graph = launch->graph;
    const struct td_executable_node *nodes = td_nodes_of(graph);
    bool is_first_of_several = !graph->has_run_a_piece && end < graph->count;
    while (first < end && (nodes[first].is_off || !does_work(&nodes[first])))
        first++;
    if (first == end)
        return CUDA_SUCCESS;
    CUgraphExec piece = NULL;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = is_first_of_several ? try_all_nodes(graph) : CUDA_SUCCESS;
    result = result ? result : instantiate_piece(graph, first, end, &piece);
    /* The program's call starts with its graph. */
    struct td_passed changed = *launch->passed;
    changed.words[0] = (uintptr_t)piece;
    result = result ? result : td_make(launch->wrapped, &changed);
    if (piece)
        td_driver.cuGraphExecDestroy(piece);
    td_exchange_mode(mode);
    graph->has_run_a_piece |= !result;
    return result;
}

bool td_end_divided_launch(const struct td_graph_launch *launch, CUresult *result)
{
    CUresult recorded = td_driver.cuEventRecord(launch->graph->ended, launch->stream);
    note_launched(launch, true);
    if (*result || launch->graph->is_clone_spoilt)
        drop_clone(launch->graph, TD_WHOLE_REFUSED);
    if (*result && !launch->graph->has_run_a_piece)
        return false;
    /*
     * After a kernel's crash every call fails in the same way. The program's own launch would have
     * returned before that, and left the error for its next call.
     */
    if (*result == recorded)
        *result = CUDA_SUCCESS;
    return true;
}
