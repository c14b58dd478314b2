#ifndef TD_KERNELS_H
#define TD_KERNELS_H

#include "api.h"

/* Puts the variant's cubin for the request's GPU in the scratch, from the cache or from NVRTC. */
bool td_op_compile(struct td_request *request);

#endif
