/*
 * slips GROUP bad|good: makes a group of mistakes through the Driver API, each on marked lines, or
 * their correct twins. Its kernels do nothing and are not observed, so only their types tell what
 * they may use.
 */
#include "launching.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>

#define SIDE 32
#define ROW (SIDE * sizeof(float))
#define SLICES 4

/* In these symbols y is a handle, m a size_t, Pf a float *, and PKf a const float *. */
#define BLUR "_Z4blury"
#define FILL "_Z4fillPf"
#define PEEK "_Z4peekPKf"
#define SHADE "_Z5shade8Bindings"
#define SCALE "_Z5scalemy"
#define TYPED "_Z5typed8Bindings"
#define SCATTER "_Z7scattery"
#define COUNTED "_Z7countedy"

static const char ptx[] =
    PTX_HEAD KERNEL_OF_1(BLUR) KERNEL_OF_1(FILL) KERNEL_OF_1(PEEK) KERNEL_OF_1(SHADE)
        KERNEL_OF_2(SCALE) KERNEL_OF_1(SCATTER) KERNEL_OF_1(TYPED) KERNEL_OF_1(COUNTED);
static CUfunction blur;
static CUstream first, second;
static float texels[SLICES * SIDE * SIDE];
static bool bad;

struct Bindings {
    CUtexObject map;
};

/* This stands for the host function that nvcc makes for a kernel, whose types gdb knows. */
void typed(struct Bindings bindings) __asm__(TYPED);
void typed(struct Bindings bindings)
{
    (void)bindings;
}

void counted(unsigned long long count) __asm__(COUNTED);
void counted(unsigned long long count)
{
    (void)count;
}

static CUdeviceptr new_row(void)
{
    CUdeviceptr made;
    CHECK(cuMemAlloc(&made, ROW));
    return made;
}

static CUarray new_array(size_t height, size_t depth)
{
    CUarray made;
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIDE, height, depth, CU_AD_FORMAT_FLOAT, 1, 0};
    CHECK(cuArray3DCreate(&made, &shape));
    return made;
}

static CUarray uploaded(CUarray array, size_t row_bytes, size_t slices)
{
    CHECK(cuMemcpy3D(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = texels,
                                      .srcPitch = ROW,
                                      .srcHeight = SIDE,
                                      .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                      .dstArray = array,
                                      .WidthInBytes = row_bytes,
                                      .Height = SIDE,
                                      .Depth = slices}));
    return array;
}

static CUarray whole_image(void)
{
    return uploaded(new_array(SIDE, 0), ROW, 1);
}

