/*
 * sampler STEP...: a small pipeline for the stand-in, whose kernels say what their sites do. Each
 * STEP is one of the functions at the end. `bad` makes the mistakes of those after it, and `graphs`
 * runs each of their launches as a graph.
 */
#include "../standin/body.h"
#include "launching.h"
#include "sites.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define WIDTH 100
#define HEIGHT 60
#define SIDE 16
#define ROW (WIDTH * sizeof(float))

#define KERNEL(name, sites) KERNEL_WITH_SITES(name, PARAMETERS_3, sites)
static const char ptx[] = PTX_HEAD PTX_FILE("kernels.cu")
    KERNEL("resize", SITE_LINE(41) SITE_FETCH_2D SITE_LINE(42) SITE_STORE)
        KERNEL("smooth", SITE_LINE(51) SITE_FETCH_2D SITE_LINE(52) SITE_SURFACE_WRITE)
            KERNEL("paint", SITE_LINE(71) SITE_SURFACE_WRITE)
                KERNEL("fill", SITE_LINE(61) SITE_STORE) KERNEL("total", SITE_LINE(81) SITE_LOAD);

static CUfunction resize, smooth, fill;
static bool bad, in_graphs;
static CUstream stream;
/* These are what the next launch does, in place of more arguments. */
static double scale[2] = {1, 1}, shift[2] = {0.5, 0.5};
static uint64_t stride = ROW;
/* If these are not 0, the kernel fetches or stores through them, and not through its arguments. */
static CUtexObject hidden;
static CUdeviceptr hidden_rows;

static float wave(unsigned x, unsigned y)
{
    return 120 + 60 * sinf((float)x * .1F) * cosf((float)y * .16F) + (x > y ? 40.F : 0);
}

static uint64_t argument(const struct standin_launch *launch, int index)
{
    return *(const uint64_t *)launch->kernel->kernelParams[index];
}

static void store(const struct standin_launch *launch, unsigned site, struct standin_thread thread,
                  float value)
{
    CUdeviceptr rows = hidden_rows ? hidden_rows : argument(launch, 1);
    CUdeviceptr address = rows + thread.y * stride + thread.x * sizeof value;
    launch->use_address(site, thread, address);
    *(float *)launch->memory(address) = value;
}

static float fetch(const struct standin_launch *launch, struct standin_thread thread)
{
    CUtexObject handle = hidden ? hidden : argument(launch, 0);
    double x = thread.x * scale[0] + shift[0], y = thread.y * scale[1] + shift[1];
    launch->use_handle(0, thread, handle, (struct standin_coordinates){.x = x, .y = y});
    return wave((unsigned)x, (unsigned)y);
}

/* Goes on to the next thread that has a texel, and returns whether there is one. */
static bool next_thread(const struct standin_launch *launch, struct standin_thread *thread)
{
    thread->x = (thread->x + 1) % WIDTH;
    thread->y += !thread->x;
    return thread->y < HEIGHT && thread->y < launch->kernel->gridDimY * SIDE;
}

static void fill_body(const struct standin_launch *launch)
{
    struct standin_thread thread = {0};
    do
        store(launch, 0, thread, wave(thread.x, thread.y));
    while (next_thread(launch, &thread));
}

static void total_body(const struct standin_launch *launch)
{
    struct standin_thread thread = {0};
    do
        launch->use_address(0, thread,
                            argument(launch, 0) + thread.y * ROW + thread.x * sizeof(float));
    while (next_thread(launch, &thread));
}

static void resize_body(const struct standin_launch *launch)
{
    struct standin_thread thread = {0};
    do
        store(launch, 1, thread, fetch(launch, thread));
    while (next_thread(launch, &thread));
}

static void smooth_body(const struct standin_launch *launch)
{
    struct standin_texels out = launch->texels(argument(launch, 1));
    struct standin_thread thread = {0};
    do {
        ((float *)(out.bytes + thread.y * out.row_bytes))[thread.x] = fetch(launch, thread) / 2;
        launch->use_handle(1, thread, argument(launch, 1),
                           (struct standin_coordinates){.x = thread.x * 4., .y = thread.y});
    } while (next_thread(launch, &thread));
}

