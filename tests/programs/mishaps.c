/*
 * mishaps CASE bad|good: makes one kind of mistake in its calls to the Driver API, on marked lines,
 * or its correct twin. Its kernels do nothing, but for "crash", which fails every later call.
 */
#include "launching.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

/* A packed picture, and the width of the wider one whose pitch it may be given. */
#define WIDTH 451
#define HEIGHT 300
#define WIDER 600
#define SIDE 32

static const char ptx[] = PTX_HEAD KERNEL_OF_1("_Z4blury") KERNEL_OF_1("_Z5shadey")
    KERNEL_OF_1("_Z5edgesy") KERNEL_OF_1("crash");
static CUfunction blur, shade, edges, crash;
static CUtexObject none;
static bool bad;
CUtexObject picture;

static void ready(void)
{
}

static CUarray new_array(size_t width, size_t height, CUarray_format format, unsigned channels)
{
    CUarray made;
    CHECK(cuArrayCreate(&made, &(CUDA_ARRAY_DESCRIPTOR){width, height, format, channels}));
    return made;
}

static CUarray small_array(void)
{
    return new_array(SIDE, SIDE, CU_AD_FORMAT_FLOAT, 1);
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

static CUDA_MEMCPY2D upload(CUarray array, const void *from, size_t pitch, size_t row, size_t rows)
{
    return (CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                           .srcHost = from,
                           .srcPitch = pitch,
                           .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                           .dstArray = array,
                           .WidthInBytes = row,
                           .Height = rows};
}

/* After the crash, each of these calls fails with its error. */
static void go_on_regardless(CUdeviceptr buffer, CUtexObject texture)
{
    float row[SIDE] = {0};
    CUarray array;
    for (int i = 0; i < 3; i++) {
        CUresult result = cuMemcpyDtoH(row, buffer, sizeof row); /* download */
        cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){SIDE, SIDE, CU_AD_FORMAT_FLOAT, 1});
        cuLaunchKernel(blur, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&texture}, NULL);
        if (cuCtxSynchronize() != result || (result == CUDA_ERROR_ILLEGAL_ADDRESS) != bad)
            exit(1);
    }
    cuTexObjectDestroy(texture);
}

/* Every kind of wait clears the launches before it. */
static void one_suspect(void)
{
    static float texels[SIDE][SIDE];
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_DEFAULT);
    CUarray array = small_array();
    CUDA_MEMCPY2D copy = upload(array, texels, sizeof *texels, sizeof *texels, SIDE);
    CUdeviceptr buffer;
    CUevent event;
    CHECK(cuMemcpy2D(&copy));
    CUtexObject texture = over_array(array);
    CHECK(cuMemAlloc(&buffer, sizeof *texels));
    CHECK(cuEventCreate(&event, 0));
    LAUNCH(shade, other, &none);
    CHECK(cuCtxSynchronize());
    LAUNCH(shade, other, &none);
    CHECK(cuStreamSynchronize(other));
    LAUNCH(edges, stream, &none);
    CHECK(cuEventRecord(event, stream));
    CHECK(cuEventSynchronize(event));
    LAUNCH(blur, NULL, &none);
    CHECK(cuMemcpyDtoH(texels, buffer, sizeof *texels));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    LAUNCH(shade, stream, &none);
    CHECK(cuStreamEndCapture(stream, &(CUgraph){0}));
    cuLaunchKernel(bad ? crash : blur, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&none}, 0); /* crash */
    go_on_regardless(buffer, texture);
}

/* A wait clears neither another stream's launches, nor those after its event. */
static void suspects(void)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING), other = new_stream(CU_STREAM_DEFAULT);
    CUevent event;
    CHECK(cuEventCreate(&event, 0));
    for (int i = 0; i < 1000; i++)
        LAUNCH(shade, stream, &none); /* other stream */
    CHECK(cuStreamSynchronize(other));
    CHECK(cuEventRecord(event, other));
    LAUNCH(edges, other, &none); /* after the event */
    CHECK(cuEventSynchronize(event));
    cuLaunchKernel(bad ? crash : blur, 1, 1, 1, 1, 1, 1, 0, 0, (void *[]){&none}, 0); /* crash */
    if ((cuCtxSynchronize() != CUDA_SUCCESS) != bad)                                  /* wait */
        exit(1);
}

