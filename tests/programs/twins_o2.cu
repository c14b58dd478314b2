// twins_o2 CASE: kernels that a twin could get wrong. Each case prints what its kernels computed,
// which has to be the same under `texdump check` as alone. No kernel waits for longer than 0.8 s.
#include "case.h"

#include <algorithm>
#include <climits>
#include <cooperative_groups.h>
#include <cstdint>
#include <cstring>
#include <cuda.h>
#include <map>
#include <pthread.h>
#include <string>
#include <thread>
#include <vector>

constexpr int side = 256, count = side * side;
constexpr unsigned long long patience_ns = 800'000'000;

static cudaTextureObject_t picture;
static float *out;

static cudaTextureObject_t make_picture(int seed)
{
    std::vector<float> texels(count);
    for (int i = 0; i < count; i++)
        texels[i] = landscape(i % side, i / side, seed % 3, side, side) / 255.0f;
    return make_texture(upload_array(texels.data(), side, side), clamping_sampler());
}

static void set_up()
{
    picture = make_picture(0);
    TRY(cudaMalloc(&out, count * sizeof *out));
    TRY(cudaMemset(out, 0, count * sizeof *out));
    TRY(cudaDeviceSynchronize());
}

static uint64_t checksum(const float *memory)
{
    std::vector<uint32_t> bits(count);
    TRY(cudaMemcpy(bits.data(), memory, count * sizeof *memory, cudaMemcpyDeviceToHost));
    uint64_t sum = 0;
    for (uint32_t each : bits)
        sum = sum * 31 + each;
    return sum;
}

static void show(const char *what)
{
    TRY(cudaGetLastError());
    TRY(cudaDeviceSynchronize());
    std::printf("%s: %016llx\n", what, (unsigned long long)checksum(out));
}

static cudaStream_t new_stream()
{
    cudaStream_t stream;
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

__device__ int thread_index()
{
    return (blockIdx.x * blockDim.x + threadIdx.x) % count;
}

__device__ float texel(cudaTextureObject_t texture, int i)
{
    return tex2D<float>(texture, i % side + 0.5f, i / side % side + 0.5f);
}

// This is a spin with a deadline. It returns whether the word has reached the value.
__device__ bool await(const volatile unsigned *word, unsigned value)
{
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (*word < value && now - start < patience_ns);
    return *word >= value;
}

__global__ void add(cudaTextureObject_t texture, float *sums, float weight)
{
    sums[thread_index()] += weight * texel(texture, thread_index());
}

template <int live> __device__ void stir(cudaTextureObject_t texture, float *sums, int rounds)
{
    float values[live], sum = 0;
#pragma unroll
    for (int i = 0; i < live; i++)
        values[i] = threadIdx.x + i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        float weight = texel(texture, thread_index() + round);
#pragma unroll
        for (int i = 0; i < live; i++)
            values[i] = fmaf(values[i], weight, values[(i + 1) % live] / 4);
    }
#pragma unroll
    for (int i = 0; i < live; i++)
        sum += values[i];
    sums[thread_index()] = sum;
}

// These two have all the registers that their blocks allow.
__global__ void __launch_bounds__(1024) widest(cudaTextureObject_t texture, float *sums, int rounds)
{
    stir<70>(texture, sums, rounds);
}

__global__ void hungriest(cudaTextureObject_t texture, float *sums, int rounds)
{
    stir<240>(texture, sums, rounds);
}

static void registers()
{
    widest<<<count / 1024, 1024>>>(picture, out, 5);
    show("1,024 threads");
    hungriest<<<count / 256, 256>>>(picture, out, 5);
    show("the most registers");
    hungriest<<<count / 1024, 1024>>>(picture, out, 5);
    std::printf("too many: %s\n", cudaGetErrorName(cudaGetLastError()));
}

__global__ void together(cudaTextureObject_t texture, float *first, float *second)
{
    cooperative_groups::grid_group grid = cooperative_groups::this_grid();
    for (int i = grid.thread_rank(); i < count; i += grid.size())
        first[i] = texel(texture, i);
    grid.sync();
    for (int i = grid.thread_rank(); i < count; i += grid.size())
        second[i] = first[count - 1 - i];
}

// Its blocks meet at a barrier of its own, which only works if all of them run at once.
__global__ void meeting(cudaTextureObject_t texture, float *sums, unsigned *arrived)
{
    if (threadIdx.x)
        return;
    atomicAdd(arrived, 1);
    sums[blockIdx.x] = await(arrived, gridDim.x) ? texel(texture, blockIdx.x) : -1;
}

