// The same, optimised.
#include "accesses.cu"
