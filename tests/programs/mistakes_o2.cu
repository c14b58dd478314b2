// mistakes_o2 bad|good: makes each mistake that `texdump check` knows, or its correct twin.
#include "case.h"

#include <cstring>
#include <thread>
#include <vector>

constexpr int side = 32;
constexpr size_t row = side * sizeof(float);
constexpr cudaMemcpyKind inferred = cudaMemcpyDefault;
static bool bad;
static float *out;
static std::vector<float> texels(side *side * 4);

struct Bindings {
    int count;
    cudaTextureObject_t map;
    size_t seed;
};

__global__ void blur(cudaTextureObject_t texture, float *result, size_t count)
{
    *result = count * tex2D<float>(texture, 0.5f, 0.5f);
}

__global__ void blur_volume(cudaTextureObject_t texture, float *result, size_t count)
{
    *result = count * tex3D<float>(texture, 0.5f, 0.5f, 0.5f);
}

__global__ void shade(Bindings bindings, float *result)
{
    *result = bindings.count * tex2D<float>(bindings.map, 0.5f, 0.5f);
}

__global__ void captured(cudaTextureObject_t texture, float *result)
{
    *result = tex2D<float>(texture, 0, 0);
}

__global__ void scatter(unsigned long long seed, float *result)
{
    *result = seed;
}

__global__ void fill(float *values)
{
    values[threadIdx.x] = threadIdx.x;
}

__global__ void peek(const float *values, float *result)
{
    *result = *values;
}

__global__ void fill_through(float **table)
{
    (*table)[threadIdx.x] = 1 + threadIdx.x;
}

static cudaResourceDesc empty_array(int depth = 0)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    TRY(cudaMalloc3DArray(&resource.res.array.array, &channels,
                          make_cudaExtent(side, side, depth)));
    return resource;
}

// Uses it, and then cleans up properly.
#define USE(resource, stream) USE_IN(blur, resource, stream)
#define USE_IN(kernel, resource, stream)                                                           \
    do {                                                                                           \
        cudaTextureObject_t used = make_texture(resource, clamping_sampler());                     \
        kernel<<<1, 1, 0, stream>>>(used, out, 1);                                                 \
        TRY(cudaDeviceSynchronize());                                                              \
        TRY(cudaDestroyTextureObject(used));                                                       \
    } while (0)

static void failures()
{
    cudaTextureObject_t texture;
    cudaTextureDesc sampler = clamping_sampler();
    cudaResourceDesc pitched = describe_pitched<float>(out, 10, 10, bad ? 40 : 512);
    if (!cudaCreateTextureObject(&texture, &pitched, &sampler, nullptr)) // pitch
        TRY(cudaDestroyTextureObject(texture));
    cudaArray_t array = empty_array().res.array.array, other;
    if (bad)
        cudaMemcpy(array, texels.data(), row, cudaMemcpyHostToDevice); // array as pointer
    const size_t wide = bad ? 4 * row : row, pitch = bad ? side : row;
    cudaMemcpy2DToArray(array, 0, 0, texels.data(), wide, wide, side, inferred); // too wide
    cudaMemcpy2DToArray(array, 0, 0, texels.data(), pitch, row, side, inferred); // short pitch
    cudaMemcpy3DParms copy{};
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), pitch, side, side);
    copy.dstArray = array;
    copy.extent = make_cudaExtent(side, side, 1);
    copy.kind = inferred;
    cudaMemcpy3D(&copy); // short pitch in 3D
    cudaChannelFormatDesc channels = {8, 8, 8, bad ? 0 : 8, cudaChannelFormatKindUnsigned};
    if (!cudaMallocArray(&other, &channels, side, side)) // three channels
        TRY(cudaFreeArray(other));
    if (!cudaMalloc3DArray(&other, &channels, make_cudaExtent(side, side, 2))) // three in 3D
        TRY(cudaFreeArray(other));
    cudaResourceDesc resource{};
    resource.res.array.array = array;
    sampler.readMode = bad ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
    if (!cudaCreateTextureObject(&texture, &resource, &sampler, nullptr)) // normalised floats
        TRY(cudaDestroyTextureObject(texture));
    TRY(cudaFreeArray(array));
    if (bad)
        cudaGetLastError();
}

static void lifetimes()
{
    cudaResourceDesc resource = upload_array(texels.data(), side, side);
    cudaTextureObject_t old = make_texture(resource, clamping_sampler()); // old
    TRY(cudaDestroyTextureObject(old));                                   // destroy
    cudaTextureObject_t fresh = make_texture(resource, clamping_sampler());
    for (int i = 0; i < 3; i++)
        blur<<<1, 1>>>(bad ? old : fresh, out, old); // stale
    for (volatile unsigned long long seed = 1000; seed; seed = seed == old ? 0 : old)
        scatter<<<1, 1>>>(seed, out);
    shade<<<1, 1>>>(Bindings{1, bad ? old : fresh, 0}, out); // stale member
    blur<<<1, 1>>>(fresh, out, 1);                           // last use
    if (!bad)
        TRY(cudaStreamSynchronize(nullptr));
    TRY(cudaDestroyTextureObject(fresh)); // too soon
    TRY(cudaDeviceSynchronize());
    TRY(cudaFreeArray(resource.res.array.array));
    if (bad)
        make_texture(describe_pitched<float>(out, side, side, 512), clamping_sampler());
}

