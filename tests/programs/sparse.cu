// A sparse texture of 2x2 tiles with only the top right one mapped, and one that is never mapped.
#include "scene.h"

#include <cstdio>
#include <numeric>
#include <vector>

CUtexObject sparse, deferred;
unsigned tile_width, tile_height;

void ready()
{
}

static CUarray create(unsigned flags, size_t width, size_t height, CUtexObject *texture)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {width, height, 0, CU_AD_FORMAT_FLOAT, 1, flags};
    CUDA_RESOURCE_DESC resource = {};
    CUDA_TEXTURE_DESC sampler = {};
    CHECK(cuArray3DCreate(&resource.res.array.hArray, &descriptor));
    CHECK(cuTexObjectCreate(texture, &resource, &sampler, nullptr));
    return resource.res.array.hArray;
}

static void map_tile(CUarray array)
{
    CUmemAllocationProp pool = {};
    pool.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    pool.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    pool.allocFlags.usage = CU_MEM_CREATE_USAGE_TILE_POOL;
    CUarrayMapInfo map = {};
    CHECK(cuMemCreate(&map.memHandle.memHandle, 2 << 20, &pool, 0));
    map.resource.array = array;
    map.subresource.sparseLevel.offsetX = tile_width;
    map.subresource.sparseLevel.extentWidth = tile_width;
    map.subresource.sparseLevel.extentHeight = tile_height;
    map.subresource.sparseLevel.extentDepth = 1;
    map.memOperationType = CU_MEM_OPERATION_TYPE_MAP;
    map.deviceBitMask = 1;
    CHECK(cuMemMapArrayAsync(&map, 1, nullptr));
}

int main()
{
    use_primary_context(0);
    CUtexObject probe;
    CUDA_ARRAY_SPARSE_PROPERTIES properties;
    CHECK(cuArrayGetSparseProperties(&properties, create(CUDA_ARRAY3D_SPARSE, 512, 512, &probe)));
    tile_width = properties.tileExtent.width;
    tile_height = properties.tileExtent.height;
    CUarray array = create(CUDA_ARRAY3D_SPARSE, 2 * tile_width, 2 * tile_height, &sparse);
    create(CUDA_ARRAY3D_DEFERRED_MAPPING, 64, 64, &deferred);
    map_tile(array);

    std::vector<float> texels(tile_width * tile_height);
    std::iota(texels.begin(), texels.end(), 1.0F);
    CUDA_MEMCPY2D copy = {};
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = texels.data();
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.dstArray = array;
    copy.dstXInBytes = copy.srcPitch = copy.WidthInBytes = tile_width * sizeof(float);
    copy.Height = tile_height;
    CHECK(cuMemcpy2D(&copy));
    CHECK(cuCtxSynchronize());
    ready();
    CHECK(cuCtxSynchronize());
    puts("OK");
}
