/*
 * The recorder notes the program's calls to the driver in a journal. The preloaded library loads it
 * together with the driver. It runs inside other people's programs, so it lives by these rules:
 *
 * - A call's arguments, result and errno pass through unchanged, and the recorder's own calls to
 *   the driver only ask. The one exception is td_hold_back.
 * - It never calls malloc, and has no thread-local data.
 * - What it did not see is unknown. It draws no conclusion across a call that it has no row for,
 *   and when a table is full it notes a gap.
 * - It holds its one lock only over its own tables, never over a call.
 */
#ifndef TD_RECORDER_H
#define TD_RECORDER_H

#include "arithmetic.h"
#include "journal.h"
#include "launch.h"
#include "preload/library.h"

#include <errno.h>
#include <stddef.h>

extern struct td_journal texdump_journal;

/* bare.c */

void td_lock(void);
void td_unlock(void);

/* driver.c */

/* The driver's functions that the recorder calls, unwrapped. An old driver lacks some. */
#define TD_RECORDER_ASKS(X)                                                                        \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxGetId)                                                                                  \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuFuncGetName)                                                                               \
    X(cuFuncGetParamInfo)                                                                          \
    X(cuGraphChildGraphNodeGetGraph)                                                               \
    X(cuGraphGetNodes)                                                                             \
    X(cuGraphKernelNodeGetParams_v2)                                                               \
    X(cuGraphNodeGetType)                                                                          \
    X(cuKernelGetName)                                                                             \
    X(cuKernelGetParamInfo)                                                                        \
    X(cuSurfObjectDestroy)                                                                         \
    X(cuTexObjectDestroy)

extern struct td_driver_calls {
#define TD_MEMBER(name) __typeof__(name) *(name);
    TD_RECORDER_ASKS(TD_MEMBER)
#undef TD_MEMBER
} td_driver;

/* cuda-gdb's part of the driver. It has no segments unless it is loaded. */
extern struct td_library td_debugger_library;

/* stacks.c: the index of the caller's stack. Without the lock. */
uint32_t td_stack_here(void);

/* journal.c: all but the first two with the lock. */

/* The driver has just been loaded, perhaps for the second time. */
void td_begin_journal(void);
/* Zeroed memory straight from the system, or NULL. */
void *td_map_memory(size_t bytes);
/* Something went unrecorded, for a reason from enum td_gap. */
void td_note_gap(uint32_t gap);
/* The offset of this text in the journal, where it is kept once; 0 if there is no room. */
uint32_t td_text_add(const char *text);
/* The entries are numbered from 1 up to the head's `entries`. */
struct td_entry *td_entry_numbered(uint32_t index);
/* The newest of that key, which may be dead; or for TD_OBJECT_POINTER the live one around it. */
struct td_entry *td_entry_find(uint32_t object, uint64_t key, uint64_t context);
/* NULL if its place has been used again. */
struct td_entry *td_entry_at(struct td_entry_ref link);
struct td_entry_ref td_ref_to(const struct td_entry *entry);
/* The array or allocation that holds its texels, which may be itself. NULL if that is not known. */
struct td_entry *td_memory_of(struct td_entry *entry);
void td_entry_add(const struct td_entry *entry);
void td_entry_destroy(struct td_entry *entry, const struct td_event *event);
void td_entry_use(struct td_entry *entry, const struct td_event *event);
/* Whether they come from the same place, and did the same. */
bool td_repeats(const struct td_event *old, const struct td_event *event);

/* contexts.c: with the lock, except for the two that ask the driver. */

struct td_context_identity {
    uint64_t address; /* 0 if there is no such context */
    uint64_t id;
    int device;
};

/* Asks the driver about the thread's current context. */
struct td_context_identity td_identify_context(uint64_t address);
/* If another context had that address before, it has ended. */
void td_note_context(const struct td_context_identity *current);
/* The program has created it. Any other context is a device's primary one. */
void td_note_own_context(uint64_t address);
struct td_context_identity td_primary_context(int device);
/* Its objects end with it. */
void td_end_context(uint64_t address, const struct td_event *event, bool by_release);
void td_end_all_contexts(void);
/*
 * Returns whether a handle that the program destroys is kept alive, so that its number is not given
 * out again and a stale use of it can be told. It destroys the oldest such handle in its place.
 */
