// separate bad|good: blurs a picture, in a program built with -rdc=true. The bad one gives
// normalised coordinates to a sampler that counts texels.
#include "units.h"

#include <cstring>
#include <vector>

static __device__ int own = 100;

__global__ void blur(cudaTextureObject_t from, float *out, float scale)
{
    extern __shared__ float row[];
    int x = threadIdx.x, y = blockIdx.x;
    row[x] = tex2D<float>(from, (x + 0.5f) * scale, (y + 0.5f) * scale); // fetch
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < taps; i++)
        sum += weights[i] * row[min(max(x + i - taps / 2, 0), side - 1)];
    out[y * side + x] += sum;
    atomicAdd(&visits, 1);
}

__global__ void report(float *out)
{
    *out += 1;
    printf("main.cu has %d after %u visits\n", own++, visits);
}

int main(int argc, char **argv)
{
    bool bad = argc > 1 && !std::strcmp(argv[1], "bad");
    std::vector<float> texels(side * side);
    for (int i = 0; i < side * side; i++)
        texels[i] = landscape(i % side, i / side, 1, side, side) / 255.f;
    cudaResourceDesc resource = upload_array(texels.data(), side, side);
    cudaTextureObject_t texture = make_texture(resource, clamping_sampler());
    float *out;
    size_t bytes = texels.size() * sizeof(float);
    TRY(cudaMalloc(&out, bytes));
    TRY(cudaMemset(out, 0, bytes));
    set_weights(out);
    for (int frame = 0; frame < 2; frame++) {
        blur<<<side, side, side * sizeof(float)>>>(texture, out, bad ? 1.f / side : 1.f);
        add_to<<<side, side>>>(out, 0.5f);
        report<<<1, 1>>>(out);
        TRY(cudaDeviceSynchronize());
    }
    TRY(cudaMemcpy(texels.data(), out, bytes, cudaMemcpyDeviceToHost));
    for (float value : texels)
        std::printf("%a\n", value);
    TRY(cudaDestroyTextureObject(texture));
    TRY(cudaFreeArray(resource.res.array.array));
    TRY(cudaFree(out));
    return verdict(true);
}
