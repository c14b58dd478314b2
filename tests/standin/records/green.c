/* Green contexts, which have a record and can do nothing. */
#include "records.h"

/* The Toolkits differ over these functions' types, so they have other names here. */
#pragma GCC visibility push(default)
CUresult get_resource(void) __asm__("cuDeviceGetDevResource");
CUresult split_resource(void) __asm__("cuDevSmResourceSplitByCount");
CUresult describe_resource(void) __asm__("cuDevResourceGenerateDesc");
CUresult create_green(CUcontext *green) __asm__("cuGreenCtxCreate");
CUresult context_of_green(CUcontext *context, CUcontext green) __asm__("cuCtxFromGreenCtx");
CUresult destroy_green(CUcontext green) __asm__("cuGreenCtxDestroy");
#pragma GCC visibility pop

CUresult get_resource(void)
{
    return CUDA_SUCCESS;
}

CUresult split_resource(void)
{
    return CUDA_SUCCESS;
}

CUresult describe_resource(void)
{
    return CUDA_SUCCESS;
}

CUresult create_green(CUcontext *green)
{
    ENTER_CONTEXT(parent);
    stumble("green");
    *green = must_allocate(sizeof **green);
    PUT(*green, CONTEXT_DEVICE, get(parent, CONTEXT_DEVICE));
    PUT(*green, CONTEXT_PARENT, parent);
    add_to_list(parent, CONTEXT_NEWEST_GREEN, *green, CONTEXT_OLDER);
    return CUDA_SUCCESS;
}

CUresult context_of_green(CUcontext *context, CUcontext green)
{
    *context = green;
    return CUDA_SUCCESS;
}

CUresult destroy_green(CUcontext green)
{
    ENTER();
    take_from_list(follow(green, CONTEXT_PARENT), CONTEXT_NEWEST_GREEN, green, CONTEXT_OLDER);
    PUT(green, CONTEXT_PARENT, 0);
    return CUDA_SUCCESS;
}
