/*
 * An ordinary Driver API program that turns a film into drawings, with six kernels a frame.
 *
 *   --bug NAME     plants one of the mistakes in bugs.h
 *   --frames N     by default 2
 *   --size WxH     by default 600x400
 *   --garbage N    gives fresh memory other contents, addresses and handles for each N
 *   --save         writes what launch N has made to N.raw, with no padding
 */
#include "kernels.h"
#include "paint.h"

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK 16
#define POOL_BYTES (8 << 20)
#define POOL_ALIGNMENT 512
#define RGBA8 4
#define RGBA32F 16
#define LOST_ROWS 10

static const char *const bug_names[BUG_COUNT] = {
    [BUG_NONE] = "none",       [BUG_TEXEL] = "texel", [BUG_BORDER] = "border",
    [BUG_NAN] = "nan",         [BUG_TWICE] = "twice", [BUG_CHANNELS] = "channels",
    [BUG_IDLE] = "idle",       [BUG_GRID] = "grid",   [BUG_PITCH] = "pitch",
    [BUG_UPLOAD] = "upload",   [BUG_STALE] = "stale", [BUG_SCALAR] = "scalar",
    [BUG_ADDED] = "added",     [BUG_ABORT] = "abort", [BUG_FAULT] = "fault",
    [BUG_DROPPED] = "dropped",
};

static enum bug bug;
static int width = 600, height = 400, frames = 2, garbage, launches;
static bool saves;
static CUfunction kernels[KERNEL_COUNT];

/* An array with its texture or surface, or else linear memory, which is packed without a pitch. */
struct image {
    int width, height, texel_bytes;
    CUarray array;
    unsigned long long handle;
    CUdeviceptr address;
    size_t pitch;
};

/* The last three are in one pool. */
static struct image photo, light, smooth, screen, lines[2], preview;

static size_t row_bytes(const struct image *image)
{
    return (size_t)image->width * image->texel_bytes;
}

static void *allocate(size_t size)
{
    void *bytes = malloc(size);
    CHECK(bytes ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    return bytes;
}

static void upload(const struct image *image, const void *texels, int rows)
{
    CHECK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                      .srcHost = texels,
                                      .srcPitch = row_bytes(image),
                                      .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                      .dstArray = image->array,
                                      .WidthInBytes = row_bytes(image),
                                      .Height = rows}));
}

static void save(const struct image *image, int launch)
{
    size_t size = row_bytes(image) * image->height;
    CUDA_MEMCPY2D copy = {.srcMemoryType =
                              image->array ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE,
                          .srcArray = image->array,
                          .srcDevice = image->address,
                          .srcPitch = image->pitch,
                          .dstMemoryType = CU_MEMORYTYPE_HOST,
                          .dstHost = allocate(size),
                          .dstPitch = row_bytes(image),
                          .WidthInBytes = row_bytes(image),
                          .Height = image->height};
    CHECK(image->array || image->pitch ? cuMemcpy2D(&copy)
                                       : cuMemcpyDtoH(copy.dstHost, image->address, size));
    char name[32];
    snprintf(name, sizeof name, "%d.raw", launch);
    FILE *file = fopen(name, "wb");
    if (!file || fwrite(copy.dstHost, size, 1, file) != 1 || fclose(file))
        abort();
    free(copy.dstHost);
}

/* With --garbage, this fills an array or else linear memory with random bytes. */
static void soil(const struct image *image, size_t size)
{
    if (!garbage)
        return;
    unsigned char *bytes = allocate(size);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)random();
    if (image->array)
        upload(image, bytes, image->height);
    else
        CHECK(cuMemcpyHtoD(image->address, bytes, size));
    free(bytes);
}

static struct image new_array(bool is_surface)
{
    struct image image = {width, height, .texel_bytes = RGBA8};
    CUDA_ARRAY3D_DESCRIPTOR shape = {width, height, .Format = CU_AD_FORMAT_UNSIGNED_INT8,
                                     .NumChannels = 4,
                                     .Flags = is_surface ? CUDA_ARRAY3D_SURFACE_LDST : 0};
    CHECK(cuArray3DCreate(&image.array, &shape));
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY,
                                   .res.array.hArray = image.array};
    CUDA_TEXTURE_DESC sampler = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP},
        .flags = CU_TRSF_READ_AS_INTEGER};
    CHECK(is_surface ? cuSurfObjectCreate(&image.handle, &resource)
                     : cuTexObjectCreate(&image.handle, &resource, &sampler, NULL));
    soil(&image, row_bytes(&image) * height);
    return image;
}

static struct image from_pool(struct image *pool, struct image image)
{
    image.address = pool->address;
    pool->address += (row_bytes(&image) * image.height / POOL_ALIGNMENT + 1) * POOL_ALIGNMENT;
    return image;
}

