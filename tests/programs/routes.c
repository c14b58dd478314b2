/*
 * routes ROUTE GROUP bad|good: does on the stand-in what routes_o3.cu does on a GPU. The group
 * "unmapped" stands for the case "late" of opengl_o3.cu.
 */
#include "fetching.h"
#include "graphics.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define SIDE 32
#define ROW (SIDE * sizeof(float))
#define PITCH 512
#define FRAMES 4

static const char ptx[] = PTX_HEAD ".visible .const .align 8 .b8 bound[8];\n" KERNEL_WITH_SITES(
    "sample", PARAMETERS_1, SITE_FETCH_2D) KERNEL_WITH_SITES("poke", PARAMETERS_1, SITE_STORE);

static CUfunction sample, poke;
static CUstream stream, other_stream;
/* A handle is kept in the first of these, unless that is 0. The second is the kernel's argument. */
static CUdeviceptr holder, argument;
static float texels[SIDE * SIDE];
static bool bad, in_graph;

#define WAIT() CHECK(cuCtxSynchronize())

static void sample_body(const struct standin_launch *launch)
{
    CUtexObject handle = holder ? *(CUtexObject *)launch->memory(holder) : WORD_OF(launch, 0);
    for (unsigned i = 0; i < SIDE * SIDE; i++) {
        struct standin_thread at = {i % SIDE, i / SIDE, 0};
        launch->use_handle(0, at, handle,
                           (struct standin_coordinates){.x = at.x + 0.5, .y = at.y + 0.5});
    }
}

static void poke_body(const struct standin_launch *launch)
{
    if (bad)
        launch->crash();
}

static void bind(CUtexObject handle)
{
    if (holder)
        CHECK(cuMemcpyHtoD(holder, &handle, sizeof handle));
    else
        argument = handle;
    WAIT();
}

static void launch(CUfunction kernel)
{
    CUgraph graph;
    CUgraphExec executable;
    if (in_graph)
        CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuLaunchKernel(kernel, 2, 2, 1, SIDE / 2, SIDE / 2, 1, 0, stream, (void *[]){&argument},
                         NULL));
    if (!in_graph)
        return;
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphLaunch(executable, stream));
}

static void upload(CUDA_RESOURCE_DESC to, CUstream queue)
{
    bool is_array = to.resType == CU_RESOURCE_TYPE_ARRAY;
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = texels,
                          .srcPitch = ROW,
                          .dstMemoryType = is_array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
                          .dstArray = is_array ? to.res.array.hArray : NULL,
                          .dstDevice = is_array ? 0 : to.res.pitch2D.devPtr,
                          .dstPitch = is_array ? 0 : PITCH,
                          .WidthInBytes = ROW,
                          .Height = SIDE};
    CHECK(cuMemcpy2DAsync(&copy, queue));
}

static CUDA_RESOURCE_DESC image(bool is_uploaded)
{
    CUDA_RESOURCE_DESC made = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CHECK(cuArray3DCreate(&made.res.array.hArray,
                          &(CUDA_ARRAY3D_DESCRIPTOR){SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1, 0}));
    if (is_uploaded)
        upload(made, stream);
    WAIT();
    return made;
}

static CUtexObject bind_texture(CUDA_RESOURCE_DESC resource)
{
    CUtexObject made;
    CHECK(cuTexObjectCreate(&made, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    bind(made);
    return made;
}

static void contents(void)
{
    bind_texture(image(!bad)); /* blank */
    launch(sample);            /* reads blank */
    WAIT();

    float usual = texels[5];
    texels[5] = bad ? NAN : usual;
    bind_texture(image(true)); /* broken */
    texels[5] = usual;
    launch(sample); /* reads broken */
    WAIT();
}

static void lifetimes(void)
{
    CUtexObject texture = bind_texture(image(true)); /* made */
    if (bad)
        CHECK(cuTexObjectDestroy(texture)); /* gone */
    launch(sample);                         /* dead */
    WAIT();

    CUDA_RESOURCE_DESC resource = image(true);
    bind_texture(resource);
    upload(resource, bad ? other_stream : stream); /* upload */
    launch(sample);                                /* early */
    WAIT();

    CUDA_RESOURCE_DESC rows = {CU_RESOURCE_TYPE_PITCH2D,
                               .res.pitch2D = {0, CU_AD_FORMAT_FLOAT, 1, SIDE, SIDE, PITCH}};
    CHECK(cuMemAllocAsync(&rows.res.pitch2D.devPtr, (size_t)SIDE * PITCH, stream));
    upload(rows, stream);
    bind_texture(rows);
    launch(sample);                                                              /* in use */
    CHECK(cuMemFreeAsync(rows.res.pitch2D.devPtr, bad ? other_stream : stream)); /* freed */
}

static void unset(void)
{
    bind_texture(image(true));
    if (bad)
        bind(0);
    launch(sample); /* unset */
}

static void unmapped(void)
{
    CUgraphicsResource lent;
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CHECK(cuGraphicsGLRegisterImage(&lent, SIDE, 0, 0));
    for (int frame = 0; frame < FRAMES; frame++) {
        CHECK(cuGraphicsMapResources(1, &lent, NULL));
        CHECK(cuGraphicsSubResourceGetMappedArray(&resource.res.array.hArray, lent, 0, 0));
        if (!frame)
            bind_texture(resource);
        launch(sample);
        CHECK(cuGraphicsUnmapResources(1, &lent, NULL)); /* unmap */
        if (bad)
            launch(sample); /* late */
    }
}

int main(int count, char **words)
{
    if (count != 4)
        return 2;
    const char *route = words[1], *group = words[2];
    bad = !strcmp(words[3], "bad");
    in_graph = !strcmp(route, "graph");
    for (int i = 0; i < SIDE * SIDE; i++) {
        int x = i % SIDE, y = i / SIDE;
        texels[i] = (float)(1 + x + y);
    }
    use_primary_context(0);
    CUmodule module;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&sample, module, "sample"));
    CHECK(cuModuleGetFunction(&poke, module, "poke"));
    with_body(sample, sample_body);
    with_body(poke, poke_body);
    stream = new_stream(CU_STREAM_DEFAULT);
    other_stream = new_stream(CU_STREAM_DEFAULT);
    if (!strcmp(route, "constant"))
        CHECK(cuModuleGetGlobal(&holder, &(size_t){0}, module, "bound"));
    if (!strcmp(route, "table")) {
        CHECK(cuMemAlloc(&holder, sizeof(CUtexObject)));
        argument = holder;
    }
    bool crashes = !strcmp(group, "crash");
    if (crashes) {
        launch(poke); /* crash */
    } else if (!strcmp(group, "unset")) {
        unset();
    } else if (!strcmp(group, "unmapped")) {
        unmapped();
    } else {
        contents();
        lifetimes();
    }
    return (cuCtxSynchronize() != CUDA_SUCCESS) != (crashes && bad) || puts("OK") < 0;
}