static void crash_in_graph(void)
{
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    CUgraph graph;
    CUgraphExec executable;
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    LAUNCH(bad ? crash : blur, stream, &none);
    CHECK(cuStreamEndCapture(stream, &graph));
    CHECK(cuGraphInstantiateWithFlags(&executable, graph, 0));
    CHECK(cuGraphLaunch(executable, stream));        /* graph */
    if ((cuCtxSynchronize() != CUDA_SUCCESS) != bad) /* wait */
        exit(1);
}

static void wrong_kinds(void)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {SIDE, SIDE, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    static uint64_t zeros[SIDE * SIDE];
    CUmipmappedArray mipmapped;
    CUarray array = small_array(), other = small_array();
    CUtexObject texture = over_array(array);
    CHECK(cuMipmappedArrayCreate(&mipmapped, &shape, 2));
    if (bad) {
        cuArrayDestroy((CUarray)mipmapped);               /* mipmapped */
        cuMemFree((CUdeviceptr)array);                    /* array as memory */
        cuTexObjectDestroy((CUtexObject)array);           /* array as texture */
        cuSurfObjectDestroy(4711);                        /* number */
        cuMipmappedArrayDestroy((CUmipmappedArray)zeros); /* host */
    }
    /* These three are harmless. */
    cuArrayDestroy(NULL);
    cuTexObjectDestroy(0);
    for (int i = 0; i < 2; i++)
        cuTexObjectDestroy(texture);
    CHECK(cuMipmappedArrayDestroy(mipmapped));
    CHECK(cuArrayDestroy(array)); /* once */
    if (bad)
        cuArrayDestroy(array); /* twice */
    /* So is a destructor that comes after its context's end. */
    CHECK(cuDevicePrimaryCtxReset(0));
    cuArrayDestroy(other);
}

/* The driver follows the pointer, and the program dies. */
static void uninitialised(void)
{
    CUarray array = bad ? (CUarray)0x5a5a5a5a5a5a5a58 : small_array();
    cuArrayDestroy(array); /* garbage */
}

/* No conclusion is drawn after a call that texdump does not know. */
static void after_unknown_call(void)
{
    CUresult (*novelty)(const CUDA_MEMCPY2D *);
    void *symbol = dlsym(RTLD_DEFAULT, "cuMemcpyNovelty");
    memcpy(&novelty, &symbol, sizeof symbol);
    CHECK(novelty(&(CUDA_MEMCPY2D){0}));
    cuTexObjectDestroy(4711);
}

static void paint(float *texels, int width)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < width; x++)
            texels[y * width + x] = hypotf((float)x - 170, (float)y - 120) / 300 +
                                    sinf((float)x / 9) * cosf((float)y / 13) / 4;
}

static void use_picture(CUtexObject texture)
{
    picture = texture;
    ready();
    LAUNCH(blur, NULL, &picture); /* use */
    CHECK(cuCtxSynchronize());
}

/* The twin takes the left part of a picture that really is wider. */
static void upload_with_wider_pitch(float *texels)
{
    CUarray array = new_array(WIDTH, HEIGHT, CU_AD_FORMAT_FLOAT, 1);
    CUDA_MEMCPY2D copy =
        upload(array, texels, WIDER * sizeof *texels, WIDTH * sizeof *texels, HEIGHT);
    paint(texels, bad ? WIDTH : WIDER);
    CHECK(cuMemcpy2D(&copy)); /* upload */
    use_picture(over_array(array));
}

