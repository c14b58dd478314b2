/* What most test programs start with. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

void check_result(CUresult result, const char *call, const char *file, int line)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = NULL;
    cuGetErrorName(result, &name);
    fprintf(stderr, "%s:%d: %s failed: %s (%d)\n", file, line, call, name ? name : "?", result);
    exit(1);
}

CUcontext use_primary_context(int device)
{
    CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return context;
}

CUcontext use_new_context(int device)
{
    CUcontext context;
#if CUDA_VERSION >= 13000
    CHECK(cuCtxCreate(&context, NULL, 0, device));
#else
    CHECK(cuCtxCreate(&context, 0, device));
#endif
    return context;
}

void wait_for_debugger(void)
{
    /* Under Yama only ancestors may attach, and the debugger is another child of our parent. */
    prctl(PR_SET_PTRACER, getppid(), 0, 0, 0);
    puts("waiting");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
}
