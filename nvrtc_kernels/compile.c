/*
 * This file compiles kernels with NVRTC. That library is loaded on first use, so that
 * everything else works without it.
 */
#include "arithmetic.h"
#include "cache.h"
#include "kernels.h"

#include <dlfcn.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST_OPTIONS 8
#define OLDEST_MAJOR 12
/* The driver gives its version as 1000 * major + 10 * minor. */
#define DRIVER_VERSION_PER_MAJOR 1000
/* This is NVRTC 12.9, as 100 * major + minor. */
#define FIRST_NVRTC_WITH_CACHE 1209

/* The build embeds the texts of fetch.cu and fetch_job.h as these functions. */
const char *td_fetch_source(void);
const char *td_fetch_header(void);

static void *library;

#define NVRTC(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)

/* Opens one major version, from the loader's path or else from its Toolkit's usual folder. */
static void *open_nvrtc(int major)
{
    char path[64];
    snprintf(path, sizeof path, "/usr/local/cuda-%d/lib64/libnvrtc.so.%d", major, major);
    void *found = dlopen(strrchr(path, '/') + 1, RTLD_LAZY);
    return found ? found : dlopen(path, RTLD_LAZY);
}

/* A driver loads the code of its own major version's compiler, and of older ones. */
static bool load_nvrtc(struct td_request *request)
{
    const char *chosen = getenv("TEXDUMP_NVRTC");
    bool given = chosen && *chosen;
    int driver = CUDA_VERSION;
    if (td_driver.cuDriverGetVersion)
        td_driver.cuDriverGetVersion(&driver);
    if (given && !library)
        library = dlopen(chosen, RTLD_LAZY);
    for (int major = driver / DRIVER_VERSION_PER_MAJOR; !given && !library && major >= OLDEST_MAJOR;
         major--)
        library = open_nvrtc(major);
    if (library && dlsym(library, "nvrtcGetCUBIN"))
        return true;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "libnvrtc.so.%d, to suit the driver",
             driver / DRIVER_VERSION_PER_MAJOR);
    return td_fail(request,
                   "this needs NVRTC (%.150s); install the CUDA Toolkit, or set TEXDUMP_NVRTC to "
                   "the library's path before starting the debugger",
                   given ? dlerror() : wanted);
}

/*
 * NVRTC opens libnvrtc-builtins by name alone, which fails in a folder that the loader does not
 * know. So that library is loaded beforehand, from NVRTC's own folder.
 */
static void load_builtins(const int version[2])
{
    char folder[PATH_MAX], path[PATH_MAX + 64];
    if (dlinfo(library, RTLD_DI_ORIGIN, folder) != 0)
        return;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", folder, version[0], version[1]);
    dlopen(path, RTLD_LAZY);
}

static bool fail_with_log(struct td_request *request, nvrtcProgram program, nvrtcResult result)
{
    if (result == NVRTC_ERROR_INVALID_OPTION)
        return td_fail(
            request,
            "this NVRTC cannot compile for sm_%u; set TEXDUMP_NVRTC to the libnvrtc of a "
            "CUDA Toolkit that supports the GPU",
            request->gpu.architecture);
    char *log = td_scratch(request);
    size_t size = 0;
    log[0] = '\0';
    if (!NVRTC(nvrtcGetProgramLogSize, program, &size) && size <= TD_SCRATCH_BYTES)
        NVRTC(nvrtcGetProgramLog, program, log);
    return td_fail(request, "NVRTC failed (%s): %.*s", NVRTC(nvrtcGetErrorString, result),
                   (int)strcspn(log, "\n"), log);
}

static bool run_nvrtc(struct td_request *request, const char *source, const char *const *options,
                      int count)
{
    const char *header = td_fetch_header();
    const char *header_name = "fetch_job.h";
    nvrtcProgram program = NULL;
    size_t size = 0;
    nvrtcResult result =
        NVRTC(nvrtcCreateProgram, &program, source, "texdump.cu", 1, &header, &header_name);
    if (!result)
        result = NVRTC(nvrtcCompileProgram, program, count, options);
    if (!result)
        result = NVRTC(nvrtcGetCUBINSize, program, &size);
    if (!result)
        result = size <= TD_SCRATCH_BYTES ? NVRTC(nvrtcGetCUBIN, program, td_scratch(request))
                                          : NVRTC_ERROR_OUT_OF_MEMORY;
    bool compiled = !result || fail_with_log(request, program, result);
    NVRTC(nvrtcDestroyProgram, &program);
    request->count = size;
    return compiled;
}

bool td_compile(struct td_request *request, const char *source, const char *const *definitions)
{
    if (!load_nvrtc(request))
        return false;
    char architecture[48];
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%u",
             request->gpu.architecture);
    const char *options[MOST_OPTIONS] = {architecture};
    int count = 1;
    while (*definitions && count < MOST_OPTIONS - 1)
        options[count++] = *definitions++;

    int version[2] = {0, 0};
    NVRTC(nvrtcVersion, &version[0], &version[1]);
    /* From 12.9 NVRTC has a cache of its own, for which it would start the driver. */
    if (version[0] * 100 + version[1] >= FIRST_NVRTC_WITH_CACHE)
        options[count++] = "--no-cache";
    uint64_t key = td_cache_hash(0, version, sizeof version);
    key = td_cache_hash(key, source, strlen(source));
    key = td_cache_hash(key, td_fetch_header(), strlen(td_fetch_header()));
    for (int i = 0; i < count; i++)
        key = td_cache_hash(key, options[i], strlen(options[i]));

    request->count = td_cache_load(key, td_scratch(request), TD_SCRATCH_BYTES);
    if (request->count)
        return true;
    load_builtins(version);
    if (!run_nvrtc(request, source, options, count))
        return false;
    td_cache_store(key, td_scratch(request), request->count);
    return true;
}

bool td_op_compile(struct td_request *request)
{
    static const char *const vectors[TD_RETURN_TYPES] = {
        [TD_RETURN_FLOAT] = "-DTD_VECTOR=float4",
        [TD_RETURN_INT] = "-DTD_VECTOR=int4",
        [TD_RETURN_UINT] = "-DTD_VECTOR=uint4",
    };
    char shape[48];
    snprintf(shape, sizeof shape, "-DTD_SHAPE=%u", request->variant.shape);
    const char *definitions[] = {shape, vectors[request->variant.returns % TD_RETURN_TYPES],
                                 request->variant.gradient ? "-DTD_GRADIENT=1" : "-DTD_GRADIENT=0",
                                 NULL};
    return td_compile(request, td_fetch_source(), definitions);
}
