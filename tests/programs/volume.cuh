// A float array of any size, filled on the GPU with a ramp and noise. benchmarks/volumes.py
// computes the same values.
#ifndef VOLUME_CUH
#define VOLUME_CUH

#include "case.h"

struct Volume {
    cudaResourceDesc resource;
    unsigned long long level_sum; // of the texels, each times 255
};

__global__ void fill_rows(cudaSurfaceObject_t surface, unsigned width, bool flat,
                          unsigned long long *sum)
{
    unsigned y = blockIdx.x, z = blockIdx.y;
    unsigned long long own = 0;
    for (unsigned x = threadIdx.x; x < width; x += blockDim.x) {
        unsigned noise = (x * 73856093U ^ y * 19349663U ^ z * 83492791U) * 2654435761U >> 29;
        unsigned level = ((x + 2 * y + 3 * z) / 64 + noise) & 255;
        own += level;
        if (flat)
            surf2Dwrite(level / 255.0F, surface, x * 4, y);
        else
            surf3Dwrite(level / 255.0F, surface, x * 4, y, z);
    }
    atomicAdd(sum, own);
}

// `sides` are the width, the height and the depth, which is 0 for a 2D array.
inline Volume make_volume(char **sides)
{
    cudaExtent size = make_cudaExtent(atoi(sides[0]), atoi(sides[1]), atoi(sides[2]));
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    cudaSurfaceObject_t surface;
    unsigned long long *sum;
    Volume volume{};
    TRY(cudaMalloc3DArray(&volume.resource.res.array.array, &channels, size,
                          cudaArraySurfaceLoadStore));
    TRY(cudaCreateSurfaceObject(&surface, &volume.resource));
    TRY(cudaMalloc(&sum, sizeof *sum));
    TRY(cudaMemset(sum, 0, sizeof *sum));
    dim3 rows(size.height, size.depth + !size.depth);
    fill_rows<<<rows, 64>>>(surface, size.width, !size.depth, sum);
    TRY(cudaMemcpy(&volume.level_sum, sum, sizeof *sum, cudaMemcpyDefault));
    TRY(cudaDestroySurfaceObject(surface));
    return volume;
}

#endif