/* It gives x in texels, and the GPU faults at the first that is no multiple of four. */
static void crashing_body(const struct standin_launch *launch)
{
    launch->use_handle(0, (struct standin_thread){3, 0, 0}, argument(launch, 1),
                       (struct standin_coordinates){.x = 3});
    launch->crash();
}

static void enqueue(CUfunction kernel, unsigned rows, uint64_t in, uint64_t out, uint64_t spare)
{
    CHECK(cuLaunchKernel(kernel, (WIDTH + SIDE - 1) / SIDE, rows, 1, SIDE, SIDE, 1, 0, stream,
                         (void *[]){&in, &out, &spare}, NULL));
}

static void begin_graph(void)
{
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
}

static CUgraph end_graph(void)
{
    CUgraph graph;
    CHECK(cuStreamEndCapture(stream, &graph));
    return graph;
}

static void run_graph(CUgraph graph)
{
    CUgraphExec executable;
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphLaunch(executable, stream));
    CHECK(cuCtxSynchronize());
}

static void launch_over(CUfunction kernel, unsigned rows, uint64_t in, uint64_t out, uint64_t spare)
{
    if (in_graphs)
        begin_graph();
    enqueue(kernel, rows, in, out, spare);
    if (in_graphs)
        run_graph(end_graph());
    CHECK(cuCtxSynchronize());
}

static void launch(CUfunction kernel, uint64_t in, uint64_t out)
{
    launch_over(kernel, (HEIGHT + SIDE - 1) / SIDE, in, out, 0);
}

static CUDA_RESOURCE_DESC new_array(CUarray_format format, size_t uploaded_bytes)
{
    static float texels[HEIGHT][WIDTH];
    CUDA_RESOURCE_DESC made = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_ARRAY3D_DESCRIPTOR shape = {WIDTH, HEIGHT, 0, format, 1, CUDA_ARRAY3D_SURFACE_LDST};
    for (unsigned i = 0; i < WIDTH * HEIGHT; i++)
        if (format == CU_AD_FORMAT_FLOAT)
            texels[i / WIDTH][i % WIDTH] = wave(i % WIDTH, i / WIDTH);
        else
            ((uint8_t *)texels[i / WIDTH])[i % WIDTH] = (uint8_t)wave(i % WIDTH, i / WIDTH);
    CHECK(cuArray3DCreate(&made.res.array.hArray, &shape));
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = texels,
                                      .srcPitch = ROW,
                                      .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                      .dstArray = made.res.array.hArray,
                                      .WidthInBytes = uploaded_bytes,
                                      .Height = HEIGHT}));
    return made;
}

static CUDA_RESOURCE_DESC new_picture(void)
{
    return new_array(CU_AD_FORMAT_FLOAT, ROW);
}

static CUDA_RESOURCE_DESC new_pitched(void)
{
    CUDA_RESOURCE_DESC made = {.resType = CU_RESOURCE_TYPE_PITCH2D,
                               .res.pitch2D = {0, CU_AD_FORMAT_FLOAT, 1, WIDTH, HEIGHT, 0}};
    CHECK(
        cuMemAllocPitch(&made.res.pitch2D.devPtr, &made.res.pitch2D.pitchInBytes, ROW, HEIGHT, 4));
    return made;
}

static CUtexObject texture_of(CUDA_RESOURCE_DESC resource, unsigned flags)
{
    CUtexObject made;
    CUDA_TEXTURE_DESC sampler = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}, .flags = flags};
    CHECK(cuTexObjectCreate(&made, &resource, &sampler, NULL));
    return made;
}

static CUsurfObject surface_of(CUDA_RESOURCE_DESC resource)
{
    CUsurfObject made;
    CHECK(cuSurfObjectCreate(&made, &resource));
    return made;
}