static void writes()
{
    cudaResourceDesc blank = empty_array(), narrow = empty_array(), volume = empty_array(4);
    if (!bad)
        TRY(cudaMemcpy2DToArray(blank.res.array.array, 0, 0, texels.data(), row, row, side,
                                inferred));
    USE(blank, nullptr); // blank
    TRY(cudaMemcpy2DToArray(narrow.res.array.array, 0, 0, texels.data(), row, bad ? side : row,
                            side, inferred));
    USE(narrow, nullptr); // narrow
    cudaMemcpy3DParms copy{};
    copy.srcPtr = make_cudaPitchedPtr(texels.data(), row, side, side);
    copy.dstArray = volume.res.array.array;
    copy.extent = make_cudaExtent(side, side, bad ? 1 : 4);
    copy.kind = cudaMemcpyHostToDevice;
    TRY(cudaMemcpy3D(&copy));
    USE_IN(blur_volume, volume, nullptr); // one slice
    texels[5] = bad ? NAN : texels[5];
    cudaResourceDesc broken = upload_array(texels.data(), side, side);
    USE(broken, nullptr); // not a number
    texels[5] = texels[4];

    float *memory, **table;
    TRY(cudaMalloc(&memory, side * 512));
    TRY(cudaMalloc(&table, sizeof memory));
    TRY(cudaMemcpy(table, &memory, sizeof memory, inferred));
    fill_through<<<1, side>>>(table);
    TRY(cudaDeviceSynchronize());
    USE(describe_pitched<float>(memory, side, side, 512), nullptr);
    TRY(cudaFree(memory));
    for (const cudaResourceDesc &each : {blank, narrow, volume, broken})
        TRY(cudaFreeArray(each.res.array.array));
}

static void streams()
{
    cudaStream_t first, second;
    cudaEvent_t event;
    float *memory;
    TRY(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    TRY(cudaStreamCreate(&second));
    TRY(cudaEventCreate(&event));
    TRY(cudaMallocAsync(&memory, side * row, first));
    TRY(cudaMemcpyAsync(memory, texels.data(), side * row, inferred, first));
    TRY(cudaStreamSynchronize(first));
    cudaResourceDesc resource = empty_array();
    cudaArray_t array = resource.res.array.array;
    fill<<<1, side, 0, first>>>(memory); // fill
    if (!bad)
        TRY(cudaStreamSynchronize(first));
    TRY(cudaMemcpy2DToArray(array, 0, 0, memory, row, row, side, inferred)); // upload
    TRY(cudaDeviceSynchronize());

    TRY(cudaMemcpy2DToArrayAsync(array, 0, 0, memory, row, row, side, inferred, first)); // early
    TRY(cudaEventRecord(event, first));
    if (!bad)
        TRY(cudaStreamWaitEvent(second, event));
    USE(resource, second); // late

    // A reader needs no order, a blocking stream has it, and a graph brings its own.
    peek<<<1, 1, 0, first>>>(memory, out + 1);
    TRY(cudaMemcpy2DToArrayAsync(array, 0, 0, memory, row, row, side, inferred, nullptr));
    USE(resource, second);
    cudaResourceDesc later = empty_array();
    cudaTextureObject_t texture = make_texture(later, clamping_sampler());
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    TRY(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    TRY(cudaMemcpy2DToArrayAsync(later.res.array.array, 0, 0, memory, row, row, side, inferred,
                                 first));
    captured<<<1, 1, 0, first>>>(texture, out);
    TRY(cudaStreamEndCapture(first, &graph));
    TRY(cudaGraphInstantiate(&runnable, graph, 0));
    TRY(cudaGraphLaunch(runnable, second));
    TRY(cudaDeviceSynchronize());
    if (bad)
        TRY(cudaDestroyTextureObject(texture)); // before the replay
    TRY(cudaGraphLaunch(runnable, second));     // replay
    TRY(cudaDeviceSynchronize());
    if (!bad)
        TRY(cudaDestroyTextureObject(texture));
    TRY(cudaFreeAsync(memory, first));
    TRY(cudaFreeArray(array));
    TRY(cudaFreeArray(later.res.array.array));
}

int main(int, char **argv)
{
    bad = !std::strcmp(argv[1], "bad");
    for (size_t i = 0; i < texels.size(); i++)
        texels[i] = 1 + i % side + i / side % side;
    TRY(cudaMalloc(&out, 1 << 16));
    failures();
    lifetimes();
    std::thread(writes).join();
    streams();
    TRY(cudaFree(out));
    return std::puts("OK") < 0;
}
