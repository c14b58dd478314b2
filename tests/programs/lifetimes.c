/*
 * lifetimes [COMMAND]: makes mistakes through the Driver API, each on a marked line, and then has a
 * shell run COMMAND. It fails if it can see the recorder in its environment.
 */
#include "fetching.h"

#include <stdio.h>
#include <stdlib.h>

static const char ptx[] = PTX_HEAD KERNEL_WITH_SITES("_Z4bluryPfm", PARAMETERS_3, SITE_FETCH_2D);
static CUfunction blur;
static float texels[8][16];
static CUdeviceptr out;
CUtexObject texture, stale, unmade, blank;
CUarray array, late;

static void ready(void)
{
}

static void launch(CUtexObject handle, size_t count)
{
    CHECK(cuLaunchKernel(blur, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&handle, &out, &count}, NULL));
}

static CUtexObject texture_over(CUarray memory)
{
    CUtexObject made;
    CUDA_RESOURCE_DESC resource = {.res.array.hArray = memory};
    CHECK(cuTexObjectCreate(&made, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return made;
}

int main(int argc, char **argv)
{
    CUmodule module;
    CUarray scratch;
    const CUDA_ARRAY_DESCRIPTOR shape = {16, 8, CU_AD_FORMAT_FLOAT, 1};
    CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .srcHost = texels,
                          .srcPitch = sizeof *texels,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .WidthInBytes = sizeof *texels,
                          .Height = 8};
    for (int i = 0; i < 8 * 16; i++)
        texels[i / 16][i % 16] = (float)i;
    use_primary_context(0);
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&blur, module, "_Z4bluryPfm"));
    with_body(blur, fetch_first_texel);
    CHECK(cuMemAlloc(&out, 4096));        /* buffer */
    CHECK(cuArrayCreate(&array, &shape)); /* array */
    copy.dstArray = array;
    for (int i = 0; i < 3; i++)
        CHECK(cuMemcpy2D(&copy)); /* upload */

    stale = texture_over(array); /* first */
    launch(stale, 0);            /* fine */
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(stale)); /* destroy */
    texture = texture_over(array);    /* second */
    launch(texture, stale);
    for (int i = 0; i < 5; i++)
        launch(stale, 0); /* stale */

    CHECK(cuArrayCreate(&scratch, &shape));
    blank = texture_over(scratch); /* blank */
    launch(blank, 0);              /* unwritten */
    CHECK(cuCtxSynchronize());

    CUDA_RESOURCE_DESC pitched = {CU_RESOURCE_TYPE_PITCH2D,
                                  .res.pitch2D = {out, CU_AD_FORMAT_FLOAT, 1, 10, 10, 40}};
    if (!cuTexObjectCreate(&unmade, &pitched, &(CUDA_TEXTURE_DESC){0}, NULL)) /* pitch */
        return 1;
    CHECK(cuArrayCreate(&late, &shape));
    copy.dstArray = late;
    CHECK(cuMemcpy2DAsync(&copy, NULL));
    ready();
    CHECK(cuArrayDestroy(late));
    if (getenv("LD_PRELOAD") || (argc > 1 && system(argv[1]))) /* NOLINT(cert-env33-c) */
        return 1;
    return puts("OK") < 0;
}