template <typename Kernel> static int fullest_grid(Kernel kernel, int threads)
{
    int each, multiprocessors;
    TRY(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, kernel, threads, 0));
    TRY(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    return each * multiprocessors;
}

template <typename Value> static Value *zeroed(size_t values)
{
    Value *memory;
    TRY(cudaMalloc(&memory, values * sizeof *memory));
    TRY(cudaMemset(memory, 0, values * sizeof *memory));
    TRY(cudaDeviceSynchronize());
    return memory;
}

static void cooperative()
{
    float *first = zeroed<float>(count);
    void *arguments[] = {&picture, &first, &out};
    TRY(cudaLaunchCooperativeKernel((void *)together, fullest_grid(together, 256), 256, arguments));
    show("cooperative");
    meeting<<<fullest_grid(meeting, 256), 256>>>(picture, out, zeroed<unsigned>(1));
    show("a barrier of its own");
}

__global__ void server(cudaTextureObject_t texture, unsigned *flag, float *answer)
{
    *answer = await(flag, 1) ? texel(texture, 0) : -1;
}

__global__ void release(unsigned *flag)
{
    *flag = 1;
}

// While a kernel waits, other streams go on, and a kernel's first launch releases it.
static void persistent(int stream_count)
{
    cudaFuncAttributes unused; // This loads each kernel beforehand, as such a program has to.
    TRY(cudaFuncGetAttributes(&unused, release));
    unsigned *flag = zeroed<unsigned>(1), *copy = allocate_results<unsigned>(1);
    float *answer = zeroed<float>(1), found;
    std::vector<cudaStream_t> streams(stream_count);
    for (cudaStream_t &each : streams)
        each = new_stream();
    add<<<1, 32, 0, streams[0]>>>(picture, out, 1);
    TRY(cudaDeviceSynchronize());
    server<<<1, 1, 0, new_stream()>>>(picture, flag, answer);
    for (cudaStream_t each : streams) {
        add<<<1, 32, 0, each>>>(picture, out, 1);
        TRY(cudaMemcpyAsync(copy, flag, sizeof *flag, cudaMemcpyDeviceToHost, each));
        TRY(cudaStreamSynchronize(each));
    }
    release<<<1, 1, 0, streams[0]>>>(flag);
    show("beside it");
    TRY(cudaMemcpy(&found, answer, sizeof found, cudaMemcpyDeviceToHost));
    std::puts(found < 0 ? "the server gave up" : "the server was released");
}

__constant__ float weights[2];
__constant__ cudaTextureObject_t chosen;
__device__ unsigned visits = 5;
static __device__ float history[count];

__global__ void weighted(float *sums)
{
    int i = thread_index();
    history[i] = history[i] * weights[0] + texel(chosen, i) * weights[1];
    sums[i] = history[i];
    atomicAdd(&visits, 1);
}

static void variables()
{
    TRY(cudaMemcpyToSymbol(chosen, &picture, sizeof picture));
    for (int frame = 1; frame <= 12; frame++) {
        float values[] = {1.0f / frame, 0.3f * frame};
        TRY(cudaMemcpyToSymbolAsync(weights, values, sizeof values));
        weighted<<<count / 256, 256>>>(out);
    }
    show("variables");
    unsigned found;
    TRY(cudaMemcpyFromSymbol(&found, visits, sizeof found));
    std::printf("visits: %u\n", found);
}

__global__ void talking(cudaTextureObject_t texture, int frame)
{
    printf("frame %d %s %.3f\n", frame, frame % 2 ? "has" : "shows", texel(texture, frame * 999));
}

static void printing()
{
    for (int frame = 0; frame < 10; frame++) {
        talking<<<1, 1>>>(picture, frame);
        TRY(cudaDeviceSynchronize());
    }
}

__device__ __noinline__ float halved(float value)
{
    return value / 2;
}

__device__ __noinline__ float squared(float value)
{
    return value * value;
}

__device__ float (*curves[])(float) = {halved, squared};

__global__ void curved(cudaTextureObject_t texture, float *sums)
{
    sums[thread_index()] = curves[threadIdx.x % 2](texel(texture, thread_index()));
}

__global__ void direct(cudaTextureObject_t texture, float *sums)
{
    sums[thread_index()] += squared(texel(texture, thread_index()));
}

