// late_writes STREAM: stops in ready() just after each of three launches, whose kernel takes a
// quarter of a second to fill a buffer. STREAM is "default" or "non-blocking".
#include "case.h"

#include <cstring>

constexpr int COUNT = 64;
int *values;

__global__ void fill_slowly(int *out, int value)
{
    for (int i = 0; i < COUNT; i++) {
        for (int nap = 0; nap < 8; nap++)
            __nanosleep(500000);
        out[i] = value;
    }
}

extern "C" __attribute__((noinline)) void ready()
{
    asm("");
}

int main(int, char **argv)
{
    cudaStream_t stream = nullptr;
    int last = 0;
    if (std::strcmp(argv[1], "default") != 0)
        TRY(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    TRY(cudaMalloc(&values, COUNT * sizeof *values));
    for (int value = 1; value <= 3; value++) {
        fill_slowly<<<1, 1, 0, stream>>>(values, value);
        ready();
        TRY(cudaStreamSynchronize(stream));
    }
    TRY(cudaMemcpy(&last, values + COUNT - 1, sizeof last, cudaMemcpyDeviceToHost));
    return verdict(last == 3);
}
