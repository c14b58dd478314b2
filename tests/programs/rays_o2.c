/*
 * rays_o2 LIBRARY ABI FUNCTIONS POSITION: calls optixLaunch as OptiX's inline stub does, at this
 * position in a table of so many functions. In each of three frames a kernel writes the parameter
 * block, and the launch copies the frame's number, from 1, into an image.
 */
#include "launching.h"

#include <stdio.h>
#include <stdlib.h>

#define FRAMES 3
#define MOST_FUNCTIONS 64

typedef int (*launcher)(void *, CUstream, CUdeviceptr, size_t, const void *, unsigned, unsigned,
                        unsigned);
static launcher table[MOST_FUNCTIONS];

int main(int argc, char **argv)
{
    int (*query)(long, unsigned, void *, void *, void *, size_t);
    void *library = argc == 5 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library)
        return 2;
    use_primary_context(0);
    *(void **)&query = dlsym(library, "optixQueryFunctionTable");
    if (query(strtol(argv[2], NULL, 10), 0, NULL, NULL, table,
              strtol(argv[3], NULL, 10) * sizeof *table))
        return 1;
    CUfunction upload = load_kernel(PTX_HEAD KERNEL_OF_3("copy_block"), "copy_block");
    CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
    unsigned char seen[64];
    struct {
        CUdeviceptr image, source;
        size_t size;
    } block = {.size = sizeof seen};
    CUdeviceptr staged, parameters;
    size_t block_bytes = sizeof block;
    CHECK(cuMemAlloc(&block.image, block.size));
    CHECK(cuMemsetD8(block.image, 0, block.size));
    CHECK(cuMemAlloc(&staged, block_bytes));
    CHECK(cuMemAlloc(&parameters, block_bytes));
    for (int frame = 1; frame <= FRAMES; frame++) {
        CHECK(cuMemAlloc(&block.source, block.size));
        CHECK(cuMemsetD8(block.source, frame, block.size));
        CHECK(cuMemcpyHtoD(staged, &block, block_bytes));
        LAUNCH(upload, stream, &parameters, &staged, &block_bytes);
        if (table[strtol(argv[4], NULL, 10)](NULL, stream, parameters, block_bytes, NULL, 16, 4, 1))
            return 1;
        CHECK(cuStreamSynchronize(stream));
        CHECK(cuMemcpyDtoH(seen, block.image, block.size));
        if (seen[0] != frame)
            return 1;
    }
    return puts("OK") < 0;
}
