/* An ordinary Driver API program with five kinds of texture. It knows nothing of texdump. */
#include "paint.h"
#include "scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef CUDA_ARRAY3D_DESCRIPTOR shape;

/* Paints a texture's texels, and copies them to the destination that `copy` names. */
static void upload(CUDA_MEMCPY3D copy, shape size, painter *paint)
{
    int bytes = size.Format == CU_AD_FORMAT_UNSIGNED_INT8;
    copy.WidthInBytes = size.Width * size.NumChannels * (bytes ? 1 : sizeof(float));
    copy.srcPitch = copy.WidthInBytes;
    copy.Height = copy.srcHeight = copy.dstHeight = size.Height;
    copy.Depth = size.Depth ? size.Depth : 1;
    void *texels = malloc(copy.WidthInBytes * copy.Height * copy.Depth);
    CHECK(texels ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);

    for (size_t i = 0; i < size.Width * size.Height * copy.Depth; i++) {
        size_t x = i % size.Width, y = i / size.Width % size.Height;
        size_t z = i / size.Width / size.Height;
        float channels[4];
        paint((struct point){(x + 0.5F) / size.Width, (y + 0.5F) / size.Height,
                             (z + 0.5F) / copy.Depth},
              channels);
        for (unsigned c = 0; c < size.NumChannels; c++) {
            if (bytes)
                ((unsigned char *)texels)[i * size.NumChannels + c] = lroundf(channels[c] * 255);
            else
                ((float *)texels)[i * size.NumChannels + c] = channels[c];
        }
    }
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels;
    CHECK(cuMemcpy3D(&copy));
    free(texels);
}

static void fill(CUarray array, painter *paint)
{
    shape size;
    CHECK(cuArray3DGetDescriptor(&size, array));
    upload((CUDA_MEMCPY3D){.dstMemoryType = CU_MEMORYTYPE_ARRAY, .dstArray = array}, size, paint);
}

static CUtexObject texture_over(CUDA_RESOURCE_DESC resource, unsigned levels)
{
    CUDA_TEXTURE_DESC sampler = {.filterMode = CU_TR_FILTER_MODE_LINEAR,
                                 .flags = CU_TRSF_NORMALIZED_COORDINATES,
                                 .maxMipmapLevelClamp = levels - 1};
    CUtexObject texture;
    CHECK(cuTexObjectCreate(&texture, &resource, &sampler, NULL));
    return texture;
}

static CUtexObject array_texture(shape size, painter *paint)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CHECK(cuArray3DCreate(&resource.res.array.hArray, &size));
    fill(resource.res.array.hArray, paint);
    return texture_over(resource, 1);
}

static CUtexObject mipmapped_texture(shape size, unsigned levels, painter *paint)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY};
    CHECK(cuMipmappedArrayCreate(&resource.res.mipmap.hMipmappedArray, &size, levels));
    for (unsigned level = 0; level < levels; level++) {
        CUarray array;
        CHECK(cuMipmappedArrayGetLevel(&array, resource.res.mipmap.hMipmappedArray, level));
        fill(array, paint);
    }
    return texture_over(resource, levels);
}

static CUtexObject pitched_texture(shape size, painter *paint)
{
    CUDA_MEMCPY3D copy = {.dstMemoryType = CU_MEMORYTYPE_DEVICE};
    size_t texel = size.NumChannels * sizeof(float);
    CHECK(cuMemAllocPitch(&copy.dstDevice, &copy.dstPitch, size.Width * texel, size.Height, texel));
    upload(copy, size, paint);
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_PITCH2D,
                                   .res.pitch2D = {copy.dstDevice, size.Format, size.NumChannels,
                                                   size.Width, size.Height, copy.dstPitch}};
    return texture_over(resource, 1);
}

static void render(CUtexObject fractal, CUtexObject terrain, CUtexObject flow, CUtexObject planet,
                   CUtexObject smoke)
{
    CUtexObject textures[] = {fractal, terrain, flow, planet, smoke};
    for (size_t i = 0; i < sizeof textures / sizeof *textures; i++)
        CHECK(cuTexObjectDestroy(textures[i]));
}

int main(void)
{
    const CUarray_format bytes = CU_AD_FORMAT_UNSIGNED_INT8, floats = CU_AD_FORMAT_FLOAT;
    use_primary_context(0);
    render(mipmapped_texture((shape){512, 512, 0, bytes, 4, 0}, 6, paint_fractal),
           array_texture((shape){512, 512, 0, floats, 1, 0}, paint_terrain),
           pitched_texture((shape){500, 500, 0, floats, 2, 0}, paint_flow),
           array_texture((shape){256, 256, 6, bytes, 4, CUDA_ARRAY3D_CUBEMAP}, paint_planet),
           array_texture((shape){128, 128, 16, floats, 1, 0}, paint_smoke));
    puts("gallery: OK");
    return 0;
}
