#include "kernels.h"

#include "../standin/body.h"
#include "launching.h"

#include <limits.h>
#include <math.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <vector_types.h>

/* The build embeds the texts of bugs.h and stages.cuh as this function. */
const char *stages_source(void);

/* These are the words of CUDA that stages.cuh needs on the host. */
static uint3 blockIdx, blockDim, threadIdx;
static enum bug planted;
typedef struct standin_texels texels_in, texels_out;
#define BUG planted
#define KERNEL static void
#define HELPER static
#define READ_SURFACE(array, x, y) (((uchar4 *)((array).bytes + (y) * (array).row_bytes))[x])
#define READ_TEXTURE READ_SURFACE
#define WRITE_SURFACE(array, x, y, texel) (READ_SURFACE(array, x, y) = (texel))

#include "stages.cuh"

#define VALUE(type, index) (*(type *)launch->kernel->kernelParams[index])
#define MEMORY(index) launch->memory(VALUE(CUdeviceptr, index))
#define TEXELS(index) launch->texels(VALUE(unsigned long long, index))
#define SIDES(index) VALUE(int, index), VALUE(int, (index) + 1)
#define EACH_THREAD for (bool goes = first_thread(launch); goes; goes = next_thread(launch))

static bool first_thread(const struct standin_launch *launch)
{
    blockDim = (uint3){launch->kernel->blockDimX, launch->kernel->blockDimY, 1};
    blockIdx = threadIdx = (uint3){0, 0, 0};
    return true;
}

static bool count_up(unsigned *index, unsigned length)
{
    *index = *index + 1 < length ? *index + 1 : 0;
    return *index != 0;
}

static bool next_thread(const struct standin_launch *launch)
{
    return count_up(&threadIdx.x, blockDim.x) || count_up(&threadIdx.y, blockDim.y) ||
           count_up(&blockIdx.x, launch->kernel->gridDimX) ||
           count_up(&blockIdx.y, launch->kernel->gridDimY);
}

static void run_decode(const struct standin_launch *launch)
{
    texels_in photo = TEXELS(0);
    EACH_THREAD decode(photo, MEMORY(1), VALUE(size_t, 2), SIDES(3));
}

static void run_blur(const struct standin_launch *launch)
{
    EACH_THREAD blur(MEMORY(0), VALUE(size_t, 1), MEMORY(2), SIDES(3));
}

static void run_edges(const struct standin_launch *launch)
{
    EACH_THREAD edges(MEMORY(0), MEMORY(1), SIDES(2));
}

static void run_ink(const struct standin_launch *launch)
{
    EACH_THREAD ink(MEMORY(0), MEMORY(1), VALUE(float, 2), SIDES(3));
}

static void run_encode(const struct standin_launch *launch)
{
    texels_out screen = TEXELS(1);
    EACH_THREAD encode(MEMORY(0), screen, SIDES(2));
}

static void run_shrink(const struct standin_launch *launch)
{
    texels_out screen = TEXELS(0);
    EACH_THREAD shrink(screen, MEMORY(1), SIDES(2));
}

#define WORD ".param .u64 a"
#define TWO_WORDS WORD ", " WORD
#define TWO_INTS ", .param .u32 w, .param .u32 h"

static const struct {
    const char *symbol;
    /* The stand-in needs these two in place of compiled code. */
    const char *parameters;
    standin_body *body;
} kernels[KERNEL_COUNT] = {
    [DECODE] = {"_Z6decodeyP6float4mii", TWO_WORDS ", " WORD TWO_INTS, run_decode},
    [BLUR] = {"_Z4blurPK6float4mPS_ii", TWO_WORDS ", " WORD TWO_INTS, run_blur},
    [EDGES] = {"_Z5edgesPK6float4Pfii", TWO_WORDS TWO_INTS, run_edges},
    [INK] = {"_Z3inkP6float4PKffii", TWO_WORDS ", .param .f32 f" TWO_INTS, run_ink},
    [ENCODE] = {"_Z6encodePK6float4yii", TWO_WORDS TWO_INTS, run_encode},
    [SHRINK] = {"_Z6shrinkyP6uchar4ii", TWO_WORDS TWO_INTS, run_shrink},
    [CRASH] = {"crash", TWO_WORDS, NULL},
};

