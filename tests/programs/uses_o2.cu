// uses_o2 GROUP bad|good: makes a group of mistakes of lifetime and order, each on marked lines, or
// their correct twins. No kernel's result depends on a race.
#include "case.h"

#include <cstring>
#include <string>
#include <vector>

constexpr int side = 64, half_side = side / 2, layer_count = 6, material_count = 6;
constexpr int late_frame = 1000;
constexpr size_t row = side * sizeof(float);
const dim3 block(16, 16), whole(side / 16, side / 16), wide(side / 16, half_side / 16),
    tall(half_side / 16, side / 16);

static bool bad;
static float *out, *texels;
static cudaStream_t first, second;

struct Material {
    float gain, bias;
    cudaTextureObject_t map;
};

__constant__ cudaTextureObject_t sky;

__device__ int2 place()
{
    return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

__global__ void blur(cudaTextureObject_t texture, float *result, int left, int top)
{
    int2 at = place();
    result[at.y * side + at.x] = tex2D<float>(texture, left + at.x + 0.5f, top + at.y + 0.5f);
}

__global__ void blur_layer(cudaTextureObject_t texture, float *result, int layer)
{
    int2 at = place();
    result[at.y * side + at.x] = tex2DLayered<float>(texture, at.x + 0.5f, at.y + 0.5f, layer);
}

__global__ void paint_layer(cudaSurfaceObject_t surface, int layer)
{
    int2 at = place();
    surf2DLayeredwrite(1.f + at.x + at.y, surface, at.x * sizeof(float), at.y, layer);
}

__global__ void touch_surface(cudaSurfaceObject_t surface, float *result, bool writes)
{
    int2 at = place();
    if (writes)
        surf2Dwrite(1.f + at.x + at.y, surface, at.x * sizeof(float), at.y);
    else
        result[at.y * side + at.x] = surf2Dread<float>(surface, at.x * sizeof(float), at.y);
}

__global__ void touch_rows(float *rows, size_t pitch, float *result, bool writes)
{
    int2 at = place();
    float *texel = rows + at.y * (pitch / sizeof(float)) + at.x;
    if (writes)
        *texel = 1 + at.x + at.y;
    else
        result[at.y * side + at.x] = *texel;
}

__global__ void render(const Material *materials, float *result)
{
    int2 at = place();
    Material material = materials[at.x % material_count];
    result[at.y * side + at.x] =
        material.bias + material.gain * tex2D<float>(material.map, at.x + 0.5f, at.y + 0.5f);
}

__global__ void shade(Material material, float *result)
{
    int2 at = place();
    result[at.y * side + at.x] = tex2D<float>(material.map, at.x + 0.5f, at.y + 0.5f);
}

__global__ void backdrop(float *result)
{
    int2 at = place();
    result[at.y * side + at.x] = tex2D<float>(sky, at.x + 0.5f, at.y + 0.5f);
}

__global__ void count(unsigned long long frame, float *result)
{
    *result = frame;
}

#define WAIT() TRY(cudaDeviceSynchronize())
#define UPLOAD(array, stream)                                                                      \
    TRY(cudaMemcpy2DToArrayAsync(array, 0, 0, texels, row, row, side, cudaMemcpyDefault, stream))

static cudaResourceDesc blank(int layers = 0, unsigned flags = 0)
{
    cudaResourceDesc resource{};
    cudaChannelFormatDesc channels = cudaCreateChannelDesc<float>();
    TRY(cudaMalloc3DArray(&resource.res.array.array, &channels, make_cudaExtent(side, side, layers),
                          flags | (layers ? cudaArrayLayered : 0)));
    return resource;
}

static cudaResourceDesc image(unsigned flags = 0)
{
    cudaResourceDesc resource = blank(0, flags);
    UPLOAD(resource.res.array.array, first);
    WAIT();
    return resource;
}

static cudaTextureObject_t texture_of(const cudaResourceDesc &resource)
{
    return make_texture(resource, clamping_sampler());
}

static cudaSurfaceObject_t surface_of(const cudaResourceDesc &resource)
{
    cudaSurfaceObject_t surface;
    TRY(cudaCreateSurfaceObject(&surface, &resource));
    return surface;
}

static cudaTextureObject_t over_rows(float *rows, size_t pitch)
{
    TRY(cudaMemcpy2D(rows, pitch, texels, row, row, side, cudaMemcpyDefault));
    WAIT();
    return texture_of(describe_pitched<float>(rows, side, side, pitch));
}

static cudaEvent_t event_on(cudaStream_t stream)
{
    cudaEvent_t event;
    TRY(cudaEventCreate(&event));
    TRY(cudaEventRecord(event, stream));
    return event;
}

static void order_if_good(cudaStream_t earlier, cudaStream_t later)
{
    if (!bad)
        TRY(cudaStreamWaitEvent(later, event_on(earlier)));
}

static void order()
{
    cudaResourceDesc resource = image();
    cudaArray_t array = resource.res.array.array;
    cudaTextureObject_t texture = texture_of(resource);
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0); // still reads
    order_if_good(first, second);
    UPLOAD(array, second); // next upload
    WAIT();

    float *staging, pageable, elapsed;
    TRY(cudaMalloc(&staging, side * row));
    TRY(cudaMemcpy(staging, texels, side * row, cudaMemcpyDefault));
    const float *source = bad ? staging : texels;
    TRY(cudaMemcpy2DToArray(array, 0, 0, source, row, row, side, cudaMemcpyDefault)); // d2d
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0);                             // after d2d
    WAIT();

    cudaEvent_t start = event_on(first), stop = event_on(first);
    TRY(cudaEventSynchronize(stop));
    UPLOAD(array, first); // timed
    order_if_good(first, second);
    TRY(cudaEventElapsedTime(&elapsed, start, stop));
    blur<<<whole, block, 0, second>>>(texture, out, 0, 0); // after timing
    WAIT();

    UPLOAD(array, first); // before a download
    float *download = bad ? texels + side * side : &pageable;
    TRY(cudaMemcpyAsync(download, staging, sizeof(float), cudaMemcpyDefault, first));
    blur<<<whole, block, 0, second>>>(texture, out, 0, 0); // after a download
    WAIT();

    // As in TIGRE's parallel-beam projectors, the upload is from pageable memory.
    std::vector<float> volume(texels, texels + side * side);
    const cudaMemcpyKind kind = cudaMemcpyHostToDevice;
    TRY(cudaMemcpy2DToArrayAsync(array, 0, 0, &volume[0], row, row, side, kind, second)); // volume
    TRY(cudaStreamSynchronize(bad ? first : second));
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0); // projector
    WAIT();

    // The pool keeps its pages, so the kernel still finds them.
    cudaMemPool_t pool;
    unsigned long long kept = ~0ULL;
    TRY(cudaDeviceGetDefaultMemPool(&pool, 0));
    TRY(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &kept));
    float *rows;
    TRY(cudaMallocAsync(&rows, side * 512, first));
    WAIT();
    texture = over_rows(rows, 512);
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0); // in use
    TRY(cudaFreeAsync(rows, bad ? second : first));       // freed
}

