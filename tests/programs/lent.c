/*
 * lent CASE: a post-process for the stand-in, between another API's passes. It fetches from that
 * API's image, and writes that API's buffer. Mistakes are made on marked lines.
 */
#include "../standin/body.h"
#include "graphics.h"
#include "launching.h"
#include "sites.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define SIDE 16
#define FRAMES 20

enum {
    FETCH_SITE,
    STORE_SITE
};
/* The kernel's third argument says which of these it does. */
enum {
    FETCHES = 1,
    STORES = 2
};

static const char ptx[] =
    PTX_HEAD KERNEL_WITH_SITES("_Z4postyPfm", PARAMETERS_3, SITE_FETCH_2D SITE_STORE)
        KERNEL_WITH_SITES("flagged", PARAMETERS_3, SITE_FETCH_2D SITE_STORE);
static CUfunction post;
static CUgraphicsResource resources[2];
static const char *name;
static CUdeviceptr pixels;
static bool crashes;
CUtexObject scene;

static bool is(const char *wanted)
{
    return !strcmp(name, wanted);
}

static void ready(void)
{
}

static void post_body(const struct standin_launch *launch)
{
    void **arguments = launch->kernel->kernelParams;
    uint64_t work = *(uint64_t *)arguments[2] >> 32;
    for (unsigned x = 0; x < SIDE; x++) {
        struct standin_thread thread = {x, 0, 0};
        if (work & FETCHES)
            launch->use_handle(FETCH_SITE, thread, *(CUtexObject *)arguments[0],
                               (struct standin_coordinates){.x = x + 0.5, .y = x + 0.5});
        if (work & STORES)
            launch->use_address(STORE_SITE, thread,
                                *(CUdeviceptr *)arguments[1] + x * sizeof(float));
    }
    if (crashes)
        launch->crash();
}

static void launch_in(CUstream stream, uint64_t work)
{
    work <<= 32;
    LAUNCH(post, stream, &scene, &pixels, &work);
}

static CUtexObject over(CUarray array)
{
    CUtexObject made;
    CUDA_RESOURCE_DESC resource = {.res.array.hArray = array};
    CHECK(cuTexObjectCreate(&made, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return made;
}

static void register_both(void)
{
    CHECK(cuGraphicsGLRegisterImage(&resources[0], SIDE, 0, 0));
    CHECK(cuGraphicsGLRegisterBuffer(&resources[1], SIDE * sizeof(float), 0));
}

static void unregister_both(void)
{
    for (int i = 0; i < 2; i++)
        CHECK(cuGraphicsUnregisterResource(resources[i]));
}

static void make_objects(void)
{
    CUarray array;
    size_t size;
    CHECK(cuGraphicsSubResourceGetMappedArray(&array, resources[0], 0, 0)); /* array */
    CHECK(cuGraphicsResourceGetMappedPointer(&pixels, &size, resources[1]));
    scene = over(array); /* texture */
}

/* This kernel is also given a number that equals the handle, as a flag may. */
static void launch_with_flag(void)
{
    CUfunction flagged = with_body(load_kernel(ptx, "flagged"), post_body);
    uint64_t work = (uint64_t)FETCHES << 32;
    crashes = is("flag and crash");
    for (int i = 0; i < (crashes ? 1 : 3); i++)
        LAUNCH(flagged, NULL, &scene, &scene, &work);
    if ((cuCtxSynchronize() != CUDA_SUCCESS) != crashes)
        exit(1);
}

/* Only "each" makes its objects at every mapping, and only "queued" never waits. */
static void frames(void)
{
    register_both();
    for (int frame = 0; frame < FRAMES; frame++) {
        CHECK(cuGraphicsMapResources(2, resources, NULL)); /* map */
        if (!frame || is("each"))
            make_objects();
        launch_in(NULL, FETCHES | STORES); /* mapped */
        if (!is("queued"))
            CHECK(cuCtxSynchronize());
        if (is("each"))
            CHECK(cuTexObjectDestroy(scene));
        CHECK(cuGraphicsUnmapResources(2, resources, NULL)); /* unmap */
        if (is("late") || is("queued"))
            launch_in(NULL, FETCHES); /* late */
        if (is("late buffer"))
            launch_in(NULL, STORES); /* late buffer */
        if (is("unused"))
            launch_in(NULL, 0);
    }
    CHECK(cuCtxSynchronize());
    ready();
    unregister_both(); /* unregister */
    ready();
    if (is("resized")) {
        register_both();
        CHECK(cuGraphicsMapResources(2, resources, NULL));
        launch_in(NULL, FETCHES); /* resized */
        CHECK(cuCtxSynchronize());
    }
    if (strstr(name, "flag"))
        launch_with_flag();
    else if (!is("each"))
        CHECK(cuTexObjectDestroy(scene));
}

/* The graph is captured while nothing is mapped. */
static void graph(void)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph captured;
    CUgraphExec executable;
    register_both();
    CHECK(cuGraphicsMapResources(2, resources, stream));
    make_objects();
    CHECK(cuGraphicsUnmapResources(2, resources, stream)); /* unmap */
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    launch_in(stream, FETCHES);
    CHECK(cuStreamEndCapture(stream, &captured));
    CHECK(cuGraphInstantiateWithFlags(&executable, captured, 0));
    CHECK(cuGraphicsMapResources(is("graph") ? 2 : 1, is("graph") ? resources : resources + 1, 0));
    CHECK(cuGraphLaunch(executable, stream)); /* replay */
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(scene));
}

static void egl(void)
{
    struct shared_frame frame;
    CHECK(cuGraphicsEGLRegisterImage(resources, SIDE, 0));
    CHECK(cuGraphicsResourceGetMappedEglFrame(&frame, resources[0], 0, 0));
    scene = over(frame.planes[0]);
    launch_in(NULL, FETCHES);
    CHECK(cuCtxSynchronize());
    CHECK(cuGraphicsUnregisterResource(resources[0])); /* unregister */
    if (is("egl late"))
        launch_in(NULL, FETCHES); /* late */
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(scene));
}

/* The array and the buffer may be freed after their external memory has been destroyed. */
static void external(void)
{
    CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC shape = {
        .arrayDesc = {SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1, 0}, .numLevels = 1};
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC range = {.size = SIDE * sizeof(float)};
    CUexternalMemory memory;
    CUmipmappedArray image;
    CUarray level;
    CHECK(cuImportExternalMemory(&memory, &(CUDA_EXTERNAL_MEMORY_HANDLE_DESC){.size = 1 << 20}));
    CHECK(cuExternalMemoryGetMappedMipmappedArray(&image, memory, &shape));
    CHECK(cuExternalMemoryGetMappedBuffer(&pixels, memory, &range));
    CHECK(cuMipmappedArrayGetLevel(&level, image, 0));
    scene = over(level);
    launch_in(NULL, FETCHES | STORES);
    CHECK(cuCtxSynchronize());
    CHECK(cuDestroyExternalMemory(memory)); /* destroy */
    if (is("external late"))
        launch_in(NULL, FETCHES); /* late */
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(scene));
    CHECK(cuMipmappedArrayDestroy(image));
    CHECK(cuMemFree(pixels));
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    name = argv[1];
    use_primary_context(0);
    post = with_body(load_kernel(ptx, "_Z4postyPfm"), post_body);
    if (strstr(name, "graph"))
        graph();
    else if (strstr(name, "egl"))
        egl();
    else if (strstr(name, "external"))
        external();
    else
        frames();
    return puts("OK") < 0;
}
