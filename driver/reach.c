/* This file serves the two requests by which the plugin finds what a launch can reach. */
#include "operations.h"

/* A request that crashed on a destroyed array is taken up where it was. */
bool td_op_describe_all(struct td_request *request)
{
    struct td_description *items = td_scratch(request);
    for (; request->cursor < request->limit; request->cursor++) {
        struct td_description *item = &items[request->cursor];
        if (item->context)
            continue;
        request->texture = *item;
        if (td_op_describe(request))
            *item = request->texture;
        else if (request->status != TD_STATUS_NOT_FOUND)
            return false;
    }
    return true;
}

/*
 * As in td_op_signature, only a call that fails tells a CUkernel from a CUfunction. Asking for a
 * CUkernel's function may load it, but so does asking for its parameters, which comes first. A
 * driver that does not tell the parameters is therefore not asked this either.
 */
bool td_op_module(struct td_request *request)
{
    CUfunction function = td_pointer(request->function);
    const char *name = NULL;
    if (!td_driver.cuFuncGetParamInfo)
        return td_refuse(request, TD_STATUS_NOT_FOUND);
    if (TD_CU(cuFuncGetName, &name, function) != CUDA_SUCCESS &&
        !TD_CALL(request, cuKernelGetFunction, &function, td_pointer(request->function)))
        return false;
    return TD_CALL(request, cuFuncGetModule, td_scratch(request), function);
}
