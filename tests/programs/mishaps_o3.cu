// mishaps_o3 CASE bad|good: makes mistakes in its calls to the runtime, on marked lines, or their
// correct twins.
#include <cuda_runtime.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <malloc.h>
#include <string>
#include <vector>

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0 : exit(fprintf(stderr, "line %d: %s\n", __LINE__, #condition) > 0))
#define CUDA(call) REQUIRE((call) == cudaSuccess)

// A packed picture, and the width of the wider one whose pitch it may be given.
constexpr int WIDTH = 451, HEIGHT = 300, WIDER = 600;
constexpr size_t ROW = WIDTH * sizeof(float);

static bool bad;
static float *out;
cudaTextureObject_t picture;

extern "C" __attribute__((noinline)) void ready()
{
    asm("");
}

// It fetches only the first texel, which every copy here has written.
__global__ void sample(cudaTextureObject_t texture, float *to)
{
    *to = tex2D<float>(texture, 0.5F, 0.5F);
}

__global__ void fill(float *to)
{
    to[threadIdx.x] = 1;
}

__global__ void scatter(float *to, size_t step)
{
    to[threadIdx.x * step] = 2;
}

static cudaArray_t new_array(cudaChannelFormatDesc format = cudaCreateChannelDesc<float>())
{
    cudaArray_t made;
    CUDA(cudaMallocArray(&made, &format, WIDTH, HEIGHT));
    return made;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource)
{
    cudaTextureDesc sampler{};
    cudaTextureObject_t made;
    CUDA(cudaCreateTextureObject(&made, &resource, &sampler, nullptr));
    return made;
}

static cudaTextureObject_t over(cudaArray_t array)
{
    cudaResourceDesc resource{};
    resource.res.array.array = array;
    return texture_of(resource);
}

__attribute__((noinline)) static void use(cudaTextureObject_t texture)
{
    picture = texture;
    ready();
    sample<<<1, 1>>>(texture, out);
    CUDA(cudaDeviceSynchronize());
}

static void paint(float *texels, int width)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < width; x++)
            texels[y * width + x] =
                std::hypot(x - 170.0, y - 120.0) / 300 + std::sin(x / 9.0) * std::cos(y / 13.0) / 4;
}

static void uploads()
{
    constexpr auto UP = cudaMemcpyHostToDevice;
    constexpr size_t PITCH = WIDER * sizeof(float);
    // Both blocks come from the heap, with room after them, so reading too far does no harm.
    mallopt(M_MMAP_THRESHOLD, 16 << 20);
    mallopt(M_TOP_PAD, 1 << 20);
    std::vector<float> own((bad ? WIDTH : WIDER) * HEIGHT), staging(WIDER * HEIGHT);
    paint(staging.data(), WIDER);
    paint(staging.data(), bad ? WIDTH : WIDER);
    paint(own.data(), bad ? WIDTH : WIDER);

    cudaArray_t array = new_array();
    CUDA(cudaMemcpy2DToArray(array, 0, 0, staging.data(), PITCH, ROW, HEIGHT, UP)); // staged
    use(over(array));
    array = new_array();
    CUDA(cudaMemcpy2DToArray(array, 0, 0, own.data(), PITCH, ROW, HEIGHT, UP)); // own block
    use(over(array));

    cudaResourceDesc pitched{cudaResourceTypePitch2D};
    auto &memory = pitched.res.pitch2D;
    memory = {nullptr, cudaCreateChannelDesc<float>(), WIDTH, HEIGHT, 0};
    for (float &each : staging)
        each = drand48();
    CUDA(cudaMallocPitch(&memory.devPtr, &memory.pitchInBytes, ROW, HEIGHT));
    size_t pitch = bad ? ROW : memory.pitchInBytes;
    CUDA(cudaMemcpy2D(memory.devPtr, pitch, staging.data(), ROW, ROW, HEIGHT, UP)); // dpitch
    use(texture_of(pitched));

    // A row of these texels has 8 bytes each, and a copy's width must be whole texels.
    constexpr size_t HALVES = 448;
    cudaChannelFormatDesc half4 = cudaCreateChannelDescHalf4();
    std::vector<unsigned short> halves(HALVES * HEIGHT * 4);
    size_t row = HALVES * (bad ? 2 : 8);
    CUDA(cudaMallocArray(&array, &half4, HALVES, HEIGHT)); // half4
    CUDA(cudaMemcpy2DToArray(array, 0, 0, halves.data(), row, row, HEIGHT, UP));
    use(over(array)); // halves
}

// `step` takes the second thread far outside any allocation.
static void crash(bool waits)
{
    float seen;
    fill<<<1, 1>>>(out); // before
    if (waits)
        CUDA(cudaMemcpy(&seen, out, sizeof seen, cudaMemcpyDeviceToHost));
    scatter<<<1, 2>>>(out, bad ? size_t{1} << 40 : 1); // crash
    for (int i = 0; i < 3; i++) {
        cudaError_t result = cudaMemcpy(&seen, out, sizeof seen, cudaMemcpyDeviceToHost); // copy
        REQUIRE((result != cudaSuccess) == bad);
        fill<<<1, 1>>>(out);
        cudaDeviceSynchronize();
    }
}

// The driver may follow the pointer, and the program then dies.
static void garbage()
{
    cudaArray_t array = bad ? reinterpret_cast<cudaArray_t>(0x5a5a5a5a5a5a5a58) : new_array();
    cudaDestroyTextureObject(bad ? 4711 : 0); // number
    cudaFreeArray(array);                     // garbage
    CUDA(cudaFreeArray(nullptr));
}

static void leaks()
{
    std::vector<float> texels(WIDTH * HEIGHT);
    cudaArray_t array = new_array();
    CUDA(cudaMemcpy2DToArray(array, 0, 0, texels.data(), ROW, ROW, HEIGHT, cudaMemcpyDefault));
    use(over(array));
    for (int frame = 0; bad && frame < 5; frame++)
        use(over(array)); // frame
}

int main(int, char **argv)
{
    const std::string name = argv[1];
    bad = std::string(argv[2]) == "bad";
    CUDA(cudaMalloc(&out, 64));
    if (name == "uploads")
        uploads();
    else if (name == "garbage")
        garbage();
    else if (name == "leaks")
        leaks();
    else
        crash(name == "one suspect");
    return puts("OK") < 0;
}
