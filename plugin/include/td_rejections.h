/*
 * Why CUDA refuses a creation or a copy. A rule is named only where the call surely fails, and
 * memory is judged by what it is at the present stop.
 */
#ifndef TD_REJECTIONS_H
#define TD_REJECTIONS_H

#include "td_target.h"

struct td_rejection {
    uint32_t rule;  /* 0 if none applies */
    bool by_state;  /* it rests on what the memory is now, and not on the arguments alone */
    bool unchecked; /* the rules that need the device's limits could not be applied */
    char field[32];
    uint64_t value; /* the field's */
    uint64_t limit; /* what it is held against */
};

/*
 * These take the Driver API's structs, in the debugger's memory. Each after the first may be NULL.
 * A `context` of 0 stands for the one where the user stands.
 */

/* A CUDA_RESOURCE_DESC, a CUDA_TEXTURE_DESC and a CUDA_RESOURCE_VIEW_DESC. */
TD_API struct td_error *td_texture_rejection(struct td_target *target, uint64_t context,
                                             bool surface, const void *resource,
                                             const void *sampler, const void *view,
                                             TD_OUT struct td_rejection *rejection);
/* A CUDA_ARRAY3D_DESCRIPTOR. `levels` is 0 unless it is mipmapped. */
TD_API struct td_error *td_array_rejection(struct td_target *target, uint64_t context,
                                           const void *array, uint32_t levels,
                                           TD_OUT struct td_rejection *rejection);
/* A CUDA_MEMCPY3D. A plain copy comes as one row. */
TD_API struct td_error *td_copy_rejection(struct td_target *target, uint64_t context,
                                          const void *copy, TD_OUT struct td_rejection *rejection);

#endif
