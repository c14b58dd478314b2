/*
 * habits STEP...: does what real programs do around their calls to the Driver API. The steps run in
 * order, and one that takes a number is written STEP=N. Only "mistake" and "misuse" are wrong.
 * CMakeLists.txt also builds it with sanitizers, another allocator and other kinds of linking.
 */
#include "fetching.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char ptx[] = PTX_HEAD KERNEL_WITH_SITES("_Z5shadeyPf", PARAMETERS_2, SITE_FETCH_2D);
static char **arguments;
static CUcontext context;
static CUfunction shade;
static CUdeviceptr out;
static CUarray array;
static CUtexObject table, retired;
static float texels[8][16];
static CUresult (*volatile upload)(const CUDA_MEMCPY2D *);
static CUresult (*volatile destroy)(CUtexObject);

__attribute__((noinline)) void ready(void);
void ready(void)
{
    __asm__ volatile("");
}

static CUDA_MEMCPY2D copy_to(CUarray destination)
{
    return (CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = texels,
                           .srcPitch = sizeof *texels,
                           .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                           .dstArray = destination,
                           .WidthInBytes = sizeof *texels,
                           .Height = 8};
}

static CUarray new_array(void)
{
    CUarray made;
    CHECK(cuArrayCreate(&made, &(CUDA_ARRAY_DESCRIPTOR){16, 8, CU_AD_FORMAT_FLOAT, 1}));
    return made;
}

static CUtexObject texture_over(CUarray memory)
{
    CUtexObject made;
    CUDA_RESOURCE_DESC resource = {.res.array.hArray = memory};
    CHECK(cuTexObjectCreate(&made, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return made;
}

static void launch(CUtexObject texture)
{
    CHECK(cuLaunchKernel(shade, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&texture, &out}, NULL));
    CHECK(cuCtxSynchronize());
}

static void set_up(void)
{
    CUmodule module;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&shade, module, "_Z5shadeyPf"));
    with_body(shade, fetch_first_texel);
    CHECK(cuMemAlloc(&out, 4096));
    array = new_array();
    CUDA_MEMCPY2D copy = copy_to(array);
    CHECK(upload(&copy));
    table = texture_over(array);
}

static void start(void)
{
    if (context)
        return;
    for (int i = 0; i < 8 * 16; i++)
        texels[i / 16][i % 16] = (float)i;
    upload = cuMemcpy2D;
    destroy = cuTexObjectDestroy;
    context = use_primary_context(0);
    set_up();
}

/* Each has a texture of its own, and the one that lives throughout must stay. */
static void frames(long count)
{
    for (long i = 0; i < count; i++) {
        CUtexObject texture = texture_over(array);
        launch(texture);
        CHECK(destroy(texture));
        CHECK(cuTexObjectGetResourceDesc(&(CUDA_RESOURCE_DESC){0}, table));
    }
}

static void retire(long unused)
{
    (void)unused;
    retired = texture_over(array);
    CHECK(destroy(retired));
}

static void misuse(long unused)
{
    (void)unused;
    launch(retired);
}

static void mistake(long count)
{
    for (long i = 0; i < count; i++) {
        retire(0);
        misuse(0);
    }
}

static void garbage(long unused)
{
    (void)unused;
    launch(0x7ffd12345678);
    launch(999);
}

static void allocate(long count)
{
    for (CUdeviceptr memory; count--;) {
        CHECK(cuMemAlloc(&memory, 256));
        CHECK(cuMemFree(memory));
    }
}

static void borrow_context(long count)
{
    for (CUcontext borrowed; count--;) {
        CHECK(cuDevicePrimaryCtxRetain(&borrowed, 0));
        CHECK(cuDevicePrimaryCtxRelease(0));
    }
}

/* The context ends by its last release, by a reset, or as one of the program's own. */
static void begin_anew(long way)
{
    CHECK(destroy(table));
    table = 0;
    CHECK(way == 0 ? cuDevicePrimaryCtxRelease(0)
                   : (way == 1 ? cuDevicePrimaryCtxReset(0) : cuCtxDestroy(context)));
    context = way == 2 ? use_new_context(0) : use_primary_context(0);
    set_up();
}

static void own_context(long unused)
{
    (void)unused;
    context = use_new_context(0);
    set_up();
}

static void *idle(void *unused)
{
    while (true)
        pause();
    return unused;
}

static void add_threads(long count)
{
    for (pthread_t thread; count--;)
        if (pthread_create(&thread, NULL, idle, NULL))
            exit(1);
}

