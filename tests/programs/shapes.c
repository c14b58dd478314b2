/*
 * shapes: launches kernels that do nothing, with buffers in each kind of memory. Each buffer holds
 * the start of picture.raw, which is 300x600 floats. Last, it checks that none has changed.
 */
#include "launching.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    WIDTH = 300,
    HEIGHT = 200,
    PLANES = 3,
    SLICES = 5,
    TILE = 16,
    ROW = WIDTH * sizeof(float),
    IMAGE = ROW * HEIGHT,
    POOL = 512 << 20,
    WIDE_PITCH = 1536,
};

#define PARAMETER(name) ", .param .u64 " #name
#define KERNEL_OF_9(name)                                                                          \
    ".visible .entry " name "(.param .u64 a" PARAMETER(b) PARAMETER(c) PARAMETER(d) PARAMETER(e)   \
        PARAMETER(f) PARAMETER(g) PARAMETER(h) PARAMETER(i) ") { ret; }\n"

static const char ptx[] = PTX_HEAD KERNEL_OF_3("_Z7pitchedPfmm") KERNEL_OF_3("packed")
    KERNEL_OF_3("pooled") KERNEL_OF_3("planar") KERNEL_OF_1("_Z6volumePf") KERNEL_OF_1("sampled")
        KERNEL_OF_9("described") KERNEL_OF_2("counted") KERNEL_OF_1("endless")
            KERNEL_OF_3("_Z7shearedPfmm") KERNEL_OF_3("_Z7mislaidPfmm");

static char picture[PLANES * IMAGE];

static void launch(const char *name, unsigned across, unsigned down, uint64_t *arguments)
{
    void *addresses[9];
    for (size_t i = 0; i < sizeof addresses / sizeof *addresses; i++)
        addresses[i] = &arguments[i];
    unsigned block = down > 1 ? TILE : TILE * TILE;
    CHECK(cuLaunchKernel(load_kernel(ptx, name), (across + block - 1) / block,
                         (down + TILE - 1) / TILE, 1, block, down > 1 ? TILE : 1, 1, 0, NULL,
                         addresses, NULL));
}

#define TILES(name, height, ...) launch(name, WIDTH, height, (uint64_t[9]){__VA_ARGS__})

static void upload_rows(CUdeviceptr to, size_t pitch, size_t rows, size_t slices)
{
    CHECK(cuMemcpy3D(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = picture,
                                      .srcPitch = ROW,
                                      .srcHeight = rows,
                                      .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                      .dstDevice = to,
                                      .dstPitch = pitch,
                                      .dstHeight = rows,
                                      .WidthInBytes = ROW,
                                      .Height = rows,
                                      .Depth = slices}));
}

static CUdeviceptr filled(CUdeviceptr memory, size_t size)
{
    if (!memory)
        CHECK(cuMemAlloc(&memory, size));
    CHECK(cuMemcpyHtoD(memory, picture, size));
    return memory;
}

static void launch_on_pitched_memory(void)
{
    CUdeviceptr memory;
    size_t pitch;
    CHECK(cuMemAllocPitch(&memory, &pitch, ROW, HEIGHT, sizeof(float)));
    CHECK(cuMemsetD8(memory, 0, pitch * HEIGHT));
    upload_rows(memory, pitch, HEIGHT, 1);
    TILES("_Z7pitchedPfmm", HEIGHT, memory, pitch, WIDTH);
    CHECK(cuMemsetD8(memory, 0, pitch * HEIGHT));
    TILES("_Z7shearedPfmm", HEIGHT, filled(memory, IMAGE), WIDTH, HEIGHT);
    upload_rows(memory, pitch, HEIGHT / SLICES, SLICES);
    TILES("_Z6volumePf", HEIGHT / SLICES, memory);
}

static void launch_under_a_texture(CUdeviceptr memory)
{
    CUtexObject texture;
    CUDA_RESOURCE_DESC resource = {
        .resType = CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {memory, CU_AD_FORMAT_FLOAT, 1, WIDTH, HEIGHT, WIDE_PITCH}};
    upload_rows(memory, WIDE_PITCH, HEIGHT, 1);
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    TILES("sampled", HEIGHT, memory);
    CHECK(cuTexObjectDestroy(texture));
}

int main(void)
{
    static char back[IMAGE];
    CUdeviceptr pool;
    FILE *file = fopen("picture.raw", "rb");
    if (!file || fread(picture, sizeof picture, 1, file) != 1 || fclose(file))
        return 1;
    use_primary_context(0);
    CHECK(cuMemAlloc(&pool, POOL));
    launch_on_pitched_memory();
    TILES("packed", HEIGHT, filled(0, IMAGE), WIDTH, HEIGHT);
    TILES("planar", HEIGHT, filled(0, sizeof picture), WIDTH, HEIGHT);
    TILES("_Z7mislaidPfmm", WIDTH / 2, filled(0, IMAGE), 2 * HEIGHT, WIDTH / 2);
    TILES("pooled", HEIGHT, filled(pool, IMAGE), WIDTH, HEIGHT);
    TILES("described", HEIGHT, 0, 0, WIDTH * HEIGHT, sizeof(float), pool, WIDTH, HEIGHT,
          sizeof(float), ROW);
    launch("counted", WIDTH * HEIGHT, 1, (uint64_t[9]){pool, WIDTH * HEIGHT});
    launch_under_a_texture(pool + POOL / 4);
    launch("endless", 1, 1, (uint64_t[9]){pool + POOL / 2});
    CHECK(cuMemcpyDtoH(back, pool, sizeof back));
    return puts(memcmp(back, picture, sizeof back) ? "the picture has changed" : "OK") < 0;
}
