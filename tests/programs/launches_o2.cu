// The same, optimised.
#include "launches.cu"
