// The same, optimised.
#include "kernel_buffers.cu"