/* Only the texels tell, since the buffer is large enough for either picture. */
static void staging_buffer(void)
{
    static float texels[HEIGHT * WIDER];
    paint(texels, WIDER);
    upload_with_wider_pitch(texels);
}

/* The block that was allocated before this one lies after it, so reading too far does no harm. */
static void own_block(void)
{
    float *earlier = calloc((size_t)HEIGHT * WIDER, sizeof *earlier);
    float *texels = calloc((size_t)HEIGHT * (bad ? WIDTH : WIDER), sizeof *texels);
    upload_with_wider_pitch(texels);
    free(texels);
    free(earlier);
}

/* Noise lines up at no distance, so only the recording tells. */
static void into_pitched_memory(bool is_flat)
{
    static float texels[HEIGHT * WIDTH];
    size_t pitch, row = WIDTH * sizeof *texels;
    CUdeviceptr memory;
    for (int i = 0; i < HEIGHT * WIDTH; i++)
        texels[i] = (float)drand48();
    CHECK(cuMemAllocPitch(&memory, &pitch, row, HEIGHT, sizeof *texels));
    CUDA_MEMCPY2D copy = upload(NULL, texels, row, row, HEIGHT);
    copy.dstMemoryType = CU_MEMORYTYPE_DEVICE;
    copy.dstDevice = memory;
    copy.dstPitch = bad ? row : pitch;
    if (bad && is_flat)
        CHECK(cuMemcpyHtoD(memory, texels, sizeof texels)); /* in */
    else
        CHECK(cuMemcpy2D(&copy)); /* in */
    use_picture(texture_of(
        (CUDA_RESOURCE_DESC){CU_RESOURCE_TYPE_PITCH2D, .res.pitch2D = {memory, CU_AD_FORMAT_FLOAT,
                                                                       1, WIDTH, HEIGHT, pitch}}));
}

static void destination_pitch(void)
{
    into_pitched_memory(false);
}

static void flat_copy(void)
{
    into_pitched_memory(true);
}

static void half4(void)
{
    static uint16_t texels[SIDE][SIDE][4];
    CUarray array = new_array(SIDE, SIDE, CU_AD_FORMAT_HALF, 4);
    size_t row = bad ? SIDE * sizeof(uint16_t) : sizeof *texels;
    CUDA_MEMCPY2D copy = upload(array, texels, row, row, SIDE);
    CHECK(cuMemcpy2D(&copy));
    use_picture(over_array(array));
}

/* Both leave some objects to the exit, and the bad one makes more for each frame. */
static void leaks(void)
{
    CUarray array = small_array(); /* array */
    for (int i = 0; i < 6; i++)
        over_array(array); /* faces */
    for (int frame = 0; frame < 4; frame++) {
        CUtexObject texture = over_array(array); /* frame */
        LAUNCH(blur, NULL, &none);
        CHECK(cuCtxSynchronize());
        if (!bad)
            CHECK(cuTexObjectDestroy(texture));
    }
    for (int i = 0; bad && i < 100; i++)
        small_array(); /* many */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"one suspect", one_suspect},
                 {"suspects", suspects},
                 {"graph", crash_in_graph},
                 {"wrong kinds", wrong_kinds},
                 {"uninitialised", uninitialised},
                 {"unknown call", after_unknown_call},
                 {"staging buffer", staging_buffer},
                 {"own block", own_block},
                 {"destination pitch", destination_pitch},
                 {"flat copy", flat_copy},
                 {"half4", half4},
                 {"leaks", leaks}};
    if (argc != 3)
        return 2;
    bad = !strcmp(argv[2], "bad");
    use_primary_context(0);
    blur = load_kernel(ptx, "_Z4blury");
    shade = load_kernel(ptx, "_Z5shadey");
    edges = load_kernel(ptx, "_Z5edgesy");
    crash = load_kernel(ptx, "crash");
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        if (!strcmp(cases[i].name, argv[1])) {
            cases[i].run();
            return puts("OK") < 0;
        }
    return 2;
}
