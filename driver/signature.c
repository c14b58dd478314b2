/* This file asks the driver for a kernel's symbol, and for the places of its parameters. */
#include "operations.h"

#include <stdio.h>

/*
 * A launch takes a CUfunction or a CUkernel, and only a call that fails tells which it is. The end
 * of the parameters, too, shows only as a failure.
 */
bool td_op_signature(struct td_request *request)
{
    struct td_signature *signature = td_scratch(request);
    void *function = td_pointer(request->function);
    const char *name = NULL;
    if (!td_driver.cuFuncGetParamInfo)
        return td_fail(request,
                       "with a driver before 550, only a recording tells a launch's kernel and "
                       "arguments on the host; `set texdump record on` and run again");
    bool is_cukernel = TD_CU(cuFuncGetName, &name, function) != CUDA_SUCCESS;
    if (is_cukernel && !TD_CALL(request, cuKernelGetName, &name, function))
        return false;
    snprintf(signature->symbol, sizeof signature->symbol, "%s", name);
    for (uint32_t i = 0; i < TD_MOST_PARAMETERS; i++) {
        size_t offset = 0, size = 0;
        CUresult result = is_cukernel ? TD_CU(cuKernelGetParamInfo, function, i, &offset, &size)
                                      : TD_CU(cuFuncGetParamInfo, function, i, &offset, &size);
        signature->count = i;
        if (result != CUDA_SUCCESS)
            return result == CUDA_ERROR_INVALID_VALUE ||
                   td_check(request, "asking for the kernel's parameters", result);
        signature->parameters[i] = (struct td_parameter){offset, size};
    }
    return td_fail(request, "the kernel has %d parameters or more", TD_MOST_PARAMETERS);
}
