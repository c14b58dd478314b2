// fetches SCENE POINTS RESULTS: writes what its own kernel fetches at each point, then stops in
// ready() and in the kernel hold().
#include "scene.h"

#include <cstdio>
#include <fstream>

struct Point {
    int texture, shape, type, has_lod, layer, index;
    float u, v, w, lod;
};

template <typename T> __device__ T fetch(cudaTextureObject_t t, const Point &p)
{
    switch (p.shape + 8 * p.has_lod) {
    case 0:
        return tex1Dfetch<T>(t, p.index);
    case 1:
        return tex1D<T>(t, p.u);
    case 2:
        return tex2D<T>(t, p.u, p.v);
    case 3:
        return tex3D<T>(t, p.u, p.v, p.w);
    case 4:
        return texCubemap<T>(t, p.u, p.v, p.w);
    case 5:
        return tex1DLayered<T>(t, p.u, p.layer);
    case 6:
        return tex2DLayered<T>(t, p.u, p.v, p.layer);
    case 7:
        return texCubemapLayered<T>(t, p.u, p.v, p.w, p.layer);
    case 9:
        return tex1DLod<T>(t, p.u, p.lod);
    case 10:
        return tex2DLod<T>(t, p.u, p.v, p.lod);
    case 11:
        return tex3DLod<T>(t, p.u, p.v, p.w, p.lod);
    case 12:
        return texCubemapLod<T>(t, p.u, p.v, p.w, p.lod);
    case 13:
        return tex1DLayeredLod<T>(t, p.u, p.layer, p.lod);
    case 14:
        return tex2DLayeredLod<T>(t, p.u, p.v, p.layer, p.lod);
    default:
        return texCubemapLayeredLod<T>(t, p.u, p.v, p.w, p.layer, p.lod);
    }
}

__global__ void fetch_all(const CUtexObject *handles, const Point *points, float4 *results,
                          int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count)
        return;
    Point p = points[i];
    if (p.type == 0)
        results[i] = fetch<float4>(handles[p.texture], p);
    else if (p.type == 1)
        reinterpret_cast<int4 *>(results)[i] = fetch<int4>(handles[p.texture], p);
    else
        reinterpret_cast<uint4 *>(results)[i] = fetch<uint4>(handles[p.texture], p);
}

__global__ void hold(const CUtexObject *textures, int *done)
{
    *done = textures != nullptr;
}

CUtexObject *textures;

void ready()
{
}

template <typename T> static T *shared(size_t count)
{
    void *memory = nullptr;
    CHECK(cuMemHostAlloc(&memory, (count + 1) * sizeof(T), CU_MEMHOSTALLOC_DEVICEMAP));
    return static_cast<T *>(memory);
}

int main(int, char **argv)
{
    use_primary_context(0);
    scene loaded = scene_load(argv[1]);
    textures = shared<CUtexObject>(loaded.count);
    for (int i = 0; i < loaded.count; i++)
        textures[i] = loaded.textures[i];

    std::ifstream input(argv[2], std::ios::binary | std::ios::ate);
    int count = input.tellg() / sizeof(Point);
    Point *points = shared<Point>(count);
    float4 *results = shared<float4>(count);
    input.seekg(0).read(reinterpret_cast<char *>(points), count * sizeof(Point));
    fetch_all<<<count / 128 + 1, 128>>>(textures, points, results, count);
    CHECK(cuCtxSynchronize());
    std::ofstream(argv[3], std::ios::binary)
        .write(reinterpret_cast<char *>(results), count * sizeof(float4));
    ready();

    int *done = shared<int>(1);
    *done = 0;
    hold<<<1, 1>>>(textures, done);
    CHECK(cuCtxSynchronize());
    if (!*done || cudaGetLastError() != cudaSuccess || scene_verify(&loaded))
        return 1;
    puts("OK");
}
