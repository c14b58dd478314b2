// idioms_memory_o2 [IDIOM...]: fills, shares and orders textures' memory in common, correct ways.
#include "idioms.cuh"

#include <thread>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>

// There are enough frames that some launches are not observed.
constexpr int FRAMES = 24, TEXELS = WIDTH * HEIGHT;

template <typename Texel> __host__ __device__ Texel *row_of(Texel *image, size_t pitch, int y)
{
    return image + y * (pitch / sizeof *image);
}

__global__ void accumulate(Texture in, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] += tex2D<float>(in, x + .5f, y + .5f);
}

__global__ void dilate(Texture in, float *out, size_t pitch)
{
    EACH_TEXEL
    row_of(out, pitch, y)[x] = fmaxf(tex2D<float>(in, x - 1, y), tex2D<float>(in, x, y + 1));
}

struct Image {
    float *texels;
    size_t pitch;
    Texture texture;
};

static Image image_at(void *memory, size_t pitch, int width = WIDTH, int height = HEIGHT,
                      const cudaTextureDesc &sampler = NEAREST)
{
    return {static_cast<float *>(memory), pitch,
            make_texture(describe_pitched<float>(memory, width, height, pitch), sampler)};
}

static Image new_image(int width = WIDTH, int height = HEIGHT,
                       const cudaTextureDesc &sampler = NEAREST)
{
    void *memory;
    size_t pitch;
    TRY(cudaMallocPitch(&memory, &pitch, width * sizeof(float), height));
    return image_at(memory, pitch, width, height, sampler);
}

// Gives one of three pictures in pinned memory.
static const float *frame_numbered(int number)
{
    static const float *const frames = [] {
        float *made = allocate_results<float>(3 * TEXELS);
        for (int i = 0; i < 3; i++)
            std::copy_n(picture(WIDTH, HEIGHT, i).data(), TEXELS, made + i * TEXELS);
        return made;
    }();
    return frames + number % 3 * TEXELS;
}

