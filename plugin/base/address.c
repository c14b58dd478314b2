#include "td_base.h"

/* Linux puts a program, its heap, its stack and what it maps in this range, and so does CUDA. */
#define LOWEST_ADDRESS 0x500000000000U
#define HIGHEST_ADDRESS 0x7fffffffffffU

bool td_seems_an_address(uint64_t word)
{
    return word >= LOWEST_ADDRESS && word <= HIGHEST_ADDRESS;
}
