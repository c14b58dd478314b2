// misuses_o2 bad|good ROUTE [MISTAKE]: makes each mistake that only a kernel's own instructions
// show, on marked lines, or their correct twins. The kernels get their textures by ROUTE
// (routes.cuh). It prints a checksum of the results.
#include "routes.cuh"

#include <algorithm>
#include <cstring>
#include <vector>

constexpr int WIDTH = 200, HEIGHT = 120, SIDE = 16, DEPTH = 8;
constexpr size_t ROW = WIDTH * sizeof(float);

__host__ __device__ inline float wave(int x, int y)
{
    return 120 + 60 * sinf(x * .05f) * cosf(y * .08f) + (x > y) * 40;
}

#define EACH_TEXEL                                                                                 \
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;                  \
    if (x < WIDTH && y < HEIGHT)

template <typename Source> __global__ void resize(Source in, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] = tex2D<float>(in, (x + .5f) / WIDTH, (y + .5f) / HEIGHT); // resize
}

template <typename Source> __global__ void copy(Source in, float *out, float offset)
{
    EACH_TEXEL
    out[y * WIDTH + x] = tex2D<float>(in, x + offset, y + offset); // copy
}

template <typename Source> __global__ void lookup(Source in, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] = tex1D<float>(in, x + .5f); // lookup
}

template <typename Source> __global__ void minify(Source in, float *out)
{
    float2 across{8.f / WIDTH, 0}, down{0, 8.f / HEIGHT};
    EACH_TEXEL
    out[y * WIDTH + x] = tex2DGrad<float>(in, x * across.x, y * down.y, across, down); // minify
}

template <typename Source> __global__ void march(Source in, float *out)
{
    EACH_TEXEL
    {
        float sum = 0, u = (x + .5f) / WIDTH, v = (y + .5f) / HEIGHT;
        for (int step = 0; step <= 20; step++)
            sum += tex3D<float>(in, u, v, step / 20.f); // march
        out[y * WIDTH + x] = sum;
    }
}

template <typename Source> __global__ void smooth(Source in, cudaSurfaceObject_t out)
{
    EACH_TEXEL
    {
        float sum = tex2D<float>(in, x - .5f, y + .5f) + tex2D<float>(in, x + 1.5f, y + .5f); // tap
        surf2Dwrite(sum / 2, out, x * 4, y); // smoothed
    }
}

template <typename Source>
__global__ void blur(Source in, cudaSurfaceObject_t out, int first, int last)
{
    EACH_TEXEL
    {
        float sum = 0;
        for (int dx = first; dx <= last; dx++)
            sum += tex2D<float>(in, x + dx + .5f, y + .5f);   // looped tap
        surf2Dwrite(sum / (last - first + 1), out, x * 4, y); // blurred
    }
}

template <typename Source> __global__ void halve(Source in, float *out)
{
    EACH_TEXEL
    if (x < WIDTH / 2 && y < HEIGHT / 2)
        out[y * WIDTH + x] = tex2D<float>(in, 2 * x + 1, 2 * y + 1);
}

__global__ void paint(cudaSurfaceObject_t out, int x_bytes)
{
    EACH_TEXEL
    surf2Dwrite(float(x + y), out, x * x_bytes, y); // paint
}

template <typename Source> __global__ void fill(Source address, size_t pitch)
{
    float *out = reinterpret_cast<float *>(Handle(address));
    EACH_TEXEL
    out[y * (pitch / sizeof *out) + x] = wave(x, y); // fill
}

static bool bad;
static const char *only;
static float *out;
static unsigned checksum;
static std::vector<float> picture(WIDTH *HEIGHT);
static const dim3 BLOCK(SIDE, SIDE), GRID((WIDTH + SIDE - 1) / SIDE, (HEIGHT + SIDE - 1) / SIDE);

template <typename Launch> static void run(Launch launch)
{
    TRY(cudaDeviceSynchronize());
    begin_launch();
    launch();
    end_launch();
    TRY(cudaDeviceSynchronize());
    std::vector<unsigned> bits(WIDTH * HEIGHT);
    TRY(cudaMemcpy(bits.data(), out, ROW * HEIGHT, cudaMemcpyDeviceToHost));
    for (unsigned each : bits)
        checksum = checksum * 31 + each;
}

