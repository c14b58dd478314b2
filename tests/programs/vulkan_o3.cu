// The same program, optimised.
#include "vulkan.cu"
