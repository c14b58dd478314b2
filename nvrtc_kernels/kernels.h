/*
 * This module gives the helper the fetch kernel (fetch.cu) as a cubin. The kernel is compiled at
 * run time, for the program's GPU and in the one variant that a request needs.
 */
#ifndef TD_KERNELS_H
#define TD_KERNELS_H

#include "api.h"

/* Puts the variant's cubin for the request's GPU in the scratch, from the cache or from NVRTC. */
bool td_op_compile(struct td_request *request);

#endif