// These are macros, so that each launch and each creation has a line of its own.
#define LAUNCH(kernel, grid, ...) run([&] { kernel<<<grid, BLOCK, 0, stream>>>(__VA_ARGS__); })
#define BIND(resource, sampler)                                                                    \
    do {                                                                                           \
        Handle made;                                                                               \
        cudaResourceDesc what = resource;                                                          \
        cudaTextureDesc how = sampler;                                                             \
        TRY(cudaCreateTextureObject(&made, &what, &how, nullptr));                                 \
        bind(made, in);                                                                            \
    } while (0)

// If this were inlined, gdb would give its line for the creation that follows.
__attribute__((noinline)) static cudaTextureDesc filtering(bool is_normalized)
{
    cudaTextureDesc sampler = clamping_sampler();
    sampler.filterMode = cudaFilterModeLinear;
    sampler.normalizedCoords = is_normalized;
    return sampler;
}

template <typename Texel> static void set(Texel &texel, float value)
{
    texel = Texel(value);
}

static void set(float2 &texel, float value)
{
    texel = {value, value};
}

template <typename Texel = float>
static cudaResourceDesc new_array(int width, int height, int depth = 0, int uploaded_rows = -1)
{
    cudaArray_t array;
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<Texel>();
    TRY(cudaMalloc3DArray(&array, &channels, make_cudaExtent(width, height, depth),
                          cudaArraySurfaceLoadStore));
    cudaMemcpy3DParms copy{};
    std::vector<Texel> ramp(size_t(width) * (height + 1) * (depth + 1));
    for (size_t i = 0; i < ramp.size(); i++)
        set(ramp[i], wave(i % width, i / width % (height + 1)));
    copy.srcPtr = make_cudaPitchedPtr(ramp.data(), width * sizeof(Texel), width, height + 1);
    copy.dstArray = array;
    int rows = uploaded_rows < 0 ? std::max(height, 1) : uploaded_rows;
    copy.extent = make_cudaExtent(width, rows, std::max(depth, 1));
    copy.kind = cudaMemcpyHostToDevice;
    if (rows)
        TRY(cudaMemcpy3D(&copy)); // upload
    return of_array(array);
}

