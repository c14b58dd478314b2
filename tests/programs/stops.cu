// stops SCENE MODE: holds a scene while it does what MODE names, with a kernel and a second thread
// that both count, so that a test can tell whether anything moved.
#include "scene.h"

#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <unistd.h>

#define RUNTIME(call) CHECK(static_cast<CUresult>(call))

struct Shared {
    unsigned progress;
    unsigned release;
};

CUtexObject *textures;
CUsurfObject *surfaces;
void **uploads;
CUsurfObject canvas;
CUcontext decoy;
volatile Shared *shared;
volatile unsigned long ticks;
volatile int go_on;
static std::atomic<bool> finished;
static const char *scene_path;
static scene loaded;
static unsigned expected_progress;
static int *scratch;

enum Fault {
    NONE,
    BAD_ADDRESS,
    ASSERTION
};

__device__ void reached(volatile Shared *counters)
{
    if (threadIdx.x == 0)
        atomicAdd_system(const_cast<unsigned *>(&counters->progress), 1);
}

// Waits for the host to get where it is going, then paints the canvas and counts.
__global__ void work(cudaTextureObject_t tex, cudaSurfaceObject_t surface,
                     volatile Shared *counters, long long delay, Fault fault)
{
    for (long long start = clock64(); clock64() - start < delay;)
        continue;
    surf2Dwrite(42.0F, surface, 4, 2);
    __threadfence_system();
    if (fault == BAD_ADDRESS)
        *reinterpret_cast<volatile int *>(8) = 1;
    assert(fault != ASSERTION);
    reached(counters);
    tex2D<float2>(tex, 0, 0);
}

__global__ void never_launched_before(int *out)
{
    *out = 1;
}

__global__ void endless(volatile Shared *counters)
{
    while (!counters->release)
        counters->progress = counters->progress + 1;
    counters->progress = 0;
}

void ready()
{
}

static void launch(unsigned blocks = 1, Fault fault = NONE, long long delay = 100000000)
{
    unsigned threads = blocks > 1 ? 256 : 32;
    work<<<blocks, threads>>>(textures[0], canvas, shared, delay, fault);
    expected_progress += blocks;
}

static void load()
{
    RUNTIME(cudaFree(nullptr));
    loaded = scene_load(scene_path);
    textures = loaded.textures;
    surfaces = loaded.surfaces;
    uploads = loaded.uploads;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    cudaResourceDesc resource = {};
    float zeros[16] = {};
    RUNTIME(cudaMallocArray(&resource.res.array.array, &format, 4, 4, cudaArraySurfaceLoadStore));
    RUNTIME(
        cudaMemcpy2DToArray(resource.res.array.array, 0, 0, zeros, 16, 16, 4, cudaMemcpyDefault));
    RUNTIME(cudaCreateSurfaceObject(&canvas, &resource));
    RUNTIME(cudaMalloc(&scratch, sizeof *scratch));
    RUNTIME(cudaMallocHost(const_cast<Shared **>(&shared), sizeof(Shared)));
    shared->progress = shared->release = 0;
    RUNTIME(cudaDeviceSynchronize());
}

