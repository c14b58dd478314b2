// accesses SCENE STEPS RESULTS BLOCKS: a kernel makes one fetch or surface access for each step,
// and the program writes what each thread of the first block got.
#include "scene.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

constexpr int THREADS = 64, MOST_STEPS = 128;

struct Step {
    float4 dx, dy;
    // Positions in the scene, and then handles. Only one call gives odd lanes the second.
    unsigned long long handle, other;
    int call, layer, mode;
    float x, y, z, lod;
    float spread; // what x grows by from one thread to the next
};

__constant__ Step steps[MOST_STEPS];

// The tests number the calls as they stand here.
#define CALLS(READ, WRITE)                                                                         \
    READ(tex1Dfetch<float4>(t, i))                                                                 \
    READ(tex1D<float4>(t, x))                                                                      \
    READ(tex2D<float4>(t, x, s.y))                                                                 \
    READ(tex3D<float4>(t, x, s.y, s.z))                                                            \
    READ(tex1DLayered<float4>(t, x, s.layer))                                                      \
    READ(tex2DLayered<float4>(t, x, s.y, s.layer))                                                 \
    READ(texCubemap<float4>(t, x, s.y, s.z))                                                       \
    READ(texCubemapLayered<float4>(t, x, s.y, s.z, s.layer))                                       \
    READ(tex1DLod<float4>(t, x, s.lod))                                                            \
    READ(tex2DLod<float4>(t, x, s.y, s.lod))                                                       \
    READ(tex3DLod<float4>(t, x, s.y, s.z, s.lod))                                                  \
    READ(tex1DLayeredLod<float4>(t, x, s.layer, s.lod))                                            \
    READ(tex2DLayeredLod<float4>(t, x, s.y, s.layer, s.lod))                                       \
    READ(texCubemapLod<float4>(t, x, s.y, s.z, s.lod))                                             \
    READ(texCubemapLayeredLod<float4>(t, x, s.y, s.z, s.layer, s.lod))                             \
    READ(tex1DGrad<float4>(t, x, s.dx.x, s.dy.x))                                                  \
    READ(tex2DGrad<float4>(t, x, s.y, flat(s.dx), flat(s.dy)))                                     \
    READ(tex3DGrad<float4>(t, x, s.y, s.z, s.dx, s.dy))                                            \
    READ(tex1DLayeredGrad<float4>(t, x, s.layer, s.dx.x, s.dy.x))                                  \
    READ(tex2DLayeredGrad<float4>(t, x, s.y, s.layer, flat(s.dx), flat(s.dy)))                     \
    READ(texCubemapGrad<float4>(t, x, s.y, s.z, s.dx, s.dy))                                       \
    READ(texCubemapLayeredGrad<float4>(t, x, s.y, s.z, s.layer, s.dx, s.dy))                       \
    READ(tex2Dgather<float4>(t, x, s.y, 2))                                                        \
    READ(tex2Dgather<uchar4>(t, x, s.y))                                                           \
    READ(tex1D<float>(t, x))                                                                       \
    READ(tex1Dfetch<float>(t, i))                                                                  \
    READ(tex2D<float>(t, x, s.y))                                                                  \
    READ(tex2D<float2>(t, x, s.y, &resident))                                                      \
    READ(tex2D<int>(t, x, s.y))                                                                    \
    READ(tex2D<uchar4>(t, x, s.y))                                                                 \
    READ(tex2D<short>(t, x, s.y))                                                                  \
    READ(tex2D<float4>(threadIdx.x % 2 ? s.other : t, x, s.y))                                     \
    READ(surf1Dread<float4>(t, i))                                                                 \
    READ(surf2Dread<float4>(t, i, j))                                                              \
    READ(surf3Dread<float4>(t, i, j, k))                                                           \
    READ(surf1DLayeredread<float4>(t, i, s.layer))                                                 \
    READ(surf2DLayeredread<float4>(t, i, j, s.layer))                                              \
    READ(surfCubemapread<float4>(t, i, j, s.layer))                                                \
    READ(surfCubemapLayeredread<float4>(t, i, j, s.layer))                                         \
    READ(surf2Dread<float>(t, i, j, mode))                                                         \
    READ(surf2Dread<int>(t, i, j))                                                                 \
    READ(surf2Dread<short>(t, i, j))                                                               \
    READ(surf2Dread<uchar4>(t, i, j))                                                              \
    WRITE(surf1Dwrite(s.dx, t, i))                                                                 \
    WRITE(surf2Dwrite(s.dx, t, i, j))                                                              \
    WRITE(surf3Dwrite(s.dx, t, i, j, k))                                                           \
    WRITE(surf1DLayeredwrite(s.dx, t, i, s.layer))                                                 \
    WRITE(surf2DLayeredwrite(s.dx, t, i, j, s.layer))                                              \
    WRITE(surfCubemapwrite(s.dx, t, i, j, s.layer))                                                \
    WRITE(surfCubemapLayeredwrite(s.dx, t, i, j, s.layer))                                         \
    WRITE(surf2Dwrite(s.dx.x, t, i, j, mode))

__device__ float2 flat(float4 gradient)
{
    return {gradient.x, gradient.y};
}

template <typename T> __device__ void keep(T value, uint4 *result)
{
    *reinterpret_cast<T *>(result) = value;
}

__global__ void access_all(int count, uint4 *results)
{
#pragma unroll 1
    for (int n = 0; n < count; n++) {
        const Step &s = steps[n];
        unsigned long long t = s.handle;
        float x = s.x + s.spread * threadIdx.x;
        int i = x, j = s.y, k = s.z;
        bool resident = true;
        auto mode = static_cast<cudaSurfaceBoundaryMode>(s.mode);
        uint4 *result = &results[(blockIdx.x ? MOST_STEPS : n) * THREADS + threadIdx.x];
        enum {
            FIRST = __COUNTER__ + 1
        };
#define WRITE(...)                                                                                 \
    case __COUNTER__ - FIRST:                                                                      \
        __VA_ARGS__;                                                                               \
        break;
#define READ(...) WRITE(keep(__VA_ARGS__, result))
        switch (s.call) {
            CALLS(READ, WRITE)
        }
        if (!resident)
            *result = {};
    }
}

int main(int, char **argv)
{
    static Step given[MOST_STEPS];
    use_primary_context(0);
    scene loaded = scene_load(argv[1]);
    std::ifstream input(argv[2], std::ios::binary);
    int count = input.read(reinterpret_cast<char *>(given), sizeof given).gcount() / sizeof *given;
    for (Step *s = given; s < given + count; s++)
        for (unsigned long long *handle : {&s->handle, &s->other})
            *handle = loaded.surfaces[*handle] + loaded.textures[*handle];
    uint4 *results;
    if (cudaMallocHost(&results, (MOST_STEPS + 1) * THREADS * sizeof *results) ||
        cudaMemcpyToSymbol(steps, given, sizeof given))
        return 1;
    access_all<<<atoi(argv[4]), THREADS>>>(count, results);
    CHECK(cuCtxSynchronize());
    std::ofstream(argv[3], std::ios::binary)
        .write(reinterpret_cast<char *>(results), count * THREADS * sizeof *results);
    return puts("OK") < 0;
}
