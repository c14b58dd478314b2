// heat COUNT NAN_STEP wait|nowait: diffusion between two arrays, one launch a step. Each launch
// also keeps its own copy of what it wrote; the copies end up in frames.raw, the start first.
#include "scene.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

constexpr int WIDTH = 32, HEIGHT = 4, TEXELS = WIDTH * HEIGHT;

struct Field {
    cudaArray_t array;
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
};

__global__ void linger(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

__global__ void diffuse(cudaTextureObject_t from, cudaSurfaceObject_t to, float *copy, int step,
                        int nan_step)
{
    int x = threadIdx.x, y = blockIdx.x * blockDim.y + threadIdx.y;
    float value = 0.5f * tex2D<float>(from, x, y) + 0.25f * tex2D<float>(from, x - 1, y) +
                  0.25f * tex2D<float>(from, x, y + 1) + 1;
    if (step == nan_step && x == 5 && y == 1)
        value = __int_as_float(0x7fc00000);
    surf2Dwrite(value, to, x * sizeof(float), y); // in the kernel
    copy[y * WIDTH + x] = value;
}

extern "C" void step_done(cudaTextureObject_t state, int step)
{
    (void)state, (void)step;
}

static void must(cudaError_t error)
{
    if (error != cudaSuccess) {
        fprintf(stderr, "heat: %s\n", cudaGetErrorName(error));
        exit(1);
    }
}

static Field make_field(const float *values)
{
    Field field;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    must(cudaMallocArray(&field.array, &format, WIDTH, HEIGHT, cudaArraySurfaceLoadStore));
    size_t row = WIDTH * sizeof(float);
    must(cudaMemcpy2DToArray(field.array, 0, 0, values, row, row, HEIGHT, cudaMemcpyHostToDevice));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = field.array;
    cudaTextureDesc sampler = {};
    sampler.addressMode[0] = sampler.addressMode[1] = cudaAddressModeClamp;
    must(cudaCreateTextureObject(&field.texture, &resource, &sampler, nullptr));
    must(cudaCreateSurfaceObject(&field.surface, &resource));
    return field;
}

int main(int, char **argv)
{
    int count = atoi(argv[1]), nan_step = atoi(argv[2]);
    bool wait = strcmp(argv[3], "wait") == 0;
    std::vector<float> frames((count + 1) * TEXELS);
    for (int i = 0; i < TEXELS; i++)
        frames[i] = i * 7919 % 251;
    Field fields[2] = {make_field(frames.data()), make_field(frames.data())};
    float *copies;
    must(cudaMalloc(&copies, count * TEXELS * sizeof(float)));
    must(cudaDeviceSynchronize());

    for (int step = 0; step < count; step++) {
        const Field &from = fields[step % 2], &to = fields[1 - step % 2];
        if (!wait) // so that a dump that does not wait would come too early
            linger<<<1, 1>>>(30000000);
        diffuse<<<2, dim3(WIDTH, HEIGHT / 2)>>>(from.texture, to.surface, copies + step * TEXELS,
                                                step, nan_step);
        if (wait)
            must(cudaDeviceSynchronize());
        step_done(to.texture, step);
    }

    must(cudaMemcpy(&frames[TEXELS], copies, count * TEXELS * sizeof(float),
                    cudaMemcpyDeviceToHost));
    must(cudaGetLastError());
    FILE *file = fopen("frames.raw", "wb");
    fwrite(frames.data(), sizeof(float), frames.size(), file);
    return fclose(file) || puts("OK") < 0;
}
