/*
 * The stand-in runs no GPU code, so a program may give a kernel a body that runs on the host. No
 * real driver has standin_give_body: a program that finds it with dlsym is on the stand-in.
 */
#ifndef BODY_H
#define BODY_H

#include <cuda.h>

/* The packed texels of an array. */
struct standin_texels {
    unsigned char *bytes;
    size_t row_bytes;
};

struct standin_launch {
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    /* These say where the host finds device memory, and the array of a texture or a surface. */
    void *(*memory)(CUdeviceptr address);
    struct standin_texels (*texels)(unsigned long long handle);
};

/* It is called once for a whole launch, after the earlier work of its stream. */
typedef void standin_body(const struct standin_launch *launch);

__attribute__((visibility("default"))) void standin_give_body(CUfunction function,
                                                              standin_body *body);

#endif