bool td_hold_back(struct td_entry_ref link, uint32_t object, uint64_t address);

/* order.c: all with the lock. */

/* Where a call puts its work. */
struct td_queue {
    uint64_t stream, context;
    int32_t thread;
};

/* Sets the event's `queue`. */
void td_enqueue(const struct td_queue *queue, struct td_event *event);
/* Whether the host has waited for it. */
bool td_has_finished(const struct td_event *event);
/* The second must be the latest in its stream. */
bool td_comes_before(const struct td_event *first, const struct td_event *second);
void td_finish_all(void);
void td_finish_stream(const struct td_queue *queue);
void td_record_event(const struct td_queue *queue, uint64_t event);
/* With no queue, it is the host that waits. */
void td_await_event(const struct td_queue *queue, uint64_t event);
/* Asking the driver later would ruin a graph capture. */
void td_note_stream(uint64_t stream, bool blocking);

/* captures.c: all with the lock. */

/* Returns whether the stream was not capturing yet. NULL stands for one whose end goes unseen. */
bool td_begin_capture(const struct td_queue *queue);
void td_end_capture(const struct td_queue *queue);
/* Those of a context; of all, for 0. */
void td_end_captures(uint64_t context);

/* done.c: with the lock, but td_note_work needs none. */

/* The latest call may have left work on the GPU. */
void td_note_work(uint64_t context);
void td_note_done(uint64_t serial, uint64_t context);
bool td_is_idle(void);

/* suspicion.c: all with the lock. */

/* A repeat is only counted. NULL if there is no room. */
struct td_incident *td_incident_add(uint32_t kind, const struct td_event *event,
                                    const struct td_event *cause, const struct td_entry *entry);
/* A call reads a range of `memory`, for a texture or for the memory of one. */
void td_suspect_write(const struct td_entry *texture, const struct td_entry *memory,
                      struct td_range range, const struct td_event *reading);
bool td_suspect_dead(struct td_entry *texture, const struct td_event *given);
void td_suspect_given(struct td_entry *texture);
void td_suspect_destroyed(struct td_entry *texture, const struct td_event *event);

/* check.c and guard.c: without the lock. Outside `texdump check` they do nothing. */

/* It is changed with the lock. */
extern struct td_counters *td_counters;

void td_set_check_socket(const char *path);
void td_await_debugger(void);
/* For the child of a fork, which must leave its parent's counters alone. */
void td_stop_checking(void);
/* Stops in the debugger, if there is news for it. One that has detached is called back first. */
void td_tell_debugger(bool at_exit);
void td_guard_against_breakpoints(void);

/* launches.c and graphs.c */

/* Reads the program's memory, which is the recorder's own. */
extern const struct td_word_reader td_own_memory;

struct td_node {
    uint64_t graph;  /* a CUgraphExec */
    uint64_t handle; /* 0 if the program does not know the node by the handle that was seen */
};

/* Without the lock. The first returns the head's `watch` if that may want this kernel, or 0. */
uint32_t td_note_launch(const struct td_launch *launch, const struct td_queue *queue,
                        struct td_event *event);
void td_pass_kernel(CUfunction function, uint32_t watch);
void td_note_node(const struct td_launch *launch, uint64_t context, struct td_node node);
void td_learn_graph(uint64_t graph, CUgraph source, uint64_t context, bool is_update);
/* `kernel` is NULL for a node that has become another graph. */
void td_change_node(struct td_node node, const CUDA_KERNEL_NODE_PARAMS_v2 *kernel,
                    uint64_t context);
void td_switch_node(struct td_node node, bool on);

/* With the lock. After the first, a function's handle may be given to another kernel. */
void td_forget_kernels(void);
void td_keep_for_graph(struct td_node node, const struct td_entry *entry,
                       const struct td_event *given);
void td_forget_graph(uint64_t graph);
void td_note_graph_launch(uint64_t graph, struct td_event event);

#endif
