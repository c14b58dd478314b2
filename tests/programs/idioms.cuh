// What the programs of correct idioms share. Each takes the names of the idioms to run, or runs
// them all, and prints a checksum for each. Texels are small whole numbers and weights are powers
// of two, so no result depends on whether a multiplication and an addition are fused.
#pragma once

#include "case.h"

#include <algorithm>
#include <cstring>
#include <initializer_list>
#include <vector>

using Texture = cudaTextureObject_t;
using Surface = cudaSurfaceObject_t;

constexpr int WIDTH = 200, HEIGHT = 120, SIDE = 16;
constexpr int PADDED_WIDTH = 208, PADDED_HEIGHT = 128;
constexpr size_t ROW = WIDTH * sizeof(float);

#define EACH_OF(width, height)                                                                     \
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;                  \
    if (x < (width) && y < (height))
#define EACH_TEXEL EACH_OF(WIDTH, HEIGHT)

inline dim3 grid_for(int width, int height)
{
    return dim3((width + SIDE - 1) / SIDE, (height + SIDE - 1) / SIDE);
}

static const dim3 BLOCK(SIDE, SIDE), GRID = grid_for(WIDTH, HEIGHT);
static float *results; // This has room for a padded picture, and is cleared for each idiom.
static unsigned checksum;

inline std::vector<float> picture(int width = WIDTH, int height = HEIGHT, int channel = 0)
{
    std::vector<float> texels(width * height);
    for (int i = 0; i < width * height; i++)
        texels[i] = landscape(i % width, i / width, channel % 3, width, height);
    return texels;
}

inline cudaTextureDesc sampler_with(cudaTextureFilterMode filter, bool is_normalized)
{
    cudaTextureDesc sampler = clamping_sampler();
    sampler.addressMode[2] = cudaAddressModeClamp;
    sampler.filterMode = filter;
    sampler.normalizedCoords = is_normalized;
    return sampler;
}

static const cudaTextureDesc NEAREST = sampler_with(cudaFilterModePoint, false),
                             BILINEAR = sampler_with(cudaFilterModeLinear, false),
                             UNIT = sampler_with(cudaFilterModeLinear, true);

template <typename Texel = float>
cudaArray_t new_array(int width, int height, int depth = 0, unsigned flags = 0)
{
    cudaArray_t array;
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<Texel>();
    TRY(cudaMalloc3DArray(&array, &channels, make_cudaExtent(width, height, depth), flags));
    return array;
}

inline Surface surface_over(cudaArray_t array)
{
    Surface surface;
    cudaResourceDesc resource = of_array(array);
    TRY(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

inline void upload_picture(cudaArray_t array, int width, int height, int left = 0, int top = 0)
{
    size_t row = width * sizeof(float);
    TRY(cudaMemcpy2DToArray(array, left * sizeof(float), top, picture(width, height).data(), row,
                            row, height, cudaMemcpyHostToDevice));
}

inline Texture texture_of_picture(int width, int height, const cudaTextureDesc &sampler)
{
    return make_texture(upload_array(picture(width, height).data(), width, height), sampler);
}

// Waits for the GPU, and adds the results to the checksum.
inline void take_results()
{
    std::vector<unsigned> bits(PADDED_WIDTH * PADDED_HEIGHT);
    TRY(cudaGetLastError());
    TRY(cudaDeviceSynchronize());
    TRY(cudaMemcpy(bits.data(), results, bits.size() * sizeof bits[0], cudaMemcpyDeviceToHost));
    for (unsigned each : bits)
        checksum = (checksum << 5 | checksum >> 27) * 31 + each;
}

struct Idiom {
    const char *name;
    void (*run)();
};

#define IDIOM(function)                                                                            \
    Idiom                                                                                          \
    {                                                                                              \
#function, function                                                                        \
    }

inline int run_idioms(std::initializer_list<Idiom> idioms, int count, char **words)
{
    size_t bytes = PADDED_WIDTH * PADDED_HEIGHT * sizeof *results;
    TRY(cudaMalloc(&results, bytes));
    for (const Idiom &idiom : idioms) {
        auto names_it = [&](const char *word) { return !std::strcmp(word, idiom.name); };
        if (count > 1 && std::none_of(words + 1, words + count, names_it))
            continue;
        TRY(cudaMemset(results, 0, bytes));
        TRY(cudaDeviceSynchronize());
        checksum = 0;
        idiom.run();
        take_results();
        std::printf("%s %08x\n", idiom.name, checksum);
    }
    return 0;
}