static CUtexObject texture_of(CUDA_RESOURCE_DESC resource)
{
    CUtexObject made;
    CHECK(cuTexObjectCreate(&made, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return made;
}

static CUtexObject over_array(CUarray array)
{
    return texture_of((CUDA_RESOURCE_DESC){.res.array.hArray = array});
}

static CUtexObject over_row(CUdeviceptr row)
{
    return texture_of((CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_LINEAR,
                                           .res.linear = {row, CU_AD_FORMAT_FLOAT, 1, ROW}});
}

static CUevent event_on(CUstream stream)
{
    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    CHECK(cuEventRecord(event, stream));
    return event;
}

/* A texture whose upload is still queued on this stream, with no other work under way. */
static CUtexObject arriving_on(CUstream stream)
{
    CUdeviceptr row = new_row();
    CHECK(cuCtxSynchronize());
    CHECK(cuMemcpyHtoDAsync(row, texels, ROW, stream));
    return over_row(row);
}

static void waits(void)
{
    CUtexObject texture = arriving_on(first);
    CHECK(cuStreamSynchronize(bad ? second : first));
    LAUNCH(blur, second, &texture); /* stream wait */

    CUevent early = event_on(first);
    texture = arriving_on(first);
    CHECK(cuStreamWaitEvent(second, bad ? early : event_on(first), 0));
    LAUNCH(blur, second, &texture); /* event wait */

    texture = arriving_on(first);
    CHECK(cuEventSynchronize(event_on(bad ? second : first)));
    LAUNCH(blur, second, &texture); /* host wait */
}

static void streams(void)
{
    CUstream blocking = new_stream(CU_STREAM_DEFAULT), reader = bad ? second : first;
    CUtexObject texture = arriving_on(first);
    LAUNCH(blur, reader, &texture); /* plain */
    texture = arriving_on(first);
    LAUNCH_EX(blur, reader, &texture); /* ex */
    texture = arriving_on(first);
    LAUNCH_COOPERATIVE(blur, reader, &texture); /* cooperative */

    /* The legacy stream waits for the blocking ones, and a thread's own stream does not. */
    texture = arriving_on(bad ? first : blocking);
    LAUNCH(blur, NULL, &texture); /* legacy */
    texture = arriving_on(bad ? blocking : CU_STREAM_PER_THREAD);
    LAUNCH_PER_THREAD(blur, NULL, &texture); /* per thread */
}

static void writers(void)
{
    CUdeviceptr row = new_row();
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                          .srcDevice = row,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = new_array(0, 0),
                          .WidthInBytes = ROW,
                          .Height = 1};
    CHECK(cuMemcpyHtoD(row, texels, ROW));
    LAUNCH(load_kernel(ptx, bad ? FILL : PEEK), first, &row); /* fill */
    CHECK(cuMemcpy2DAsync(&copy, second));                    /* copy */
    CHECK(cuCtxSynchronize());

    CUtexObject texture = over_row(row);
    LAUNCH(load_kernel(ptx, SHADE), first, &row); /* member */
    LAUNCH(blur, bad ? second : first, &texture); /* read */

    texture = arriving_on(first);
    LAUNCH(load_kernel(ptx, TYPED), bad ? second : first, &texture); /* typed reader */
}

static void lifetimes(void)
{
    CUarray array = whole_image();
    CUtexObject texture = over_array(array);
    LAUNCH(blur, first, &texture); /* last use */
    CHECK(cuStreamSynchronize(bad ? second : first));
    CHECK(cuTexObjectDestroy(texture)); /* too soon */
    CHECK(cuCtxSynchronize());

    texture = over_array(array);
    if (bad)
        CHECK(cuArrayDestroy(array)); /* free */
    LAUNCH(blur, first, &texture);    /* orphan */
}

static void arguments(void)
{
    CUfunction scale = load_kernel(ptx, SCALE), scatter = load_kernel(ptx, SCATTER);
    CUarray array = whole_image();
    CUtexObject dead = over_array(array), live = over_array(array), given = bad ? dead : live;
    CHECK(cuTexObjectDestroy(dead)); /* destroy */

    size_t packed[] = {1000, given}, size = sizeof packed;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    CHECK(cuLaunchKernel(scale, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra)); /* packed */
    LAUNCH(load_kernel(ptx, SHADE), NULL, &given);                        /* member */
    LAUNCH(load_kernel(ptx, TYPED), NULL, &given);                        /* typed */

    /* No size, count or seed is a handle, though each comes to equal the dead one. */
    LAUNCH(load_kernel(ptx, COUNTED), NULL, &dead);
    LAUNCH(scale, NULL, &dead, &live);
    unsigned long long seeds[] = {dead, 1000, dead};
    for (int i = 0; i < 3; i++)
        LAUNCH(scatter, NULL, &seeds[i]);
}

static void launch_in_child_graph(CUfunction kernel, CUtexObject texture)
{
    CUgraph parent, child;
    CUgraphNode node;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
    LAUNCH(kernel, first, &texture);
    CHECK(cuStreamEndCapture(first, &child));
    CHECK(cuGraphCreate(&parent, 0));
    CHECK(cuGraphAddChildGraphNode(&node, parent, NULL, 0, child));
    CHECK(cuGraphInstantiateWithFlags(&executable, parent, 0));
    CHECK(cuGraphLaunch(executable, first));
}

static void children(void)
{
    CUtexObject texture = over_array(whole_image());
    if (bad)
        CHECK(cuTexObjectDestroy(texture));                  /* retire */
    launch_in_child_graph(blur, texture);                    /* plain child */
    launch_in_child_graph(load_kernel(ptx, TYPED), texture); /* typed child */
}

/* A macro, since like findings from one line count as one. */
#define USE(texture)                                                                               \
    do {                                                                                           \
        CUtexObject used = texture;                                                                \
        CHECK(cuCtxSynchronize());                                                                 \
        LAUNCH(blur, NULL, &used);                                                                 \
    } while (0)

static void amounts(void)
{
    size_t bytes = bad ? SIDE : ROW;
    USE(over_array(uploaded(new_array(SIDE, 0), bytes, 1)));                   /* narrow */
    USE(over_array(uploaded(new_array(SIDE, SLICES), ROW, bad ? 1 : SLICES))); /* one slice */

    CUarray line = new_array(0, 0);
    CHECK(cuMemcpyHtoA(line, 0, texels, bytes));
    USE(over_array(line)); /* line */

    CUdeviceptr source = new_row(), copied = new_row();
    CHECK(cuMemcpyHtoD(source, texels, ROW));
    CHECK(cuMemcpyDtoD(copied, source, bytes));
    USE(over_row(copied)); /* copied */

    CUdeviceptr set = new_row();
    CHECK(bad ? cuMemsetD8(set, 0, SIDE) : cuMemsetD32(set, 0, SIDE));
    USE(over_row(set)); /* set */

    texels[5] = bad ? NAN : texels[5];
    USE(over_array(whole_image())); /* not a number */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"waits", waits},         {"streams", streams},     {"writers", writers},
                  {"lifetimes", lifetimes}, {"arguments", arguments}, {"amounts", amounts},
                  {"children", children}};
    if (argc != 3)
        return 2;
    bad = !strcmp(argv[2], "bad");
    for (int i = 0; i < SLICES * SIDE * SIDE; i++) {
        int x = i % SIDE, y = i / SIDE % SIDE;
        texels[i] = (float)(1 + x + y);
    }
    use_primary_context(0);
    blur = load_kernel(ptx, BLUR);
    first = new_stream(CU_STREAM_NON_BLOCKING);
    second = new_stream(CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; i < sizeof groups / sizeof *groups; i++)
        if (!strcmp(groups[i].name, argv[1])) {
            groups[i].run();
            CHECK(cuCtxSynchronize());
            return puts("OK") < 0;
        }
    return 2;
}
