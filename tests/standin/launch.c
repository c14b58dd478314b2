/*
 * Launches. A kernel whose name starts with "copy_" takes a destination, a source and a count of
 * bytes, and copies them. The others do nothing.
 */
#include "standin.h"

void (*standin_in_launch)(void);

static CUresult queue_copy(CUstream stream, void **parameters)
{
    ENTER();
    REQUIRE(parameters);
    struct transfer transfer = {.row_bytes = *(size_t *)parameters[2], .rows = 1, .slices = 1};
    struct end *ends[] = {&transfer.to, &transfer.from};
    for (int i = 0; i < 2; i++) {
        CUdeviceptr address = *(CUdeviceptr *)parameters[i];
        const struct allocation *found = find_allocation(address);
        REQUIRE(found && transfer.row_bytes <= found->base + found->size - address);
        ends[i]->bytes = found->bytes + (address - found->base);
    }
    return queue_kernel(stream, &transfer);
}

static CUresult launch(CUfunction function, CUlaunchConfig config, void **parameters, void **extra)
{
    REQUIRE(function && function->module && (parameters || extra));
    REQUIRE(config.gridDimX && config.gridDimY && config.gridDimZ);
    REQUIRE(config.blockDimX && config.blockDimY && config.blockDimZ);
    if (!strncmp(function->name, "copy_", strlen("copy_")))
        TRY(queue_copy(config.hStream, parameters));
    if (standin_in_launch)
        standin_in_launch();
    return CUDA_SUCCESS;
}

#define CONFIG(stream)                                                                             \
    (CUlaunchConfig)                                                                               \
    {                                                                                              \
        grid_x, grid_y, grid_z, block_x, block_y, block_z, shared, stream, NULL, 0                 \
    }

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra)
{
    return launch(function, CONFIG(stream), parameters, extra);
}

/* What a program calls if it is built for a default stream in each thread. */
__attribute__((visibility("default"))) __typeof__(cuLaunchKernel) cuLaunchKernel_ptsz;

CUresult cuLaunchKernel_ptsz(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                             CUstream stream, void **parameters, void **extra)
{
    return launch(function, CONFIG(stream ? stream : CU_STREAM_PER_THREAD), parameters, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared, CUstream stream,
                                   void **parameters)
{
    return launch(function, CONFIG(stream), parameters, NULL);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
                          void **extra)
{
    REQUIRE(config);
    return launch(function, *config, parameters, extra);
}

/* No real driver has these two. They stand for the calls that a future one adds. */
#pragma GCC visibility push(default)
CUresult cuMemcpyNovelty(const CUDA_MEMCPY2D *copy);
CUresult cuLaunchNovelty(const CUDA_MEMCPY2D *copy);
#pragma GCC visibility pop

CUresult cuMemcpyNovelty(const CUDA_MEMCPY2D *copy)
{
    return cuMemcpy2D(copy);
}

CUresult cuLaunchNovelty(const CUDA_MEMCPY2D *copy)
{
    return cuMemcpy2D(copy);
}