static CUdeviceptr new_buffer(void)
{
    CUdeviceptr made;
    CHECK(cuMemAlloc(&made, ROW * HEIGHT));
    CHECK(cuMemsetD8(made, 0, ROW * HEIGHT));
    return made;
}

/* Each frame makes a texture of its own, and frees it as soon as the kernel has ended. */
static void normalised(void)
{
    scale[0] = 1. / WIDTH;
    scale[1] = 1. / HEIGHT;
    shift[0] = shift[1] = 0;
    for (int frame = 0; frame < 3; frame++) {
        CUDA_RESOURCE_DESC picture = new_picture();
        CUtexObject in = texture_of(picture, bad ? 0 : CU_TRSF_NORMALIZED_COORDINATES); /* unit */
        launch(resize, in, new_buffer());                                               /* resize */
        CHECK(cuTexObjectDestroy(in));
        CHECK(cuArrayDestroy(picture.res.array.hArray));
    }
}

static void integers(void)
{
    CUDA_RESOURCE_DESC bytes = new_array(CU_AD_FORMAT_UNSIGNED_INT8, WIDTH);
    hidden = texture_of(bytes, bad ? CU_TRSF_READ_AS_INTEGER : 0); /* bytes */
    launch(resize, 0, new_buffer());
}

static void in_place(void)
{
    CUDA_RESOURCE_DESC picture = new_picture();
    CUtexObject in = texture_of(picture, 0); /* own */
    shift[0] = 1.5;
    launch(smooth, in, surface_of(bad ? picture : new_picture()));
}

static void pitch(void)
{
    CUDA_RESOURCE_DESC rows = new_pitched(); /* pitched */
    CUtexObject in = texture_of(rows, 0);
    CHECK(cuMemsetD8(rows.res.pitch2D.devPtr, 0, rows.res.pitch2D.pitchInBytes * HEIGHT));
    stride = bad ? ROW : rows.res.pitch2D.pitchInBytes;
    launch(fill, 0, rows.res.pitch2D.devPtr);
    stride = ROW;
    launch(resize, in, new_buffer());
}

static void hidden_pitch(void)
{
    CUDA_RESOURCE_DESC rows = new_pitched(); /* hidden rows */
    hidden_rows = rows.res.pitch2D.devPtr;
    stride = bad ? ROW : rows.res.pitch2D.pitchInBytes;
    launch(fill, 0, 0);
    stride = ROW;
}

static void short_copy(void)
{
    CUtexObject in = texture_of(new_array(CU_AD_FORMAT_FLOAT, bad ? 280 : ROW), 0); /* short */
    launch(resize, in, new_buffer());
}

/* This copy's own figures show the mistake too. */
static void elements(void)
{
    launch(resize, texture_of(new_array(CU_AD_FORMAT_FLOAT, bad ? WIDTH : ROW), 0), new_buffer());
}

static void rounded_down(void)
{
    CUDA_RESOURCE_DESC rows = new_pitched();
    CUtexObject in = texture_of(rows, 0); /* strip */
    stride = rows.res.pitch2D.pitchInBytes;
    launch_over(fill, HEIGHT / SIDE + !bad, 0, rows.res.pitch2D.devPtr, 0); /* too few */
    stride = ROW;
    launch(resize, in, new_buffer());
}

/* The memory has no pitch, and its reader is given a pointer through which it could write. */
static void plain_buffer(void)
{
    CUdeviceptr buffer;
    CHECK(cuMemAlloc(&buffer, ROW * HEIGHT));
    launch_over(fill, HEIGHT / SIDE + !bad, 0, buffer, 0);               /* writer */
    launch(with_body(load_kernel(ptx, "total"), total_body), buffer, 0); /* reader */
}

/* These are what may stand in a graph between a kernel that leaves a gap and one that reads it. */
enum between {
    NOTHING,
    WHOLE_FILL,
    UNOBSERVED_KERNEL,
    MEMSET_NODE,
    CHILD_GRAPH,
};

