/*
 * What a `--kernel` watch and observing know of the program's executable graphs. No call reads an
 * executable graph, and its source is usually destroyed at once. So once either has begun, nodes.c
 * copies the nodes from each source, and executables.c keeps them up to date. graph_launches.c
 * offers a launch to the debugger, as a whole or, with clones.c, kernel by kernel.
 *
 * All of these call the driver, so they run without the recorder's lock. A thread has a graph to
 * itself from td_take_executable until td_release_executable.
 */
#ifndef TD_EXECUTABLES_H
#define TD_EXECUTABLES_H

#include "observer.h"

#include <stdatomic.h>

/* With any of these, none of a graph's kernels is known. */
#define TD_UNSEEN_ALL (TD_UNSEEN_EARLY | TD_UNSEEN_CHANGE | TD_UNSEEN_UNREADABLE)

struct td_executable_node {
    /*
     * These are its handles in the graph that was instantiated, and in the last one that it was
     * read from. The first is 0 once an update has left it unsure which node that was.
     */
    uint64_t first_handle, last_handle;
    CUgraphNode in_clone;
    CUgraphNodeType type;
    uint32_t descendants; /* A child graph's nodes follow it. */
    bool is_off;
    /* The rest describe a kernel node. */
    bool is_device_updatable;
    uint64_t context;
    uint32_t place;               /* in the tally */
    struct td_node_kernel kernel; /* Its `arguments` is an offset in the graph's. */
    uint32_t shared_bytes;
    struct td_ticket *ticket; /* while it has its twin in the clone */
    size_t room;              /* the bytes that it has there */
};

/* This is memory that grows, and may then move. */
struct td_growing {
    void *memory;
    size_t bytes;
};

struct td_executable {
    uint64_t handle;
    uint64_t context; /* in which it was instantiated */
    struct td_executable *next;
    atomic_flag is_taken;
    /* The nodes are in an order in which they can be run. */
    struct td_growing nodes, arguments;
    uint32_t count;
    size_t arguments_used;
    uint32_t unseen;        /* enum td_unseen */
    bool has_unseen_switch; /* It is not known which nodes are off, and no update will tell. */
    bool has_branches;      /* Some of its nodes may run side by side. */
    bool has_special_edges; /* Some let a kernel start before the one that it depends on ends. */

    uint64_t version;       /* This counts the program's changes to it. */
    uint32_t next_observed; /* the first node to get a twin at the next observed launch */

    /* The rest are clones.c's. */
    CUgraph clone;
    uint32_t why_no_clone; /* enum td_whole */
    bool is_clone_spoilt;  /* A twin could not be taken out of it. */
    bool has_run_a_piece;  /* Until it has, the launch in hand can still be made whole. */
    bool was_launched;
    unsigned long long last_stream; /* the id of the stream of its last launch */
    bool was_divided;               /* That launch was in pieces, and `ended` marks its end. */
    CUevent ended;
    uint32_t contexts_ended; /* td_contexts_ended when the event was made */
};

static inline struct td_executable_node *td_nodes_of(const struct td_executable *graph)
{
    return graph->nodes.memory;
}

static inline bool td_runs_kernel(const struct td_executable_node *node)
{
    return node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->is_off;
}

/* nodes.c */

/*
 * Reads a graph's nodes into the places from `first` on. Where those hold nodes already, the
 * driver has just updated them from this graph.
 */
void td_read_nodes(struct td_executable *graph, uint32_t first, CUgraph source, uint64_t context);
/* Replaces a node's kernel and arguments. */
void td_read_kernel(struct td_executable *graph, struct td_executable_node *node,
                    const CUDA_KERNEL_NODE_PARAMS_v2 *kernel);
void td_free_nodes(struct td_executable *graph);

/* executables.c */

/* Gives NULL for a graph that was instantiated before a watch began. */
struct td_executable *td_take_executable(uint64_t handle);
void td_release_executable(struct td_executable *graph);
/* Gives the enum td_unseen of a graph, which may be NULL. */
uint32_t td_unseen_of(const struct td_executable *graph);

/* clones.c */

/* Notes any graph that the program has instantiated, also with no watch. */
void td_note_instantiation(uint64_t handle);
/* Clones the graph that has just been read, if a watch wants it and it can be divided. */
void td_clone_source(struct td_executable *graph, CUgraph source);
/* Makes the program's change of a node in the clone too. `node` is NULL if it is not known. */
void td_change_clone(struct td_executable *graph, const struct td_executable_node *node,
                     const struct call *call);
/* Destroys all that has been made for a graph. */
void td_end_clone(struct td_executable *graph);

/* This is one call of cuGraphLaunch. */
struct td_graph_launch {
    struct td_executable *graph;
    const struct td_wrapped *wrapped;
    const struct td_passed *passed;
    const struct call *call;
    CUstream stream;
    unsigned long long stream_id;
    bool has_stream_id;
};

/* Orders a launch after the last pieces. Returns the enum td_whole, if it has to stay whole. */
uint32_t td_begin_graph_launch(struct td_graph_launch *launch);
/* Makes the program's own call. */
CUresult td_launch_whole(const struct td_graph_launch *launch);
/* Begins a launch in pieces, and returns whether it could. It runs no node. */
bool td_prepare_pieces(const struct td_graph_launch *launch);
/* Runs the nodes from `first` up to `end`, in the program's stream. */
CUresult td_run_nodes(const struct td_graph_launch *launch, uint32_t first, uint32_t end);
/*
 * Turns the result of the last td_run_nodes into that for the program. Returns false if the driver
 * refused before any piece had run, so that the caller has to launch the graph whole.
 */
bool td_end_divided_launch(const struct td_graph_launch *launch, CUresult *result);

/* observed_graphs.c */

/* Does as td_run_nodes for one kernel node, with its twin. The offer gets the outcome. */
CUresult td_run_observed_node(const struct td_graph_launch *launch, uint32_t index,
                              struct td_offer *offer);
/* Makes a launch under `texdump check`, and observes it if it is due. `why` is what may hinder
 * that. */
CUresult td_sample_graph(const struct td_graph_launch *launch, enum td_whole why);

#endif