static void create_images(void)
{
    srandom(garbage);
    for (int i = 0; i < garbage; i++)
        new_array(false);
    photo = new_array(false);
    screen = new_array(true);

    light = smooth = (struct image){width, height, .texel_bytes = RGBA32F};
    CHECK(cuMemAllocPitch(&light.address, &light.pitch, row_bytes(&light), height, RGBA32F));
    soil(&light, light.pitch * height);
    CHECK(cuMemAlloc(&smooth.address, row_bytes(&smooth) * height));
    soil(&smooth, row_bytes(&smooth) * height);

    struct image pool = {0};
    size_t pool_bytes = (row_bytes(&smooth) * height / POOL_BYTES + 1) * POOL_BYTES;
    CHECK(cuMemAlloc(&pool.address, pool_bytes));
    soil(&pool, pool_bytes);
    pool.address += (size_t)garbage * POOL_ALIGNMENT;
    for (int i = 0; i < 2; i++)
        lines[i] = from_pool(&pool, (struct image){width, height, .texel_bytes = sizeof(float)});
    preview = from_pool(&pool, (struct image){width / 2, height / 2, .texel_bytes = RGBA8});
}

static void upload_frame(int frame, int rows)
{
    unsigned char *texels = allocate(row_bytes(&photo) * height);
    for (int i = 0; i < width * height; i++) {
        int x = i % width, y = i / width;
        float channels[4];
        paint_valley((struct point){(x + 0.5F) / width, (y + 0.5F) / height, 0.3F * frame},
                     channels);
        for (int c = 0; c < 4; c++)
            texels[4 * i + c] = (unsigned char)(255 * channels[c] + 0.5F);
    }
    upload(&photo, texels, rows);
    free(texels);
}

static unsigned blocks_for(int length, bool rounds_down)
{
    return (length + (rounds_down ? 0 : BLOCK - 1)) / BLOCK;
}

/* This is a macro, so that each launch has a line of its own. */
#define LAUNCH(kernel, out, ...)                                                                   \
    do {                                                                                           \
        CHECK(cuLaunchKernel(kernels[kernel],                                                      \
                             blocks_for((out)->width, (kernel) == BLUR && bug == BUG_GRID),        \
                             blocks_for((out)->height, false), 1, BLOCK, BLOCK, 1, 0, NULL,        \
                             (void *[]){__VA_ARGS__, &(out)->width, &(out)->height}, NULL));       \
        if (saves)                                                                                 \
            save(out, launches);                                                                   \
        launches++;                                                                                \
    } while (0)

static void draw_frame(int frame)
{
    enum bug now = frame == 1 ? bug : BUG_NONE;
    struct image *found = &lines[frame % 2], *used = now == BUG_STALE ? &lines[0] : found;
    size_t pitch = bug == BUG_PITCH ? row_bytes(&light) : light.pitch;
    float strength = now == BUG_SCALAR ? 2.5F : 25;

    upload_frame(frame, now == BUG_UPLOAD ? height - LOST_ROWS : height);
    LAUNCH(DECODE, &light, &photo.handle, &light.address, &light.pitch);
    LAUNCH(BLUR, &smooth, &light.address, &pitch, &smooth.address);
    for (int i = 0; i < (now == BUG_ADDED ? 2 : 1); i++)
        LAUNCH(EDGES, found, &smooth.address, &found->address);
    if (now == BUG_ABORT)
        abort();
    if (now == BUG_FAULT) {
        void *arguments[] = {&(CUdeviceptr){0}, &found->address};
        CHECK(cuLaunchKernel(kernels[CRASH], 1, 1, 1, 1, 1, 1, 0, NULL, arguments, NULL));
        CHECK(cuCtxSynchronize());
    }
    LAUNCH(INK, &smooth, &smooth.address, &used->address, &strength);
    LAUNCH(ENCODE, &screen, &smooth.address, &screen.handle);
    if (now != BUG_DROPPED)
        LAUNCH(SHRINK, &preview, &screen.handle, &preview.address);
    CHECK(cuCtxSynchronize());
}

static bool read_options(int argc, char **argv)
{
    static const struct option options[] = {
        {"bug", required_argument, NULL, 'b'},  {"frames", required_argument, NULL, 'f'},
        {"size", required_argument, NULL, 's'}, {"garbage", required_argument, NULL, 'g'},
        {"save", no_argument, NULL, 'w'},       {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        while (letter == 'b' && bug < BUG_COUNT && strcmp(optarg, bug_names[bug]) != 0)
            bug++;
        frames = letter == 'f' ? atoi(optarg) : frames;
        garbage = letter == 'g' ? atoi(optarg) : garbage;
        saves |= letter == 'w';
        if (letter == '?' || (letter == 's' && sscanf(optarg, "%dx%d", &width, &height) != 2))
            return false;
    }
    return bug < BUG_COUNT && optind == argc;
}

int main(int argc, char **argv)
{
    if (!read_options(argc, argv)) {
        fputs("usage: stages [--bug NAME] [--frames N] [--size WxH] [--garbage N] [--save]\n",
              stderr);
        return 2;
    }
    use_primary_context(0);
    load_kernels(bug, kernels);
    create_images();
    for (int frame = 0; frame < frames; frame++)
        draw_frame(frame);
    puts("stages: OK");
    return 0;
}