static void pointers()
{
    curved<<<count / 256, 256>>>(picture, out);
    show("through pointers");
    direct<<<count / 256, 256>>>(picture, out);
    show("a direct call");
}

__global__ void staged(cudaTextureObject_t texture, float *sums, int last)
{
    extern __shared__ float stage[];
    stage[last - threadIdx.x] = texel(texture, thread_index());
    __syncthreads();
    sums[thread_index()] = stage[last - (blockDim.x - 1 - threadIdx.x)];
}

static void attributes()
{
    constexpr int bytes = 60 << 10;
    staged<<<count / 256, 256, 1024>>>(picture, out, 255);
    show("a little shared memory");
    staged<<<count / 256, 256, bytes>>>(picture, out, bytes / 4 - 1);
    std::printf("too much: %s\n", cudaGetErrorName(cudaGetLastError()));
    TRY(cudaFuncSetAttribute(staged, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
    cudaLaunchConfig_t configuration{count / 256, 256, bytes};
    TRY(cudaLaunchKernelEx(&configuration, staged, picture, out, bytes / 4 - 1));
    show("more than the default");
}

static cudaGraph_t captured_frame(cudaStream_t stream, const float *values, float weight)
{
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<count / 256, 256, 0, stream>>>(picture, out, weight);
    TRY(cudaMemcpyToSymbolAsync(weights, values, sizeof weights, 0, cudaMemcpyHostToDevice,
                                stream));
    weighted<<<count / 256, 256, 0, stream>>>(out);
    add<<<count / 256, 256, 0, stream>>>(picture, out, weight);
    TRY(cudaStreamEndCapture(stream, &graph));
    return graph;
}

static cudaGraphExec_t instantiated(cudaGraph_t graph)
{
    cudaGraphExec_t executable;
    TRY(cudaGraphInstantiate(&executable, graph, 0));
    return executable;
}

// A copy inside the graph changes a variable between its kernels, and the graph is updated.
static void graph_in_a_line()
{
    TRY(cudaMemcpyToSymbol(chosen, &picture, sizeof picture));
    cudaStream_t streams[] = {new_stream(), new_stream()};
    float *values = allocate_results<float>(2);
    cudaGraphExec_t executable = instantiated(captured_frame(streams[0], values, 1));
    cudaGraphExecUpdateResultInfo result;
    for (int frame = 1; frame <= 20; frame++) {
        values[0] = 1.0f / frame, values[1] = 0.3f * frame;
        if (frame == 4)
            TRY(cudaGraphExecUpdate(executable, captured_frame(streams[0], values, 2), &result));
        TRY(cudaGraphLaunch(executable, streams[frame / 7 % 2]));
        TRY(cudaDeviceSynchronize());
    }
    show("a graph in a line");
    TRY(cudaGraphExecDestroy(executable));
}

static void graph_with_branches()
{
    float *sums[] = {out, zeroed<float>(count)}, weight = 1;
    void *arguments[] = {&picture, nullptr, &weight};
    cudaKernelNodeParams kernel{(void *)add, count / 256, 256, 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t nodes[2];
    TRY(cudaGraphCreate(&graph, 0));
    for (int i = 0; i < 2; i++) {
        arguments[1] = &sums[i];
        TRY(cudaGraphAddKernelNode(&nodes[i], graph, nullptr, 0, &kernel));
    }
    cudaGraphExec_t executable = instantiated(graph);
    cudaStream_t stream = new_stream();
    for (int frame = 1; frame <= 40; frame++, weight += 0.25f) {
        TRY(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &kernel));
        TRY(cudaGraphNodeSetEnabled(executable, nodes[0], frame % 3 != 0));
        TRY(cudaGraphLaunch(executable, stream));
    }
    show("one branch");
    out = sums[1];
    show("the other");
}

// All of them come to a kernel's first launch at once, and one captures graphs meanwhile.
static void threads()
{
    constexpr int workers = 6;
    std::vector<float *> sums(workers);
    std::vector<std::thread> running;
    for (float *&each : sums)
        each = zeroed<float>(count);
    for (int i = 0; i < workers; i++)
        running.emplace_back([&sums, i] {
            for (int frame = 0; frame < 30; frame++) {
                cudaGraph_t graph;
                bool captures = !i && frame >= 20;
                if (captures)
                    TRY(cudaStreamBeginCapture(cudaStreamPerThread,
                                               cudaStreamCaptureModeThreadLocal));
                add<<<count / 256, 256, 0, cudaStreamPerThread>>>(picture, sums[i], i + frame);
                direct<<<count / 256, 256, 0, cudaStreamPerThread>>>(picture, sums[i]);
                if (captures)
                    TRY(cudaStreamEndCapture(cudaStreamPerThread, &graph));
            }
            TRY(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &each : running)
        each.join();
    for (float *each : sums)
        std::printf("a thread: %016llx\n", (unsigned long long)checksum(each));
}

// The driver compiles a twin on the thread that launches its kernel.
static void small_stack()
{
    auto launch = [](void *unused) {
        add<<<count / 256, 256>>>(picture, out, 1);
        return unused;
    };
    cudaFuncAttributes unused;
    TRY(cudaFuncGetAttributes(&unused, add));
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, std::max<long>(64 << 10, PTHREAD_STACK_MIN));
    if (pthread_create(&thread, &attributes, launch, nullptr) || pthread_join(thread, nullptr))
        std::exit(1);
    show("on a small stack");
}

__global__ void clustered(cudaTextureObject_t texture, float *sums)
{
    unsigned rank = 0;
#if __CUDA_ARCH__ >= 900
    asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
#endif
    sums[thread_index()] = texel(texture, thread_index()) + rank;
}

// Only the launch says how large a cluster is. A GPU that has none runs plain blocks.
static void launch_in_clusters(cudaStream_t stream)
{
    int has_clusters;
    TRY(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0));
    cudaLaunchAttribute size{cudaLaunchAttributeClusterDimension};
    size.val.clusterDim = {4, 1, 1};
    cudaLaunchConfig_t configuration{count / 256, 256, 0, stream, &size, has_clusters ? 1u : 0u};
    TRY(cudaLaunchKernelEx(&configuration, clustered, picture, out));
}

static void clusters()
{
    launch_in_clusters(nullptr);
    show("in clusters");
}

// The nodes' attributes have to outlast each way of changing their arguments.
static void graph_with_attributes()
{
    cudaStream_t stream = new_stream();
    float *first = zeroed<float>(count), *second = zeroed<float>(count);
    void *to_cluster[] = {&picture, &out}, *to_grid[] = {&picture, &first, &second};
    cudaKernelNodeParams kernels[] = {{(void *)clustered, count / 256, 256, 0, to_cluster},
                                      {(void *)together, 64, 256, 0, to_grid}};
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_in_clusters(stream);
    TRY(cudaLaunchCooperativeKernel((void *)together, 64, 256, to_grid, 0, stream));
    TRY(cudaStreamEndCapture(stream, &graph));
    cudaGraphNode_t root, nodes[2];
    size_t roots = 1, node_count = 2;
    TRY(cudaGraphGetRootNodes(graph, &root, &roots));
    TRY(cudaGraphGetNodes(graph, nodes, &node_count));
    if (nodes[0] != root)
        std::swap(nodes[0], nodes[1]);
    cudaGraphExec_t executable = instantiated(graph);
    for (int frame = 1; frame <= 3; frame++) {
        TRY(cudaGraphLaunch(executable, stream));
        show("in clusters");
        std::printf("cooperative: %016llx\n", (unsigned long long)checksum(second));
        picture = make_picture(frame);
        TRY(cudaDeviceSynchronize());
        TRY(cudaGraphExecKernelNodeSetParams(executable, nodes[1], &kernels[1]));
#if CUDART_VERSION >= 12020
        if (frame == 2) {
            cudaGraphNodeParams any = {cudaGraphNodeTypeKernel};
            std::memcpy(&any.kernel, &kernels[0], sizeof kernels[0]);
            TRY(cudaGraphExecNodeSetParams(executable, nodes[0], &any));
            continue;
        }
#endif
        TRY(cudaGraphExecKernelNodeSetParams(executable, nodes[0], &kernels[0]));
    }
}

// No launch is waited for, and each takes up what the last has left.
static void graph_in_a_queue()
{
    const float values[] = {0.5f, 0.25f};
    TRY(cudaMemcpyToSymbol(chosen, &picture, sizeof picture));
    TRY(cudaMemcpyToSymbol(weights, values, sizeof values));
    float *sums = zeroed<float>(count);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    TRY(cudaMemsetAsync(out, 0, side * sizeof *out, stream));
    add<<<count / 256, 256, 0, stream>>>(picture, out, 1);
    weighted<<<count / 256, 256, 0, stream>>>(sums);
    TRY(cudaMemcpyAsync(out + side, sums, side * sizeof *out, cudaMemcpyDeviceToDevice, stream));
    TRY(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = instantiated(graph);
    for (int frame = 0; frame < 600; frame++)
        TRY(cudaGraphLaunch(executable, stream));
    show("a graph in a queue");
}

// Making and destroying the pieces of a graph must not wait for a kernel that is running.
static void graph_beside_a_server()
{
    unsigned *flag = allocate_results<unsigned>(1);
    float *answer = zeroed<float>(1), found;
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    add<<<count / 256, 256, 0, stream>>>(picture, out, 1);
    TRY(cudaStreamEndCapture(stream, &graph));
    cudaGraphExec_t executable = instantiated(graph);
    TRY(cudaGraphLaunch(executable, stream));
    *flag = 0;
    server<<<1, 1, 0, new_stream()>>>(picture, flag, answer);
    for (int frame = 0; frame < 6; frame++) {
        TRY(cudaGraphLaunch(executable, stream));
        TRY(cudaStreamSynchronize(stream));
    }
    *(volatile unsigned *)flag = 1;
    show("a graph beside it");
    TRY(cudaMemcpy(&found, answer, sizeof found, cudaMemcpyDeviceToHost));
    std::puts(found < 0 ? "the server gave up" : "the server was released");
}

// The last launch of each context is never waited for.
static void resets()
{
    for (int round = 0; round < 3; round++) {
        add<<<count / 256, 256>>>(picture, out, round + 1);
        show("a context");
        add<<<count / 256, 256>>>(picture, out, 1);
        TRY(cudaDeviceReset());
        set_up();
    }
    add<<<count / 256, 256>>>(picture, out, 1);
}

static const char *const ptx = R"(.version 7.0
.target sm_50
.address_size 64
.visible .entry numbered(.param .u64 out, .param .u32 start)
{
.reg .b32 %r<4>;
.reg .b64 %rd<4>;
ld.param.u64 %rd1, [out];
ld.param.u32 %r1, [start];
mov.u32 %r2, %tid.x;
add.u32 %r3, %r1, %r2;
mul.wide.u32 %rd2, %r2, 4;
add.u64 %rd3, %rd1, %rd2;
st.global.u32 [%rd3], %r3;
ret;
}
)";

#define DRIVER(call) check_status(cudaError_t(call), #call)

static void run_module(const void *image, unsigned start)
{
    struct {
        float *out;
        unsigned start;
    } packed = {out, start};
    size_t bytes = sizeof packed.out + sizeof packed.start;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &bytes,
                     CU_LAUNCH_PARAM_END};
    CUmodule module;
    CUfunction kernel;
    DRIVER(cuModuleLoadData(&module, image));
    DRIVER(cuModuleGetFunction(&kernel, module, "numbered"));
    DRIVER(cuLaunchKernel(kernel, 1, 1, 1, 64, 1, 1, 0, nullptr, nullptr, extra));
    show("a module");
    DRIVER(cuModuleUnload(module));
}

// PTX text, twice, and then a copy of the linker's cubin.
static void modules()
{
    run_module(std::string(ptx).c_str(), 1);
    run_module(ptx, 2);
    CUlinkState link;
    void *cubin;
    size_t bytes;
    DRIVER(cuLinkCreate(0, nullptr, nullptr, &link));
    DRIVER(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, std::strlen(ptx) + 1, "numbered", 0,
                         nullptr, nullptr));
    DRIVER(cuLinkComplete(link, &cubin, &bytes));
    std::string copy((const char *)cubin, bytes);
    DRIVER(cuLinkDestroy(link));
    run_module(copy.data(), 3);
}

int main(int, char **argv)
{
    const std::map<std::string, void (*)()> cases = {
        {"registers", registers},
        {"cooperative", cooperative},
        {"persistent", [] { persistent(2); }},
        {"many-streams", [] { persistent(40); }},
        {"variables", variables},
        {"printf", printing},
        {"pointers", pointers},
        {"attributes", attributes},
        {"graph-in-a-line", graph_in_a_line},
        {"graph-with-branches", graph_with_branches},
        {"graph-with-attributes", graph_with_attributes},
        {"graph-in-a-queue", graph_in_a_queue},
        {"graph-beside-a-server", graph_beside_a_server},
        {"threads", threads},
        {"small-stack", small_stack},
        {"clusters", clusters},
        {"resets", resets},
        {"modules", modules},
    };
    set_up();
    cases.at(argv[1])();
    return verdict(true);
}
