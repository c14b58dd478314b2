// graph_steps_o2 WAY: replays a graph in which `shade` samples a texture and `scale` multiplies
// that. After each launch it saves what it downloads as shaded_N.raw and scaled_N.raw, and checks
// it.
#include "case.h"

#include <atomic>
#include <chrono>
#include <string>
#include <thread>
#include <vector>

constexpr int WIDTH = 48, HEIGHT = 20, COUNT = WIDTH * HEIGHT;
constexpr size_t BYTES = COUNT * sizeof(float);
const dim3 GRID(3, 5), BLOCK(16, 4);

__global__ void shade(cudaTextureObject_t texture, float *out, float added)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * WIDTH + x] += tex2D<float>(texture, x, y) + added; // in the kernel
}

__global__ void scale(const float *in, float *out, float factor)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * WIDTH + x] = in[y * WIDTH + x] * factor;
}

static cudaTextureObject_t texture;
static cudaStream_t stream;
static float *shaded, *scaled, *spare, *copied;
static std::atomic<int> host_calls, objects_ended;
static bool is_right = true;

static void count(void *counter)
{
    ++*static_cast<std::atomic<int> *>(counter);
}

static cudaGraph_t capture(float added, float factor, bool has_host_node)
{
    cudaGraph_t graph;
    TRY(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    TRY(cudaMemsetAsync(shaded, 0, BYTES, stream));
    shade<<<GRID, BLOCK, 0, stream>>>(texture, shaded, added);
    if (has_host_node)
        TRY(cudaLaunchHostFunc(stream, count, &host_calls));
    scale<<<GRID, BLOCK, 0, stream>>>(shaded, scaled, factor);
    TRY(cudaMemcpyAsync(copied, scaled, BYTES, cudaMemcpyDeviceToDevice, stream));
    TRY(cudaStreamEndCapture(stream, &graph));
    return graph;
}

// The graph is a chain, so its node at a position is found by following its edges.
static cudaGraphNode_t node_at(cudaGraph_t graph, int position)
{
    cudaGraphNode_t node;
    size_t one = 1;
    TRY(cudaGraphGetRootNodes(graph, &node, &one));
    for (; position; position--)
#if CUDART_VERSION >= 13000
        TRY(cudaGraphNodeGetDependentNodes(node, &node, nullptr, &one));
#else
        TRY(cudaGraphNodeGetDependentNodes(node, &node, &one));
#endif
    return node;
}

static std::vector<float> download(const float *memory, const char *name, int launch)
{
    std::vector<float> found(COUNT);
    TRY(cudaMemcpy(found.data(), memory, BYTES, cudaMemcpyDeviceToHost));
    FILE *file = std::fopen((name + std::to_string(launch) + ".raw").c_str(), "wb");
    is_right &= file && std::fwrite(found.data(), 1, BYTES, file) == BYTES && !std::fclose(file);
    return found;
}

static void launch(cudaGraphExec_t graph, float added, float factor, const float *copy = copied)
{
    static int launches;
    TRY(cudaGraphLaunch(graph, stream));
    TRY(cudaStreamSynchronize(stream));
    std::vector<float> first = download(shaded, "shaded_", launches),
                       second = download(scaled, "scaled_", launches),
                       third = download(copy, "copied_", launches);
    for (int i = 0; i < COUNT; i++)
        if (first[i] != i + added || second[i] != (i + added) * factor || third[i] != second[i]) {
            std::printf("launch %d, texel %d: %g, %g and %g\n", launches, i, first[i], second[i],
                        third[i]);
            is_right = false;
            break;
        }
    launches++;
}

static void replay_captured()
{
    cudaGraph_t graph = capture(1, 2, false);
    cudaGraphExec_t made;
    cudaUserObject_t object;
    TRY(cudaUserObjectCreate(&object, &objects_ended, count, 1, cudaUserObjectNoDestructorSync));
    TRY(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
    TRY(cudaGraphInstantiate(&made, graph));
    TRY(cudaGraphDestroy(graph));
    launch(made, 1, 2);
    launch(made, 1, 2);
    // The last launch is in another stream.
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    launch(made, 1, 2);
    is_right &= objects_ended == 0;
    TRY(cudaGraphExecDestroy(made));
    TRY(cudaDeviceSynchronize());
    for (int i = 0; i < 500 && !objects_ended; i++)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::printf("%d user objects have ended\n", objects_ended.load());
    is_right &= objects_ended == 1;
}

static void replay_changed(bool has_host_node)
{
    cudaGraph_t graph = capture(1, 2, has_host_node), other = capture(5, 3, has_host_node);
    cudaGraphNode_t scaling = node_at(graph, 2 + has_host_node);
    cudaGraphExec_t made;
    cudaGraphExecUpdateResultInfo update;
    TRY(cudaGraphInstantiate(&made, graph));
    launch(made, 1, 2);
    TRY(cudaGraphExecUpdate(made, other, &update));
    TRY(cudaGraphDestroy(other));
    launch(made, 5, 3);
    float factor = 7;
    std::swap(scaled, spare);
    void *arguments[] = {&shaded, &scaled, &factor};
    cudaKernelNodeParams parameters = {(void *)scale, GRID, BLOCK, 0, arguments};
    TRY(cudaGraphExecKernelNodeSetParams(made, scaling, &parameters));
    TRY(cudaGraphExecMemcpyNodeSetParams1D(made, node_at(graph, 3 + has_host_node), spare, scaled,
                                           BYTES, cudaMemcpyDeviceToDevice));
    launch(made, 5, 7, spare);
    // With no memset, and `scale` switched off, `shade` adds to its last result.
    TRY(cudaGraphNodeSetEnabled(made, node_at(graph, 0), 0));
    TRY(cudaGraphNodeSetEnabled(made, scaling, 0));
    TRY(cudaGraphLaunch(made, stream));
    TRY(cudaStreamSynchronize(stream));
    is_right &= download(shaded, "shaded_", 3)[9] == 28 && download(scaled, "scaled_", 3)[9] == 98;
    is_right &= host_calls == 4 * has_host_node;
}

int main(int, char **argv)
{
    std::string way = argv[1];
    std::vector<float> texels(COUNT);
    for (int i = 0; i < COUNT; i++)
        texels[i] = i;
    texture = make_texture(upload_array(texels.data(), WIDTH, HEIGHT), clamping_sampler());
    for (float **each : {&shaded, &scaled, &spare, &copied}) {
        TRY(cudaMalloc(each, BYTES));
        TRY(cudaMemset(*each, 0, BYTES));
    }
    TRY(cudaDeviceSynchronize());
    TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    if (way == "captured")
        replay_captured();
    else
        replay_changed(way == "host");
    return verdict(is_right);
}
