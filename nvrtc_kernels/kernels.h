/*
 * This module gives the helper the fetch kernel (fetch.cu) as a cubin. The kernel is compiled at
 * run time, for the program's GPU and in the one variant that a request needs.
 */
#ifndef TD_KERNELS_H
#define TD_KERNELS_H

#include "api.h"

/* Puts the variant's cubin for the request's GPU in the scratch, from the cache or from NVRTC. */
bool td_op_compile(struct td_request *request);
/* Does the same for any source. Its definitions, such as -DNAME=1, end with NULL. */
bool td_compile(struct td_request *request, const char *source, const char *const *definitions);

/* The build embeds specimen.ptx and specimen.cu as these. They are one module in two languages. */
const char *td_specimen_ptx(void);
const char *td_specimen_source(void);

#endif
