/*
 * A td_target is the stopped program. It tells what textures the program has, and opens sources of
 * their texels. A command opens one, and destroys it before the program runs again.
 *
 * The type is opaque. Behind it, texdump either has an agent inside the program ask the driver, or
 * reads the driver's own records, whichever is safe at this stop. Nothing that uses this header can
 * tell which.
 */
#ifndef TD_TARGET_H
#define TD_TARGET_H

#include "protocol.h"
#include "td_debugger.h"
#include "td_source.h"

/* How device memory is read, as chosen by `set texdump read`. */
enum td_read_route {
    TD_READ_AUTO,
    TD_READ_COPY,     /* by a copy that the agent makes */
    TD_READ_DEBUGGER, /* by the debugger, with no call into the program */
};

/* What the user has asked for. */
struct td_options {
    double timeout;      /* in seconds */
    uint32_t read_route; /* enum td_read_route */
    bool live;           /* Fetches run in the program, and not on a replica. */
    bool sync;           /* The program's queued work finishes first. */
    /* `live` and `sync` may go ahead where texdump cannot tell if a graph is being captured. */
    bool assumes_no_capture;
    /* Without those two, texdump waits this many seconds for queued work, where that is safe. */
    double patience;
    bool has_context;
    uint64_t context;
    bool has_device;
    int32_t device;
    const char *agent_path; /* as the program sees it */
    const char *helper_path;
};

/* One command's view of the program. It must be closed before the program runs again. */
struct td_target;

/*
 * The target borrows what the three structs point to. It does nothing in the program until it is
 * asked something.
 */
TD_API struct td_error *td_target_open(const struct td_debugger *debugger,
                                       const struct td_stop *stop, const struct td_options *options,
                                       TD_OUT struct td_target **target);
TD_API void td_target_destroy(struct td_target *target);
const struct td_options *td_target_options(const struct td_target *target);

struct td_contexts {
    uint64_t items[TD_MOST_CONTEXTS];
    uint32_t count;
};

/*
 * Gives the context of the stopped kernel or the selected thread, if there is one and the options
 * allow it. Otherwise it gives all the contexts that the options allow.
 */
struct td_error *td_contexts_likely(struct td_target *target, struct td_contexts *contexts);
/* Whether it is safe to ask about a context. The driver follows that pointer unchecked. */
bool td_target_may_be_context(const struct td_target *target, uint64_t context);
struct td_error *td_target_limits(struct td_target *target, uint64_t context,
                                  struct td_limits *limits);

enum td_typed_limit {
    TD_MOST_INDICES = 4,
};

/* What a pointer's type says of its data. What it does not say is 0. */
struct td_typed {
    struct td_format format;
    uint64_t offset;  /* of the texel in an element */
    uint64_t element; /* bytes from one element to the next, where the texel is only a part */
    /* These come from the members of an image class, and mean what they do in a selection. */
    uint32_t size_axes;
    uint32_t size[3];
    uint64_t pitch;
    char order[5];
    /*
     * These come from the indices of an array or an mdspan, in the order in which they are written.
     */
    uint32_t rank;
    uint64_t extents[TD_MOST_INDICES];
    uint64_t strides[TD_MOST_INDICES];
    bool is_inferred; /* No type says this: it is texdump's own reading of a launch's buffer. */
};

/* Something that the user has named. */
struct td_reference {
    uint32_t object;    /* enum td_object */
    bool either_handle; /* A texture's handle or a surface's will do. */
    uint64_t value;
    const char *name; /* for messages */
    uint64_t size;    /* of a pointer's data, where its type tells */
    struct td_typed typed;
    bool needs_cuda_memory; /* A pointer must be into memory that CUDA has allocated or pinned. */
    /* For a pointer into a kernel's own memory, these give its enum td_storage and a reader. */
    uint32_t storage;
    TD_OR_NULL struct td_memory *memory;
};

/* Finds what the user has named, in whichever context it is, or says why it cannot. */
struct td_error *td_target_find(struct td_target *target, const struct td_reference *reference,
                                struct td_description *description);
/* Fills in a description from its object, handle and context, which the caller has checked. */
struct td_error *td_target_describe(struct td_target *target, struct td_description *description);

/*
 * The handle of an array, a mipmapped array or a texture reference points into the driver's heap,
 * and the driver follows it unchecked. This gives the contexts in which it is safe to ask about
 * one. Where its owner cannot be known, that is `context`, or for 0 the likely ones.
 */
