/*
 * Observes the kernels of a graph. A piece of its clone (clones.c) is launched in its place, with
 * twins for the functions of its kernel nodes. Those are put back once the piece has been made.
 */
#include "executables.h"

/* One launch of a graph takes no more tickets than this, and the next goes on where it has ended.
 */
#define MOST_OBSERVED_NODES (TD_MOST_TICKETS / 2)

/* Lists a node's arguments, as nodes.c has kept them. */
static void find_arguments(const struct td_executable *graph, const struct td_executable_node *node,
                           struct td_twin_launch *twin)
{
    char *kept = (char *)graph->arguments.memory + node->kernel.arguments;
    const struct td_parameter *places = (const struct td_parameter *)kept;
    twin->launch = node->kernel.launch;
    twin->shared_bytes = node->shared_bytes;
    twin->has_neighbours = graph->has_branches;
    twin->parameter_count = node->kernel.count;
    for (uint32_t i = 0; i < node->kernel.count; i++)
        twin->parameters[i] = kept + node->kernel.count * sizeof *places + places[i].offset;
}

static CUresult set_function(const struct td_executable_node *node, struct td_twin_launch *twin,
                             CUfunction function)
{
    const uint32_t *grid = twin->launch.grid, *block = twin->launch.block;
    CUDA_KERNEL_NODE_PARAMS_v2 kernel = {.func = function,
                                         .gridDimX = grid[0],
                                         .gridDimY = grid[1],
                                         .gridDimZ = grid[2],
                                         .blockDimX = block[0],
                                         .blockDimY = block[1],
                                         .blockDimZ = block[2],
                                         .sharedMemBytes = twin->shared_bytes,
                                         .kernelParams = twin->parameters};
    return td_driver.cuGraphKernelNodeSetParams_v2(node->in_clone, &kernel);
}

/* Gives a node of the clone its twin, or else gives up its ticket. Call it while preparing. */
__attribute__((noinline)) static struct td_why_unobserved
put_twin_in(const struct td_graph_launch *launch, struct td_executable_node *node)
{
    struct td_twin_launch twin;
    find_arguments(launch->graph, node, &twin);
    struct td_why_unobserved why = td_prepare_twin(node->ticket, launch->call, &twin);
    CUresult result =
        why.reason ? CUDA_SUCCESS : set_function(node, &twin, node->ticket->twin->function);
    why = result ? td_because(TD_UNOBSERVED_REFUSED, result) : why;
    if (why.reason) {
        td_give_up_ticket(node->ticket, launch->stream, why);
        node->ticket = NULL;
    }
    return why;
}

/* Ends the observation of a node, whose piece has been launched with this result. */
__attribute__((noinline)) static void take_twin_out(const struct td_graph_launch *launch,
                                                    struct td_executable_node *node,
                                                    CUresult result)
{
    struct td_twin_launch twin;
    find_arguments(launch->graph, node, &twin);
    if (set_function(node, &twin, node->ticket->twin->original))
        launch->graph->is_clone_spoilt = true;
    if (result && !td_is_fault(result))
        td_give_up_ticket(node->ticket, launch->stream, td_because(TD_UNOBSERVED_REFUSED, result));
    else
        td_send_notes(node->ticket, launch->stream);
    node->ticket = NULL;
}

/*
 * Runs the nodes from `*done` up to `end`, and advances `*done` past those that it has launched. An
 * earlier node may change a variable, so the graph is cut before each twin that has copies.
 */
static CUresult run_pieces(const struct td_graph_launch *launch, uint32_t *done, uint32_t end)
{
    for (uint32_t i = *done; i <= end; i++) {
        const struct td_ticket *ticket = i < end ? td_nodes_of(launch->graph)[i].ticket : NULL;
        if (i < end && !(ticket && ticket->twin->has_copies))
            continue;
        CUresult result = td_run_nodes(launch, *done, i);
        *done = result ? *done : i;
        result = result || !ticket ? result : td_copy_variables(ticket->twin, launch->stream);
        if (result)
            return result;
    }
    return CUDA_SUCCESS;
}

/* Does so, and ends the preparing and the nodes' observations. */
static CUresult run_prepared(const struct td_graph_launch *launch, uint32_t *done, uint32_t end)
{
    uint32_t first = *done;
    bool is_first = td_end_loading();
    CUresult result = run_pieces(launch, done, end);
    if (is_first)
        td_end_preparing();
    for (uint32_t i = first; i < end; i++)
        if (td_nodes_of(launch->graph)[i].ticket)
            take_twin_out(launch, &td_nodes_of(launch->graph)[i],
                          i < *done ? CUDA_SUCCESS : result);
    return result;
}

/* Where a piece with twins could not be launched, the program's own kernels run in their place. */
static CUresult make_good(const struct td_graph_launch *launch, uint32_t done, uint32_t end,
                          CUresult result)
{
    bool can = result && !td_is_fault(result) && !launch->graph->is_clone_spoilt;
    return can ? td_run_nodes(launch, done, end) : result;
}

