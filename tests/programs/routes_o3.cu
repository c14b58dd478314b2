// routes_o3 ROUTE GROUP bad|good: makes a group of mistakes of lifetime and order, each on marked
// lines, or their correct twins. routes.c does the same on the stand-in.
#include "routes.cuh"

constexpr int SIDE = 64, BLOCK_SIDE = 16;
constexpr size_t ROW = SIDE * sizeof(float), PITCH = 512;
static const dim3 BLOCK(BLOCK_SIDE, BLOCK_SIDE), GRID(SIDE / BLOCK_SIDE, SIDE / BLOCK_SIDE);

static bool bad;
static float *out, *texels;
static cudaStream_t other_stream;

template <typename Source> __global__ void sample(Source in, float *to)
{
    int x = blockIdx.x * BLOCK_SIDE + threadIdx.x, y = blockIdx.y * BLOCK_SIDE + threadIdx.y;
    to[y * SIDE + x] = tex2D<float>(in, x + .5f, y + .5f);
}

template <typename Source> __global__ void poke(Source address)
{
    float *to = reinterpret_cast<float *>(Handle(address));
    *to = 1;
}

// These are macros, so that each call has a line of its own in a stack.
#define WAIT() TRY(cudaDeviceSynchronize())
#define LAUNCH(kernel, ...)                                                                        \
    (begin_launch(), kernel<<<GRID, BLOCK, 0, stream>>>(__VA_ARGS__), end_launch())
#define UPLOAD(array, stream)                                                                      \
    TRY(cudaMemcpy2DToArrayAsync(array, 0, 0, texels, ROW, ROW, SIDE, cudaMemcpyDefault, stream))

__attribute__((noinline)) static cudaResourceDesc image(bool is_uploaded = true)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    TRY(cudaMallocArray(&resource.res.array.array, &channels, SIDE, SIDE));
    if (is_uploaded)
        UPLOAD(resource.res.array.array, stream);
    WAIT();
    return resource;
}

template <typename Source>
__attribute__((noinline)) static Handle bind_texture(const cudaResourceDesc &resource, Source &in)
{
    Handle made = make_texture(resource, clamping_sampler());
    bind(made, in);
    WAIT();
    return made;
}

template <typename Source> static void contents(Source in)
{
    bind_texture(image(!bad), in); // blank
    LAUNCH(sample, in, out);       // reads blank
    WAIT();

    float usual = texels[5];
    texels[5] = bad ? NAN : usual;
    bind_texture(image(), in); // broken
    texels[5] = usual;
    LAUNCH(sample, in, out); // reads broken
    WAIT();
}

template <typename Source> static void lifetimes(Source in)
{
    Handle texture = bind_texture(image(), in); // made
    if (bad)
        TRY(cudaDestroyTextureObject(texture)); // gone
    LAUNCH(sample, in, out);                    // dead
    WAIT();

    cudaResourceDesc resource = image();
    bind_texture(resource, in);
    UPLOAD(resource.res.array.array, bad ? other_stream : stream); // upload
    LAUNCH(sample, in, out);                                       // early
    WAIT();

    // The pool keeps its pages, so the kernel still finds them.
    cudaMemPool_t pool;
    unsigned long long kept = ~0ULL;
    float *rows;
    TRY(cudaDeviceGetDefaultMemPool(&pool, 0));
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    TRY(cudaMallocAsync(&rows, SIDE * PITCH, stream));
    TRY(cudaMemcpy2DAsync(rows, PITCH, texels, ROW, ROW, SIDE, cudaMemcpyDefault, stream));
    WAIT();
    bind_texture(describe_pitched<float>(rows, SIDE, SIDE, PITCH), in);
    LAUNCH(sample, in, out);                               // in use
    TRY(cudaFreeAsync(rows, bad ? other_stream : stream)); // freed
    WAIT();
}

// The GPU may or may not fault at this.
template <typename Source> static void unset(Source in)
{
    bind_texture(image(), in);
    if (bad)
        bind(0, in);
    WAIT();
    LAUNCH(sample, in, out); // unset
    cudaError_t result = cudaDeviceSynchronize();
    TRY(bad ? cudaSuccess : result);
}

template <typename Source> static void crash(Source in)
{
    bind(reinterpret_cast<Handle>(out) + (bad ? Handle{1} << 42 : 0), in);
    WAIT();
    LAUNCH(poke, in); // crash
    if ((cudaDeviceSynchronize() != cudaSuccess) != bad)
        std::exit(verdict(false));
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    const std::string group = words[2];
    bad = std::string(words[3]) == "bad";
    take_route(words[1]);
    texels = allocate_results<float>(SIDE * SIDE);
    for (int i = 0; i < SIDE * SIDE; i++)
        texels[i] = 1 + i % SIDE + i / SIDE;
    TRY(cudaMalloc(&out, SIDE * ROW));
    TRY(cudaStreamCreate(&other_stream));
    with_source([&](auto in) {
        if (group == "uses") {
            contents(in);
            lifetimes(in);
        } else if (group == "unset") {
            unset(in);
        } else {
            crash(in);
        }
    });
    return verdict(true);
}
