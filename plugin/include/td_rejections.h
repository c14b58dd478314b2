/*
 * This module says why CUDA refuses a creation or a copy. The caller passes the call's arguments,
 * and gets a td_rejection, which is plain data that names the rule and the field.
 * The rules are in findings/rejections/.
 *
 * A rule is named only where the call surely fails. Memory is judged by what it is at the present
 * stop.
 */
#ifndef TD_REJECTIONS_H
#define TD_REJECTIONS_H

#include "td_target.h"

enum td_reject {
    TD_REJECT_NONE,
    /* Any call. */
    TD_REJECT_UNKNOWN_VALUE,
    TD_REJECT_NULL,
    TD_REJECT_ZERO,
    TD_REJECT_TOO_LARGE,
    TD_REJECT_DEAD_ARRAY,
    TD_REJECT_NO_ALLOCATION,
    TD_REJECT_HOST_POINTER,
    TD_REJECT_SHORT_PITCH,
    /* Formats. */
    TD_REJECT_CHANNELS,
    TD_REJECT_FORMAT_CHANNELS,
    TD_REJECT_CHANNEL_BITS,
    TD_REJECT_UNEVEN_BITS,
    TD_REJECT_CHANNEL_GAP,
    /* Textures and surfaces. */
    TD_REJECT_FLAGS,
    TD_REJECT_ARRAY_AS_MEMORY,
    TD_REJECT_ARRAY_FORMAT,
    TD_REJECT_MISALIGNED,
    TD_REJECT_PITCH_ALIGNMENT,
    TD_REJECT_TOO_LONG,
    TD_REJECT_FILTERED_INTEGERS,
    TD_REJECT_NORMALIZED_READ,
    TD_REJECT_ELEMENT_READ,
    TD_REJECT_NEEDS_SRGB,
    TD_REJECT_SURFACE_RESOURCE,
    TD_REJECT_SURFACE_FLAG,
    TD_REJECT_VIEW_RESOURCE,
    TD_REJECT_VIEW_FORMAT,
    TD_REJECT_VIEW_SIZE,
    TD_REJECT_VIEW_RANGE,
    /* Arrays. */
    TD_REJECT_NO_HEIGHT,
    TD_REJECT_CUBE_SIDES,
    TD_REJECT_CUBE_FACES,
    TD_REJECT_CUBE_LAYERS,
    TD_REJECT_GATHER,
    /* Copies. */
    TD_REJECT_ARRAY_AS_POINTER,
    TD_REJECT_PART_ELEMENT,
    TD_REJECT_PAST_ARRAY,
    TD_REJECT_PAST_ALLOCATION,
    TD_REJECT_SHORT_HEIGHT,
};

struct td_rejection {
    uint32_t rule; /* enum td_reject; 0 if none surely applies */
    /* Failing that, this is a documented rule that the call breaks but CUDA may let pass, or 0. */
    uint32_t doubt;
    bool by_state;  /* it rests on what the memory is now, and not on the arguments alone */
    bool unchecked; /* the driver could not be asked for limits, or about the memory */
    /* The rest say what the rule or the doubt was applied to. */
    char field[32];
    uint64_t value;          /* the field's value */
    uint64_t limit;          /* what the value is compared with */
    const char *attribute;   /* the limit's name, without CU_DEVICE_ATTRIBUTE_; or "" */
    struct td_format format; /* of the texels, if known */
};

/*
 * These take the Driver API's structs, in the debugger's memory. A `context` of 0 means the one
 * that is in use where the program has stopped.
 */

/* Takes a CUDA_RESOURCE_DESC, a CUDA_TEXTURE_DESC and a CUDA_RESOURCE_VIEW_DESC. */
TD_API struct td_error *td_texture_rejection(struct td_target *target, uint64_t context,
                                             bool surface, const void *resource,
                                             TD_OR_NULL const void *sampler,
                                             TD_OR_NULL const void *view,
                                             TD_OUT struct td_rejection *rejection);
/* Takes a CUDA_ARRAY3D_DESCRIPTOR. `levels` is 0 unless the array is mipmapped. */
TD_API struct td_error *td_array_rejection(struct td_target *target, uint64_t context,
                                           const void *array, uint32_t levels,
                                           TD_OUT struct td_rejection *rejection);
/* Takes a CUDA_MEMCPY3D. A plain copy is given as one row. */
TD_API struct td_error *td_copy_rejection(struct td_target *target, uint64_t context,
                                          const void *copy, TD_OUT struct td_rejection *rejection);

/*
 * These do the same for the runtime, which has rules of its own. The size of a cudaResourceDesc
 * differs between versions, so they read only its first 64 bytes.
 */

/* Takes a cudaResourceDesc, a cudaTextureDesc and a cudaResourceViewDesc. */
TD_API struct td_error *td_runtime_texture_rejection(struct td_target *target, uint64_t context,
                                                     bool surface, const void *resource,
                                                     TD_OR_NULL const void *sampler,
                                                     TD_OR_NULL const void *view,
                                                     TD_OUT struct td_rejection *rejection);
/* Takes a cudaChannelFormatDesc and a cudaExtent. */
TD_API struct td_error *td_runtime_array_rejection(struct td_target *target, uint64_t context,
                                                   const void *channels, const void *extent,
                                                   uint32_t flags, uint32_t levels,
                                                   TD_OUT struct td_rejection *rejection);

/* Checks that a 2D copy's pitch holds a row of `width` bytes. `name` is the pitch's argument. */
TD_API struct td_rejection td_runtime_pitch_rejection(const char *name, uint64_t pitch,
                                                      uint64_t width);
/* Returns whether a cudaError_t comes from the call's own arguments, and not an earlier fault. */
TD_API bool td_runtime_error_is_own(uint32_t error);

/*
 * Returns a reference to the memory or array that either API's resource descriptor names. The
 * reference's value is 0 if the descriptor names none.
 */
TD_API struct td_reference td_resource_reference(bool runtime, const void *resource);

#endif
