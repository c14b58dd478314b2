/* Makes ten million calls, and prints its peak memory in KiB after one million and at the end. */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_resident(void)
{
    char line[256];
    FILE *status = fopen("/proc/self/status", "r");
    while (status && fgets(line, sizeof line, status))
        if (!strncmp(line, "VmHWM:", 6))
            printf("%ld\n", strtol(line + 6, NULL, 10));
    if (status)
        fclose(status);
}

int main(void)
{
    use_primary_context(0);
    for (int round = 1; round <= 2000000; round++) {
        CUarray array;
        CUtexObject texture;
        CHECK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){1, 0, CU_AD_FORMAT_SIGNED_INT32, 1}));
        CHECK(cuMemcpyHtoA(array, 0, &round, sizeof round));
        CHECK(cuTexObjectCreate(&texture, &(CUDA_RESOURCE_DESC){.res.array.hArray = array},
                                &(CUDA_TEXTURE_DESC){0}, NULL));
        CHECK(cuTexObjectDestroy(texture));
        CHECK(cuArrayDestroy(array));
        if (round == 200000 || round == 2000000)
            print_resident();
    }
}
