// pipeline_o2 launches|frames|fetches COUNT: launches with one texture, or makes a texture for each
// frame, or blurs a large picture back and forth. It prints the microseconds that the quickest
// tenth of them took, each.
#include "case.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <vector>

__global__ void sample(cudaTextureObject_t texture, float *out)
{
    out[threadIdx.x] = tex2D<float>(texture, threadIdx.x, 1);
}

constexpr int side = 4096;

__global__ void blur(cudaTextureObject_t texture, float *out)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    float sum = 0;
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++)
            sum += tex2D<float>(texture, x + dx + 0.5f, y + dy + 0.5f);
    out[y * side + x] = sum / 25;
}

// Gives the microseconds for each of the launches.
static double blur_back_and_forth(int launches)
{
    std::vector<float> texels(side * side);
    for (int i = 0; i < side * side; i++)
        texels[i] = i % side + i / side;
    float *pictures[2];
    cudaTextureObject_t textures[2];
    for (int i = 0; i < 2; i++) {
        TRY(cudaMalloc(&pictures[i], texels.size() * sizeof(float)));
        TRY(cudaMemcpy(pictures[i], texels.data(), texels.size() * sizeof(float),
                       cudaMemcpyHostToDevice));
        textures[i] =
            make_texture(describe_pitched<float>(pictures[i], side, side, side * sizeof(float)),
                         clamping_sampler());
    }
    auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < launches; i++)
        blur<<<dim3(side / 16, side / 16), dim3(16, 16)>>>(textures[i % 2], pictures[1 - i % 2]);
    TRY(cudaDeviceSynchronize());
    std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
    return time.count() / launches;
}

int main(int, char **argv)
{
    if (!std::strcmp(argv[1], "fetches"))
        return std::printf("%g\n", blur_back_and_forth(std::atoi(argv[2]))) < 0;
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
