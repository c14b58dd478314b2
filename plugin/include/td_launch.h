/*
 * A kernel's launch, as the debugger sees it: stopping at it, reading its arguments, and listing
 * the textures, surfaces and buffers among them. driver/launch.h has what this shares with the
 * recorder.
 */
#ifndef TD_LAUNCH_H
#define TD_LAUNCH_H

#include "launch.h"
#include "td_target.h"

/* The driver's functions that launch a kernel, less the suffix "_ptsz"; NULL past the last. */
TD_API TD_OR_NULL const char *td_launching_function(uint32_t index);
/* At the start of one of those, with or without that suffix, from its first TD_MOST_CALL_ARGUMENTS.
 */
TD_API struct td_error *td_launch_of_call(struct td_target *target, const char *function,
                                          const uint64_t arguments[],
                                          TD_OUT struct td_launch *launch);
/* Copies each argument to its offset in `bytes`, as the kernel will have it. */
TD_API struct td_error *td_launch_arguments(struct td_target *target,
                                            const struct td_launch *launch,
                                            const struct td_signature *signature, void *bytes);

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
/* `offer` is the first argument of that function. */
TD_API struct td_error *td_launch_offered(struct td_target *target, uint64_t offer,
                                          TD_OUT struct td_launch *launch);
TD_API struct td_error *td_launch_decline(struct td_target *target, uint64_t offer);

/* A use, with what the driver says of it. */
struct td_found_use {
    struct td_use use;
    bool is_missing; /* Its type says that it is a use, but it is 0 or in no allocation. */
    /* A buffer's bytes and shape. Nothing tells more, so it is one row up to its allocation's end.
     */
    uint64_t size;
    struct td_typed shape;
};

/*
 * Lists the uses in a launch's arguments and variables, in their order. A guess that names nothing
 * live is left out. `uses` needs room for one for each word.
 */
TD_API struct td_error *td_uses_of(struct td_target *target, const struct td_argument arguments[],
                                   uint32_t argument_count, struct td_found_use uses[],
                                   TD_OUT uint32_t *count);
/* The enum td_basis for taking a word of this enum td_word_type as a handle that it equals. */
TD_API uint32_t td_basis_of_handle(uint32_t type);

#endif
