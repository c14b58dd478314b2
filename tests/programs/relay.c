/*
 * relay WAY: in each of three frames, one of the stand-in's kernels copies the frame's number, from
 * 1, into a buffer, and a second one copies that onwards. Both are launched in the way that WAY
 * names. In the way "refused", the driver refuses one more launch of the second.
 */
#include "launching.h"

#include <stdio.h>

#define FRAMES 3

static const char ptx[] = PTX_HEAD KERNEL_OF_3("copy_in") KERNEL_OF_3("copy_out");
static unsigned char seen[64];
static size_t size = sizeof seen;

static void launch(const char *way, CUfunction kernel, CUstream stream, CUdeviceptr to,
                   CUdeviceptr from)
{
    if (!strcmp(way, "ex"))
        LAUNCH_EX(kernel, stream, &to, &from, &size);
    else if (!strcmp(way, "cooperative"))
        LAUNCH_COOPERATIVE(kernel, stream, &to, &from, &size);
    else if (!strcmp(way, "per-thread"))
        LAUNCH_PER_THREAD(kernel, stream, &to, &from, &size);
    else
        LAUNCH(kernel, stream, &to, &from, &size);
}

int main(int argc, char **argv)
{
    const char *way = argv[argc - 1];
    use_primary_context(0);
    CUfunction in = load_kernel(ptx, "copy_in"), out = load_kernel(ptx, "copy_out");
    CUstream stream = strcmp(way, "per-thread") ? new_stream(CU_STREAM_NON_BLOCKING) : NULL;
    CUdeviceptr first, middle, last;
    CHECK(cuMemAlloc(&first, size));
    CHECK(cuMemAlloc(&middle, size));
    CHECK(cuMemAlloc(&last, size));
    CHECK(cuMemsetD8(last, 0, size));
    for (int frame = 1; frame <= FRAMES; frame++) {
        CHECK(cuMemsetD8(first, frame, size));
        CHECK(cuCtxSynchronize());
        launch(way, in, stream, middle, first);
        launch(way, out, stream, last, middle);
        CHECK(cuCtxSynchronize());
        CHECK(cuMemcpyDtoH(seen, last, size));
        if (seen[0] != frame || seen[size - 1] != frame)
            return 1;
    }
    if (!strcmp(way, "refused") &&
        !cuLaunchKernel(out, 0, 1, 1, 1, 1, 1, 0, stream, (void *[]){&last, &middle, &size}, NULL))
        return 1;
    return puts("OK") < 0;
}
