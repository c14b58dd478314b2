/* Threads that do nothing but call the Driver API. It needs no kernel, so the stand-in runs it. */
#include "pulse.h"

#include <string.h>

#define ROW 4096
#define ROWS 16

static void do_round(int thread, uint64_t round)
{
    char sent[ROW * ROWS], back[ROW * ROWS];
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_PITCH2D,
                                   .res.pitch2D = {0, CU_AD_FORMAT_FLOAT, 1, ROW / 4, ROWS, ROW}};
    CUdeviceptr *memory = &resource.res.pitch2D.devPtr;
    CUtexObject texture = 0;
    memset(sent, (int)(round * MOST_THREADS) + thread, sizeof sent);
    CHECK(cuMemAlloc(memory, sizeof sent));
    CHECK(cuMemcpyHtoD(*memory, sent, sizeof sent));
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    CHECK(cuMemcpyDtoH(back, *memory, sizeof back));
    EXPECT(!memcmp(sent, back, sizeof sent));
    CHECK(cuTexObjectDestroy(texture));
    CHECK(cuMemFree(*memory));
}
