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
    /* These need no stack. */
    UNLOAD,
    BLIND, /* may write, and order, what its arguments do not show */
    NEW_CONTEXT,
    SET_GRAPH, /* from a CUgraph, or to what is not followed */
    SYNCHRONISE,
    /* These matter only to `texdump check`. */
    FINISH_ALL,
    NEW_STREAM,
    FINISH_STREAM,
    RECORD,
    AWAIT,
    BEGIN_CAPTURE,
    END_CAPTURE,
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
 *   H D A U the destination: host or device memory, an array, or either memory   X its offset
 *   h d a u the source, likewise                          x its offset
 *   M any, in a call whose memory others can write unseen
 *   2 3 a CUDA_MEMCPY2D, and a 3D one with or without peers                     S the stream
 *   g a CUgraph
 *   f P E a function, its parameters and its extras       C a launch's configuration
 */
struct td_row {
    const char *name;
    bool v2; /* the symbol without _v2 takes 32-bit addresses */
    uint8_t action;
    uint8_t object; /* enum td_object; for SET, the size of an element */
    const char *arguments;
};

/* The arguments of one call, by their letters. */
struct call {
    const struct td_row *row;
    const uint64_t *arguments;
    struct td_queue queue;
    uint64_t ending;                 /* the context that it destroys */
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