static void parts()
{
    cudaResourceDesc stack = blank(layer_count, cudaArraySurfaceLoadStore);
    cudaTextureObject_t texture = texture_of(stack);
    cudaSurfaceObject_t surface = surface_of(stack);
    for (int frame = 0; frame < 20; frame++) {
        for (int layer = 0; layer < layer_count; layer++) {
            paint_layer<<<whole, block, 0, first>>>(surface, layer); // each layer
            if (layer == 2)
                TRY(cudaStreamWaitEvent(second, event_on(first)));
        }
        blur_layer<<<whole, block, 0, second>>>(texture, out, bad ? 4 : 2); // one layer
        WAIT();
    }

    float *rows, *other = out + side * side;
    size_t pitch;
    TRY(cudaMallocPitch(&rows, &pitch, row, side));
    texture = over_rows(rows, pitch);
    touch_rows<<<wide, block, 0, first>>>(rows, pitch, other, true);        // upper half
    blur<<<wide, block, 0, second>>>(texture, out, 0, bad ? 0 : half_side); // by rows
    WAIT();
    touch_rows<<<tall, block, 0, first>>>(rows, pitch, other, true);        // left half
    blur<<<tall, block, 0, second>>>(texture, out, bad ? 0 : half_side, 0); // by columns
    WAIT();
    touch_rows<<<whole, block, 0, first>>>(rows, pitch, other, bad); // pointer
    blur<<<whole, block, 0, second>>>(texture, out, 0, 0);           // beside a pointer
    WAIT();

    cudaResourceDesc canvas = image(cudaArraySurfaceLoadStore);
    texture = texture_of(canvas);
    surface = surface_of(canvas);
    touch_surface<<<whole, block, 0, first>>>(surface, other, bad); // surface
    blur<<<whole, block, 0, second>>>(texture, out, 0, 0);          // beside a surface
}

static cudaTextureObject_t load(bool is_uploaded)
{
    return texture_of(is_uploaded ? image() : blank()); // load
}

