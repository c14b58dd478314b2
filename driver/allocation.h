/*
 * This module asks the driver what is behind an address or an array handle at this moment. A
 * texture can outlive its memory, so that is asked for each description and again before each copy.
 */
#ifndef TD_ALLOCATION_H
#define TD_ALLOCATION_H

#include "api.h"

/*
 * Sets the storage, capacity and host address from the texture's address, and for a bare pointer
 * also the context and device. The storage is TD_STORAGE_FREED if nothing is mapped there.
 */
void td_inspect_pointer(struct td_description *texture);
/*
 * Finds the array that holds a level, and its descriptor. Returns false if there is no such level,
 * or if the array has been destroyed, in which case a copy would crash.
 */
bool td_find_level(struct td_request *request, const struct td_description *texture, unsigned level,
                   CUarray *array, CUDA_ARRAY3D_DESCRIPTOR *descriptor);

#endif
