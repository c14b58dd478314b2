/*
 * The stand-in runs no GPU code, so a program may give a kernel a body that runs on the host. No
 * real driver has standin_give_body: a program that finds it with dlsym is on the stand-in.
 *
 * A kernel's twin runs the same body. For it, the body says what each site of the kernel's PTX
 * does, and the stand-in fills in the notes. support/sites.h has PTX for sites, which are numbered
 * from 0 in the order of the text.
 */
#ifndef BODY_H
#define BODY_H

#include <cuda.h>
#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

/* The packed texels of an array. */
struct standin_texels {
    unsigned char *bytes;
    size_t row_bytes;
};

/* A thread's place in the whole grid: blockIdx * blockDim + threadIdx. */
struct standin_thread {
    unsigned x, y, z;
};

/* Where a texture or a surface is accessed. What the site's instruction lacks is ignored. */
struct standin_coordinates {
    double x, y, z, layer, level;
    double along_x[2], along_y[2]; /* the two gradients, each with its change of x and of y */
};

struct standin_launch {
    const CUDA_KERNEL_NODE_PARAMS *kernel;
    /* These say where the host finds device memory, and the array of a texture or a surface. */
    void *(*memory)(CUdeviceptr address);
    struct standin_texels (*texels)(unsigned long long handle);
    /* These say that a thread has run a site. They do nothing unless this is a twin's launch. */
    void (*use_handle)(unsigned site, struct standin_thread thread, unsigned long long handle,
                       struct standin_coordinates at);
    void (*use_address)(unsigned site, struct standin_thread thread, CUdeviceptr address);
    /* This ends the kernel with a fault, once the body returns. Every later call then fails. */
    void (*crash)(void);
    bool is_twin;
};

/* It is called once for a whole launch, after the earlier work of its stream. */
typedef void standin_body(const struct standin_launch *launch);

__attribute__((visibility("default"))) void standin_give_body(CUfunction function,
                                                              standin_body *body);

/* On a GPU this does nothing, and the kernel runs its PTX. */
static inline CUfunction with_body(CUfunction kernel, standin_body *body)
{
    __typeof__(standin_give_body) *give;
    void *symbol = dlsym(RTLD_DEFAULT, "standin_give_body");
    memcpy(&give, &symbol, sizeof symbol);
    if (give)
        give(kernel, body);
    return kernel;
}

#endif
