/*
 * launcher SCENE FRAMES IDLE [wait]: launches kernels that do nothing, through the Driver API.
 * Before each frame it sets every float of the scene's first entry, which is linear, to the frame's
 * number. It prints how often it was stopped in the IDLE launches that end each frame. Last, it
 * launches `idle` on its thread's own stream while another stream captures a graph.
 */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

#define PARAMETERS "(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d) { ret; }\n"
#define BLUR "_ZN7filters4blurILi2EEEvymPK6float2y"

static const char ptx[] = ".version 7.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry " BLUR PARAMETERS ".visible .entry plain" PARAMETERS
                          ".visible .entry idle() { ret; }";

static void launch(CUfunction kernel, void **parameters, void **extra)
{
    CHECK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, extra));
}

static long stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static void launch_beside_a_capture(CUfunction kernel)
{
    CUstream stream;
    CUgraph graph;
    CHECK(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(
        cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, CU_STREAM_PER_THREAD, (void *[]){NULL}, NULL));
    CHECK(cuStreamEndCapture(stream, &graph));
}

int main(int argc, char **argv)
{
    CUmodule module;
    CUfunction blur, plain, idle;
    use_primary_context(0);
    struct scene scene = scene_load(argv[1]);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&blur, module, BLUR));
    CHECK(cuModuleGetFunction(&plain, module, "plain"));
    CHECK(cuModuleGetFunction(&idle, module, "idle"));
    CUtexObject source = scene.textures[0];
    size_t count = scene.textures[2], size = 4 * sizeof(size_t);
    CUdeviceptr inside = scene.pointers[3] + 16;
    long idle_stops = 0;
    if (argc > 4)
        wait_for_debugger();
    for (int frame = 0; argc > 3 && frame < strtol(argv[2], NULL, 10); frame++) {
        union {
            float number;
            unsigned bits;
        } value = {(float)frame};
        CHECK(cuMemsetD32(scene.pointers[0], value.bits, 32));
        launch(blur, (void *[]){&source, &count, &inside, &scene.surfaces[1]}, NULL);
        idle_stops -= stops();
        for (int i = 0; i < strtol(argv[3], NULL, 10); i++)
            launch(idle, (void *[]){NULL}, NULL);
        idle_stops += stops();
    }
    size_t packed[] = {(size_t)&size, 999, scene.textures[2], inside};
    launch(plain, NULL,
           (void *[]){CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                      CU_LAUNCH_PARAM_END});
    launch_beside_a_capture(idle);
    CHECK(cuCtxSynchronize());
    return printf("%ld stops\nOK\n", idle_stops) < 0;
}
