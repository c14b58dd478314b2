/*
 * Finds an array's memory for the debugger to read. CUDA documents none of this, so an address is
 * used only when two independent records agree: the driver's record behind the CUarray, and a
 * hardware header that the driver keeps for a texture or surface of that same array.
 */
#ifndef TD_LOCATE_H
#define TD_LOCATE_H

#include "tiling.h"

struct td_error *td_locate_array(const struct td_target *target,
                                 const struct td_description *texture, struct td_tiling *tiling);

#endif
