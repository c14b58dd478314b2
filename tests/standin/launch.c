/* Kernels, which take 64-bit parameters as their PTX declares, and do nothing. */
#include "standin.h"

struct CUfunc_st {
    char name[64];
    size_t parameters;
};

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    *module = (CUmodule)image;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    const char *text = strstr((const char *)module, name);
    REQUIRE(text && strlen(name) < sizeof(*function)->name);
    *function = must_allocate(sizeof **function);
    memcpy((*function)->name, name, strlen(name) + 1);
    for (const char *end = strchr(text, ')'); (text = strstr(text + 1, ".param")) && text < end;)
        (*function)->parameters++;
    return CUDA_SUCCESS;
}

#if CUDA_VERSION < 12040
#pragma GCC visibility push(default)
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
#pragma GCC visibility pop
#endif

CUresult cuFuncGetName(const char **name, CUfunction function)
{
    *name = function->name;
    return CUDA_SUCCESS;
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size)
{
    REQUIRE(index < function->parameters);
    *offset = index * (*size = sizeof(uint64_t));
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **parameters, void **extra)
{
    (void)shared, (void)stream;
    REQUIRE(function && (parameters || extra) &&
            grid_x * grid_y * grid_z * block_x * block_y * block_z != 0);
    return CUDA_SUCCESS;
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