struct td_error *td_target_owners(struct td_target *target, uint32_t object, uint64_t address,
                                  uint64_t context, struct td_contexts *owners);
/*
 * Gives TD_OBJECT_ARRAY or TD_OBJECT_MIPMAPPED if a host address is known to be the handle of one,
 * and otherwise 0. With some drivers only the textures of `context` can tell, and listing those
 * takes calls into the program. For a context of 0, no call is made.
 */
struct td_error *td_target_array_at(struct td_target *target, uint64_t address, uint64_t context,
                                    uint32_t *object);

/* Whether an address is in ordinary host memory, which the debugger itself reads correctly. */
TD_API bool td_target_is_host(const struct td_target *target, uint64_t address);

struct td_variable {
    uint64_t address;
    uint64_t size;
    uint32_t matches; /* the number of modules that have such a variable */
};

/*
 * Finds a __device__ or __constant__ variable by its symbol. Several source files may each have one
 * of that name, so its module must also have these `kernels`, which are separated by spaces.
 */
TD_API struct td_error *td_target_variable(struct td_target *target, const char *symbol,
                                           const char *kernels, TD_OUT struct td_variable *found);

struct td_list {
    struct td_description *items;
    uint32_t count;
};

/* Lists every live texture and surface, by context and handle. The target owns the items. */
TD_API struct td_error *td_target_list(struct td_target *target, TD_OUT struct td_list *list);

/* What may yet change a context's textures. */
enum td_activity {
    TD_ACTIVITY_CAPTURING = 1, /* A graph is being captured. */
    TD_ACTIVITY_QUEUED = 2,    /* Some work has not finished. */
    TD_ACTIVITY_UNASKED = 4, /* We could not ask: other threads use CUDA, or no call is allowed. */
    /* The blocking streams are idle, but with this driver the others cannot be found. */
    TD_ACTIVITY_UNSEEN = 8,
};

/*
 * Call this before reading a texture. Once for each context, it waits a little for the queued work
 * and notes what is left. With `sync` or `live` it fails unless the context becomes idle.
 */
struct td_error *td_target_await_work(struct td_target *target,
                                      const struct td_description *texture);
/* Returns the enum td_activity bits of every context that has been waited for. */
TD_API uint32_t td_target_activity(const struct td_target *target);

/* The functions that open something borrow the target, and copy the description. */

/* Opens linear, pitch-2D or pointed-to memory, from the first texel to the allocation's end. */
struct td_error *td_open_memory(struct td_target *target, const struct td_description *texture,
                                struct td_memory **memory);
/* Opens the stored bytes, as the texture's resource view shows them. */
struct td_error *td_open_stored(struct td_target *target, const struct td_description *texture,
                                struct td_source **source);
/* Returns the texture behind a source from td_open_stored, or NULL for any other source. */
const struct td_description *td_stored_description(const struct td_source *source);
/*
 * Opens the values that the texture unit gives for each texel. They pass through the program's
 * sampler if `sampled` is set, and are otherwise only decoded.
 */
struct td_error *td_open_fetched(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_source **source);

/* Opens a source for td_fetch, which makes one fetch at a time through the program's sampler. */
struct td_error *td_open_sampler(struct td_target *target, const struct td_description *texture,
                                 struct td_source **source);

/* A fetch as a kernel makes it, whether or not it suits the texture. */
struct td_fetch {
    uint32_t shape; /* enum td_fetch_shape */
    bool gradient;
    struct td_point point;
    TD_OR_NULL const struct td_sampler *other; /* a sampler to use in place of the program's */
};

/*
 * Makes a fetch, and gives the bits of its four result registers. For a sparse texture, `hole` says
 * whether it met unmapped memory. `hole` may be NULL.
 */
struct td_error *td_fetch(struct td_source *sampler, const struct td_fetch *fetch, uint32_t bits[4],
                          bool *hole);

/*
 * Call this when the program runs again. The helper then gives its GPU memory back, either at once
 * or as soon as there is no longer ample room.
 */
TD_API void td_helper_rest(void);

/* Has the helper compile a fetch kernel into its scratch space, and gives the cubin's size. */
TD_API struct td_error *td_kernel_compile(const struct td_options *options, const char *driver_path,
                                          struct td_variant variant, uint32_t architecture,
                                          TD_OUT uint32_t *size);

#endif
