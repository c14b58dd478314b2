/* Primary and created contexts, and each thread's stack of them. */
#include "standin.h"

#include <unistd.h>

#define MAX_DEPTH 64
#define USUAL_STACK_BYTES 1024

static CUcontext primaries[MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

static CUcontext primary(CUdevice device)
{
    if (!primaries[device])
        primaries[device] = must_allocate(sizeof *primaries[device]);
    return primaries[device];
}

static void set_depth(int value)
{
    depth = value;
    TELL(record_stack, stack, depth);
}

static CUcontext top(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult current_context(CUcontext *context)
{
    *context = top();
    if (!*context)
        return CUDA_ERROR_INVALID_CONTEXT;
    return (*context)->alive ? (CUresult)standin_error : CUDA_ERROR_CONTEXT_IS_DESTROYED;
}

static void begin_context(CUcontext context, CUdevice device)
{
    static unsigned long long last_id;
    context->alive = true;
    context->device = device;
    context->id = ++last_id;
    TELL(record_context, context);
}

static void end_context(CUcontext context)
{
    finish_transfers();
    release_streams(context);
    release_arrays(context);
    release_memory(context);
    if (context->alive)
        TELL(forget_context, context, context == primaries[context->device]);
    free(context->objects);
    context->objects = NULL;
    context->object_count = 0;
    context->alive = false;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
    ENTER();
    TRY(check_device(device));
    *context = primary(device);
    if (!(*context)->alive)
        begin_context(*context, device);
    (*context)->retained++;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
    ENTER();
    TRY(check_device(device));
    if (!primary(device)->retained)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (--primary(device)->retained == 0)
        end_context(primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset(CUdevice device)
{
    ENTER();
    TRY(check_device(device));
    end_context(primary(device));
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
    ENTER();
    TRY(check_device(device));
    *flags = 0;
    *active = primary(device)->alive;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION >= 13000
__attribute__((visibility("default"))) CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags,
                                                               CUdevice device);

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device)
{
    (void)parameters;
    return cuCtxCreate_v2(context, flags, device);
}
#endif

CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
    (void)flags;
    ENTER();
    TRY(check_device(device));
    *context = must_allocate(sizeof **context);
    begin_context(*context, device);
    return cuCtxPushCurrent(*context);
}

CUresult cuCtxDestroy(CUcontext context)
{
    ENTER();
    REQUIRE(context);
    if (!context->alive || context == primaries[context->device])
        return CUDA_ERROR_INVALID_CONTEXT;
    end_context(context);
    if (top() == context)
        set_depth(depth - 1);
    return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
    ENTER();
    REQUIRE(context && depth < MAX_DEPTH);
    if (!context->id)
        return CUDA_ERROR_INVALID_CONTEXT;
    stack[depth] = context;
    set_depth(depth + 1);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
    ENTER();
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (context)
        *context = top();
    set_depth(depth - 1);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
    ENTER();
    if (depth)
        set_depth(depth - 1);
    return context ? cuCtxPushCurrent(context) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
    TRY(driver_initialised());
    if (standin_drowsy)
        usleep(1);
    *context = top();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER();
    if (!top())
        return CUDA_ERROR_INVALID_CONTEXT;
    *device = top()->device;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id)
{
    ENTER();
    if (!context)
        TRY(current_context(&context));
    if (!context->alive)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    *id = context->id;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit)
{
    ENTER_CONTEXT(context);
    REQUIRE(limit == CU_LIMIT_STACK_SIZE);
    *value = USUAL_STACK_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version)
{
    ENTER();
    if (!context->alive)
        return CUDA_ERROR_INVALID_CONTEXT;
    *version = 3020;
    return CUDA_SUCCESS;
}
