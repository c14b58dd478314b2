/*
 * Threads that launch a kernel that does nothing, each on its buffers in turn. A buffer holds ones
 * from before its launch until that has returned, and zeros otherwise.
 */
#include "pulse.h"

#define BUFFERS 64
#define WORDS 16

static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry take(.param .u64 buffer) { ret; }";
static CUfunction kernel;

static void load_kernel(void)
{
    CUmodule module;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, "take"));
}

static void do_round(int thread, uint64_t round)
{
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    static CUdeviceptr buffers[MOST_THREADS][BUFFERS];
    CUdeviceptr *buffer = &buffers[thread][round % BUFFERS];
    pthread_once(&loaded, load_kernel);
    if (!*buffer)
        CHECK(cuMemAlloc(buffer, WORDS * sizeof(uint32_t)));
    CHECK(cuMemsetD32(*buffer, 1, WORDS));
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){buffer}, NULL));
    CHECK(cuMemsetD32(*buffer, 0, WORDS));
}
