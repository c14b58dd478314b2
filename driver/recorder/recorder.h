/*
 * The recorder notes the program's calls to the driver in a journal. It lives by these rules:
 *
 * - A call's arguments, result and errno pass through unchanged, and the recorder's own calls to
 *   the driver only ask.
 * - It links nothing. LD_AUDIT gives it a namespace of its own, and a second C library there would
 *   confuse debuggers; so it borrows a few functions from the program's.
 * - It never allocates. When a table is full it forgets, and marks the journal as partial.
 * - It holds its one lock only over its own tables, never over a call.
 */
#ifndef TD_RECORDER_H
#define TD_RECORDER_H

#include "arithmetic.h"
#include "journal.h"

#include <errno.h>
#include <stddef.h>

extern struct td_journal texdump_journal;

/* bare.c: what a C library would give. */

enum td_library {
    TD_LIBRARY_PROGRAM,
    TD_LIBRARY_C,
    TD_LIBRARY_DRIVER,
    TD_LIBRARY_DRIVER_DEBUGGER,
    TD_LIBRARY_COUNT,
};

struct link_map;
extern struct link_map *td_libraries[TD_LIBRARY_COUNT];

/* What a loaded library exports under this name, or NULL. */
void *td_borrow(enum td_library library, const char *name);
/* A pointer to that function, with its declared type. Each use looks it up once. */
#define TD_BORROWED(library, name)                                                                 \
    (__extension__({                                                                               \
        static void *_Atomic lent;                                                                 \
        void *borrowed = lent;                                                                     \
        if (!borrowed)                                                                             \
            lent = borrowed = td_borrow(library, #name);                                           \
        (__typeof__(name) *)borrowed;                                                              \
    }))

/* What follows `start` in `text`, or NULL if that does not start so. */
const char *td_after(const char *text, const char *start);
bool td_same(const char *text, const char *other);
int *td_errno(void);
void td_lock(void);
void td_unlock(void);

/* calls.c and intercept.c: the calls that are recorded. */

struct td_row;
/* A function of the driver's that is wrapped. */
struct td_wrapped {
    CUresult (*function)(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                         uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);
    const struct td_row *row;
    uint32_t name;   /* in the journal's text */
    bool per_thread; /* stream 0 is the thread's own */
};

/* For an exported symbol, or a name as cuGetProcAddress takes it. NULL if it is not recorded. */
const struct td_row *td_row_for(const char *name, bool exported);
const char *td_row_name(const struct td_row *row);
CUresult td_intercept(const struct td_wrapped *wrapped, const uint64_t *arguments);

/* audit.c: the function to hand out in place of this one. */
void *td_wrap(void *function, const struct td_row *row, bool per_thread);

/* stacks.c: the index of the caller's stack. Without the lock. */
uint32_t td_stack_here(void);

/* journal.c: all with the lock. */

uint32_t td_text_add(const char *text);
/* The newest of that key, which may be dead; or for TD_OBJECT_POINTER the live one around it. */
struct td_entry *td_entry_find(uint32_t object, uint64_t key, uint64_t context);
/* NULL if its place has been used again. */
struct td_entry *td_entry_at(struct td_link_to_entry link);
struct td_link_to_entry td_link_to(const struct td_entry *entry);
/* The array or allocation that holds its texels, which may be itself. NULL if that is not known. */
struct td_entry *td_memory_of(struct td_entry *entry);
void td_entry_add(const struct td_entry *entry);
void td_entry_destroy(struct td_entry *entry, const struct td_event *event);
void td_entry_use(struct td_entry *entry, const struct td_event *event);
/* Whether they come from the same place, and did the same. */
bool td_repeats(const struct td_event *old, const struct td_event *event);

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
void td_note_capture(bool begins);
bool td_is_capturing(void);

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

/* check.c: without the lock, but for td_drop_held. */

void td_await_debugger(void);
/* Stops in the debugger, if there is news for it. */
void td_report(bool at_exit);
/* Whether a handle that is being destroyed is kept alive, so that its number is not used again. */
bool td_hold_back(struct td_link_to_entry link, uint32_t object, uint64_t context);
/* Those of a context that has ended; of all, for 0. */
void td_drop_held(uint64_t context);

/* children.c */

const char *td_own_path(void);
/* The function to hand out in place of one of the C library's. */
void *td_wrap_starter(const char *name, void *function);

/* launches.c */

struct td_launch {
    CUfunction function;
    void **parameters;
    void **extra;
};

/* Without the lock. The first returns the head's `watch` if that may want this kernel, or 0. */
uint32_t td_note_launch(const struct td_launch *launch, const struct td_queue *queue,
                        struct td_event *event);
void td_pass_kernel(CUfunction function, uint32_t watch);
void td_note_node(const struct td_launch *node, uint64_t context, uint64_t graph);
/* With it. A function's handle may now be given to another. */
void td_forget_kernels(void);

/* graphs.c: `graph` is a CUgraphExec. With the lock, but for td_learn_graph. */

void td_learn_graph(uint64_t graph, CUgraph source, uint64_t context);
void td_keep_for_graph(uint64_t graph, const struct td_entry *entry, const struct td_event *given);
void td_forget_graph(uint64_t graph);
void td_note_graph_launch(uint64_t graph, struct td_event event);

#endif
