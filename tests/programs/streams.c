/*
 * streams STEP...: has one of the stand-in's kernels fill the texture `filled` with 7, on the last
 * of many non-blocking streams. It takes these steps, and then stops in ready().
 *
 *   wait, wait-all   Waits for that stream, or for the whole context.
 *   destroy          Destroys that stream.
 *   reset            Resets the device, and does it all again on one new stream.
 *   churn            Uses and destroys thousands of streams, and then waits for the context.
 *   crowd            Creates thousands of streams.
 */
#include "launching.h"

#include <stdio.h>

#define THOUSANDS 3000

static const char ptx[] = PTX_HEAD KERNEL_OF_3("copy_in");
static CUtexObject filled;
static CUfunction kernel;
static CUdeviceptr from, to;
static size_t size = 64;

__attribute__((noinline)) void ready(void);
void ready(void)
{
    __asm__ volatile("");
}

static CUstream fill(int streams)
{
    use_primary_context(0);
    CUstream stream = NULL;
    while (streams--)
        stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(cuMemAlloc(&from, size));
    CHECK(cuMemAlloc(&to, size));
    CHECK(cuMemsetD8(from, 7, size));
    CHECK(cuMemsetD8(to, 0, size));
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_LINEAR,
                                   .res.linear = {to, CU_AD_FORMAT_UNSIGNED_INT8, 1, size}};
    CHECK(cuTexObjectCreate(&filled, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    kernel = load_kernel(ptx, "copy_in");
    LAUNCH(kernel, stream, &to, &from, &size);
    return stream;
}

static void churn(void)
{
    for (int i = 0; i < THOUSANDS; i++) {
        CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
        LAUNCH(kernel, stream, &to, &from, &size);
        CHECK(cuStreamDestroy(stream));
    }
    CHECK(cuCtxSynchronize());
}

int main(int argc, char **argv)
{
    CUstream stream = fill(100);
    for (char **step = argv + 1; step < argv + argc; step++) {
        if (!strcmp(*step, "wait"))
            CHECK(cuStreamSynchronize(stream));
        if (!strcmp(*step, "wait-all") || !strcmp(*step, "reset"))
            CHECK(cuCtxSynchronize());
        if (!strcmp(*step, "destroy"))
            CHECK(cuStreamDestroy(stream));
        if (!strcmp(*step, "reset")) {
            CHECK(cuDevicePrimaryCtxReset(0));
            stream = fill(1);
        }
        if (!strcmp(*step, "churn"))
            churn();
        for (int i = 0; !strcmp(*step, "crowd") && i < THOUSANDS; i++)
            new_stream(CU_STREAM_NON_BLOCKING);
    }
    ready();
    CHECK(cuCtxSynchronize());
    return puts("OK") < 0;
}
