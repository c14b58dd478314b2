/*
 * refusals bad|good|faulted: makes calls that the runtime would refuse without asking the driver,
 * each on a marked line; or their correct twins, which after a fault all fail with its error.
 *
 * The real runtime does not start on the stand-in. So this program has functions of the same names
 * and parameters, which give the answer that it expects.
 */
#include "scene.h"

#include <driver_types.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <texture_types.h>

#define SIDE 32
#define ROW (SIDE * sizeof(float))

static bool bad, faulted;
static cudaError_t refusal;

/* The arguments are passed only so that they count as used. */
static cudaError_t answer(const void *first, ...)
{
    (void)first;
    if (faulted)
        return cudaErrorIllegalAddress;
    return bad ? refusal : cudaSuccess;
}

static cudaError_t cudaCreateTextureObject(cudaTextureObject_t *made,
                                           const struct cudaResourceDesc *resource,
                                           const struct cudaTextureDesc *sampler,
                                           const struct cudaResourceViewDesc *view)
{
    return answer(made, resource, sampler, view);
}

static cudaError_t cudaCreateSurfaceObject(unsigned long long *made,
                                           const struct cudaResourceDesc *resource)
{
    return answer(made, resource);
}

static cudaError_t cudaMallocArray(cudaArray_t *made, const struct cudaChannelFormatDesc *channels,
                                   size_t width, size_t height, unsigned flags)
{
    return answer(made, channels, width, height, flags);
}

static cudaError_t cudaMalloc3DArray(cudaArray_t *made,
                                     const struct cudaChannelFormatDesc *channels,
                                     struct cudaExtent extent, unsigned flags)
{
    return answer(made, channels, extent, flags);
}

static cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *made,
                                            const struct cudaChannelFormatDesc *channels,
                                            struct cudaExtent extent, unsigned levels,
                                            unsigned flags)
{
    return answer(made, channels, extent, levels, flags);
}

static cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                                size_t width, size_t height, enum cudaMemcpyKind kind)
{
    return answer(to, to_pitch, from, from_pitch, width, height, kind);
}

static cudaError_t cudaMemcpy2DToArray(cudaArray_t to, size_t x, size_t y, const void *from,
                                       size_t pitch, size_t width, size_t height,
                                       enum cudaMemcpyKind kind)
{
    return answer(to, x, y, from, pitch, width, height, kind);
}

static cudaError_t cudaMemcpy2DFromArrayAsync_ptsz(void *to, size_t pitch, cudaArray_t from,
                                                   size_t x, size_t y, size_t width, size_t height,
                                                   enum cudaMemcpyKind kind, cudaStream_t stream)
{
    return answer(to, pitch, from, x, y, width, height, kind, stream);
}

static cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *copy)
{
    return answer(copy);
}

static void objects(CUarray array)
{
    unsigned long long made;
    struct cudaResourceDesc resource = {.res.array.array = (cudaArray_t)array};
    struct cudaTextureDesc sampler = {.readMode = bad ? cudaReadModeNormalizedFloat
                                                      : cudaReadModeElementType};
    refusal = cudaErrorInvalidNormSetting;
    cudaCreateTextureObject(&made, &resource, &sampler, NULL); /* normalised floats */
    resource.resType = bad ? cudaResourceTypeLinear : cudaResourceTypeArray;
    refusal = cudaErrorInvalidValue;
    cudaCreateSurfaceObject(&made, &resource); /* linear surface */
}

static void arrays(void)
{
    cudaArray_t made;
    cudaMipmappedArray_t chain;
    struct cudaChannelFormatDesc four = {8, 8, 8, 8, cudaChannelFormatKindUnsigned}, three = four;
    three.w = 0;
    refusal = cudaErrorInvalidChannelDescriptor;
    for (int i = 0; i < 3; i++)
        cudaMallocArray(&made, bad ? &three : &four, SIDE, SIDE, 0); /* three channels */
    refusal = cudaErrorInvalidValue;
    cudaMallocArray(&made, &four, SIDE, bad ? 70000 : SIDE, 0); /* too high */
    struct cudaExtent cube = {SIDE, SIDE, bad ? 5 : 6}, oblong = {SIDE, bad ? 16 : SIDE, 6};
    cudaMalloc3DArray(&made, &four, cube, cudaArrayCubemap);              /* five faces */
    cudaMallocMipmappedArray(&chain, &four, oblong, 3, cudaArrayCubemap); /* oblong faces */
}

static void copies(cudaArray_t array, void *device)
{
    static float host[SIDE][SIDE];
    const enum cudaMemcpyKind kind = cudaMemcpyDefault;
    size_t pitch = bad ? SIDE : ROW;
    refusal = cudaErrorInvalidPitchValue;
    cudaMemcpy2D(device, pitch, host, ROW, ROW, 8, kind);                       /* destination */
    cudaMemcpy2D(device, ROW, host, pitch, ROW, 8, kind);                       /* source */
    cudaMemcpy2DToArray(array, 0, 0, host, pitch, ROW, 8, kind);                /* to an array */
    cudaMemcpy2DFromArrayAsync_ptsz(host, pitch, array, 0, 0, ROW, 8, kind, 0); /* from an array */
    struct cudaMemcpy3DParms copy = {.srcPtr = {host, pitch, SIDE, SIDE},
                                     .dstArray = array,
                                     .extent = {SIDE, SIDE, 1},
                                     .kind = kind};
    cudaMemcpy3D(&copy); /* in 3D */
}

int main(int argc, char **argv)
{
    CUarray array;
    CUdeviceptr memory;
    bad = !strcmp(argv[argc - 1], "bad");
    faulted = !strcmp(argv[argc - 1], "faulted");
    use_primary_context(0);
    CHECK(cuArray3DCreate(&array, &(CUDA_ARRAY3D_DESCRIPTOR){SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1,
                                                             CUDA_ARRAY3D_SURFACE_LDST}));
    CHECK(cuMemAlloc(&memory, SIDE * ROW));
    objects(array);
    arrays();
    copies((cudaArray_t)array, (void *)memory);
    CHECK(cuMemFree(memory));
    CHECK(cuArrayDestroy(array));
    return puts("OK") < 0;
}
