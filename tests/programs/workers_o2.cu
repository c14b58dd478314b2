// A pipeline on the runtime: each thread uploads a frame, has a kernel turn it over, and copies it
// back. Frames, textures, streams and pinned memory come and go.
#include "pulse.h"

#include <algorithm>
#include <numeric>
#include <vector>

#define RUNTIME(call) CHECK(static_cast<CUresult>(call))

__global__ void turn_over(cudaTextureObject_t frame, unsigned *out, int width, int height,
                          long long delay)
{
    for (long long start = clock64(); clock64() - start < delay;)
        continue;
    for (int i = threadIdx.x; i < width * height; i += blockDim.x) {
        unsigned texel = tex2D<unsigned>(frame, i % width, i / width);
        out[width * height - 1 - i] = texel; // in the kernel
    }
}

static void do_round(int thread, uint64_t round)
{
    static thread_local cudaStream_t stream;
    if (round % 32 == 0) {
        void *pinned;
        if (stream)
            RUNTIME(cudaStreamDestroy(stream));
        RUNTIME(cudaStreamCreateWithFlags(&stream, thread % 2 ? cudaStreamNonBlocking : 0));
        RUNTIME(cudaMallocHost(&pinned, 1 << 12));
        RUNTIME(cudaFreeHost(pinned));
    }
    int width = 1 + (round * 37 + thread) % 160, height = 1 + (round * 11 + thread) % 90;
    size_t row = width * sizeof(unsigned);
    std::vector<unsigned> sent(width * height), back(sent.size());
    std::iota(sent.begin(), sent.end(), round * MOST_THREADS + thread);

    cudaChannelFormatDesc format = cudaCreateChannelDesc<unsigned>();
    cudaResourceDesc resource = {};
    cudaTextureDesc sampler = {};
    cudaTextureObject_t frame;
    unsigned *out;
    RUNTIME(cudaMallocArray(&resource.res.array.array, &format, width, height));
    RUNTIME(cudaMalloc(&out, row * height));
    RUNTIME(cudaCreateTextureObject(&frame, &resource, &sampler, nullptr));
    RUNTIME(cudaMemcpy2DToArrayAsync(resource.res.array.array, 0, 0, sent.data(), row, row, height,
                                     cudaMemcpyDefault, stream));
    turn_over<<<1, 128, 0, stream>>>(frame, out, width, height, round % 8 ? 0 : 500000);
    RUNTIME(cudaGetLastError());
    RUNTIME(cudaMemcpyAsync(back.data(), out, row * height, cudaMemcpyDefault, stream));
    RUNTIME(round % 5 ? cudaStreamSynchronize(stream) : cudaDeviceSynchronize());
    EXPECT(std::equal(sent.begin(), sent.end(), back.rbegin()));
    RUNTIME(cudaDestroyTextureObject(frame));
    RUNTIME(cudaFreeArray(resource.res.array.array));
    RUNTIME(cudaFree(out));
}
