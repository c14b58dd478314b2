/*
 * Launches. A kernel whose name starts with "copy_" takes a destination, a source and a count of
 * bytes, and copies them. One named "crash" makes every later call fail. The others do
 * nothing, unless the program has given them a body (body.h).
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

CUresult run_kernel(const CUDA_KERNEL_NODE_PARAMS *kernel, CUstream stream)
{
    CUfunction function = kernel->func;
    TRY(check_twin(function));
    if (original_of(function)->body)
        return run_body(kernel, stream);
    if (!strcmp(function->name, "crash"))
        standin_error = CUDA_ERROR_ILLEGAL_ADDRESS;
    if (standin_error && setting("CUDA_LAUNCH_BLOCKING", 0))
        return (CUresult)standin_error;
    bool copies = !strncmp(function->name, "copy_", strlen("copy_"));
    return copies ? queue_copy(stream, kernel->kernelParams) : CUDA_SUCCESS;
}

/*
 * No real driver has this. It stands for the private calls by which OptiX launches, and takes a
 * copying kernel's three arguments from device memory.
 */
__attribute__((visibility("default"))) CUresult standin_copy_privately(CUstream stream,
                                                                       CUdeviceptr parameters);

CUresult standin_copy_privately(CUstream stream, CUdeviceptr parameters)
{
    ENTER();
    uint64_t words[3];
    finish_kernels_of(stream);
    TRY(cuMemcpyDtoH(words, parameters, sizeof words));
    return queue_copy(stream, (void *[]){&words[0], &words[1], &words[2]});
}

static CUresult launch(CUfunction function, CUlaunchConfig config, void **parameters, void **extra)
{
    REQUIRE(function && function->module && (parameters || extra));
    REQUIRE(config.gridDimX && config.gridDimY && config.gridDimZ);
    REQUIRE(config.blockDimX && config.blockDimY && config.blockDimZ);
    TRY(check_resources(function, &config));
    CUgraph graph = captured_graph(config.hStream);
    CUDA_KERNEL_NODE_PARAMS node = {
        function,         config.gridDimX,       config.gridDimY,
        config.gridDimZ,  config.blockDimX,      config.blockDimY,
        config.blockDimZ, config.sharedMemBytes, .kernelParams = parameters};
    TRY(graph ? capture_kernel(graph, &node) : run_kernel(&node, config.hStream));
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
