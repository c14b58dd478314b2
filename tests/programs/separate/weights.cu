// This unit defines the variables that main.cu uses, and has a static and a string of its own.
#include "units.h"

__constant__ float weights[taps];
__device__ unsigned visits;
static __device__ int own = 200;

__global__ void report_weights(float *out)
{
    *out = weights[1];
    printf("weights.cu has %d\n", own++);
}

void set_weights(float *out)
{
    const float values[taps] = {0.07f, 0.23f, 0.4f, 0.23f, 0.07f};
    TRY(cudaMemcpyToSymbol(weights, values, sizeof values));
    report_weights<<<1, 1>>>(out);
    add_to<<<side, side>>>(out, 0.25f);
    TRY(cudaDeviceSynchronize());
}
