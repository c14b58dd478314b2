/* Loads the kernels of stages.cuh, on a GPU or on the stand-in. */
#ifndef KERNELS_H
#define KERNELS_H

#include "bugs.h"
#include "scene.h"

enum kernel {
    DECODE,
    BLUR,
    EDGES,
    INK,
    ENCODE,
    SHRINK,
    CRASH,
    KERNEL_COUNT
};

void load_kernels(enum bug bug, CUfunction functions[KERNEL_COUNT]);

#endif
