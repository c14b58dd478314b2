/* This file looks up the driver's functions, and turns their errors into a request's status. */
#include "api.h"

#include "arithmetic.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

struct td_driver td_driver;
_Atomic uint32_t td_progress;

/*
 * Returns the driver's own function. The recorder, if it is loaded, has put its wrappers in the
 * driver's symbol table, and only it knows what is behind them.
 */
static void *unwrapped_function(void *library, void *recorder, const char *name)
{
    void *(*unwrap)(void *) =
        recorder ? (void *(*)(void *))dlsym(recorder, "texdump_unwrap") : NULL;
    return unwrap ? unwrap(dlsym(library, name)) : dlsym(library, name);
}

void td_driver_resolve(void *library)
{
    void *recorder = dlopen("libtexdump_recorder.so", RTLD_LAZY | RTLD_NOLOAD);
/* The second macro lets cuda.h's versioned name be put in before it becomes a string. */
#define TEXT(name) #name
#define RESOLVE(name)                                                                              \
    td_driver.name = (__typeof__(name) *)unwrapped_function(library, recorder, TEXT(name));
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

/*
 * Returns what to add to the message of a sticky error, after which every call in the context
 * fails, or "" for any other. The errors are given by number, since older headers lack some names.
 */
static const char *cause_of(CUresult result)
{
    static const char crashed[] = ": a kernel has crashed this context; run under cuda-gdb, which "
                                  "stops at the fault while textures can still be read";
    static const char broken[] = ": a fault of the GPU or its link has ended this context; "
                                 "restart the program";
    static const struct {
        unsigned first, last;
        const char *cause;
    } sticky[] = {
        {214, 214, broken},  /* ECC_UNCORRECTABLE */
        {220, 220, broken},  /* NVLINK_UNCORRECTABLE */
        {226, 226, broken},  /* CONTAINED */
        {700, 700, crashed}, /* ILLEGAL_ADDRESS */
        /* LAUNCH_TIMEOUT */
        {702, 702,
         ": a kernel ran past the display's time limit, which has ended this context; "
         "stop before that kernel"},
        {710, 710, crashed}, /* ASSERT */
        {714, 719, crashed}, /* HARDWARE_STACK_ERROR to LAUNCH_FAILED */
        {721, 721, crashed}, /* TENSOR_MEMORY_LEAK */
        /* EXTERNAL_DEVICE */
        {911, 911, ": a device outside CUDA has failed and ended this context; stop before that"},
    };
    for (size_t i = 0; i < TD_COUNT(sticky); i++)
        if (result >= sticky[i].first && result <= sticky[i].last)
            return sticky[i].cause;
    return "";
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
    return td_fail(request, "%s gave %s (%d)%s", function, name ? name : "an error", (int)result,
                   cause_of(result));
}
