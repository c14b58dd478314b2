/* What is behind an address or an array handle right now. */
#ifndef TD_ALLOCATION_H
#define TD_ALLOCATION_H

#include "api.h"

/* Sets the storage, capacity and host address from the texture's address. */
void td_inspect_pointer(struct td_description *texture);
/* The array that holds a level. False if it has been destroyed, when a copy would crash. */
bool td_find_level(struct td_request *request, const struct td_description *texture, unsigned level,
                   CUarray *array, CUDA_ARRAY3D_DESCRIPTOR *descriptor);

#endif
