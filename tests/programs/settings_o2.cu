// settings [gain|filter|kernel|mipmaps]: enlarges a picture, with the one difference that is named.
// With "mipmaps", the kernel differs and the texture has two levels.
#include "case.h"

#include <cstdio>
#include <string>
#include <thrust/functional.h>
#include <vector>

constexpr int SIDE = 32;

__constant__ float gain;
// The address in this variable is another in each run.
__constant__ float *target;

// The size of the shared memory is no input that a trace has, so it stands for a change of code.
__global__ void enlarge(cudaTextureObject_t texture)
{
    unsigned bias;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bias));
    int x = threadIdx.x, y = blockIdx.x;
    target[y * SIDE + x] = gain * tex2D<float>(texture, (x + 0.5F) / 64, (y + 0.5F) / 64) + bias;
}

int main(int argc, char **argv)
{
    std::string change = argc > 1 ? argv[1] : "";
    std::vector<float> texels(SIDE * SIDE);
    for (size_t i = 0; i < texels.size(); i++)
        texels[i] = 1 + i;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeMipmappedArray;
    cudaArray_t array;
    TRY(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {SIDE, SIDE, 0},
                                 change == "mipmaps" ? 2 : 1));
    TRY(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, 0));
    size_t row = SIDE * sizeof(float);
    TRY(cudaMemcpy2DToArray(array, 0, 0, texels.data(), row, row, SIDE, cudaMemcpyDefault));
    cudaTextureDesc sampler = clamping_sampler();
    sampler.normalizedCoords = 1;
    sampler.filterMode = change == "filter" ? cudaFilterModeLinear : cudaFilterModePoint;
    cudaTextureObject_t texture = make_texture(resource, sampler);

    float *unused, *out, factor = change == "gain" ? 3 : 2;
    TRY(cudaMalloc(&unused, 1 + 4096 * change.size()));
    TRY(cudaMalloc(&out, SIDE * row));
    TRY(cudaMemset(out, 0, SIDE * row));
    TRY(cudaMemcpyToSymbol(gain, &factor, sizeof factor));
    TRY(cudaMemcpyToSymbol(target, &out, sizeof out));
    bool is_other = change == "kernel" || change == "mipmaps";
    enlarge<<<SIDE, SIDE, is_other ? 16 : 0>>>(texture);
    TRY(cudaDeviceSynchronize());
    std::puts("OK");
}
