/* Twelve floats described as float2, and a kernel that exchanges x and y. */
#include "case.h"

#include <cstring>

constexpr int width = 6, height = 2;

__global__ void read_all(cudaTextureObject_t tex, float *results)
{
    int column = threadIdx.x, row = threadIdx.y;
    results[row * width + column] = tex2D<float>(tex, row, column);
}

int main()
{
    float data[height][width] = {{1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}};
    size_t pitch;
    void *memory = allocate_pitched(sizeof data[0], height, &pitch);
    TRY(cudaMemcpy2D(memory, pitch, data, sizeof data[0], sizeof data[0], height,
                     cudaMemcpyHostToDevice));
    cudaTextureObject_t tex =
        make_texture(describe_pitched<float2>(memory, width, height, pitch), clamping_sampler());

    float *results = allocate_results<float>(width * height);
    read_all<<<1, dim3(width, height)>>>(tex, results); // stop here
    TRY(cudaDeviceSynchronize());
    const float wrong[] = {1, 7, 7, 7, 7, 7, 3, 9, 9, 9, 9, 9};
    return verdict(std::memcmp(results, wrong, sizeof wrong) == 0);
}