CUresult td_run_observed_node(const struct td_graph_launch *launch, uint32_t index,
                              struct td_offer *offer)
{
    struct td_executable_node *node = &td_nodes_of(launch->graph)[index];
    if (!td_begin_preparing()) {
        offer->unobserved = td_because(TD_UNOBSERVED_BUSY, 0);
        return td_run_nodes(launch, index, index + 1);
    }
    if ((node->ticket = td_ticket_for_offer(offer, node->kernel.name)))
        offer->unobserved = put_twin_in(launch, node);
    CUresult result = run_prepared(launch, &(uint32_t){index}, index + 1);
    if (!offer->unobserved.reason && result && !td_is_fault(result))
        offer->unobserved = td_because(TD_UNOBSERVED_REFUSED, result);
    if (offer->unobserved.reason)
        offer->observation = 0;
    return make_good(launch, index, index + 1, result);
}

static uint32_t count_kernels(const struct td_executable *graph)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < graph->count; i++)
        count += td_runs_kernel(&td_nodes_of(graph)[i]);
    return count;
}

/* Gives twins to as many nodes as it can, and returns how many have one. */
static uint32_t put_twins_in(const struct td_graph_launch *launch, struct td_launch_place *place)
{
    struct td_executable *graph = launch->graph;
    uint32_t count = 0, kernels = count_kernels(graph);
    for (uint32_t step = 0; step < graph->count && count < MOST_OBSERVED_NODES; step++) {
        graph->next_observed %= graph->count;
        struct td_executable_node *node = &td_nodes_of(graph)[graph->next_observed++];
        if (!td_runs_kernel(node))
            continue;
        td_lock();
        node->ticket = td_take_ticket(node->kernel.name);
        td_unlock();
        if (!node->ticket)
            continue;
        node->ticket->place = place;
        node->ticket->counts = !count;
        node->ticket->observation.other_kernels = kernels - 1;
        count += !put_twin_in(launch, node).reason;
    }
    return count;
}

/* Has the debugger search the tables of the kernels, as it does for any that is not observed. */
static void search_tables(const struct td_graph_launch *launch)
{
    td_search_tables(&launch->call->event);
    td_tell_debugger(false);
}

static CUresult launch_own(const struct td_graph_launch *launch)
{
    search_tables(launch);
    return td_launch_whole(launch);
}

static CUresult launch_unobserved(const struct td_graph_launch *launch,
                                  struct td_why_unobserved why)
{
    const struct td_executable *graph = launch->graph;
    td_lock();
    for (uint32_t i = 0; i < graph->count; i++)
        if (td_runs_kernel(&td_nodes_of(graph)[i]))
            td_coverage_of(td_nodes_of(graph)[i].kernel.name)->why = why;
    td_unlock();
    return launch_own(launch);
}

/* Counts a launch's kernels, and gives its place if it is to be observed. */
static struct td_launch_place *choose(const struct td_graph_launch *launch)
{
    const struct td_executable *graph = launch->graph;
    uint32_t unseen = td_unseen_of(graph);
    struct td_launch_place *place = NULL;
    td_lock();
    if (unseen) {
        td_coverage_of(0)->launches++;
        td_coverage_of(0)->why = td_because(TD_UNOBSERVED_GRAPH, TD_WHOLE_UNSEEN);
    }
    if (!(unseen & TD_UNSEEN_ALL)) {
        for (uint32_t i = 0; i < graph->count; i++)
            if (td_runs_kernel(&td_nodes_of(graph)[i]))
                td_coverage_of(td_nodes_of(graph)[i].kernel.name)->launches++;
        place = td_choose_graph(&launch->call->event, graph->handle, graph->version,
                                launch->call->launch->is_suspect);
    }
    td_unlock();
    return place;
}

CUresult td_sample_graph(const struct td_graph_launch *launch, enum td_whole why)
{
    struct td_launch_place *place = choose(launch);
    if (!place)
        return launch_own(launch);
    if (why || !td_prepare_pieces(launch))
        return launch_unobserved(launch,
                                 td_because(TD_UNOBSERVED_GRAPH, why ? why : TD_WHOLE_REFUSED));
    if (!td_begin_preparing())
        return launch_unobserved(launch, td_because(TD_UNOBSERVED_BUSY, 0));
    uint32_t twins = put_twins_in(launch, place);
    if (!twins) {
        td_end_preparing();
        return launch_own(launch);
    }
    if (twins < count_kernels(launch->graph))
        search_tables(launch);
    uint32_t done = 0;
    CUresult result = run_prepared(launch, &done, launch->graph->count);
    if (done)
        result = make_good(launch, done, launch->graph->count, result);
    return td_end_divided_launch(launch, &result) ? result : td_launch_whole(launch);
}
