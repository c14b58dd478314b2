// volumes WIDTH HEIGHT DEPTH...: holds a large texture for each triple, for the benchmarks.
#include "volume.cuh"

cudaTextureObject_t textures[8];
unsigned long long level_sums[8];

__attribute__((noinline)) void ready()
{
    asm volatile("" : : "r"(textures), "r"(level_sums) : "memory");
}

int main(int argc, char **argv)
{
    for (int i = 0; i < argc / 3; i++) {
        Volume volume = make_volume(argv + 1 + 3 * i);
        textures[i] = make_texture(volume.resource, cudaTextureDesc{});
        level_sums[i] = volume.level_sum;
    }
    size_t before, after, total;
    TRY(cudaMemGetInfo(&before, &total));
    ready();
    TRY(cudaMemGetInfo(&after, &total));
    std::printf("device bytes taken: %td\n", before - after);
    return verdict(cudaDeviceSynchronize() == cudaSuccess);
}
