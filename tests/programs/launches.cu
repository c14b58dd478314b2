// launches WAY [COUNT [BLOCKS]]: has six textures, and launches a kernel that is given two of them.
// Texel i of texture n is 1000 * n + i. Before each launch, a slow kernel adds 1 to texture 1.
#include "case.h"

#include <string>
#include <thread>
#include <vector>

constexpr int WIDTH = 16, HEIGHT = 8, TEXELS = WIDTH * HEIGHT;

struct Material {
    int side;
    cudaTextureObject_t detail;
    cudaPitchedPtr weights;
};

struct Frame {
    float exposure[5];
    cudaTextureObject_t sky[1];
};

__constant__ Frame frame;
__constant__ cudaTextureObject_t lens;

extern "C" __global__ void advance(cudaSurfaceObject_t state, long cycles)
{
    for (long start = clock64(); clock64() - start < cycles;)
        continue;
    int x = threadIdx.x % WIDTH * sizeof(float), y = threadIdx.x / WIDTH;
    surf2Dwrite(surf2Dread<float>(state, x, y) + 1, state, x, y);
}

namespace filters
{
template <int Scale>
__global__ void blur(cudaTextureObject_t source, int side, Material material, float2 *out, size_t n)
{
    int i = threadIdx.x, x = i % WIDTH, y = i / WIDTH; // in the kernel
    float weight = static_cast<float *>(material.weights.ptr)[i];
    if (i < TEXELS - n && side)
        out[i] = {Scale * tex2D<float>(source, x, y),
                  weight * tex2D<float>(material.detail, x, y) + frame.exposure[0]};
}
} // namespace filters

__global__ void idle()
{
}

static std::vector<float> texels_of(int n)
{
    std::vector<float> texels(TEXELS);
    for (int i = 0; i < TEXELS; i++)
        texels[i] = 1000 * n + i;
    return texels;
}

struct Work {
    cudaTextureObject_t textures[6];
    cudaSurfaceObject_t state;
    Material material;
    float2 *out;
    cudaStream_t stream;
};

static void launch(const std::string &way, Work &work, int blocks)
{
    auto *kernel = filters::blur<2>;
    cudaTextureObject_t source = work.textures[1];
    int side = 3;
    size_t n = 4;
    void *arguments[] = {&source, &side, &work.material, &work.out, &n};
    cudaLaunchConfig_t configuration = {dim3(blocks), dim3(TEXELS), 0, work.stream, nullptr, 0};
    long cycles = way == "quick" ? 0 : way == "slow" ? 3000000000 : 60000000;
    advance<<<1, TEXELS, 0, work.stream>>>(work.state, cycles);
    for (int i = 0; i < 3; i++)
        idle<<<1, 1, 0, work.stream>>>();
    if (way == "extended")
        TRY(cudaLaunchKernelEx(&configuration, kernel, source, side, work.material, work.out, n));
    else if (way == "cooperative")
        TRY(cudaLaunchCooperativeKernel(reinterpret_cast<void *>(kernel), blocks, TEXELS, arguments,
                                        0, work.stream));
    else
        filters::blur<2><<<blocks, TEXELS, 0, work.stream>>>(
            source, side, work.material, way == "fault" ? nullptr : work.out, n);
}

static void launch_as_graph(Work &work, int count)
{
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    TRY(cudaStreamBeginCapture(work.stream, cudaStreamCaptureModeGlobal));
    launch("plain", work, 1);
    TRY(cudaStreamEndCapture(work.stream, &graph));
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    for (int i = 0; i < count; i++)
        TRY(cudaGraphLaunch(executable, work.stream));
}

int main(int argc, char **argv)
{
    std::string way = argv[1];
    int count = argc > 2 ? atoi(argv[2]) : 1, blocks = argc > 3 ? atoi(argv[3]) : 1;
    Work work{};
    for (int n = 0; n < 6; n++) {
        cudaResourceDesc resource = upload_array(texels_of(n).data(), WIDTH, HEIGHT);
        work.textures[n] = make_texture(resource, clamping_sampler());
    }
    cudaResourceDesc state;
    void *weights;
    size_t row = WIDTH * sizeof(float);
    TRY(cudaGetTextureObjectResourceDesc(&state, work.textures[1]));
    TRY(cudaCreateSurfaceObject(&work.state, &state));
    TRY(cudaMalloc(&weights, HEIGHT * row));
    TRY(cudaMemcpy(weights, texels_of(7).data(), HEIGHT * row, cudaMemcpyDefault));
    work.material.side = 6;
    work.material.detail = work.textures[4];
    work.material.weights = make_cudaPitchedPtr(weights, row, row, HEIGHT);
    TRY(cudaMalloc(&work.out, TEXELS * sizeof(float2)));
    TRY(cudaMemset(work.out, 0, TEXELS * sizeof(float2)));
    Frame first = {{0, 1, 2, 3, 4}, {work.textures[0]}};
    TRY(cudaMemcpyToSymbol(frame, &first, sizeof first));
    TRY(cudaMemcpyToSymbol(lens, &work.textures[2], sizeof lens));
    TRY(cudaDeviceSynchronize());
    if (way == "per-thread")
        work.stream = cudaStreamPerThread;
    else if (way != "plain")
        TRY(cudaStreamCreateWithFlags(&work.stream, cudaStreamNonBlocking));

    std::thread([&] {
        if (way == "graph")
            launch_as_graph(work, count);
        for (int i = 0; way != "graph" && i < count; i++)
            launch(way, work, blocks);
        TRY(cudaStreamSynchronize(work.stream));
    }).join();

    float2 last;
    TRY(cudaMemcpy(&last, work.out + 9, sizeof last, cudaMemcpyDefault));
    return verdict(last.x == 2 * (1009 + count) && last.y == 7009.0f * 4009);
}