/* The other two ways to come by a function: by its symbol, and from the driver itself. */
static void look_up(long unused)
{
    (void)unused;
    void *found = NULL, *symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuTexObjectDestroy");
    CHECK(cuGetProcAddress("cuMemcpy2D", &found, 12000, 0, NULL));
    memcpy((void *)&upload, &found, sizeof found);
    memcpy((void *)&destroy, &symbol, sizeof symbol);
    set_up();
}

/* The stand-in has these two, as a future driver might. */
static void call_novelty(long launches)
{
    CUresult (*function)(const CUDA_MEMCPY2D *);
    void *symbol = dlsym(RTLD_DEFAULT, launches ? "cuLaunchNovelty" : "cuMemcpyNovelty");
    memcpy(&function, &symbol, sizeof symbol);
    CUarray other = new_array();
    CUDA_MEMCPY2D copy = copy_to(other);
    CHECK(function(&copy));
    launch(texture_over(other));
}

static void fail_to_exec(long unused)
{
    (void)unused;
    execl("/nonexistent", "nothing", NULL);
}

/* The rest of the steps are taken by a new image, which comes by the C library or without it. */
static void replace(long directly)
{
    fflush(stdout);
    if (directly)
        syscall(SYS_execve, "/proc/self/exe", arguments, environ);
    else
        execv("/proc/self/exe", arguments);
    exit(1);
}

static void await_input(long unused)
{
    (void)unused;
    printf("waiting as %d\n", getpid());
    fflush(stdout);
    if (getchar() == EOF)
        exit(1);
}

static void stop_here(long unused)
{
    (void)unused;
    ready();
}

/* A capture that has been ruined meanwhile fails to end. */
static void stop_in_capture(long unused)
{
    (void)unused;
    CUstream stream;
    CUgraph graph;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    ready();
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphDestroy(graph));
}

static void launch_with_low_buffer(long unused)
{
    (void)unused;
    void *low =
        mmap((void *)0x28000000, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(low, texels, sizeof texels);
    CHECK(cuMemHostRegister(low, 4096, CU_MEMHOSTREGISTER_DEVICEMAP));
    CHECK(cuLaunchKernel(shade, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&table, &low}, NULL));
    CHECK(cuCtxSynchronize());
}

static void leak(long bytes)
{
    for (int i = 0; i < 8; i++)
        (void)!*(char *volatile[]){malloc(bytes)}; /* NOLINT(clang-analyzer-unix.Malloc) */
}

static void search_for_leaks(long unused)
{
    (void)unused;
    int (*search)(void);
    void *symbol = dlsym(RTLD_DEFAULT, "__lsan_do_recoverable_leak_check");
    memcpy(&search, &symbol, sizeof symbol);
    if (search())
        exit(1);
}

static void hide(long unused)
{
    (void)unused;
    prctl(PR_SET_DUMPABLE, 0, 0, 0, 0);
}

static void die_of(long number)
{
    raise((int)number);
}

static void leave_at_once(long status)
{
    _exit((int)status);
}

static const struct step {
    const char *name;
    void (*take)(long number);
    bool needs_cuda;
} steps[] = {
    {"frames", frames, true},
    {"retire", retire, true},
    {"misuse", misuse, true},
    {"mistake", mistake, true},
    {"garbage", garbage, true},
    {"allocate", allocate, true},
    {"borrow", borrow_context, true},
    {"anew", begin_anew, true},
    {"own-context", own_context, true},
    {"look-up", look_up, true},
    {"novelty", call_novelty, true},
    {"ready", stop_here, true},
    {"capture", stop_in_capture, true},
    {"low-buffer", launch_with_low_buffer, true},
    {"threads", add_threads, false},
    {"exec-fails", fail_to_exec, false},
    {"exec", replace, false},
    {"wait", await_input, false},
    {"leak", leak, false},
    {"search", search_for_leaks, false},
    {"hide", hide, false},
    {"raise", die_of, false},
    {"_exit", leave_at_once, false},
};

int main(int argc, char **argv)
{
    (void)argc;
    for (arguments = argv + 1; *arguments; arguments++) {
        size_t length = strcspn(*arguments, "=");
        const struct step *step = steps;
        while (strlen(step->name) != length || strncmp(step->name, *arguments, length) != 0)
            if (++step == steps + sizeof steps / sizeof *steps)
                return 2;
        if (step->needs_cuda)
            start();
        step->take((*arguments)[length] ? strtol(*arguments + length + 1, NULL, 10) : 1);
    }
    if (context) {
        CHECK(destroy(table));
        CHECK(cuArrayDestroy(array));
        CHECK(cuMemFree(out));
    }
    return puts("OK") < 0;
}
