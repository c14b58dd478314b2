/*
 * A renderer for the stand-in, whose kernel finds its texture in a table in device memory. Each
 * argument is a step, such as `frames=100`. In the end it says how many launches ran as twins.
 */
#include "../standin/body.h"
#include "launching.h"
#include "sites.h"

#include <fatbinary_section.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define MATERIALS 3
#define SIDE 8
#define MOST_THREADS 8
#define HANG_SECONDS 20
#define MOMENT_MICROSECONDS 200000
#define UNIT_BYTES 1024
/* This is the magic number, the version and the size of a fatbin's header. */
#define FATBIN_START 0x00100001ba55ed50

#define SHADE(name)                                                                                \
    KERNEL_WITH_SITES(name, PARAMETERS_3,                                                          \
                      SITE_LINE(40) SITE_LOAD SITE_LINE(41) SITE_FETCH_2D SITE_LINE(42)            \
                          SITE_STORE)
enum {
    TABLE_SITE,
    FETCH_SITE,
    STORE_SITE
};

static const char ptx[] = PTX_HEAD PTX_FILE("shade.cu") SHADE("shade") SHADE("late")
    KERNEL_WITH_SITES("server", PARAMETERS_3, SITE_VOLATILE_LOAD SITE_FETCH_2D SITE_STORE);

static CUmodule module;
static CUfunction shade;
static CUtexObject materials[MATERIALS];
static CUarray arrays[MATERIALS];
static CUdeviceptr table, out;
static unsigned blocks = 1, threads = SIDE, shared_bytes;
static int launches, runs, twins;
static bool crashes;

/* It adds 1 to each of the first SIDE numbers in `out`. */
static void shade_body(const struct standin_launch *launch)
{
    void **arguments = launch->kernel->kernelParams;
    CUdeviceptr entry = *(CUdeviceptr *)arguments[0] + *(uint64_t *)arguments[2] * sizeof entry;
    CUtexObject handle = *(CUtexObject *)launch->memory(entry);
    for (unsigned x = 0; x < SIDE; x++) {
        CUdeviceptr pixel = *(CUdeviceptr *)arguments[1] + x * sizeof(int);
        struct standin_thread thread = {x, 0, 0};
        launch->use_address(TABLE_SITE, thread, entry);
        launch->use_handle(FETCH_SITE, thread, handle,
                           (struct standin_coordinates){.x = x + 0.5, .y = x + 0.5});
        launch->use_address(STORE_SITE, thread, pixel);
        ++*(int *)launch->memory(pixel);
    }
    runs++;
    twins += launch->is_twin;
    if (crashes)
        launch->crash();
}

static CUfunction kernel_named(const char *name)
{
    CUfunction kernel;
    CHECK(cuModuleGetFunction(&kernel, module, name));
    return with_body(kernel, shade_body);
}

/* The text is freed at once, as FFmpeg's is. */
static void load(void)
{
    char *text = strdup(ptx);
    CHECK(cuModuleLoadData(&module, text));
    explicit_bzero(text, sizeof ptx);
    free(text);
    shade = kernel_named("shade");
}

static CUtexObject texture_over(CUarray array)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = array};
    CUDA_TEXTURE_DESC sampler = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    CUtexObject texture;
    CHECK(cuTexObjectCreate(&texture, &resource, &sampler, NULL)); /* created */
    return texture;
}

static void set_up(void)
{
    float texels[SIDE * SIDE];
    for (int i = 0; i < SIDE * SIDE; i++)
        texels[i] = (float)i / (SIDE * SIDE);
    for (int i = 0; i < MATERIALS; i++) {
        CHECK(
            cuArrayCreate(&arrays[i], &(CUDA_ARRAY_DESCRIPTOR){SIDE, SIDE, CU_AD_FORMAT_FLOAT, 1}));
        CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                          .srcHost = texels,
                                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                          .dstArray = arrays[i],
                                          .WidthInBytes = SIDE * sizeof *texels,
                                          .Height = SIDE}));
        materials[i] = texture_over(arrays[i]);
    }
    CHECK(cuMemAlloc(&table, sizeof materials));
    CHECK(cuMemcpyHtoD(table, materials, sizeof materials));
    CHECK(cuMemAlloc(&out, SIDE * sizeof(int)));
    CHECK(cuMemsetD32(out, 0, SIDE));
    load();
}