static cudaSurfaceObject_t surface_over(const cudaResourceDesc &resource)
{
    cudaSurfaceObject_t surface;
    TRY(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

static cudaResourceDesc linear_memory()
{
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.desc = cudaCreateChannelDesc<float>();
    resource.res.linear.sizeInBytes = ROW;
    TRY(cudaMalloc(&resource.res.linear.devPtr, ROW));
    TRY(cudaMemcpy(resource.res.linear.devPtr, picture.data(), ROW, cudaMemcpyHostToDevice));
    return resource;
}

static cudaResourceDesc mipmapped(int levels)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    resource.resType = cudaResourceTypeMipmappedArray;
    cudaMipmappedArray_t &made = resource.res.mipmap.mipmap;
    TRY(cudaMallocMipmappedArray(&made, &channels, make_cudaExtent(WIDTH, HEIGHT, 0), levels));
    for (int level = 0; level < levels; level++) {
        cudaArray_t array;
        TRY(cudaGetMipmappedArrayLevel(&array, made, level));
        TRY(cudaMemcpy2DToArray(array, 0, 0, picture.data(), ROW, (WIDTH >> level) * sizeof(float),
                                std::max(HEIGHT >> level, 1), cudaMemcpyHostToDevice));
    }
    return resource;
}

static bool wanted(const char *mistake)
{
    return !only || !std::strcmp(only, mistake);
}

template <typename Source> static void misread(Source in)
{
    cudaTextureDesc plain = clamping_sampler(), promoting = plain, mipped = filtering(true);
    promoting.readMode = cudaReadModeNormalizedFloat;
    mipped.maxMipmapLevelClamp = 16;
    if (wanted("geometry")) {
        BIND(bad ? linear_memory() : new_array(WIDTH, 0), plain); // geometry
        LAUNCH(lookup, GRID, in, out);
    }
    if (wanted("integers")) {
        BIND(new_array<unsigned char>(WIDTH, HEIGHT), bad ? plain : promoting); // integers
        LAUNCH(copy, GRID, in, out, .5f);
    }
    if (wanted("one level")) {
        BIND(mipmapped(bad ? 1 : 8), mipped); // one level
        LAUNCH(minify, GRID, in, out);
    }
}

template <typename Source> static void misplace(Source in)
{
    cudaTextureDesc seamed = filtering(true);
    seamed.addressMode[2] = bad ? cudaAddressModeWrap : cudaAddressModeClamp;
    if (wanted("normalised")) {
        BIND(new_array(WIDTH, HEIGHT), filtering(!bad)); // normalised
        for (int frame = 0; frame < 3; frame++)
            LAUNCH(resize, GRID, in, out);
    }
    if (wanted("texels")) {
        BIND(new_array(WIDTH, HEIGHT), filtering(bad)); // texels
        LAUNCH(copy, GRID, in, out, .5f);
    }
    if (wanted("exchanged")) {
        BIND(bad ? new_array(HEIGHT, WIDTH) : new_array(WIDTH, HEIGHT), filtering(0)); // exchanged
        LAUNCH(copy, GRID, in, out, .5f);
    }
    if (wanted("corners")) {
        BIND(new_array(WIDTH, HEIGHT), filtering(false)); // corners
        LAUNCH(copy, GRID, in, out, bad ? 0 : .5f);
        LAUNCH(halve, GRID, in, out);
    }
    if (wanted("seam")) {
        BIND(new_array(SIDE, SIDE, DEPTH), seamed); // seam
        LAUNCH(march, GRID, in, out);
    }
}

template <typename Source> static void miswrite(Source in)
{
    if (wanted("in place")) {
        cudaResourceDesc image = new_array(WIDTH, HEIGHT);
        BIND(image, clamping_sampler()); // in place
        cudaSurfaceObject_t target = surface_over(bad ? image : new_array(WIDTH, HEIGHT));
        LAUNCH(smooth, GRID, in, target);
    }
    if (wanted("around")) {
        cudaResourceDesc image = new_array(WIDTH, HEIGHT);
        BIND(image, clamping_sampler()); // around
        cudaSurfaceObject_t target = surface_over(bad ? image : new_array(WIDTH, HEIGHT));
        LAUNCH(blur, GRID, in, target, -3, 3);
    }
    // This one would count as a repeat of the last, so it is made only by name.
    if (only && wanted("forward")) {
        cudaResourceDesc image = new_array(WIDTH, HEIGHT);
        BIND(image, clamping_sampler()); // forward
        cudaSurfaceObject_t target = surface_over(bad ? image : new_array(WIDTH, HEIGHT));
        LAUNCH(blur, GRID, in, target, 0, 2);
    }
    if (wanted("size")) {
        cudaResourceDesc image =
            bad ? new_array<float2>(WIDTH, HEIGHT, 0, 0) : new_array(WIDTH, HEIGHT, 0, 0);
        cudaSurfaceObject_t target = surface_over(image); // size
        LAUNCH(paint, GRID, target, 4);
    }
    // This one crashes, so it is made only by name.
    if (only && wanted("x in texels"))
        LAUNCH(paint, GRID, surface_over(new_array(WIDTH, HEIGHT)), bad ? 1 : 4);
    if (wanted("pitch")) {
        float *rows;
        size_t pitch;
        TRY(cudaMallocPitch(&rows, &pitch, ROW, HEIGHT)); // pitch
        bind(reinterpret_cast<Handle>(rows), in);
        LAUNCH(fill, GRID, in, bad ? ROW : pitch);
    }
    if (wanted("short copy")) {
        BIND(new_array(WIDTH, HEIGHT, 0, bad ? 100 : HEIGHT), clamping_sampler()); // short copy
        LAUNCH(copy, GRID, in, out, .5f);
    }
    if (wanted("rounded down")) {
        cudaResourceDesc image = new_array(WIDTH, HEIGHT, 0, 0);
        cudaSurfaceObject_t target = surface_over(image);
        LAUNCH(paint, bad ? dim3(WIDTH / SIDE, HEIGHT / SIDE) : GRID, target, 4); // too few
        BIND(image, clamping_sampler());                                          // rounded down
        LAUNCH(copy, GRID, in, out, .5f);
    }
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    bad = !std::strcmp(words[1], "bad");
    only = words[3];
    for (size_t i = 0; i < picture.size(); i++)
        picture[i] = wave(i % WIDTH, i / WIDTH % HEIGHT);
    take_route(words[2]);
    TRY(cudaMalloc(&out, ROW * HEIGHT));
    TRY(cudaMemset(out, 0, ROW * HEIGHT));
    with_source([](auto in) {
        misread(in);
        misplace(in);
        miswrite(in);
    });
    std::printf("%08x\n", checksum);
}
