/*
 * A kernel's attributes, and its occupancy. Every kernel has STANDIN_REGISTERS registers, or 32,
 * and a twin has STANDIN_TWIN_REGISTERS more than its limit. Only a twin has a stack, of
 * STANDIN_TWIN_STACK bytes.
 */
#include "standin.h"

#include <stdio.h>

#define REGISTERS_OF_MULTIPROCESSOR 65536
#define THREADS_OF_MULTIPROCESSOR 2048
#define MOST_THREADS 1024

static int least(int a, int b)
{
    return a < b ? a : b;
}

static int registers_of(CUfunction function)
{
    int limit = function->module->most_registers;
    return limit ? limit + setting("STANDIN_TWIN_REGISTERS", 0) : setting("STANDIN_REGISTERS", 32);
}

static int most_threads_of(CUfunction function)
{
    return least(MOST_THREADS, REGISTERS_OF_MULTIPROCESSOR / registers_of(function));
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER_CONTEXT(context);
    if (function->is_kernel)
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == CU_FUNC_ATTRIBUTE_NUM_REGS)
        *value = registers_of(function);
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = most_threads_of(function);
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = function->most_shared_bytes;
    else if (attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
        *value = function->module->most_registers ? setting("STANDIN_TWIN_STACK", 0) : 0;
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER_CONTEXT(context);
    REQUIRE(attribute == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    function->most_shared_bytes = value;
    return CUDA_SUCCESS;
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared_bytes)
{
    ENTER_CONTEXT(context);
    int room = REGISTERS_OF_MULTIPROCESSOR / registers_of(function);
    *blocks = shared_bytes > (size_t)function->most_shared_bytes
                  ? 0
                  : least(room, THREADS_OF_MULTIPROCESSOR) / threads;
    return CUDA_SUCCESS;
}

CUresult check_twin(CUfunction function)
{
    if (!function->module->most_registers)
        return CUDA_SUCCESS;
    TRY((CUresult)setting("STANDIN_TWIN_LAUNCH_ERROR", 0));
    /* With no body the notes would stay empty, as if the kernel had used nothing. */
    if (!original_of(function)->body)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!function->has_run && standin_busy) {
        fputs("stand-in driver: enlarging a twin's stack would wait for a running kernel\n",
              stderr);
        abort();
    }
    function->has_run = true;
    return CUDA_SUCCESS;
}

CUresult check_resources(CUfunction function, const CUlaunchConfig *config)
{
    REQUIRE(config->sharedMemBytes <= (unsigned)function->most_shared_bytes);
    unsigned threads = config->blockDimX * config->blockDimY * config->blockDimZ;
    return threads > (unsigned)most_threads_of(function) ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                                         : CUDA_SUCCESS;
}
