/* What the two units of the separately compiled program share. */
#ifndef UNITS_H
#define UNITS_H

#include "../case.h"

constexpr int side = 64, taps = 5;

extern __constant__ float weights[taps];
extern __device__ unsigned visits;

/* Both units launch this, so the linker has two copies to choose from. */
template <typename Value> __global__ void add_to(Value *values, Value step)
{
    values[blockIdx.x * side + threadIdx.x] += step;
}

void set_weights(float *out);

#endif