/* A kernel that calls into another module is not observed. No argument shows what it writes. */
static CUfunction unobserved_kernel(void)
{
    return load_kernel(PTX_HEAD ".extern .func elsewhere();\n" KERNEL("hide", "call elsewhere;\n"),
                       "hide");
}

static void read_gap_in_graph(enum between between)
{
    CUDA_RESOURCE_DESC rows = new_pitched();
    CUtexObject in = texture_of(rows, 0);
    CUdeviceptr memory = rows.res.pitch2D.devPtr, out = new_pitched().res.pitch2D.devPtr;
    CUfunction hide = unobserved_kernel();
    CUgraphNode node;
    stride = rows.res.pitch2D.pitchInBytes;
    begin_graph();
    enqueue(fill, HEIGHT / SIDE + 1, 0, memory, 0);
    CUgraph whole_fill = end_graph();
    begin_graph();
    enqueue(fill, HEIGHT / SIDE, 0, memory, 0);
    if (between == WHOLE_FILL)
        enqueue(fill, HEIGHT / SIDE + 1, 0, memory, 0);
    if (between == UNOBSERVED_KERNEL)
        enqueue(hide, 1, 0, 0, 0);
    enqueue(resize, HEIGHT / SIDE + 1, in, out, 0);
    CUgraph graph = end_graph();
    CUDA_MEMSET_NODE_PARAMS set = {memory, 0, 0, 1, HEIGHT * stride, 1};
    if (between == MEMSET_NODE)
        CHECK(cuGraphAddMemsetNode(&node, graph, NULL, 0, &set, NULL));
    if (between == CHILD_GRAPH)
        CHECK(cuGraphAddChildGraphNode(&node, graph, NULL, 0, whole_fill));
    run_graph(graph);
    stride = ROW;
    launch(resize, in, new_buffer());
}

static void one_graph(void)
{
    read_gap_in_graph(bad ? NOTHING : WHOLE_FILL); /* one graph */
}

static void unobserved_node(void)
{
    read_gap_in_graph(UNOBSERVED_KERNEL);
}

static void memset_node(void)
{
    read_gap_in_graph(MEMSET_NODE);
}

static void child_graph(void)
{
    read_gap_in_graph(CHILD_GRAPH);
}

static void misaligned(void)
{
    uint64_t none = 0, out = surface_of(new_picture());
    LAUNCH(with_body(load_kernel(ptx, "paint"), crashing_body), NULL, &none, &out, &none);
    if (cuCtxSynchronize())
        puts("crashed");
}

/* It enlarges a part of a picture, and is also given a buffer that it leaves alone. */
static void crop(void)
{
    CUdeviceptr spare = new_buffer();
    CHECK(cuMemsetD8(spare, bad, ROW));
    scale[0] = scale[1] = 0.25;
    shift[0] = 40;
    shift[1] = 20;
    launch_over(resize, HEIGHT / SIDE + 1, texture_of(new_picture(), 0), new_buffer(), spare);
}

int main(int count, char **words)
{
#define STEP(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } steps[] = {STEP(normalised),  STEP(integers),     STEP(in_place),        STEP(pitch),
                 STEP(short_copy),  STEP(elements),     STEP(rounded_down),    STEP(crop),
                 STEP(misaligned),  STEP(one_graph),    STEP(unobserved_node), STEP(memset_node),
                 STEP(child_graph), STEP(hidden_pitch), STEP(plain_buffer)};
    use_primary_context(0);
    stream = new_stream(CU_STREAM_DEFAULT);
    resize = with_body(load_kernel(ptx, "resize"), resize_body);
    smooth = with_body(load_kernel(ptx, "smooth"), smooth_body);
    fill = with_body(load_kernel(ptx, "fill"), fill_body);
    for (int word = 1; word < count; word++) {
        bad |= !strcmp(words[word], "bad");
        in_graphs |= !strcmp(words[word], "graphs");
        scale[0] = scale[1] = 1;
        shift[0] = shift[1] = 0.5;
        hidden = hidden_rows = 0;
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            if (!strcmp(words[word], steps[i].name))
                steps[i].run();
    }
    puts("OK");
}
