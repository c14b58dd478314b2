// pipeline_o2 launches|frames COUNT: launches with one texture, or makes a texture for each frame.
// It prints the microseconds that the quickest tenth of them took, each.
#include "case.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

__global__ void sample(cudaTextureObject_t texture, float *out)
{
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x, 1);
}

int main(int, char **argv)
{
    bool frames = !std::strcmp(argv[1], "frames");
    int tenth = std::atoi(argv[2]) / 10;
    std::vector<float> texels(640 * 480, 1);
    float *out, found;
    TRY(cudaMalloc(&out, 32 * sizeof(float)));
    cudaTextureObject_t kept =
        make_texture(upload_array(texels.data(), 640, 480), clamping_sampler());
    std::chrono::duration<double, std::micro> least = std::chrono::hours(1);
    for (int round = 0; round < 10; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < tenth && !frames; i++)
            sample<<<1, 32>>>(kept, out);
        for (int i = 0; i < tenth && frames; i++) {
            cudaResourceDesc resource = upload_array(texels.data(), 640, 480);
            cudaTextureObject_t texture = make_texture(resource, clamping_sampler());
            sample<<<1, 32>>>(texture, out);
            TRY(cudaDeviceSynchronize());
            TRY(cudaDestroyTextureObject(texture));
            TRY(cudaFreeArray(resource.res.array.array));
        }
        least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
        TRY(cudaMemcpy(&found, out, sizeof found, cudaMemcpyDeviceToHost));
    }
    return found != 1 || std::printf("%g\n", least.count() / tenth) < 0;
}
