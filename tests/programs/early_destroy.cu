// early_destroy: destroys two textures straight after their launch, and makes a third.
#include "case.h"

#include <vector>

__global__ void add(cudaTextureObject_t first, cudaTextureObject_t second, volatile int *go,
                    int *out)
{
    int sum = tex2D<int>(first, 1, 0) + tex2D<int>(second, 1, 0);
    while (!*go)
        continue;
    *out = sum; // in the kernel
}

int main()
{
    std::vector<int> texels(3 * 40);
    for (size_t i = 0; i < texels.size(); i++)
        texels[i] = i * i;
    int *shared;
    void *memory;
    TRY(cudaHostAlloc(&shared, 2 * sizeof(int), cudaHostAllocMapped));
    TRY(cudaMalloc(&memory, 5 * 512));
    TRY(cudaMemcpy2D(memory, 512, &texels[40], 32, 32, 5, cudaMemcpyDefault));
    cudaResourceDesc last = upload_array(&texels[80], 8, 5);
    cudaTextureObject_t first = make_texture(upload_array(&texels[0], 8, 5), clamping_sampler());
    cudaTextureObject_t second =
        make_texture(describe_pitched<int>(memory, 8, 5, 512), clamping_sampler());
    shared[0] = 0;
    add<<<1, 1>>>(first, second, shared, shared + 1);
    TRY(cudaDestroyTextureObject(first)); // destroy
    TRY(cudaDestroyTextureObject(second));
    make_texture(last, clamping_sampler());
    shared[0] = 1;
    TRY(cudaDeviceSynchronize());
    return std::puts("OK") < 0;
}