/* The material's number is large, so that it cannot be taken for a handle. */
static CUresult launch_in(CUfunction kernel, CUstream stream, uint64_t material)
{
    uint64_t index = material + 0x10000000;
    CUdeviceptr start = table - 0x10000000 * sizeof start;
    return cuLaunchKernel(kernel, blocks, 1, 1, threads, 1, 1, shared_bytes, stream,
                          (void *[]){&start, &out, &index}, NULL);
}

static void frame(int number)
{
    CHECK(launch_in(shade, NULL, number % MATERIALS)); /* launched */
    __atomic_add_fetch(&launches, 1, __ATOMIC_RELAXED);
}

/* `stale_at` is the frame before which a material is destroyed. A churning frame makes a handle. */
static int stale_at = -1;
static bool churns, waits = true;

static void *frames(void *count)
{
    for (int i = 0; i < *(int *)count; i++) {
        CUtexObject passing = churns ? texture_over(arrays[0]) : 0;
        if (i == stale_at)
            CHECK(cuTexObjectDestroy(materials[0])); /* destroyed */
        frame(i);
        if (waits)
            CHECK(cuCtxSynchronize());
        if (churns)
            CHECK(cuTexObjectDestroy(passing));
    }
    return NULL;
}

static void *work(void *unused)
{
    use_primary_context(0);
    frames(&(int){50});
    return unused;
}

static void in_threads(int count)
{
    pthread_t workers[MOST_THREADS];
    for (int i = 0; i < count; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < count; i++)
        pthread_join(workers[i], NULL);
}

static void set_hook(const char *name, void (*hook)(void))
{
    *(void (**)(void))dlsym(RTLD_DEFAULT, name) = hook;
}

static void *one_frame(void *unused)
{
    use_primary_context(0);
    frame(0);
    return unused;
}

/* A launch does not return before another thread's, as when its stream is full or it blocks. */
static void await_other_launch(void)
{
    pthread_t other;
    set_hook("standin_in_launch", NULL);
    alarm(HANG_SECONDS);
    pthread_create(&other, NULL, one_frame, NULL);
    pthread_join(other, NULL);
    alarm(0);
}

static pthread_t intruder;
static _Atomic bool has_intruded;

/* The event could be another GPU's, and be waiting for the very launch whose twin is loaded. */
static void *intrude(void *unused)
{
    CUevent event;
    use_primary_context(0);
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuStreamWaitEvent(new_stream(0), event, 0));
    has_intruded = true;
    return unused;
}

static void let_intruder_try(void)
{
    pthread_create(&intruder, NULL, intrude, NULL);
    usleep(MOMENT_MICROSECONDS);
    if (has_intruded) {
        puts("a stream was made to wait while a twin was being loaded");
        exit(1);
    }
}

/* Kernels side by side. Before the launch numbered `stale_at`, the last one's texture goes. */
static int graph_nodes = 2;

static void graph_frames(int count)
{
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuGraphCreate(&graph, 0));
    for (uint64_t material = graph_nodes; material--;) {
        CUgraphNode node;
        CUDA_KERNEL_NODE_PARAMS kernel = {
            shade, 1, 1, 1, SIDE, 1, 1, .kernelParams = (void *[]){&table, &out, &material}};
        CHECK(cuGraphAddKernelNode(&node, graph, NULL, 0, &kernel));
    }
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphDestroy(graph));
    CUstream stream = new_stream(0);
    for (int i = 0; i < count; i++, launches += graph_nodes) {
        if (i == stale_at)
            CHECK(cuTexObjectDestroy(materials[0])); /* destroyed */
        CHECK(cuGraphLaunch(executable, stream));    /* graph */
        CHECK(cuStreamSynchronize(stream));
    }
    CHECK(cuGraphExecDestroy(executable));
}

