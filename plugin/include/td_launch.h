/*
 * This header deals with a kernel's launch as the debugger sees it: stopping at it, and reading its
 * arguments. driver/launch.h has what this shares with the recorder. The caller provides the room
 * for every result.
 */
#ifndef TD_LAUNCH_H
#define TD_LAUNCH_H

#include "launch.h"
#include "td_target.h"
#include "watch.h"

/*
 * Names the driver's functions that launch a kernel, one for each index and without the suffix
 * "_ptsz". It returns NULL past the last.
 */
TD_API TD_OR_NULL const char *td_launching_function(uint32_t index);
/*
 * Gives the launch of a thread that has just entered one of those functions, with or without that
 * suffix. `arguments` holds the call's first TD_MOST_CALL_ARGUMENTS.
 */
TD_API struct td_error *td_launch_of_call(struct td_target *target, const char *function,
                                          const uint64_t arguments[],
                                          TD_OUT struct td_launch *launch);
/* Copies each argument to its offset in `bytes`, as the kernel will have it. */
TD_API struct td_error *td_launch_arguments(struct td_target *target,
                                            const struct td_launch *launch,
                                            const struct td_signature *signature, void *bytes);

/*
 * Gives the symbol and the parameters of a CUfunction or a CUkernel. They come from the driver or,
 * if that is too old, from the recording.
 */
TD_API struct td_error *td_signature_of(struct td_target *target, uint64_t function,
                                        TD_OUT struct td_signature *signature);
/*
 * With such an old driver, this gives the symbol alone, which may be known when the parameters are
 * not. Otherwise it returns NULL. The text is good until the next call.
 */
TD_API TD_OR_NULL const char *td_recorded_symbol(struct td_target *target, uint64_t function);

/*
 * With such a driver, under `texdump check`, the recorder calls the function at this address to ask
 * for a kernel's parameters. The address is 0 if it has no need to.
 */
TD_API uint64_t td_question_function(struct td_target *target);
/* Answers it at such a stop. `address` is the function's first argument. */
TD_API struct td_error *td_question_answer(struct td_target *target, uint64_t address);

/* An image is what the driver loads as a module: a cubin, PTX text or a fatbin. */
struct td_image {
    const void *bytes;
    uint64_t size;
    bool forces_ptx; /* CUDA_FORCE_PTX_JIT has made the driver pass over a fatbin's cubins. */
    /* The fatbin is of separately compiled code, and those that it was linked from follow it. */
    bool has_units;
};

/* Reads a kernel's parameters from an image, as they are on a GPU of this architecture. */
TD_API struct td_error *td_image_signature(const struct td_image *image, uint32_t architecture,
                                           const char *symbol,
                                           TD_OUT struct td_signature *signature);

/* What a cubin says of one kernel. */
struct td_compiled {
    struct td_signature signature; /* Its offsets are addresses in parameter memory. */
    uint64_t code_bytes; /* This includes the functions that were linked into the kernel. */
};

/* Reads that from the file of the cubin that holds the kernel. */
TD_API struct td_error *td_compiled_read(const char *path, const char *symbol,
                                         TD_OUT struct td_compiled *kernel);

/*
 * Waits for the work that the selected thread has put in a stream. If the stream is being captured
 * into a graph, nothing runs in it, and this only sets `capturing`.
 */
TD_API struct td_error *td_stream_await(struct td_target *target, uint64_t stream,
                                        TD_OUT bool *capturing);

/* Tells only whether it is being captured, and does not wait. */
TD_API bool td_stream_is_captured(struct td_target *target, uint64_t stream);

/* These are addresses in the recorder, for a watch (driver/watch.h). With no recorder they are 0.
 */
struct td_watch_places {
    uint64_t offers; /* the function that takes each td_offer */
    uint64_t watch;
    uint64_t tally; /* a pointer to it */
};

TD_API struct td_error *td_watch_places_of(struct td_target *target,
                                           TD_OUT struct td_watch_places *places);
/* Opens an empty td_tally in a file that has no name and needs no disk, or returns -1. */
TD_API int32_t td_tally_file(void);

/*
 * Has the recorder see the calls of optixLaunch through a table that optixQueryFunctionTable has
 * just filled in. The last three arguments are that call's.
 */
TD_API struct td_error *td_optix_follow(struct td_target *target, uint32_t abi, uint64_t table,
                                        uint64_t bytes);

#endif
