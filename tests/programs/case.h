/* What the programs of the five cases share. Each keeps its bug, and checks that it still has it.
 */
#ifndef CASE_H
#define CASE_H

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cuda_runtime.h>

#define TRY(call) check_status(call, #call)

inline void check_status(cudaError_t status, const char *call)
{
    if (status == cudaSuccess)
        return;
    std::fprintf(stderr, "%s failed: %s\n", call, cudaGetErrorString(status));
    std::exit(1);
}

inline cudaTextureObject_t make_texture(const cudaResourceDesc &resource, cudaTextureDesc sampler)
{
    cudaTextureObject_t texture;
    TRY(cudaCreateTextureObject(&texture, &resource, &sampler, nullptr));
    return texture;
}

inline cudaTextureDesc clamping_sampler()
{
    cudaTextureDesc sampler{};
    sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeClamp;
    return sampler;
}

template <typename Texel> cudaResourceDesc upload_array(const Texel *texels, int width, int height)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<Texel>();
    size_t row = width * sizeof(Texel);
    resource.resType = cudaResourceTypeArray;
    TRY(cudaMallocArray(&resource.res.array.array, &channels, width, height));
    TRY(cudaMemcpy2DToArray(resource.res.array.array, 0, 0, texels, row, row, height,
                            cudaMemcpyHostToDevice));
    return resource;
}

template <typename Texel>
cudaResourceDesc describe_pitched(void *memory, int width, int height, size_t pitch)
{
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypePitch2D;
    resource.res.pitch2D.devPtr = memory;
    resource.res.pitch2D.desc = cudaCreateChannelDesc<Texel>();
    resource.res.pitch2D.width = width;
    resource.res.pitch2D.height = height;
    resource.res.pitch2D.pitchInBytes = pitch;
    return resource;
}

inline cudaResourceDesc of_array(cudaArray_t array)
{
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    return resource;
}

inline void *allocate_pitched(size_t row_bytes, int height, size_t *pitch)
{
    void *memory;
    TRY(cudaMallocPitch(&memory, pitch, row_bytes, height));
    TRY(cudaMemset(memory, 0, *pitch * height));
    return memory;
}

template <typename Value> Value *allocate_results(size_t count)
{
    Value *results;
    TRY(cudaMallocHost(&results, count * sizeof(Value)));
    return results;
}

/* Channel `c` of a colourful picture: a sun over a sky and rolling hills. */
inline unsigned char landscape(int x, int y, int c, int width, int height)
{
    float u = float(x) / width, v = float(y) / height;
    float sky[] = {60 + 150 * v, 130 + 90 * v, 250 - 40 * u};
    float sun[] = {255, 210, 40};
    float hill[] = {30 + 90 * u, 210 - 120 * v, 20 + 50 * u * v};
    bool in_sun = (u - 0.7f) * (u - 0.7f) + (v - 0.3f) * (v - 0.3f) < 0.02f;
    bool in_hill = v > 0.65f + 0.1f * sinf(7 * u);
    return (unsigned char)(in_hill ? hill : in_sun ? sun : sky)[c];
}

inline int verdict(bool as_expected)
{
    std::puts(as_expected ? "OK" : "the kernel's results have changed");
    return !as_expected;
}

#endif
