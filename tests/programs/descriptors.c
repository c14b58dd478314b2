/* descriptors: resource descriptors of both APIs, good and bad, that no texture is made from. */
#include "scene.h"

#include <stdio.h>

/* The runtime's, as its headers declare them. Those need the CUDA compiler's own. */
struct cudaChannelFormatDesc {
    int x, y, z, w, f;
};

struct cudaResourceDesc {
    int resType;
    union {
        struct {
            void *array;
        } array;
        struct {
            CUdeviceptr devPtr;
            struct cudaChannelFormatDesc desc;
            size_t width, height, pitchInBytes;
        } pitch2D;
    } res;
};

struct cudaTextureDesc {
    int addressMode[3], filterMode, readMode, sRGB;
    float borderColor[4];
};

float texels[256];
CUdeviceptr memory, freed;
CUarray array, freed_array, blocks;
CUDA_RESOURCE_DESC rows, line, flat, levels, scratch, *pointer = &rows, *unset;
CUDA_TEXTURE_DESC sampler;
struct cudaResourceDesc runtime_rows, runtime_scratch;
struct cudaTextureDesc runtime_sampler;
struct {
    CUDA_RESOURCE_DESC resource;
    CUtexObject texture;
} holder;

__attribute__((noinline)) void ready(void)
{
    __asm__ volatile("");
}

int main(void)
{
    use_primary_context(0);
    for (int i = 0; i < 256; i++)
        texels[i] = (float)i;
    CHECK(cuMemAlloc(&memory, sizeof texels));
    CHECK(cuMemcpyHtoD(memory, texels, sizeof texels));
    rows = (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_PITCH2D,
                                .res.pitch2D = {memory, CU_AD_FORMAT_FLOAT, 1, 10, 10, 64}};
    line = (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_LINEAR,
                                .res.linear = {memory, CU_AD_FORMAT_FLOAT, 2, 800}};
    runtime_rows = (struct cudaResourceDesc){3, .res.pitch2D = {memory, {32, .f = 2}, 10, 10, 64}};

    CUDA_ARRAY3D_DESCRIPTOR shape = {16, 8, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CHECK(cuArray3DCreate(&array, &shape));
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = texels,
                                      .srcPitch = 64,
                                      .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                      .dstArray = array,
                                      .WidthInBytes = 64,
                                      .Height = 8}));
    flat.res.array.hArray = array;
    levels.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    CHECK(cuMipmappedArrayCreate(&levels.res.mipmap.hMipmappedArray, &shape, 3));
    CHECK(cuArray3DCreate(&blocks,
                          &(CUDA_ARRAY3D_DESCRIPTOR){8, 8, 0, CU_AD_FORMAT_BC1_UNORM_SRGB, 4, 0}));
    holder.resource = rows;
    CHECK(cuTexObjectCreate(&holder.texture, &flat, &sampler, NULL));

    CHECK(cuArray3DCreate(&freed_array, &shape));
    CHECK(cuMemAlloc(&freed, 4096));
    CHECK(cuArrayDestroy(freed_array));
    CHECK(cuMemFree(freed));
    ready();
    puts("OK");
    return 0;
}
