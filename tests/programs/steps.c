/*
 * steps COUNT [NAN_STEP [SIDE]]: a simulation without kernels. Step n rewrites the first n texels
 * of `state`, and appends what it uploaded to frames.raw.
 */
#include "scene.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

CUtexObject state;
float *expected;
int side = 16;
static CUarray array;

void ready(void);
void step_done(int step);

void ready(void)
{
}

void step_done(int step)
{
    (void)step;
}

static void create(void)
{
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        .Width = side, .Height = side, .Format = CU_AD_FORMAT_FLOAT, .NumChannels = 1};
    CHECK(cuArray3DCreate(&array, &shape));
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = array};
    CUDA_TEXTURE_DESC sampler = {
        .addressMode = {CU_TR_ADDRESS_MODE_CLAMP, CU_TR_ADDRESS_MODE_CLAMP}};
    CHECK(cuTexObjectCreate(&state, &resource, &sampler, NULL));
}

static void upload(void)
{
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = expected,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = array,
                          .WidthInBytes = side * sizeof(float),
                          .Height = side,
                          .Depth = 1};
    CHECK(cuMemcpy3D(&copy));
    CHECK(cuCtxSynchronize());
}

static void advance(int step, int nan_step)
{
    for (int i = 0; i < step; i++)
        expected[i] += 1;
    if (step == nan_step)
        expected[side * side - 1] = NAN;
    upload();
    step_done(step);
}

int main(int argc, char **argv)
{
    int count = atoi(argv[1]);
    int nan_step = argc > 2 ? atoi(argv[2]) : -1;
    side = argc > 3 ? atoi(argv[3]) : side;
    size_t texels = (size_t)side * side;
    expected = malloc(texels * sizeof(float));
    for (size_t i = 0; i < texels; i++)
        expected[i] = (float)(i * 7919 % 251);

    use_primary_context(0);
    create();
    upload();
    ready();
    FILE *frames = fopen("frames.raw", "wb");
    for (int step = 0; step < count; step++) {
        advance(step, nan_step);
        fwrite(expected, sizeof(float), texels, frames);
    }
    if (fclose(frames))
        return 1;
    puts("OK");
    return 0;
}