static void load_on_standin(__typeof__(standin_give_body) *give_body, CUfunction *functions)
{
    for (int i = 0; i < KERNEL_COUNT; i++) {
        char ptx[256];
        snprintf(ptx, sizeof ptx, PTX_HEAD ".visible .entry %s(%s) { ret; }\n", kernels[i].symbol,
                 kernels[i].parameters);
        functions[i] = load_kernel(ptx, kernels[i].symbol);
        give_body(functions[i], kernels[i].body);
    }
}

/* From 12.9, NVRTC has a cache, for which it calls the driver. This is 100 * major + minor. */
#define FIRST_NVRTC_WITH_CACHE 1209

static void *nvrtc;
static int nvrtc_version;

#define NVRTC(name, ...) ((__typeof__(name) *)dlsym(nvrtc, #name))(__VA_ARGS__)

/* NVRTC opens its built-ins by name alone, so they are loaded from its folder beforehand. */
static void open_nvrtc(void)
{
    char name[64], folder[PATH_MAX], path[PATH_MAX + 64];
    int major, minor;
    snprintf(name, sizeof name, "libnvrtc.so.%d", CUDA_VERSION / 1000);
    nvrtc = dlopen(NVRTC_PATH, RTLD_LAZY);
    nvrtc = nvrtc ? nvrtc : dlopen(name, RTLD_LAZY);
    if (!nvrtc || dlinfo(nvrtc, RTLD_DI_ORIGIN, folder) != 0) {
        fprintf(stderr, "stages: it needs NVRTC: %s\n", dlerror());
        exit(1);
    }
    NVRTC(nvrtcVersion, &major, &minor);
    nvrtc_version = 100 * major + minor;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor);
    dlopen(path, RTLD_LAZY);
}

/* Returns a cubin. With no fused operations, a bug changes no rounding in the code around it. */
static char *compile(int major, int minor)
{
    char architecture[32], bug[32];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    snprintf(bug, sizeof bug, "-DBUG=%d", planted);
    nvrtcProgram program;
    open_nvrtc();
    NVRTC(nvrtcCreateProgram, &program, stages_source(), "stages.cuh", 0, NULL, NULL);
    const char *options[] = {architecture, bug, "--fmad=false", "--no-cache"};
    int count = sizeof options / sizeof *options - (nvrtc_version < FIRST_NVRTC_WITH_CACHE);
    bool failed = NVRTC(nvrtcCompileProgram, program, count, options);
    size_t size = 0;
    (void)(failed ? NVRTC(nvrtcGetProgramLogSize, program, &size)
                  : NVRTC(nvrtcGetCUBINSize, program, &size));
    char *result = malloc(size);
    if (failed) {
        NVRTC(nvrtcGetProgramLog, program, result);
        fprintf(stderr, "stages: NVRTC has failed: %s\n", result);
        exit(1);
    }
    NVRTC(nvrtcGetCUBIN, program, result);
    NVRTC(nvrtcDestroyProgram, &program);
    return result;
}

static void load_on_gpu(CUfunction *functions)
{
    int major, minor;
    CUmodule module;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));
    char *cubin = compile(major, minor);
    CHECK(cuModuleLoadData(&module, cubin));
    for (int i = 0; i < KERNEL_COUNT; i++)
        CHECK(cuModuleGetFunction(&functions[i], module, kernels[i].symbol));
    free(cubin);
}

void load_kernels(enum bug bug, CUfunction functions[KERNEL_COUNT])
{
    planted = bug;
    __typeof__(standin_give_body) *give_body = dlsym(RTLD_DEFAULT, "standin_give_body");
    if (give_body)
        load_on_standin(give_body, functions);
    else
        load_on_gpu(functions);
}
