/* The calls that are recorded, and their arguments. */
#ifndef TD_CALLS_H
#define TD_CALLS_H

#include "recorder.h"

enum action {
    CREATE,
    ALIAS, /* gives a level or plane */
    DESTROY,
    COPY,
    SET,
    LAUNCH,
    LAUNCH_GRAPH,
    END_CONTEXT,
    RESET_DEVICE,
    RELEASE_DEVICE,
    /* These need no stack. */
    UNLOAD,
    BLIND,   /* may write, and order, what its arguments do not show */
    UNKNOWN, /* has no row, so it may have done anything */
    NEW_CONTEXT,
    SET_GRAPH, /* from a CUgraph, or to nothing */
    SET_NODE,
    SWITCH_NODE,
    SYNCHRONISE,
    BEGIN_CAPTURE,
    END_CAPTURE,
    /* These matter only to `texdump check`. */
    FINISH_ALL,
    NEW_STREAM,
    FINISH_STREAM,
    RECORD,
    AWAIT,
    /* These are not noted. */
    START,
    LOOK_UP,
};

/*
 * A letter for each argument, up to the last that matters:
 *
 *   o where the result goes     k a handle or address     K the same, of what exists already
 *   R T V a resource, a sampler and a view                Y y an array's 3D or 2D descriptor
 *   l levels     n bytes, a set's elements, or flags      r rows    p pitch    q where that goes
 *   w the bytes in a row                                  c a context
 *   H D A U the destination: host or device memory, an array, or either memory   X its offset
 *   h d a u the source, likewise                          x its offset
 *   M any, in a call whose memory others can write unseen
 *   L any, in a call whose memory outlives its context
 *   2 3 a CUDA_MEMCPY2D, and a 3D one with or without peers                     S the stream
 *   g a CUgraph     N a node     F its parameters as a kernel     G the same, of any kind
 *   f P E a function, its parameters and its extras       C a launch's configuration
 */
struct td_row {
    const char *name;
    uint16_t versions; /* a bit for each N of the symbols NAME_vN that take these arguments */
    uint8_t action;
    uint8_t object; /* enum td_object; for SET, the size of an element */
    const char *arguments;
};

/* These give NULL for a function that does not matter, and a row with no name for an unknown one.
 */
const struct td_row *td_row_for_symbol(const char *name);
/* For a function that cuGetProcAddress has given, and that the driver does not export. */
const struct td_row *td_row_for_request(const char *name, int cuda_version);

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
    const struct td_row *row;
    uint32_t name;   /* in the journal's text */
    bool per_thread; /* stream 0 is the thread's own */
};

/* Gives the function to hand out in place of this one. Without the lock. */
uintptr_t td_wrap(uintptr_t function, const struct td_row *row, const char *name, bool per_thread);
/* 0 if it has none. */
uintptr_t td_wrapper_of(uintptr_t function);
void td_forget_wrappers(void);
/* Makes the call, and notes what it did. `caller` is the address to which it returns. */
CUresult td_intercept(const struct td_wrapped *wrapped, const struct td_passed *passed,
                      uintptr_t caller);

/* The arguments of one call, by their letters. */
struct call {
    const struct td_row *row;
    const uint64_t *arguments;
    struct td_queue queue;
    struct td_context_identity primary; /* the one that it may end */
    bool begins_capture;
    uint64_t began;                  /* the last serial before it */
    uint32_t watch;                  /* that may want this launch */
    struct td_link_to_entry subject; /* what K named before the call */
    struct td_event event;
};

/* NULL if the call has no such argument. */
const uint64_t *td_argument(const struct call *call, char letter);

static inline uint64_t number(const struct call *call, char letter)
{
    const uint64_t *found = td_argument(call, letter);
    return found ? *found : 0;
}

static inline void *pointer(const struct call *call, char letter)
{
    return (void *)number(call, letter);
}

/* A set is a copy from nowhere. */
CUDA_MEMCPY3D td_copy_of(const struct call *call);
struct td_arguments td_arguments_of(const struct call *call);

void td_note_before(struct call *call);
void td_note_after(struct call *call);

#endif
