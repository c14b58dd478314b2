/*
 * sundries FILE: holds a scene, and what only the driver's records tell of, while it calls ready().
 * It runs on the stand-ins that keep records.
 */
#include "launching.h"

#include <stdio.h>

#define PIECE_BYTES ((size_t)2 << 20)
#define LATE_BYTES 64

static const char ptx[] = PTX_HEAD ".visible .global .b8 first[24];\n"
                                   ".visible .const .b8 second[40];\n" KERNEL_OF_3("copy_late");

struct scene scene;
CUdeviceptr variable;
/* Work that is queued on a non-blocking stream fills the first with 7s. */
CUtexObject late, imported;

void ready(void);

void ready(void)
{
}

static CUtexObject texture_over(CUdeviceptr address)
{
    CUtexObject texture;
    CUDA_RESOURCE_DESC resource = {
        .resType = CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {address, CU_AD_FORMAT_UNSIGNED_INT8, 1, LATE_BYTES}};
    CHECK(cuTexObjectCreate(&texture, &resource, &(CUDA_TEXTURE_DESC){0}, NULL));
    return texture;
}

static CUdeviceptr import_memory(void)
{
    CUexternalMemory memory;
    CUdeviceptr address;
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC file = {.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                             .size = PIECE_BYTES};
    CHECK(cuImportExternalMemory(&memory, &file));
    CHECK(cuExternalMemoryGetMappedBuffer(&address, memory,
                                          &(CUDA_EXTERNAL_MEMORY_BUFFER_DESC){.size = LATE_BYTES}));
    return address;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    use_primary_context(0);
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr from, to;
    size_t bytes = LATE_BYTES;
    CHECK(cuModuleLoadData(&module, ptx));
    CHECK(cuModuleGetFunction(&kernel, module, "copy_late"));
    CHECK(cuModuleGetGlobal(&variable, &(size_t){0}, module, "second"));
    CHECK(cuMemAlloc(&from, bytes));
    CHECK(cuMemAlloc(&to, bytes));
    CHECK(cuMemsetD8(from, 7, bytes));
    late = texture_over(to);
    imported = texture_over(import_memory());
    scene = scene_load(argv[1]);
    LAUNCH(kernel, new_stream(CU_STREAM_NON_BLOCKING), &to, &from, &bytes);
    ready();
    if (scene_verify(&scene))
        return 1;
    puts("OK");
    return 0;
}
