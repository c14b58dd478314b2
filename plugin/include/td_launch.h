/* A kernel's launch: what it takes, and stopping at it. */
#ifndef TD_LAUNCH_H
#define TD_LAUNCH_H

#include "td_target.h"

/* Asks the driver about a CUfunction or a CUkernel. */
TD_API struct td_error *td_signature_of(struct td_target *target, uint64_t function,
                                        TD_OUT struct td_signature *signature);

struct td_compiled {
    struct td_signature signature; /* its offsets are addresses in parameter memory */
    uint64_t code_bytes;           /* with the functions that were linked into the kernel */
};

/* From the cubin that holds the kernel. */
TD_API struct td_error *td_compiled_read(const char *path, const char *symbol,
                                         TD_OUT struct td_compiled *kernel);

/*
 * Waits for what the selected thread has put in a stream. Nothing runs in one that is being
 * captured into a graph.
 */
TD_API struct td_error *td_stream_await(struct td_target *target, uint64_t stream,
                                        TD_OUT bool *capturing);

/*
 * From now on the recorder launches through the function at `through`, until the debugger declines
 * a kernel there. That is 0 if the program is not being recorded.
 */
TD_API struct td_error *td_launches_watch(struct td_target *target, TD_OUT uint64_t *through);

#endif
