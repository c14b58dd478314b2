/*
 * The stopped program: what textures it has, and the sources of their texels.
 *
 * A td_target is opaque. Behind it, texdump either has an agent inside the program ask the driver,
 * or reads the driver's own records, whichever is safe at this stop. Nothing that uses this header
 * can tell which.
 */
#ifndef TD_TARGET_H
#define TD_TARGET_H

#include "protocol.h"
#include "td_debugger.h"
#include "td_source.h"

enum td_read_route {
    TD_READ_AUTO,
    TD_READ_COPY,
    TD_READ_DEBUGGER, /* with no call into the program */
};

/* What the user has asked for. */
struct td_options {
    double timeout;
    uint32_t read_route;     /* enum td_read_route */
    bool live;               /* fetches run in the program */
    bool sync;               /* its queued work finishes first */
    bool assumes_no_capture; /* for those two, where texdump cannot tell */
    double patience;         /* without them: the seconds to wait for that work, where it is safe */
    bool has_context;
    uint64_t context;
    bool has_device;
    int32_t device;
    const char *agent_path; /* as the program sees it */
    const char *helper_path;
};

/* One command's view of the program. It must be closed before the program runs again. */
struct td_target;

/* Borrows what the three point to. Nothing is done in the program until something is asked. */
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
 * Gives the context where the user stands, if there is one and the options allow it. Otherwise it
 * gives all that the options allow.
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
    /* From a class's members, as in a selection: */
    uint32_t size_axes;
    uint32_t size[3];
    uint64_t pitch;
    char order[5];
    /* From the indices of an array or an mdspan, in the order in which they are written: */
    uint32_t rank;
    uint64_t extents[TD_MOST_INDICES];
    uint64_t strides[TD_MOST_INDICES];
};

/* Something that the user has named. */
struct td_reference {
    uint32_t object;    /* enum td_object */
    bool either_handle; /* a texture's handle or a surface's will do */
    uint64_t value;
    const char *name; /* for messages */
    uint64_t size;    /* of a pointer's data, where its type tells */
    struct td_typed typed;
    bool cudas_only; /* a pointer must be into memory that CUDA has allocated or pinned */
    /* A pointer into a kernel's own memory: its enum td_storage, and the debugger's reader. */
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

/* Whether an address is in ordinary memory, which the debugger itself reads truly. */
TD_API bool td_target_is_host(const struct td_target *target, uint64_t address);

struct td_variable {
    uint64_t address;
    uint64_t size;
    uint32_t matches;
};

/*
 * Where a __device__ or __constant__ variable is, by its symbol. Several source files may each have
 * one of that name, so its module must also have these `kernels`, which spaces separate.
 */
TD_API struct td_error *td_target_variable(struct td_target *target, const char *symbol,
                                           const char *kernels, TD_OUT struct td_variable *found);

struct td_list {
    struct td_description *items;
    uint32_t count;
};

/* Every live texture and surface, by context and handle. The target owns the items. */
TD_API struct td_error *td_target_list(struct td_target *target, TD_OUT struct td_list *list);

/* What may yet change a context's textures. */
enum td_activity {
    TD_ACTIVITY_CAPTURING = 1,
    TD_ACTIVITY_QUEUED = 2,
    TD_ACTIVITY_UNASKED = 4, /* other threads are using CUDA, or no call is allowed */
    TD_ACTIVITY_UNSEEN = 8,  /* none on blocking streams; this driver's others cannot be found */
};

/*
 * Before a texture is read: waits a little for its context's work, and notes what is left, once.
 * With `sync` or `live` it sees to it that there is none.
 */
struct td_error *td_target_await_work(struct td_target *target,
                                      const struct td_description *texture);
/* The enum td_activity bits of every context that has been waited for. */
TD_API uint32_t td_target_activity(const struct td_target *target);

/* The following borrow the target, and copy the description. */

/* Linear, pitch-2D or pointed-to memory, from the first texel to the allocation's end. */
struct td_error *td_open_memory(struct td_target *target, const struct td_description *texture,
                                struct td_memory **memory);
/* The stored bytes, as the view shows them. */
struct td_error *td_open_stored(struct td_target *target, const struct td_description *texture,
                                struct td_source **source);
/* The texture whose stored bytes these are, or NULL for any other source. */
const struct td_description *td_stored_description(const struct td_source *source);
/* Numbers from the texture unit: decoded, or through the program's sampler. */
struct td_error *td_open_fetched(struct td_target *target, const struct td_description *texture,
                                 bool sampled, struct td_source **source);

/* The source of one fetch at a time through the program's sampler. */
struct td_error *td_open_sampler(struct td_target *target, const struct td_description *texture,
                                 struct td_source **source);

/* A fetch as a kernel makes it, whether or not it suits the texture. */
struct td_fetch {
    uint32_t shape; /* enum td_fetch_shape */
    bool gradient;
    struct td_point point;
    TD_OR_NULL const struct td_sampler *other; /* in place of the program's */
};

/* What the four registers of the result get. `hole` may be NULL. */
struct td_error *td_fetch(struct td_source *sampler, const struct td_fetch *fetch, uint32_t bits[4],
                          bool *hole);

/*
 * For when the program runs again: the helper gives its GPU memory back, at once or as soon as
 * there is no longer ample room.
 */
TD_API void td_helper_rest(void);

/* Has the helper put a variant's cubin in its scratch, `size` bytes long. */
TD_API struct td_error *td_kernel_compile(const struct td_options *options, const char *driver_path,
                                          struct td_variant variant, uint32_t architecture,
                                          TD_OUT uint32_t *size);

#endif