// Keeps other threads going in and out of the driver while `meanwhile` runs.
static void with_busy_threads(const std::function<void()> &meanwhile, useconds_t pause)
{
    std::atomic<bool> done(false);
    std::atomic<int> started(0);
    auto churn = [&] {
        cudaStream_t stream;
        int *mine, value = 0;
        RUNTIME(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        RUNTIME(cudaMalloc(&mine, sizeof *mine));
        for (int round = 0; !done; round++) {
            never_launched_before<<<1, 1, 0, stream>>>(mine);
            RUNTIME(cudaMemcpyAsync(&value, mine, sizeof value, cudaMemcpyDefault, stream));
            RUNTIME(cudaStreamSynchronize(stream));
            free(malloc(5000));
            started += round == 0;
            usleep(pause);
        }
    };
    std::thread first(churn), second(churn);
    while (started < 2)
        usleep(100);
    meanwhile();
    done = true;
    first.join();
    second.join();
}

static void capture(unsigned flags)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t executable;
    RUNTIME(cudaStreamCreateWithFlags(&stream, flags));
    RUNTIME(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    work<<<1, 128, 0, stream>>>(textures[0], canvas, shared, 0, NONE);
    expected_progress++;
    ready();
    RUNTIME(cudaStreamEndCapture(stream, &graph));
    RUNTIME(cudaGraphInstantiate(&executable, graph, 0));
    RUNTIME(cudaGraphLaunch(executable, stream));
}

static void await_progress()
{
    while (!shared->progress)
        usleep(1000);
}

static void while_endless(const std::function<void()> &meanwhile)
{
    endless<<<1, 1>>>(shared);
    await_progress();
    meanwhile();
    shared->release = 1;
}

// Another thread's kernel runs while this one has a second context current, with its own handles.
static void with_decoy()
{
    decoy = use_new_context(0);
    scene_load("decoy");
    std::thread([] { launch(), await_progress(); }).join();
    CHECK(cuCtxPopCurrent(nullptr));
}

static void with_no_context()
{
    CUcontext context;
    launch();
    CHECK(cuCtxPopCurrent(&context));
    await_progress();
    CHECK(cuCtxPushCurrent(context));
}

static void on_non_blocking_stream()
{
    cudaStream_t stream;
    RUNTIME(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    ready();
    endless<<<1, 1, 0, stream>>>(shared);
    await_progress();
    ready();
    shared->release = 1;
}

// A green context is a share of the primary one, and has its handles.
static void in_green_context()
{
#if CUDA_VERSION >= 12040
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext context;
    unsigned parts = 1;
    CHECK(cuDeviceGetDevResource(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(cuDevSmResourceSplitByCount(&part, &parts, &whole, nullptr, 0, 8));
    CHECK(cuDevResourceGenerateDesc(&description, &part, 1));
    CHECK(cuGreenCtxCreate(&green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(cuCtxFromGreenCtx(&context, green));
    CHECK(cuCtxPushCurrent(context));
    ready();
    CHECK(cuCtxPopCurrent(nullptr));
#endif
}

static void idle()
{
    puts("idling");
    fflush(stdout);
    while (!go_on)
        usleep(20000);
}

static void soak()
{
    for (int round = 0; !go_on; round++) {
        launch(1, NONE, 0);
        if (round % 2)
            RUNTIME(cudaDeviceSynchronize());
        ready();
        usleep(round % 7 * 100);
    }
}

static const std::map<std::string, std::function<void()>> modes = {
    {"device-sync", [] { launch(); }},
    {"blocking-sync", [] { launch(); }},
    {"full-grid", [] { launch(4096, NONE, 10000000); }},
    {"stream-sync", [] { launch(), RUNTIME(cudaStreamSynchronize(nullptr)); }},
    {"event-sync",
     [] {
         cudaEvent_t event;
         RUNTIME(cudaEventCreate(&event));
         launch();
         RUNTIME(cudaEventRecord(event));
         RUNTIME(cudaEventSynchronize(event));
     }},
    {"memcpy",
     [] {
         int value;
         launch();
         RUNTIME(cudaMemcpy(&value, scratch, sizeof value, cudaMemcpyDefault));
     }},
    {"free", [] { launch(), RUNTIME(cudaFree(scratch)); }},
    {"first-launch", [] { launch(), never_launched_before<<<1, 1>>>(scratch); }},
    {"full-queue",
     [] {
         launch();
         for (int i = 0; i < 3000; i++)
             launch(1, NONE, 0);
     }},
    {"busy-threads", [] { with_busy_threads([] { launch(), cuStreamSynchronize(nullptr); }, 0); }},
    {"other-context", with_decoy},
    {"popped", with_no_context},
    {"exception", [] { launch(1, BAD_ADDRESS); }},
    {"assert", [] { launch(1, ASSERTION); }},
    {"endless", [] { while_endless(ready); }},
    {"non-blocking", on_non_blocking_stream},
    {"green", in_green_context},
    {"long", [] { launch(1, NONE, 2000000000), ready(); }},
    {"interrupt", [] { while_endless(idle); }},
    {"sleeping", idle},
    {"attach", wait_for_debugger},
    {"capture", [] { capture(cudaStreamDefault); }},
    {"capture-non-blocking", [] { capture(cudaStreamNonBlocking); }},
    {"other-thread", [] { std::thread(ready).join(); }},
    {"segv", [] { *static_cast<volatile int *>(nullptr) = 1; }},
    {"reset", [] { ready(), RUNTIME(cudaDeviceReset()), load(), ready(); }},
    {"soak", [] { with_busy_threads(soak, 1000); }},
};

int main(int, char **argv)
{
    std::string mode = argv[2];
    if (mode == "blocking-sync")
        RUNTIME(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
    scene_path = argv[1];
    load();
    std::thread ticker([] {
        for (; !finished; usleep(200))
            ticks = ticks + 1;
    });
    modes.at(mode)();
    RUNTIME(cudaDeviceSynchronize());
    RUNTIME(cudaGetLastError());
    finished = true;
    ticker.join();
    if (shared->progress != expected_progress || scene_verify(&loaded))
        return 1;
    puts("OK");
}
