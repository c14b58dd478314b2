/*
 * The path of one call through the recorder. A wrapper (wrappers.c) takes it in place of the
 * driver, intercept.c makes it, calls.c reads its arguments by its row in the table, and notes.c
 * writes what it means into the journal.
 */
#ifndef TD_CALLS_H
#define TD_CALLS_H

#include "call_table.h"
#include "recorder.h"

/* Whatever a function may have been given. */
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

/* A function of the driver's that is wrapped. */
struct td_wrapped {
    CUresult (*function)(TD_ANY_PARAMETERS);
    const struct td_call_row *row;
    uint32_t name;   /* in the journal's text */
    bool per_thread; /* stream 0 is the thread's own */
};

/* Gives the function to hand out in place of this one. Without the lock. */
uintptr_t td_wrap(uintptr_t function, const struct td_call_row *row, const char *name,
                  bool per_thread);
/* 0 if it has none. */
uintptr_t td_wrapper_of(uintptr_t function);
void td_forget_wrappers(void);
/* Makes the call, and notes what it did. `caller` is the address to which it returns. */
CUresult td_intercept(const struct td_wrapped *wrapped, const struct td_passed *passed,
                      uintptr_t caller);

/* One call, with what has to be kept from before it until after it. */
struct call {
    struct td_driver_call made;
    struct td_queue queue;
    struct td_context_identity primary; /* the one that it may end */
    bool begins_capture;
    uint64_t began;              /* the last serial before it */
    uint32_t watch;              /* that may want this launch */
    struct td_entry_ref subject; /* what ARG_EXISTING named before the call */
    struct td_event event;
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

/* A set is a copy from nowhere. */
CUDA_MEMCPY3D td_copy_of(const struct call *call);
struct td_call_arguments td_arguments_of(const struct call *call);

void td_note_before(struct call *call);
void td_note_after(struct call *call);

#endif
