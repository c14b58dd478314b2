/* survivors MADE KEPT: makes many textures, and destroys all but the first and last KEPT / 2. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>

CUtexObject *handles;

void ready(void)
{
}

int main(int argc, char **argv)
{
    int made = atoi(argv[argc - 2]), kept = atoi(argv[argc - 1]);
    handles = calloc(made, sizeof *handles);
    CUDA_ARRAY3D_DESCRIPTOR array = {16, 16, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampler = {0};
    use_primary_context(0);
    CHECK(cuArray3DCreate(&resource.res.array.hArray, &array));
    for (int i = 0; i < made; i++)
        CHECK(cuTexObjectCreate(&handles[i], &resource, &sampler, NULL));
    for (int i = kept / 2; i < made - kept / 2; i++)
        CHECK(cuTexObjectDestroy(handles[i]));
    ready();
    CHECK(cuTexObjectDestroy(handles[made - 1]));
    puts("OK");
}
