/*
 * frames_o2 COUNT uint8x4|float32x4: passes a 1080p picture to and fro between two buffers. Each
 * launch adds 1 to each of its words, so each makes a new image. It reads the picture from
 * frame.raw, and prints the median time from a launch to the end of its kernel.
 */
#include "../standin/body.h"
#include "launching.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WIDTH 1920
#define HEIGHT 1080
#define BLOCK 16

/* Each thread adds 1 to the words of its texel. */
static const char ptx[] = PTX_HEAD
    ".visible .entry %s(.param .u64 from, .param .u64 to, .param .u32 width, .param .u32 height)\n"
    "{ .reg .pred p; .reg .u32 r<8>; .reg .u64 a<3>;\n"
    "  mov.u32 r0, %%ctaid.x; mov.u32 r1, %%tid.x; mad.lo.u32 r0, r0, 16, r1;\n"
    "  mov.u32 r1, %%ctaid.y; mov.u32 r2, %%tid.y; mad.lo.u32 r1, r1, 16, r2;\n"
    "  ld.param.u32 r2, [width]; ld.param.u32 r3, [height];\n"
    "  setp.ge.u32 p, r1, r3; @p bra done;\n"
    "  mad.lo.u32 r0, r1, r2, r0; mov.u32 r4, %zu; mul.wide.u32 a2, r0, r4;\n"
    "  ld.param.u64 a0, [from]; add.u64 a0, a0, a2; ld.param.u64 a1, [to]; add.u64 a1, a1, a2;\n"
    "next: ld.u32 r5, [a0]; add.u32 r5, r5, 1; st.u32 [a1], r5;\n"
    "  add.u64 a0, a0, 4; add.u64 a1, a1, 4; sub.u32 r4, r4, 4;\n"
    "  setp.ne.u32 p, r4, 0; @p bra next;\n"
    "done: ret; }\n";

static size_t size;
/* The stand-in's kernel takes this long, which is no part of what is measured. */
static double in_body;

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void advance(const struct standin_launch *launch)
{
    double start = seconds();
    const uint32_t *from = launch->memory(*(CUdeviceptr *)launch->kernel->kernelParams[0]);
    uint32_t *to = launch->memory(*(CUdeviceptr *)launch->kernel->kernelParams[1]);
    for (size_t i = 0, count = size / sizeof *to; i < count; i++)
        to[i] = from[i] + 1;
    in_body = seconds() - start;
}

static int ascending(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

static void upload(CUdeviceptr buffer)
{
    void *texels = malloc(size);
    FILE *file = fopen("frame.raw", "rb");
    CHECK(file && texels && fread(texels, size, 1, file) ? CUDA_SUCCESS
                                                         : CUDA_ERROR_FILE_NOT_FOUND);
    fclose(file);
    CHECK(cuMemcpyHtoD(buffer, texels, size));
    free(texels);
}

int main(int argc, char **argv)
{
    int count = argc > 2 ? atoi(argv[1]) : 0, width = WIDTH, height = HEIGHT;
    if (count < 1)
        return 2;
    int is_float = !strcmp(argv[2], "float32x4");
    const char *symbol = is_float ? "_Z7advancePK6float4PS_ii" : "_Z7advancePK6uchar4PS_ii";
    size_t texel_bytes = is_float ? 4 * sizeof(float) : 4;
    size = texel_bytes * WIDTH * HEIGHT;
    char text[sizeof ptx + 64];
    snprintf(text, sizeof text, ptx, symbol, texel_bytes);

    use_primary_context(0);
    CUfunction kernel = load_kernel(text, symbol);
    with_body(kernel, advance);
    CUdeviceptr buffers[2];
    for (int i = 0; i < 2; i++)
        CHECK(cuMemAlloc(&buffers[i], size));
    upload(buffers[0]);
    double *times = calloc(count, sizeof *times);
    for (int i = 0; i < count; i++) {
        void *arguments[] = {&buffers[i % 2], &buffers[1 - i % 2], &width, &height};
        double start = seconds();
        CHECK(cuLaunchKernel(kernel, WIDTH / BLOCK, (HEIGHT + BLOCK - 1) / BLOCK, 1, BLOCK, BLOCK,
                             1, 0, NULL, arguments, NULL));
        CHECK(cuCtxSynchronize());
        times[i] = seconds() - start - in_body;
    }
    qsort(times, count, sizeof *times, ascending);
    printf("%.9f s a launch\n", times[count / 2]);
    free(times);
    return 0;
}
