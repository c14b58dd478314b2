#include "api.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

struct td_driver td_driver;

void td_driver_resolve(void *library)
{
#define TEXT(name) #name
#define RESOLVE(name) td_driver.name = (__typeof__(name) *)dlsym(library, TEXT(name));
    TD_DRIVER_FUNCTIONS(RESOLVE)
}

bool td_refuse(struct td_request *request, enum td_status status)
{
    request->status = status;
    return false;
}

bool td_fail(struct td_request *request, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(request->detail, sizeof request->detail, format, arguments);
    va_end(arguments);
    return td_refuse(request, TD_STATUS_FAILED);
}

bool td_check(struct td_request *request, const char *function, CUresult result)
{
    if (result == CUDA_SUCCESS)
        return true;
    if (result == CUDA_ERROR_NOT_INITIALIZED || result == CUDA_ERROR_DEINITIALIZED)
        return td_refuse(request, TD_STATUS_NOT_INITIALISED);
    if (result == CUDA_ERROR_OUT_OF_MEMORY)
        return td_refuse(request, TD_STATUS_NO_ROOM);
    if (result == CUDA_ERROR_INVALID_CONTEXT || result == CUDA_ERROR_CONTEXT_IS_DESTROYED)
        return td_refuse(request, TD_STATUS_DEAD_CONTEXT);
    const char *name = NULL;
    TD_CU(cuGetErrorName, result, &name);
    /* The 700s, but for a few, are faults of device code, after which every call fails. */
    bool fault = result == CUDA_ERROR_ILLEGAL_ADDRESS || result == CUDA_ERROR_ASSERT ||
                 (result >= CUDA_ERROR_HARDWARE_STACK_ERROR && result <= CUDA_ERROR_LAUNCH_FAILED);
    return td_fail(request, "%s gave %s (%d)%s", function, name ? name : "an error", (int)result,
                   fault ? ": a kernel has crashed this context; run under cuda-gdb, which stops "
                           "at the fault while textures can still be read"
                         : "");
}
