/*
 * Memory that another API lends: graphics resources (see graphics.h) and external memory. A
 * resource keeps its array or its address from one mapping to the next, as the real driver's does.
 */
#include "standin.h"

#include "../support/graphics.h"

struct CUgraphicsResource_st {
    bool is_registered, is_mapped;
    CUmipmappedArray image;
    CUdeviceptr buffer;
    size_t size;
};

static CUresult register_new(CUgraphicsResource *resource, struct CUgraphicsResource_st made)
{
    *resource = must_allocate(sizeof made);
    made.is_registered = true;
    **resource = made;
    return CUDA_SUCCESS;
}

CUresult cuGraphicsGLRegisterImage(CUgraphicsResource *resource, unsigned image, unsigned target,
                                   unsigned flags)
{
    (void)target, (void)flags;
    struct CUgraphicsResource_st made = {0};
    CUDA_ARRAY3D_DESCRIPTOR shape = {
        image, image, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    TRY(cuMipmappedArrayCreate(&made.image, &shape, 1));
    return register_new(resource, made);
}

CUresult cuGraphicsGLRegisterBuffer(CUgraphicsResource *resource, unsigned buffer, unsigned flags)
{
    (void)flags;
    struct CUgraphicsResource_st made = {.size = buffer};
    TRY(allocate_memory(MEMORY_IMPORTED, made.size, &made.buffer));
    return register_new(resource, made);
}

/* EGL's images need no mapping. */
CUresult cuGraphicsEGLRegisterImage(CUgraphicsResource *resource, size_t image, unsigned flags)
{
    TRY(cuGraphicsGLRegisterImage(resource, image, 0, flags));
    (*resource)->is_mapped = true;
    return CUDA_SUCCESS;
}

static CUresult check_resource(CUgraphicsResource resource, bool must_be_mapped)
{
    if (!resource || !resource->is_registered)
        return CUDA_ERROR_INVALID_HANDLE;
    if (resource->is_mapped == must_be_mapped)
        return CUDA_SUCCESS;
    return must_be_mapped ? CUDA_ERROR_NOT_MAPPED : CUDA_ERROR_ALREADY_MAPPED;
}

static CUresult set_mapped(unsigned count, CUgraphicsResource *resources, bool is_mapped)
{
    ENTER_CONTEXT(context);
    for (unsigned i = 0; i < count; i++)
        TRY(check_resource(resources[i], !is_mapped));
    for (unsigned i = 0; i < count; i++)
        resources[i]->is_mapped = is_mapped;
    return CUDA_SUCCESS;
}

CUresult cuGraphicsMapResources(unsigned count, CUgraphicsResource *resources, CUstream stream)
{
    (void)stream;
    return set_mapped(count, resources, true);
}

CUresult cuGraphicsUnmapResources(unsigned count, CUgraphicsResource *resources, CUstream stream)
{
    (void)stream;
    return set_mapped(count, resources, false);
}

CUresult cuGraphicsResourceGetMappedMipmappedArray(CUmipmappedArray *image,
                                                   CUgraphicsResource resource)
{
    TRY(check_resource(resource, true));
    *image = resource->image;
    return *image ? CUDA_SUCCESS : CUDA_ERROR_NOT_MAPPED_AS_ARRAY;
}

CUresult cuGraphicsSubResourceGetMappedArray(CUarray *array, CUgraphicsResource resource,
                                             unsigned index, unsigned level)
{
    CUmipmappedArray image;
    TRY(cuGraphicsResourceGetMappedMipmappedArray(&image, resource));
    REQUIRE(!index);
    return cuMipmappedArrayGetLevel(array, image, level);
}

CUresult cuGraphicsResourceGetMappedEglFrame(struct shared_frame *frame,
                                             CUgraphicsResource resource, unsigned index,
                                             unsigned level)
{
    *frame = (struct shared_frame){.plane_count = 1, .channels = 1};
    return cuGraphicsSubResourceGetMappedArray(frame->planes, resource, index, level);
}

CUresult cuGraphicsResourceGetMappedPointer(CUdeviceptr *address, size_t *size,
                                            CUgraphicsResource resource)
{
    TRY(check_resource(resource, true));
    *address = resource->buffer;
    if (size)
        *size = resource->size;
    return *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_MAPPED_AS_POINTER;
}

CUresult cuGraphicsUnregisterResource(CUgraphicsResource resource)
{
    TRY(check_resource(resource, resource && resource->is_mapped));
    resource->is_registered = false;
    return resource->image ? cuMipmappedArrayDestroy(resource->image) : cuMemFree(resource->buffer);
}

/* The handle of external memory is its size. */
CUresult cuImportExternalMemory(CUexternalMemory *memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *file)
{
    TELL(stumble, "imports");
    *memory = (CUexternalMemory)file->size;
    return CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer)
{
    REQUIRE(buffer->offset + buffer->size <= (size_t)memory);
    return allocate_memory(MEMORY_IMPORTED, buffer->size, address);
}

CUresult
cuExternalMemoryGetMappedMipmappedArray(CUmipmappedArray *image, CUexternalMemory memory,
                                        const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *shape)
{
    REQUIRE(memory);
    return cuMipmappedArrayCreate(image, &shape->arrayDesc, shape->numLevels);
}

CUresult cuDestroyExternalMemory(CUexternalMemory memory)
{
    REQUIRE(memory);
    return CUDA_SUCCESS;
}
