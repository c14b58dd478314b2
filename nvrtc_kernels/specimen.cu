// This is the module that the helper loads when it learns a profile (driver/specimens.h). The sizes
// of its variables tell their records apart, and its kernel reads the bytes of an array as they lie
// in memory. It serves where the driver cannot compile specimen.ptx, which has to say the same.

__device__ unsigned char specimen_0[404];
__constant__ unsigned char specimen_1[420];
__device__ unsigned char specimen_2[444];
__constant__ unsigned char specimen_3[476];

extern "C" __global__ void copy_bytes(unsigned char *to, const unsigned char *from,
                                      unsigned long long count)
{
    unsigned long long index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        to[index] = from[index];
}
