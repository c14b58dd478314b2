/* The stopped program, and the sources of texels in it. */
#ifndef TD_TARGET_H
#define TD_TARGET_H

#include "protocol.h"
#include "td_source.h"

/* Runs the request in the mailbox: on `thread`, or if that is 0 on any. */
typedef struct td_error *(*td_runner)(uint32_t operation, int32_t thread, double timeout);
typedef struct td_error *(*td_accessor)(uint64_t address, void *bytes, uint64_t size);

enum td_read_route {
    TD_READ_AUTO,
    TD_READ_COPY,
    TD_READ_DEBUGGER,
};

/* A process that answers requests: the program, through its agent, or the sampler helper. */
struct td_target {
    int32_t pid; /* 0 if it is remote, when its memory is reached through the two accessors */
    uint64_t mailbox;
    td_runner run;
    td_accessor read_host;
    td_accessor write_host;
    td_accessor read_device; /* NULL unless the debugger can */
    double timeout;
    double lock_wait;
    uint32_t read_route; /* enum td_read_route */
    bool under_cuda_gdb;
    bool kernels_stopped;
    bool at_kernel_stop; /* see td_entry */
    bool live;
    const char *driver_path;
    const char *sampler_path;
};

/* For a callback that has to fail. */
TD_API struct td_error *td_error_with_message(enum td_code code, const char *message);

TD_API struct td_error *td_process_read(int32_t pid, uint64_t address, void *bytes, uint64_t size);
TD_API struct td_error *td_process_write(int32_t pid, uint64_t address, const void *bytes,
                                         uint64_t size);

/* Sends the request and turns a refusal into an error. The answer stays in `request`. */
TD_API struct td_error *td_target_request(const struct td_target *target, int32_t thread,
                                          struct td_request *request);
TD_API struct td_error *td_target_read_scratch(const struct td_target *target, void *bytes,
                                               uint64_t size);

/* The following borrow the target, and copy the description. */

/* Linear, pitch-2D or pointed-to memory, from the first texel to the allocation's end. */
TD_API struct td_error *td_open_memory(const struct td_target *target,
                                       const struct td_description *texture,
                                       struct td_memory **memory);
/* The stored bytes, as the view shows them. */
TD_API struct td_error *td_open_stored(const struct td_target *target,
                                       const struct td_description *texture,
                                       struct td_source **source);
/* Whether the stored bytes are the texture's numbers, with no need of the texture unit. */
TD_API bool td_values_are_stored(const struct td_description *texture);
/* Numbers: stored ones, or decoded by the texture unit, or through the program's sampler. */
TD_API struct td_error *td_open_values(const struct td_target *target,
                                       const struct td_description *texture, bool sampled,
                                       struct td_source **source);

struct td_fetched {
    struct td_format format;
    double value[4];
    bool hole;
};

/* One fetch through the program's sampler. */
TD_API struct td_error *td_fetch(const struct td_target *target,
                                 const struct td_description *texture, const struct td_point *point,
                                 struct td_fetched *fetched);

/* Has the helper put a variant's cubin in its scratch, `size` bytes long. */
TD_API struct td_error *td_kernel_compile(const struct td_target *program,
                                          struct td_variant variant, uint32_t architecture,
                                          uint32_t *size);

#endif