static Material *table_of(const std::vector<Material> &materials)
{
    Material *table;
    TRY(cudaMalloc(&table, material_count * sizeof *table));
    TRY(cudaMemcpy(table, materials.data(), material_count * sizeof *table, cudaMemcpyDefault));
    WAIT();
    return table;
}

static Material *material_table()
{
    std::vector<Material> materials;
    for (volatile int i = 0; i < material_count; i = i + 1) {
        float usual = texels[5];
        texels[5] = bad && i == 3 ? NAN : usual;
        materials.push_back({1, 0.5f, load(!bad || i != 1)});
        texels[5] = usual;
    }
    Material *table = table_of(materials);
    if (bad)
        TRY(cudaDestroyTextureObject(materials[4].map)); // unload
    return table;
}

static void table()
{
    Material *materials = material_table();
    render<<<whole, block, 0, first>>>(materials, out); // render
    WAIT();
}

static void graph()
{
    Material *materials = material_table();
    cudaResourceDesc resource = image();
    cudaTextureObject_t texture = texture_of(resource);
    cudaGraph_t captured;
    cudaGraphExec_t frame;
    TRY(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    render<<<whole, block, 0, first>>>(materials, out);
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0);
    TRY(cudaStreamEndCapture(first, &captured));
    TRY(cudaGraphInstantiate(&frame, captured, 0));
    UPLOAD(resource.res.array.array, second); // before a graph
    order_if_good(second, first);
    TRY(cudaGraphLaunch(frame, first)); // render
}

static void holders()
{
    cudaTextureObject_t texture = texture_of(image()),
                        unwritten = texture_of(bad ? blank() : image());
    TRY(cudaMemcpyToSymbol(sky, &texture, sizeof texture));
    WAIT();
    if (bad)
        TRY(cudaDestroyTextureObject(texture));              // gone
    backdrop<<<whole, block, 0, first>>>(out);               // variable
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0);    // argument
    shade<<<whole, block, 0, first>>>({1, 0, texture}, out); // member
    blur<<<whole, block, 0, first>>>(unwritten, out, 0, 0);  // blank
}

static void stale()
{
    cudaResourceDesc resource = image();
    std::vector<Material> materials(material_count, {1, 0.5f, 0});
    for (Material &each : materials)
        each.map = texture_of(resource);
    Material *table = table_of(materials);
    for (volatile int frame = 0; frame <= late_frame; frame = frame + 1) {
        if (frame == late_frame) {
            WAIT();
            TRY(cudaDestroyTextureObject(materials[1].map)); // replaced
            materials[1].map = texture_of(resource);
            if (!bad)
                table = table_of(materials);
        }
        render<<<whole, block, 0, first>>>(table, out); // frame
    }
}

// A counter passes a dead handle's number, and a constant stays at it. As in CudaSift, a handle is
// destroyed straight after its launch.
static void numbers()
{
    cudaResourceDesc resource = image();
    cudaTextureObject_t texture = texture_of(resource);
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0); // last use
    if (!bad)
        WAIT();
    TRY(cudaDestroyTextureObject(texture)); // straight after
    for (volatile int frame = 0; frame < 40; frame = frame + 1)
        count<<<1, 1, 0, first>>>(frame, out);
    for (volatile int frame = 0; frame < 40; frame = frame + 1)
        count<<<1, 1, 0, first>>>(texture, out);
}

// The GPU may or may not fault at these two.
static void unset()
{
    cudaTextureObject_t texture = texture_of(image());
    blur<<<whole, block, 0, first>>>(bad ? 0 : texture, out, 0, 0); // unset
    cudaDeviceSynchronize();
}

static void orphan()
{
    cudaResourceDesc resource = image();
    cudaTextureObject_t texture = texture_of(resource);
    if (bad)
        TRY(cudaFreeArray(resource.res.array.array));     // free
    blur<<<whole, block, 0, first>>>(texture, out, 0, 0); // orphan
}

int main(int, char **argv)
{
    const std::pair<std::string, void (*)()> groups[] = {
        {"order", order},     {"parts", parts},     {"table", table},
        {"graph", graph},     {"holders", holders}, {"stale", stale},
        {"numbers", numbers}, {"unset", unset},     {"orphan", orphan}};
    bad = !std::strcmp(argv[2], "bad");
    texels = allocate_results<float>(side * side + 1);
    for (int i = 0; i < side * side; i++)
        texels[i] = 1 + i % side + i / side;
    TRY(cudaMalloc(&out, 2 * side * row));
    TRY(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    TRY(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    for (const auto &[name, run] : groups)
        if (name == argv[1]) {
            run();
            return verdict(cudaDeviceSynchronize() == cudaSuccess ||
                           (bad && (run == unset || run == orphan)));
        }
    return 2;
}
