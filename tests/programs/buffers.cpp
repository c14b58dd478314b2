// buffers SCENE NOISE: keeps images in plain memory, and handles in device memory.
#include "noise.h"

#include <array>
#include <complex>
#include <cstdint>
#include <driver_types.h>
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector_types.h>
#if CUDA_VERSION >= 12060 && __has_include(<cuda/std/mdspan>)
#define HAS_MDSPAN
#include <cuda/std/mdspan>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif

struct Particle {
    int id;
    float3 velocity;
    struct {
        short age[2];
    } life;
    unsigned flag : 1;
    double mass;
};

struct alignas(16) Padded {
    float x, y, z;
};

struct Material {
    int side : 5;
    CUtexObject albedo;
    float *weights;
    Material *next;
};

template <typename Texel> struct Image {
    Texel *pixels;
    struct {
        int width, height;
    } extent;
    size_t stride;
};

struct Derived : Image<float> {
    int age;
};

struct Owned {
    std::vector<uint16_t> texels;
    int width;
};

struct Buffers {
    float4 *colours;
    double *heights;
    int64_t *counts;
    bool *mask;
    std::complex<float> *spectrum;
    float (*triples)[3];
    Padded *padded;
    Particle *particles;
    void *untyped;
    float lut[16][12];
    uint8_t picture[6][8][3];
    short volume[3][5][7];
    float batch[2][3][5][20];
    std::array<std::array<float, 9>, 5> nested;
    std::vector<uchar4> vector;
    std::unique_ptr<float[]> unique;
    cudaPitchedPtr pitched, made;
    Image<uchar3> image, unset, negative;
    Image<float> pyramid[3];
    Image<float> *device_image;
    Derived derived;
    Owned owned;
    Material *materials, *freed;
    const CUtexObject *handle_address;
#ifdef HAS_MDSPAN
    __half2 *halves;
    __nv_bfloat16 *brains;
    cuda::std::mdspan<float, cuda::std::extents<int, cuda::std::dynamic_extent, 10>> by_rows;
    cuda::std::mdspan<float2, cuda::std::dextents<size_t, 2>, cuda::std::layout_left> by_columns;
    cuda::std::mdspan<short, cuda::std::dextents<size_t, 3>, cuda::std::layout_stride> strided;
#endif
};

Buffers b;
short table[3][5];
CUtexObject albedo_map;
std::unordered_map<std::string, std::map<int, std::map<std::string, CUtexObject>>> cache;

int main(int, char **argv)
{
    use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    Noise noise(argv[2]);
    auto *memory = noise.on_device<char>(1 << 16);
    auto point = [memory](auto *&...pointers) {
        ((pointers = reinterpret_cast<std::remove_reference_t<decltype(pointers)>>(memory)), ...);
    };
    point(b.colours, b.heights, b.counts, b.mask, b.spectrum, b.triples, b.padded, b.particles,
          b.untyped);
    noise.fill(table, sizeof table);
    noise.fill(b.lut, sizeof b.lut);
    noise.fill(b.picture, sizeof b.picture);
    noise.fill(b.volume, sizeof b.volume);
    noise.fill(b.batch, sizeof b.batch);
    noise.fill(&b.nested, sizeof b.nested);
    b.vector.resize(60);
    noise.fill(b.vector.data(), 240);
    b.unique = std::make_unique<float[]>(60);
    noise.fill(b.unique.get(), 240);
    b.owned = {std::vector<uint16_t>(60), 12};
    noise.fill(b.owned.texels.data(), 120);

    b.pitched = {memory, 512, 25 * sizeof(float), 9};
    b.made = {memory, 25 * sizeof(float), 25, 9};
    auto *floats = reinterpret_cast<float *>(memory);
    b.image = {reinterpret_cast<uchar3 *>(memory), {21, 10}, 128};
    b.unset = {b.image.pixels, {21, 100000}, 128};
    b.negative = {b.image.pixels, {-21, 10}, 128};
    b.pyramid[0] = {floats, {8, 6}, 64};
    b.pyramid[2] = {floats, {4, 3}, 16};
    b.derived = {b.pyramid[2], 0};
    b.device_image = copy_to_device(b.pyramid);

    Material last = {7, scene.textures[3], floats, nullptr};
    Material materials[] = {{1, scene.textures[0], nullptr, nullptr},
                            {2, scene.textures[1], nullptr, nullptr},
                            {-3, scene.textures[2], floats, copy_to_device(&last)}};
    b.materials = copy_to_device(materials, 3);
    albedo_map = scene.textures[1];
    cache["wall"][2]["brick"] = scene.textures[3];
    b.handle_address = &albedo_map;
#ifdef HAS_MDSPAN
    point(b.halves, b.brains);
    b.by_rows = decltype(b.by_rows)(floats, 7);
    b.by_columns = decltype(b.by_columns)(reinterpret_cast<float2 *>(memory), 6, 11);
    b.strided = {reinterpret_cast<short *>(memory),
                 {cuda::std::dextents<size_t, 3>(2, 5, 7), cuda::std::array<size_t, 3>{1, 100, 3}}};
#endif
    b.freed = copy_to_device(materials, 3);
    CHECK(cuMemFree(reinterpret_cast<CUdeviceptr>(b.freed)));
    ready(&b);
    return scene_verify(&scene) || noise.verify();
}