/* A new kernel is launched while another stream is captured, which must come out whole. */
static void during_capture(void)
{
    CUstream captured = new_stream(CU_STREAM_NON_BLOCKING),
             other = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CHECK(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(launch_in(shade, captured, 0));
    CHECK(launch_in(kernel_named("late"), other, 0));
    CHECK(cuStreamEndCapture(captured, &graph));
    launches++;
}

static CUstream served_stream;
static CUstream volatile *waiting_stream;

static void server_body(const struct standin_launch *launch)
{
    shade_body(launch);
    if (waiting_stream)
        *waiting_stream = served_stream;
}

/* This kernel may wait. If it `does`, it goes on only after a frame in another stream. */
static void serve(bool does)
{
    CUfunction server = with_body(kernel_named("server"), server_body);
    waiting_stream = does ? dlsym(RTLD_DEFAULT, "standin_waiting_stream") : NULL;
    served_stream = new_stream(CU_STREAM_NON_BLOCKING);
    CHECK(launch_in(server, served_stream, 0)); /* served */
    launches++;
    frame(1);
    if (does)
        *waiting_stream = NULL;
}

/* The first material becomes one of integers, which the kernel goes on fetching as floats. */
static void retype(void)
{
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampler = {.flags = CU_TRSF_READ_AS_INTEGER};
    CHECK(cuArrayCreate(&resource.res.array.hArray,
                        &(CUDA_ARRAY_DESCRIPTOR){SIDE, SIDE, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    CHECK(cuTexObjectCreate(&materials[0], &resource, &sampler, NULL));
    CHECK(cuMemcpyHtoD(table, materials, sizeof materials));
}

static void from_library(const void *image)
{
    CUlibrary library;
    CUkernel kernel;
    CHECK(cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "shade"));
    shade = (CUfunction)kernel;
    with_body(shade, shade_body);
}

/* This is a fatbin with one entry, of PTX for compute_90. */
struct unit {
    uint64_t header[2], entry[8];
    char ptx[UNIT_BYTES];
};
#define UNIT(text)                                                                                 \
    {                                                                                              \
        {FATBIN_START, sizeof(struct unit) - 16},                                                  \
            {0x4001010001, UNIT_BYTES, 0, (uint64_t)90 << 32}, text                                \
    }

/* The runtime loads separately compiled code so, here with no cubin, for the driver to link. */
static void from_units(void)
{
    static const uint64_t linked[] = {FATBIN_START, 0};
    static const struct unit first = UNIT(PTX_HEAD SHADE("late")),
                             second = UNIT(PTX_HEAD SHADE("shade"));
    static const void *units[] = {&first, &second, NULL};
    static const __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_LINK_VERSION,
                                                (const void *)linked, units};
    from_library(&wrapper);
}

/* This is the CUjitInputType of a link's second input, if it has one. */
static int second_input = -1;

/* The program loads its own copy of the cubin. If `is_altered`, that is not the linker's. */
static void from_linker(bool is_altered)
{
    CUlinkState link;
    void *cubin;
    size_t bytes;
    CHECK(cuLinkCreate(0, NULL, NULL, &link));
    CHECK(cuLinkAddData(link, CU_JIT_INPUT_PTX, (void *)ptx, sizeof ptx, "shade", 0, NULL, NULL));
    if (second_input >= 0)
        CHECK(cuLinkAddData(link, second_input, PTX_HEAD, sizeof PTX_HEAD, "more", 0, NULL, NULL));
    CHECK(cuLinkComplete(link, &cubin, &bytes));
    char *copy = memcpy(malloc(bytes), cubin, bytes);
    CHECK(cuLinkDestroy(link));
    if (is_altered)
        copy[bytes - 2] = ' ';
    CHECK(cuModuleLoadData(&module, copy));
    free(copy);
    shade = kernel_named("shade");
}

/* This kernel multiplies by a __constant__ variable, so its twin has a copy of that. */
static const char gain_ptx[] = PTX_HEAD ".visible .const .align 8 .b8 gain[8];\n" KERNEL_WITH_SITES(
    "amplify", PARAMETERS_1,
    "ld.const.f32 %f6, [gain];\nmul.f32 %f7, %f6, %f8;\nadd.f32 %f5, %f7, %f9;\n" SITE_STORE);
static CUdeviceptr gain;
static uint64_t gain_seen;

static void amplify_body(const struct standin_launch *launch)
{
    CUmodule own;
    CUdeviceptr address;
    size_t bytes;
    CHECK(cuFuncGetModule(&own, launch->kernel->func));
    CHECK(cuModuleGetGlobal(&address, &bytes, own, "gain"));
    gain_seen = *(uint64_t *)launch->memory(address);
    twins += launch->is_twin;
}

/* The variable changes before each launch, and with `in_turns` so does the stream. */
static void amplify_frames(bool in_turns)
{
    CUfunction amplify = load_kernel(gain_ptx, "amplify");
    CUstream streams[] = {new_stream(0), new_stream(0)};
    CUmodule own;
    size_t bytes;
    with_body(amplify, amplify_body);
    CHECK(cuFuncGetModule(&own, amplify));
    CHECK(cuModuleGetGlobal(&gain, &bytes, own, "gain"));
    for (uint64_t value = 1; value <= 2; value++) {
        CHECK(cuMemcpyHtoD(gain, &value, sizeof value));
        LAUNCH(amplify, streams[in_turns * value % 2], &out);
        if (gain_seen != value)
            exit(1);
    }
}

static void verify(void)
{
    int pixels[SIDE];
    CHECK(cuMemcpyDtoH(pixels, out, sizeof pixels));
    if (pixels[0] != launches || pixels[SIDE - 1] != launches || runs != launches) {
        printf("%d launches have run %d times, and left %d\n", launches, runs, pixels[0]);
        exit(1);
    }
    launches = runs = 0;
}

static void crash(void)
{
    crashes = true;
    frame(0);
    printf("the wait gives %d\n", cuCtxSynchronize());
    exit(0);
}

static void die(void)
{
    raise(SIGKILL);
}

static void take_step(const char *name, int number)
{
#define IS(word) (!strcmp(name, word))
    if (IS("frames")) {
        frames(&number);
    } else if (IS("stale")) {
        stale_at = number;
    } else if (IS("destroy")) {
        CHECK(cuTexObjectDestroy(materials[0])); /* destroyed */
    } else if (IS("retype")) {
        retype();
    } else if (IS("churn")) {
        churns = true;
    } else if (IS("hurry")) {
        waits = false;
    } else if (IS("threads")) {
        in_threads(number);
    } else if (IS("rendezvous")) {
        set_hook("standin_in_launch", await_other_launch);
    } else if (IS("intruder")) {
        set_hook("standin_in_load", let_intruder_try);
        frame(0);
        pthread_join(intruder, NULL);
    } else if (IS("kill-in-load")) {
        set_hook("standin_in_load", die);
    } else if (IS("wait")) {
        CHECK(cuCtxSynchronize());
    } else if (IS("nodes")) {
        graph_nodes = number;
    } else if (IS("input")) {
        second_input = number;
    } else if (IS("graph")) {
        graph_frames(number);
    } else if (IS("capture")) {
        during_capture();
    } else if (IS("serve")) {
        serve(number);
    } else if (IS("library")) {
        from_library(ptx);
    } else if (IS("units")) {
        from_units();
    } else if (IS("link")) {
        from_linker(!number);
    } else if (IS("amplify")) {
        amplify_frames(number == 2);
    } else if (IS("busy")) {
        *(volatile int *)dlsym(RTLD_DEFAULT, "standin_busy") = number;
    } else if (IS("grid")) {
        blocks = number;
        threads = 1024;
    } else if (IS("shared")) {
        shared_bytes = number;
    } else if (IS("allow")) {
        CHECK(cuFuncSetAttribute(shade, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, number));
    } else if (IS("refused")) {
        printf("the launch gives %d\n", launch_in(shade, NULL, 0));
    } else if (IS("reload")) {
        CHECK(cuModuleUnload(module));
        load();
    } else if (IS("reset")) {
        verify();
        CHECK(cuDevicePrimaryCtxReset(0));
        use_primary_context(0);
        set_up();
    } else if (IS("crash")) {
        crash();
    } else if (IS("kill")) {
        die();
    } else {
        exit(2);
    }
}

int main(int argc, char **argv)
{
    use_primary_context(0);
    set_up();
    for (int i = 1; i < argc; i++) {
        char *number = strchr(argv[i], '=');
        if (number)
            *number++ = '\0';
        take_step(argv[i], number ? (int)strtol(number, NULL, 10) : 1);
    }
    verify();
    printf("%d twins\nOK\n", twins);
    return 0;
}
