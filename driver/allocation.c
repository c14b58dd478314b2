/* This file asks the driver about pointers and arrays, either of which may have been freed. */
#include "allocation.h"

#include "arithmetic.h"

/* Memory that the program has mapped itself belongs to no context, and to no pool. */
static bool is_mapped_piece(CUdeviceptr address)
{
    unsigned type = 0;
    CUcontext context = NULL;
    CUmemoryPool pool = NULL;
    CUpointer_attribute attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                        CU_POINTER_ATTRIBUTE_CONTEXT,
                                        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE};
    void *answers[] = {&type, &context, &pool};
    return TD_CU(cuPointerGetAttributes, TD_COUNT(attributes), attributes, answers, address) ==
               CUDA_SUCCESS &&
           type == CU_MEMORYTYPE_DEVICE && !context && !pool;
}

void td_inspect_pointer(struct td_description *texture)
{
    unsigned type = 0, managed = 0, shareable = 0;
    CUmemoryPool pool = NULL;
    int device = 0;
    CUcontext context = NULL;
    CUdeviceptr range = 0;
    size_t range_size = 0;
    void *host = NULL;
    CUpointer_attribute attributes[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE,      CU_POINTER_ATTRIBUTE_IS_MANAGED,
        CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,   CU_POINTER_ATTRIBUTE_CONTEXT,
        CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, CU_POINTER_ATTRIBUTE_RANGE_SIZE,
        CU_POINTER_ATTRIBUTE_HOST_POINTER,     CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE,
        CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE,
    };
    void *answers[] = {&type,       &managed, &device,    &context, &range,
                       &range_size, &host,    &shareable, &pool};
    texture->storage = TD_STORAGE_FREED;
    texture->capacity = 0;
    if (TD_CU(cuPointerGetAttributes, TD_COUNT(attributes), attributes, answers,
              texture->address) != CUDA_SUCCESS ||
        !type)
        return;

    /*
     * A reserved range may be mapped in several pieces, or in part. A program may also have grown
     * its buffer by reserving the range that follows.
     */
    bool is_mapped = !context && !pool;
    CUdeviceptr end = texture->address, start = 0;
    size_t size = 0;
    do {
        if (TD_CU(cuMemGetAddressRange, &start, &size, end) != CUDA_SUCCESS)
            break;
        end = start + size;
    } while (end < range + range_size || (is_mapped && is_mapped_piece(end)));
    if (end == texture->address)
        return;

    texture->capacity = end - texture->address;
    texture->may_be_imported = !managed && !shareable && !pool;
    texture->storage = managed ? TD_STORAGE_MANAGED : TD_STORAGE_DEVICE;
    if (!managed && type == CU_MEMORYTYPE_HOST) {
        texture->storage = TD_STORAGE_HOST;
        texture->host_address = (uintptr_t)host;
    }
    if (texture->object == TD_OBJECT_POINTER && context) {
        texture->context = (uintptr_t)context;
        texture->device = device;
    }
}

bool td_find_level(struct td_request *request, const struct td_description *texture, unsigned level,
                   CUarray *array, CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    if (texture->address == request->dead_array)
        return false;
    /*
     * These calls may crash on a destroyed array. The plugin then reads which one it was, and sends
     * the request again with that as its `dead_array`.
     */
    request->array_in_use = texture->address;
    *array = td_pointer(texture->address);
    bool found = (texture->resource != TD_RESOURCE_MIPMAPPED_ARRAY ||
                  TD_CU(cuMipmappedArrayGetLevel, array, td_pointer(texture->address), level) ==
                      CUDA_SUCCESS) &&
                 TD_CU(cuArray3DGetDescriptor, descriptor, *array) == CUDA_SUCCESS;
    request->array_in_use = 0;
    return found;
}
