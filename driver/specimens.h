/*
 * Specimens are objects of every kind that the helper makes on the user's own driver and GPU, with
 * telling values. This header is the helper's account of them: what it asked for, and what the
 * driver answered. The plugin finds the same values in the helper's memory, and so learns how that
 * driver keeps its records (plugin/target/learning/).
 *
 * There are two sets, in two contexts and with different sizes. The first is to learn from, and the
 * second is to prove what was learnt. A specimen that the driver or the GPU refuses is left out.
 */
#ifndef TD_SPECIMENS_H
#define TD_SPECIMENS_H

#include "newer.h"
#include "protocol.h"

#include <stdbool.h>

enum td_specimen_set {
    TD_SET_TO_LEARN, /* It is in the primary context. */
    TD_SET_TO_PROVE, /* It is in a context of the helper's own, and the first set is still there. */
};

/*
 * The plugin asks for a set in these steps, so that it knows which one has crashed the driver, if
 * one does. It can then start again without that one.
 */
enum td_specimen_step {
    TD_STEP_CONTEXT,
    TD_STEP_PTX,   /* This loads the modules. */
    TD_STEP_NVRTC, /* So does this, if that has failed. */
    TD_STEP_ARRAYS,
    TD_STEP_MEMORY,
    TD_STEP_IMPORTS,
    TD_STEP_REFERENCES,
    TD_STEP_OBJECTS,
    TD_STEP_GREEN,
    TD_STEP_STREAMS,
    TD_STEP_COUNT,
};

enum td_specimen_limit {
    TD_MOST_SPECIMENS = 128, /* of arrays, and of textures and surfaces */
    TD_MOST_MEMORY_SPECIMENS = 24,
    TD_STREAM_SPECIMENS = 7,
    TD_MODULE_SPECIMENS = 2,
    TD_VARIABLE_SPECIMENS = 4, /* in one module */
    TD_GREEN_SPECIMENS = 2,
    TD_LONGEST_VARIABLE_NAME = 24,
};

/* One CUarray, which may be a level of a mipmapped array or a plane of a video array. */
struct td_array_specimen {
    uint64_t handle;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    uint64_t mipmapped; /* the CUmipmappedArray that it is a level of, or 0 */
    uint32_t level, levels;
    uint64_t whole; /* the video array that it is a plane of, or 0 */
    uint32_t plane, planes;
    /* Its contents are td_specimen_byte's, in this many rows and slices. They are 0 if it has none.
     */
    uint32_t row_bytes, rows, slices;
};

/* One texture or surface. */
struct td_object_specimen {
    uint32_t object; /* enum td_object */
    uint64_t handle;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    bool has_view;
    CUDA_RESOURCE_VIEW_DESC view;
};

enum td_memory_kind {
    TD_MEMORY_DEVICE,
    TD_MEMORY_POOLED,
    TD_MEMORY_MAPPED, /* a piece of a range that has been reserved and mapped */
    TD_MEMORY_MANAGED,
    TD_MEMORY_HOST,
    TD_MEMORY_IMPORTED, /* as from another API */
};

struct td_memory_specimen {
    uint32_t kind; /* enum td_memory_kind */
    uint64_t address, bytes;
};

struct td_stream_specimen {
    uint64_t handle;
    bool is_blocking, is_capturing;
};

struct td_variable_specimen {
    char name[TD_LONGEST_VARIABLE_NAME];
    uint64_t address, bytes;
};

struct td_module_specimen {
    uint64_t handle;
    struct td_variable_specimen variables[TD_VARIABLE_SPECIMENS];
};

/* Each list is in the order of creation. */
struct td_specimens {
    uint64_t context;
    struct td_gpu gpu;
    uint64_t thread_pointer;
    uint32_t stack_depth; /* of that thread's stack of contexts, which has `context` on top */
    uint32_t key;         /* a pthread key, and the value that it has on that thread */
    uint64_t key_value;
    bool has_green_contexts;            /* The driver has the calls for them. */
    uint64_t green[TD_GREEN_SPECIMENS]; /* as CUcontexts; only the first set has any */
    uint32_t array_count, object_count, memory_count, stream_count, module_count;
    struct td_array_specimen arrays[TD_MOST_SPECIMENS];
    struct td_object_specimen objects[TD_MOST_SPECIMENS];
    struct td_memory_specimen memory[TD_MOST_MEMORY_SPECIMENS];
    struct td_stream_specimen streams[TD_STREAM_SPECIMENS];
    struct td_module_specimen modules[TD_MODULE_SPECIMENS];
    /*
     * This is what the driver's calls say of the live specimens, and of others that have been
     * destroyed or whose memory has. One that is `destroyed` must not be found at all.
     */
    uint32_t answer_count;
    struct td_description answers[3 * TD_MOST_SPECIMENS];
};

_Static_assert(sizeof(struct td_specimens) <= TD_SCRATCH_BYTES, "They go through the mailbox.");

/* The kernel in each module. It copies bytes, and takes a destination, a source and their count. */
#define TD_SPECIMEN_KERNEL "copy_bytes"

/* Returns the byte that an array holds at a position, counted as if its rows were packed. */
static inline uint8_t td_specimen_byte(const struct td_array_specimen *array, uint64_t position)
{
    /* These are two rounds of multiplicative hashing, by 2^64 divided by the golden ratio. */
    const uint64_t factor = 0x9e3779b97f4a7c15U;
    uint64_t mixed = (position + (array->handle << 16)) * factor;
    return (mixed ^ mixed >> 32) * factor >> 56;
}

#endif
