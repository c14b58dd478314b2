/*
 * The path of one call through the recorder. The program calls a wrapper (wrappers.c) in place of
 * the driver's function. intercept.c makes the real call, calls.c reads its arguments by its row in
 * call_table.c, and notes.c writes what it means into the journal. The call's state is a struct
 * call on the calling thread's stack. No function here is called with the lock, except those that
 * only read a struct call.
 */
#ifndef TD_CALLS_H
#define TD_CALLS_H

#include "call_table.h"
#include "recorder.h"

/*
 * Whatever a driver function may have been given: integers and pointers, from registers and the
 * stack, and the floating-point registers. Those beyond its real parameters hold garbage.
 */
struct td_passed {
    uint64_t words[16];
    double reals[8];
};

/* clang-format off */
#define TD_ANY_PARAMETERS                                                                          \
    uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f, uint64_t g,            \
    uint64_t h, uint64_t i, uint64_t j, uint64_t k, uint64_t l, uint64_t m, uint64_t n,            \
    uint64_t o, uint64_t p, double q, double r, double s, double t, double u, double v, double w,  \
    double x
#define TD_ANY_ARGUMENTS {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p}, {q, r, s, t, u, v, w, x}
/* clang-format on */

/* A driver function that has a wrapper. */
struct td_wrapped {
    CUresult (*function)(TD_ANY_PARAMETERS);
    const struct td_call_row *row;
    uint32_t name;   /* an offset in the journal's text */
    bool per_thread; /* stream 0 is the thread's own */
};

/* Gives the wrapper to hand out in place of a function, or the function itself if none is left. */
uintptr_t td_wrap(uintptr_t function, const struct td_call_row *row, const char *name,
                  bool per_thread);
/* Gives a function's wrapper, or 0 if it has none. A wrapper gives itself. */
uintptr_t td_wrapper_of(uintptr_t function);
/* Frees all wrappers, for a driver that has been loaded anew. */
void td_forget_wrappers(void);
/* Makes a call, and notes only what an old driver cannot be asked later. */
CUresult td_make(const struct td_wrapped *wrapped, const struct td_passed *passed);
/* Makes the call, and notes what it did. `caller` is the address to which it returns. */
CUresult td_intercept(const struct td_wrapped *wrapped, const struct td_passed *passed,
                      uintptr_t caller);

/* One call, with what has to be kept from before it until after it. */
struct call {
    struct td_driver_call made; /* its row and its arguments */
    struct td_queue queue;
    struct td_context_identity primary; /* the primary context that it may end */
    bool begins_capture;
    bool copies_to_pageable;
    uint64_t began;                 /* the last serial before it */
    struct td_noted_launch *launch; /* room for td_note_launch */
    struct td_entry_ref subject;    /* what ARG_EXISTING named beforehand, or a copy's target */
    struct td_event event;
    uint64_t tick; /* when it began, by the count in faults.c */
    bool overruns_source;
};

static inline bool has(const struct call *call, enum role role)
{
    return td_call_argument(&call->made, role);
}

/* These two give 0 if the call has no such argument. */

static inline uint64_t number(const struct call *call, enum role role)
{
    return td_call_number(&call->made, role);
}

static inline void *pointer(const struct call *call, enum role role)
{
    return (void *)number(call, role);
}

/* Puts any copy in the most general form. A memset is a copy with no source. */
CUDA_MEMCPY3D td_copy_of(const struct call *call);
/* Gives the bytes that one side of a copy spans, if that side is linear memory. */
struct td_range td_range_of_copy(const CUDA_MEMCPY3D *copy, bool source);
/* Copies the descriptors that a creation or a copy was given. */
struct td_call_arguments td_arguments_of(const struct call *call);

/*
 * These write the journal before and after the driver's function runs. A launch has the third in
 * place of the second, which gives back its result and keeps errno.
 */
void td_note_before(struct call *call);
void td_note_after(struct call *call);
CUresult td_note_launched(struct call *call, CUresult result);

/*
 * faults.c finds the launch that has crashed, under `texdump check`. Every recorded call goes to
 * the first two functions, before it is made and once it has its result.
 */
void td_await_outcome(struct call *call);
void td_note_outcome(struct call *call);
/* Tells whether an error means that a kernel has crashed. Every later call then repeats it. */
bool td_is_fault(CUresult result);

/* lending.c takes the actions from BORROW to GIVE_BACK once they have worked. It needs the lock. */
void td_note_lending(struct call *call);

/* misuse.c looks at a call's arguments before the driver can crash on them. */

/* Checks that a call destroys an object of its kind. `entry` is what it names. Needs the lock. */
void td_suspect_destruction(const struct call *call, const struct td_entry *entry);
/* Tells whether a copy reads a block of packed rows with a larger pitch. It takes the lock. */
bool td_overruns_source(const CUDA_MEMCPY3D *copy);

/* Asks the driver whether a copy in a stream goes to pageable memory, for which the host waits. */
bool td_copies_to_pageable(const struct call *call);
/* Notes the order of a copy or a memset that has been made, and its accesses. It needs the lock. */
void td_note_transfer(struct call *call);

/*
 * Each of these makes a call, with all that a `--kernel` watch needs around it. The last takes the
 * actions from SET_GRAPH to SET_COPY_NODE.
 */
CUresult td_launch_graph(const struct td_wrapped *wrapped, const struct td_passed *passed,
                         const struct call *call);
CUresult td_launch_optix(const struct td_wrapped *wrapped, const struct td_passed *passed,
                         const struct call *call);
CUresult td_change_executable(const struct td_wrapped *wrapped, const struct td_passed *passed,
                              const struct call *call);
/* Notes that an unknown call may have changed any executable graph. */
void td_note_unknown_graph_change(void);

/*
 * These keep the tables that make up for an old driver, and need only the call's `made`. The second
 * is for a call that has succeeded, and takes the result of the first.
 */
uint64_t td_make_up_before(const struct call *call);
void td_make_up_after(const struct call *call, uint64_t began);

#endif
