/* For programs that launch the stand-in's kernels, by each of the driver's functions for that. */
#ifndef LAUNCHING_H
#define LAUNCHING_H

#include "scene.h"

#include <dlfcn.h>
#include <string.h>

#define PTX_HEAD ".version 7.0\n.target sm_50\n.address_size 64\n"
#define KERNEL_OF_1(name) ".visible .entry " name "(.param .u64 a) { ret; }\n"
#define KERNEL_OF_2(name) ".visible .entry " name "(.param .u64 a, .param .u64 b) { ret; }\n"
#define KERNEL_OF_3(name)                                                                          \
    ".visible .entry " name "(.param .u64 a, .param .u64 b, .param .u64 c) { ret; }\n"

/* These are macros, so that each launch has a line of its own in a stack. */
#define LAUNCH(kernel, stream, ...)                                                                \
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL))
#define LAUNCH_EX(kernel, stream, ...)                                                             \
    CHECK(cuLaunchKernelEx(&(CUlaunchConfig){1, 1, 1, 1, 1, 1, 0, stream, NULL, 0}, kernel,        \
                           (void *[]){__VA_ARGS__}, NULL))
#define LAUNCH_COOPERATIVE(kernel, stream, ...)                                                    \
    CHECK(cuLaunchCooperativeKernel(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){__VA_ARGS__}))
#define LAUNCH_PER_THREAD(kernel, stream, ...)                                                     \
    CHECK(per_thread_launcher()(kernel, 1, 1, 1, 1, 1, 1, 0, stream, (void *[]){__VA_ARGS__}, NULL))

/* For this one, stream 0 is the thread's own. */
static inline __typeof__(cuLaunchKernel) *per_thread_launcher(void)
{
    __typeof__(cuLaunchKernel) *function;
    void *symbol = dlsym(RTLD_DEFAULT, "cuLaunchKernel_ptsz");
    memcpy(&function, &symbol, sizeof symbol);
    return function;
}

static inline CUfunction load_kernel(const char *ptx, const char *name)
{
    CUmodule module;
    CUfunction kernel;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return kernel;
}

static inline CUstream new_stream(unsigned flags)
{
    CUstream stream;
    CHECK(cuStreamCreate(&stream, flags));
    return stream;
}

#endif
