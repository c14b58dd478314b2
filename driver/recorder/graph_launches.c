/*
 * Counts the kernels of each launch of a graph, and offers them to a `--kernel` watch: one by one
 * if the graph can be divided, and otherwise as one step.
 */
#include "executables.h"

#include <sys/mman.h>

/* A graph whose kernels are not known is counted, and matched, under this name. */
#define GRAPH_NAME "graph"

/* This is a launch, and what is known of it. */
struct known_launch {
    struct td_graph_launch launch;
    const struct td_executable_node *nodes;
    uint32_t count; /* of those nodes; 0 if they are not known */
    uint32_t unseen;
    uint32_t own_place; /* that of GRAPH_NAME in the tally, if anything is unseen */
    uint64_t index;
};

static void count_kernels(struct known_launch *known)
{
    static uint32_t own_place;
    td_lock();
    known->index = td_next_launch();
    for (uint32_t i = 0; i < known->count; i++)
        if (td_runs_kernel(&known->nodes[i]))
            td_count_launch(known->nodes[i].place);
    if (known->unseen) {
        own_place = own_place ? own_place : td_tally_place(td_text_add(GRAPH_NAME));
        known->own_place = own_place;
        td_note_unseen(known->unseen);
        if (known->index == td_next_launch())
            td_count_launch(own_place);
    }
    td_unlock();
}

static uint32_t count_wanted(const struct known_launch *known)
{
    uint32_t wanted = 0;
    for (uint32_t i = 0; texdump_watch.round && i < known->count; i++)
        wanted += td_runs_kernel(&known->nodes[i]) && td_is_wanted(known->nodes[i].place);
    return wanted ? wanted : known->unseen && td_is_wanted(known->own_place);
}

/* The debugger looks handles up in the launching thread's context. In another they differ. */
static bool is_elsewhere(const struct known_launch *known, const struct td_executable_node *node)
{
    return td_runs_kernel(node) && node->context != known->launch.call->queue.context;
}

static struct td_node_kernel kernel_of(const struct known_launch *known,
                                       const struct td_executable_node *node)
{
    struct td_node_kernel kernel = node->kernel;
    kernel.launch.stream = known->launch.call->queue.stream;
    kernel.arguments += (uintptr_t)known->launch.graph->arguments.memory;
    kernel.has_arguments &= !is_elsewhere(known, node);
    return kernel;
}

static struct td_offer offer_of(const struct known_launch *known, enum td_offered kind)
{
    return (struct td_offer){.kind = kind,
                             .launch.stream = known->launch.call->queue.stream,
                             .index = known->index,
                             .stack = known->launch.call->event.stack,
                             .unseen = known->unseen};
}

static CUresult launch_as_one_step(const struct known_launch *known, enum td_whole why)
{
    struct td_offer offer = offer_of(known, TD_OFFERED_GRAPH);
    size_t bytes = known->count * sizeof(struct td_node_kernel);
    struct td_node_kernel *kernels = bytes ? td_map_memory(bytes) : NULL;
    for (uint32_t i = 0; kernels && i < known->count; i++)
        if (td_runs_kernel(&known->nodes[i]))
            kernels[offer.kernel_count++] = kernel_of(known, &known->nodes[i]);
    offer.kernels = (uintptr_t)kernels;
    offer.unseen |= bytes && !kernels ? TD_UNSEEN_UNREADABLE : 0;
    offer.whole = why;
    td_offer(&offer, TD_STAGE_BEFORE);
    if (kernels)
        munmap(kernels, bytes);
    return td_offer_result(&offer, td_launch_whole(&known->launch));
}

/* Each kernel that is offered runs alone, and the nodes between two of those run together. */
static CUresult launch_divided(const struct known_launch *known)
{
    const struct td_graph_launch *launch = &known->launch;
    CUresult result = CUDA_SUCCESS;
    uint64_t next_index = known->index;
    uint32_t done = 0;
    for (uint32_t i = 0; !result && i < known->count; i++) {
        if (!td_runs_kernel(&known->nodes[i]))
            continue;
        uint64_t index = next_index++;
        if (!td_must_offer(known->nodes[i].place) || (result = td_run_nodes(launch, done, i)))
            continue;
        struct td_node_kernel kernel = kernel_of(known, &known->nodes[i]);
        struct td_offer offer = offer_of(known, TD_OFFERED_NODE);
        offer.index = index;
        offer.kernels = (uintptr_t)&kernel;
        offer.kernel_count = 1;
        bool observes = td_offer(&offer, TD_STAGE_BEFORE) & TD_REPLY_OBSERVE;
        done = i + 1;
        result = td_end_offer(&offer, observes ? td_run_observed_node(launch, i, &offer)
                                               : td_run_nodes(launch, i, done));
    }
    if (!result)
        result = td_run_nodes(launch, done, known->count);
    return td_end_divided_launch(launch, &result) ? result
                                                  : launch_as_one_step(known, TD_WHOLE_REFUSED);
}

static CUresult launch_wanted(const struct known_launch *known, enum td_whole why)
{
    for (uint32_t i = 0; !why && i < known->count; i++)
        if (is_elsewhere(known, &known->nodes[i]))
            why = TD_WHOLE_UNSEEN;
    if (why)
        return launch_as_one_step(known, why);
    /* The debugger may have left, or the watch's condition may not hold. */
    struct td_offer offer = offer_of(known, TD_OFFERED_GRAPH);
    if (!(td_offer(&offer, TD_STAGE_DIVIDE) & TD_REPLY_YES))
        return td_launch_whole(&known->launch);
    return td_prepare_pieces(&known->launch) ? launch_divided(known)
                                             : launch_as_one_step(known, TD_WHOLE_REFUSED);
}

CUresult td_launch_graph(const struct td_wrapped *wrapped, const struct td_passed *passed,
                         const struct call *call)
{
    if (td_is_captured(&call->queue))
        return td_make(wrapped, passed);
    int error = errno;
    struct td_executable *graph = td_take_executable(number(call, ARG_EXECUTABLE));
    struct known_launch known = {.launch = {.graph = graph,
                                            .wrapped = wrapped,
                                            .passed = passed,
                                            .call = call,
                                            .stream = (CUstream)call->queue.stream},
                                 .unseen = td_unseen_of(graph)};
    if (graph && !(known.unseen & TD_UNSEEN_ALL)) {
        known.nodes = td_nodes_of(graph);
        known.count = graph->count;
    }
    count_kernels(&known);
    enum td_whole why = graph ? td_begin_graph_launch(&known.launch) : TD_WHOLE_UNSEEN;
    uint32_t wanted = count_wanted(&known);
    errno = error;
    CUresult result = td_is_sampling()              ? td_sample_graph(&known.launch, why)
                      : wanted && !td_skips(wanted) ? launch_wanted(&known, why)
                                                    : td_launch_whole(&known.launch);
    td_release_executable(graph);
    return result;
}
