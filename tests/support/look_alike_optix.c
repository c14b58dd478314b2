/*
 * Stands in for libnvoptix. As in that, the only exported function fills in a table. It takes any
 * ABI, and puts optixLaunch where OptiX 9.0 has it, or 7.7 for that ABI. A launch copies as the
 * first three words of its parameters say, with a kernel that the recorder does not see.
 */
#include <cuda.h>
#include <stdint.h>
#include <string.h>

#define ABI_OF_7_7 84
#define LAUNCH_IN_7_7 39
#define LAUNCH_IN_9_0 41

CUresult standin_copy_privately(CUstream stream, CUdeviceptr parameters);
__attribute__((visibility("default"))) int optixQueryFunctionTable(int abi, unsigned count,
                                                                   void *keys, const void **values,
                                                                   void *table, size_t bytes);

static int launch(void *pipeline, CUstream stream, CUdeviceptr parameters, size_t bytes,
                  const void *bindings, unsigned width, unsigned height, unsigned depth)
{
    (void)pipeline, (void)bindings;
    if (bytes < 3 * sizeof(uint64_t) || !width || !height || !depth)
        return 1;
    return (int)standin_copy_privately(stream, parameters);
}

int optixQueryFunctionTable(int abi, unsigned count, void *keys, const void **values, void *table,
                            size_t bytes)
{
    (void)count, (void)keys, (void)values;
    memset(table, 0, bytes);
    ((__typeof__(launch) **)table)[abi == ABI_OF_7_7 ? LAUNCH_IN_7_7 : LAUNCH_IN_9_0] = launch;
    return 0;
}
