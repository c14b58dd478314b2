// shaped: kernels write a picture to each kind of memory. The program saves what it downloads of
// each, packed, as KERNEL.raw.
#include "case.h"

#include <string>
#include <vector>

constexpr int WIDTH = 300, HEIGHT = 200, DEPTH = 12;
constexpr size_t POOL = 512 << 20, ROW = WIDTH * sizeof(float);

__host__ __device__ float shade(int x, int y, int layer)
{
    return 0.5f + 0.2f * sinf(0.05f * x + 2 * layer) * cosf(0.04f * y) + 0.001f * x - 0.1f * layer;
}

#define TEXEL_OR_RETURN                                                                            \
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;      \
    if (x >= width || y >= height)                                                                 \
    return

__global__ void packed(uchar4 *out, int width, int height)
{
    TEXEL_OR_RETURN;
    out[y * width + x] = make_uchar4(x, y, x ^ y, 255);
}

__global__ void pitched(float *out, size_t pitch)
{
    out[blockIdx.x * pitch / sizeof *out + threadIdx.x] = blockIdx.x ^ threadIdx.x;
}

extern "C" __global__ void pooled(void *out, int width, int height)
{
    TEXEL_OR_RETURN;
    static_cast<float *>(out)[y * width + x] = shade(x, y, 0);
}

__global__ void planar(float *out, int width, int height)
{
    TEXEL_OR_RETURN;
    for (int plane = 0; plane < 3; plane++)
        out[(plane * height + y) * width + x] = shade(x, y, plane);
}

__global__ void volume(cudaPitchedPtr out, int width, int height, int depth)
{
    TEXEL_OR_RETURN;
    for (int z = 0; z < depth; z++)
        static_cast<float *>(out.ptr)[(z * out.ysize + y) * out.pitch / sizeof(float) + x] =
            shade(x, y, z);
}

// Its slices differ from those of `volume`, so that neither can pass for the other.
__global__ void stacked(float *out, int width, int height, int z)
{
    TEXEL_OR_RETURN;
    out[(z * height + y) * width + x] = 1 + shade(x, y, z);
}

// Most of its slices stay blank, and no integer tells which one a launch is for.
__global__ void sparse(float *out, int width, int height, float position)
{
    TEXEL_OR_RETURN;
    int z = position;
    out[(z * height + y) * width + x] = z == 3 || z >= DEPTH - 2 ? 2 + shade(x, y, z) : 0;
}

static void save(const std::string &kernel, const void *memory, size_t pitch, size_t rows)
{
    std::vector<char> bytes(ROW * rows);
    TRY(cudaMemcpy2D(bytes.data(), ROW, memory, pitch, ROW, rows, cudaMemcpyDeviceToHost));
    FILE *file = fopen((kernel + ".raw").c_str(), "wb");
    if (!file || fwrite(bytes.data(), bytes.size(), 1, file) != 1 || fclose(file))
        exit(1);
}

static void *zeros(size_t size)
{
    void *memory;
    TRY(cudaMalloc(&memory, size));
    TRY(cudaMemset(memory, 0, size));
    return memory;
}

int main()
{
    dim3 block(16, 16), grid((WIDTH + 15) / 16, (HEIGHT + 15) / 16);
    size_t pitch;
    void *colours = zeros(ROW * HEIGHT), *planes = zeros(3 * ROW * HEIGHT), *pool = zeros(POOL);
    void *rows = allocate_pitched(ROW, HEIGHT, &pitch), *stack = zeros(DEPTH * ROW * HEIGHT);
    void *blanks = zeros(POOL);
    cudaPitchedPtr slices;
    TRY(cudaMalloc3D(&slices, make_cudaExtent(ROW, HEIGHT, DEPTH)));
    TRY(cudaMemset(slices.ptr, 0, slices.pitch * HEIGHT * DEPTH));

    packed<<<grid, block>>>(static_cast<uchar4 *>(colours), WIDTH, HEIGHT);
    pitched<<<HEIGHT, WIDTH>>>(static_cast<float *>(rows), pitch);
    pooled<<<grid, block>>>(pool, WIDTH, HEIGHT);
    planar<<<grid, block>>>(static_cast<float *>(planes), WIDTH, HEIGHT);
    volume<<<grid, block>>>(slices, WIDTH, HEIGHT, DEPTH);
    for (int z = 0; z < DEPTH; z++)
        stacked<<<grid, block>>>(static_cast<float *>(stack), WIDTH, HEIGHT, z);
    for (int z = 0; z < DEPTH; z++)
        sparse<<<grid, block>>>(static_cast<float *>(blanks), WIDTH, HEIGHT, z + 0.5f);
    TRY(cudaDeviceSynchronize());

    save("packed", colours, ROW, HEIGHT);
    save("pitched", rows, pitch, HEIGHT);
    save("pooled", pool, ROW, HEIGHT);
    save("planar", planes, ROW, 3 * HEIGHT);
    save("volume", slices.ptr, slices.pitch, DEPTH * HEIGHT);
    save("stacked", stack, ROW, DEPTH * HEIGHT);
    save("sparse", blanks, ROW, DEPTH * HEIGHT);
    return verdict(true);
}