static void upload(const Image &image, int frame, cudaStream_t stream = nullptr)
{
    TRY(cudaMemcpy2DAsync(image.texels, image.pitch, frame_numbered(frame), ROW, ROW, HEIGHT,
                          cudaMemcpyHostToDevice, stream));
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static cudaEvent_t new_event()
{
    cudaEvent_t event;
    TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    return event;
}

static void ping_pong_between_streams()
{
    Image images[] = {new_image(), new_image()};
    cudaStream_t streams[] = {new_stream(), new_stream()};
    cudaEvent_t done = new_event();
    upload(images[0], 0, streams[0]);
    for (int step = 0; step < FRAMES; step++) {
        int from = step % 2, to = 1 - from;
        dilate<<<GRID, BLOCK, 0, streams[from]>>>(images[from].texture, images[to].texels,
                                                  images[to].pitch);
        TRY(cudaEventRecord(done, streams[from]));
        TRY(cudaStreamWaitEvent(streams[to], done));
    }
    accumulate<<<GRID, BLOCK, 0, streams[FRAMES % 2]>>>(images[FRAMES % 2].texture, results);
}

static void triple_buffering()
{
    Image images[] = {new_image(), new_image(), new_image()};
    cudaEvent_t filled = new_event(), used[] = {new_event(), new_event(), new_event()};
    cudaStream_t copying = new_stream(), computing = new_stream();
    for (int frame = 0; frame < FRAMES; frame++) {
        int slot = frame % 3;
        if (frame >= 3)
            TRY(cudaStreamWaitEvent(copying, used[slot]));
        upload(images[slot], frame / 2, copying);
        TRY(cudaEventRecord(filled, copying));
        TRY(cudaStreamWaitEvent(computing, filled));
        accumulate<<<GRID, BLOCK, 0, computing>>>(images[slot].texture, results);
        TRY(cudaEventRecord(used[slot], computing));
    }
}

static void per_thread_streams()
{
    Image shared = new_image(), own[] = {new_image(), new_image()};
    upload(shared, 0);
    std::vector<std::thread> workers;
    for (const Image &image : own)
        workers.emplace_back([&shared, image] {
            dilate<<<GRID, BLOCK, 0, cudaStreamPerThread>>>(shared.texture, image.texels,
                                                            image.pitch);
            TRY(cudaGetLastError());
            TRY(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &worker : workers)
        worker.join();
    for (const Image &image : own)
        accumulate<<<GRID, BLOCK, 0, cudaStreamPerThread>>>(image.texture, results);
}

constexpr int RING = 4;

__global__ void add_recent_frames(Texture ring, float *out, int newest, int count)
{
    EACH_TEXEL
#pragma unroll 1
    for (int frame = newest; frame > newest - count; frame--)
        out[y * WIDTH + x] += tex2DLayered<float>(ring, x, y, frame % RING);
}

// A kernel reads up to three layers, while the next frame is copied into the fourth.
static void ring_of_layers()
{
    cudaMemcpy3DParms copy{};
    copy.dstArray = new_array(WIDTH, HEIGHT, RING, cudaArrayLayered);
    copy.extent = make_cudaExtent(WIDTH, HEIGHT, 1);
    copy.kind = cudaMemcpyHostToDevice;
    Texture ring = make_texture(of_array(copy.dstArray), NEAREST);
    cudaEvent_t filled = new_event(), used[] = {new_event(), new_event()};
    cudaStream_t copying = new_stream(), computing = new_stream();
    for (int frame = 0; frame < FRAMES; frame++) {
        if (frame >= 2)
            TRY(cudaStreamWaitEvent(copying, used[frame % 2]));
        copy.srcPtr =
            make_cudaPitchedPtr(const_cast<float *>(frame_numbered(frame)), ROW, WIDTH, HEIGHT);
        copy.dstPos.z = frame % RING;
        TRY(cudaMemcpy3DAsync(&copy, copying));
        TRY(cudaEventRecord(filled, copying));
        TRY(cudaStreamWaitEvent(computing, filled));
        add_recent_frames<<<GRID, BLOCK, 0, computing>>>(ring, results, frame,
                                                         std::min(frame + 1, RING - 1));
        TRY(cudaEventRecord(used[frame % 2], computing));
    }
}

// Each thread has four texels of luma, and their one of chroma.
__global__ void encode_nv12(Texture in, unsigned char *planes, size_t pitch)
{
    EACH_OF(WIDTH / 2, HEIGHT / 2)
    {
        uchar2 *pairs = reinterpret_cast<uchar2 *>(planes), pair;
        for (int row = 2 * y; row < 2 * y + 2; row++) {
            pair = make_uchar2(tex2D<float>(in, 2 * x, row), tex2D<float>(in, 2 * x + 1, row));
            row_of(pairs, pitch, row)[x] = pair;
        }
        row_of(pairs, pitch, HEIGHT + y)[x] = make_uchar2(pair.x / 2, 255 - pair.y);
    }
}

__global__ void decode_nv12(Texture luma, Texture chroma, float *out)
{
    EACH_TEXEL
    {
        uchar2 colour = tex2D<uchar2>(chroma, x / 2, y / 2);
        out[y * WIDTH + x] = tex2D<unsigned char>(luma, x, y) + colour.x - colour.y;
    }
}

static void nv12_in_one_allocation()
{
    unsigned char *planes;
    size_t pitch;
    TRY(cudaMallocPitch(&planes, &pitch, WIDTH, HEIGHT * 3 / 2));
    Texture luma =
        make_texture(describe_pitched<unsigned char>(planes, WIDTH, HEIGHT, pitch), NEAREST);
    Texture chroma = make_texture(
        describe_pitched<uchar2>(planes + HEIGHT * pitch, WIDTH / 2, HEIGHT / 2, pitch), NEAREST);
    encode_nv12<<<grid_for(WIDTH / 2, HEIGHT / 2), BLOCK>>>(
        texture_of_picture(WIDTH, HEIGHT, NEAREST), planes, pitch);
    decode_nv12<<<GRID, BLOCK>>>(luma, chroma, results);
}

// These two test no bounds, since their pictures are padded to whole blocks.
__global__ void fetch_padded(Texture in, float *out, size_t pitch)
{
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    row_of(out, pitch, y)[x] = tex2D<float>(in, x + .5f, y + .5f);
}

__global__ void load_padded(const float *in, float *out, size_t pitch)
{
    int x = blockIdx.x * SIDE + threadIdx.x, y = blockIdx.y * SIDE + threadIdx.y;
    row_of(out, pitch, y)[x] = 255 - row_of(in, pitch, y)[x];
}

static void padded_to_whole_blocks()
{
    Image in = new_image(PADDED_WIDTH, PADDED_HEIGHT), out = new_image(PADDED_WIDTH, PADDED_HEIGHT);
    upload(in, 0);
    fetch_padded<<<GRID, BLOCK>>>(in.texture, out.texels, out.pitch);
    TRY(cudaMemcpy2D(results, ROW, out.texels, out.pitch, ROW, HEIGHT, cudaMemcpyDeviceToDevice));
    take_results();
    load_padded<<<GRID, BLOCK>>>(in.texels, out.texels, out.pitch);
    TRY(cudaMemcpy2D(results, ROW, out.texels, out.pitch, ROW, HEIGHT, cudaMemcpyDeviceToDevice));
}

__global__ void add_packed(const float *in, float *out)
{
    EACH_TEXEL
    out[y * WIDTH + x] += in[y * WIDTH + x];
}

// Two streams work on their own parts of one allocation, whose end is never used.
static void parts_of_one_pool()
{
    constexpr size_t pitch = 1024, part = pitch * HEIGHT;
    char *pool;
    TRY(cudaMalloc(&pool, 8 * part));
    float *packed = reinterpret_cast<float *>(pool);
    Image in[] = {image_at(pool + part, pitch), image_at(pool + 2 * part, pitch)};
    Image out = image_at(pool + 3 * part, pitch);
    cudaStream_t streams[] = {new_stream(), new_stream()};
    for (int frame = 0; frame < FRAMES / 2; frame++) {
        upload(in[0], frame, streams[0]);
        dilate<<<GRID, BLOCK, 0, streams[0]>>>(in[0].texture, packed, ROW);
        upload(in[1], frame + 1, streams[1]);
        dilate<<<GRID, BLOCK, 0, streams[1]>>>(in[1].texture, out.texels, pitch);
    }
    TRY(cudaDeviceSynchronize());
    add_packed<<<GRID, BLOCK>>>(packed, results);
    accumulate<<<GRID, BLOCK>>>(out.texture, results);
}

__global__ void draw_disc(float *out, size_t pitch)
{
    EACH_TEXEL
    if ((x - 70) * (x - 70) + (y - 50) * (y - 50) < 30 * 30)
        row_of(out, pitch, y)[x] = x + y;
}

static void cleared_and_partly_drawn()
{
    Image image = new_image();
    TRY(cudaMemset2D(image.texels, image.pitch, 0, ROW, HEIGHT));
    draw_disc<<<GRID, BLOCK>>>(image.texels, image.pitch);
    accumulate<<<GRID, BLOCK>>>(image.texture, results);
}

static Texture texture_over(float *memory, size_t count)
{
    cudaResourceDesc resource{};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.devPtr = memory;
    resource.res.linear.desc = cudaCreateChannelDesc<float>();
    resource.res.linear.sizeInBytes = count * sizeof *memory;
    return make_texture(resource, NEAREST);
}

__global__ void stride_over_grid(Texture in, float *out, int count)
{
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        out[i] = tex1Dfetch<float>(in, i) + 1;
}

static void grid_stride_loop_in_place()
{
    float *values;
    TRY(cudaMalloc(&values, ROW * HEIGHT));
    TRY(cudaMemcpy(values, frame_numbered(0), ROW * HEIGHT, cudaMemcpyHostToDevice));
    Texture texture = texture_over(values, TEXELS);
    stride_over_grid<<<8, 128>>>(texture, values, TEXELS);
    stride_over_grid<<<8, 128>>>(texture, results, TEXELS);
}

__global__ void count_values(Texture in, float *bins)
{
    EACH_TEXEL
    atomicAdd(&bins[int(tex2D<float>(in, x, y))], 1);
}

static void histogram_by_atomics()
{
    float *bins;
    TRY(cudaMalloc(&bins, 256 * sizeof *bins));
    TRY(cudaMemset(bins, 0, 256 * sizeof *bins));
    Texture counts = texture_over(bins, 256);
    count_values<<<GRID, BLOCK>>>(texture_of_picture(WIDTH, HEIGHT, NEAREST), bins);
    stride_over_grid<<<1, 128>>>(counts, results, 256);
}

// The host writes it directly, and a copy writes only its first rows.
static void mapped_pinned_memory()
{
    float *host, *device;
    TRY(cudaHostAlloc(&host, ROW * HEIGHT, cudaHostAllocMapped));
    TRY(cudaHostGetDevicePointer(&device, host, 0));
    std::copy_n(frame_numbered(0), TEXELS, host);
    TRY(cudaMemcpy(device, frame_numbered(1), ROW * 8, cudaMemcpyDefault));
    add_packed<<<GRID, BLOCK>>>(device, results);
    stride_over_grid<<<8, 128>>>(texture_over(device, TEXELS), results, TEXELS / 2);
}

__managed__ Texture current_texture;
__managed__ int brightest;

__global__ void find_brightest(float *out)
{
    EACH_TEXEL
    {
        out[y * WIDTH + x] += tex1Dfetch<float>(current_texture, y * WIDTH + x);
        atomicMax(&brightest, int(out[y * WIDTH + x]));
    }
}

static void managed_memory()
{
    float *texels;
    TRY(cudaMallocManaged(&texels, ROW * HEIGHT));
    std::copy_n(frame_numbered(0), TEXELS, texels);
    current_texture = texture_over(texels, TEXELS);
    find_brightest<<<GRID, BLOCK>>>(results);
    TRY(cudaDeviceSynchronize());
    checksum += brightest;
}

static void filled_by_thrust()
{
    thrust::device_vector<float> ramp(TEXELS);
    thrust::sequence(ramp.begin(), ramp.end());
    Texture texture = texture_over(thrust::raw_pointer_cast(ramp.data()), ramp.size());
    stride_over_grid<<<8, 128>>>(texture, results, TEXELS);
    TRY(cudaDeviceSynchronize());
    TRY(cudaDestroyTextureObject(texture));
}

int main(int count, char **words)
{
    return run_idioms({IDIOM(ping_pong_between_streams), IDIOM(triple_buffering),
                       IDIOM(per_thread_streams), IDIOM(ring_of_layers),
                       IDIOM(nv12_in_one_allocation), IDIOM(padded_to_whole_blocks),
                       IDIOM(parts_of_one_pool), IDIOM(cleared_and_partly_drawn),
                       IDIOM(grid_stride_loop_in_place), IDIOM(histogram_by_atomics),
                       IDIOM(mapped_pinned_memory), IDIOM(managed_memory), IDIOM(filled_by_thrust)},
                      count, words);
}
