/*
 * tally_o2 COUNT ENDING [ordered]: launches `even` and `odd` by turns, COUNT times each, and then a
 * writer and a reader of one texture in two streams. It prints how often the first part was stopped
 * and what a launch took there, and ends by "return", "_exit", "abort" or "kill".
 */
#include "launching.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define WRITER "_Z6writerPf"
#define READER "_Z6readery"

static const char ptx[] =
    PTX_HEAD KERNEL_OF_2("even") KERNEL_OF_2("odd") KERNEL_OF_1(WRITER) KERNEL_OF_1(READER);

static long stops(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

static double nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    use_primary_context(0);
    CUfunction even = load_kernel(ptx, "even"), odd = load_kernel(ptx, "odd");
    CUfunction writer = load_kernel(ptx, WRITER), reader = load_kernel(ptx, READER);
    CUstream first = new_stream(CU_STREAM_NON_BLOCKING),
             second = new_stream(CU_STREAM_NON_BLOCKING);
    CUDA_RESOURCE_DESC resource = {
        .resType = CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {.format = CU_AD_FORMAT_FLOAT, .numChannels = 1, .sizeInBytes = 64}};
    CUdeviceptr *memory = &resource.res.linear.devPtr;
    CUtexObject texture;
    CHECK(cuMemAlloc(memory, resource.res.linear.sizeInBytes));
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    long count = strtol(argv[1], NULL, 10), stopped = -stops();
    double start = nanoseconds();
    for (long i = 0; i < count; i++) {
        LAUNCH(even, first, memory, &i); /* the even launch */
        LAUNCH(odd, first, memory, &i);
    }
    printf("%ld stops, %.0f ns a launch\n", stopped + stops(),
           (nanoseconds() - start) / (2 * (double)count));
    LAUNCH(writer, first, memory);
    if (argc > 3)
        CHECK(cuStreamSynchronize(first));
    LAUNCH(reader, second, &texture);
    CHECK(cuCtxSynchronize());
    CHECK(cuTexObjectDestroy(texture));
    CHECK(cuMemFree(*memory));
    if (puts("OK") < 0 || fflush(stdout))
        return 1;
    if (!strcmp(argv[2], "_exit"))
        _exit(0);
    return strcmp(argv[2], "return") ? raise(strcmp(argv[2], "kill") ? SIGABRT : SIGKILL) : 0;
}
