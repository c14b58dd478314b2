/* This file finds the GPU for a replica, and allocates the replica in its primary context. */
#include "replica.h"

#include "arithmetic.h"
#include "translate.h"
#include "workspace.h"

#include <string.h>

#define MOST_GPUS 64
#define LEAST_FREE_BYTES ((size_t)4 << 30)

/* These are the helper's contexts by device, or NULL. Each takes some hundreds of megabytes. */
static CUcontext contexts[MOST_GPUS];

bool td_gpus_have_room(void)
{
    for (CUdevice device = 0; device < MOST_GPUS; device++) {
        size_t available = 0, total = 0;
        if (contexts[device] &&
            (TD_CU(cuCtxSetCurrent, contexts[device]) || TD_CU(cuMemGetInfo, &available, &total) ||
             available < td_max(LEAST_FREE_BYTES, total / 2)))
            return false;
    }
    return true;
}

void td_leave_gpus(void)
{
    for (CUdevice device = 0; device < MOST_GPUS; device++)
        if (contexts[device])
            TD_CU(cuDevicePrimaryCtxReset, device);
}

/*
 * The driver carves small allocations out of blocks, and gives a block back to the operating system
 * when the last of them is freed. A tiny array and buffer that stay for good spare each replica
 * that round trip.
 */
static void keep_blocks_allocated(void)
{
    CUDA_ARRAY3D_DESCRIPTOR tiny = {1, 1, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CUarray array = NULL;
    CUdeviceptr memory = 0;
    TD_CU(cuArray3DCreate, &array, &tiny);
    TD_CU(cuMemAlloc, &memory, 1);
}

static bool is_of_architecture(CUdevice device, uint32_t architecture)
{
    int major = 0, minor = 0;
    TD_CU(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    TD_CU(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return (uint32_t)(major * 10 + minor) == architecture;
}

/* Finds the program's GPU by its UUID. Failing that, `any_gpu` allows one of its architecture. */
static bool find_gpu(struct td_request *request, CUdevice *found)
{
    int devices = 0;
    bool started = TD_CALL(request, cuInit, 0) && TD_CALL(request, cuDeviceGetCount, &devices);
    *found = -1;
    for (CUdevice device = 0; device < devices && device < MOST_GPUS; device++) {
        CUuuid uuid;
        if (!TD_CALL(request, cuDeviceGetUuid_v2, &uuid, device))
            return false;
        if (!memcmp(&uuid, request->gpu.uuid, sizeof uuid) ||
            (*found < 0 && request->any_gpu &&
             is_of_architecture(device, request->gpu.architecture)))
            *found = device;
    }
    if (*found < 0 && request->any_gpu)
        return td_fail(request,
                       "fetching and decoding need a GPU like the program's (sm_%u), and this "
                       "machine has none; a .raw or .dds file takes the stored bytes",
                       request->gpu.architecture);
    return started && (*found >= 0 ||
                       td_fail(request, "the program's GPU is not in the debugger's machine, so it "
                                        "takes no replica; use --live"));
}

/* Makes that GPU's primary context current, and puts it in the request. */
static bool enter_gpu(struct td_request *request)
{
    CUdevice device = 0;
    CUcontext context = NULL;
    if (!find_gpu(request, &device))
        return false;
    CUresult result = TD_CU(cuDevicePrimaryCtxRetain, &context, device);
    if (result == CUDA_ERROR_DEVICE_UNAVAILABLE)
        return td_fail(request, "the GPU is in exclusive mode and takes no replica; use --live at "
                                "a stop where it is idle");
    request->context = (uintptr_t)context;
    if (!td_check(request, "cuDevicePrimaryCtxRetain", result) ||
        !TD_CALL(request, cuCtxSetCurrent, context))
        return false;
    if (!contexts[device])
        keep_blocks_allocated();
    contexts[device] = context;
    return true;
}

static bool allocate(struct td_request *request, struct td_description *texture)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = td_array_to_driver(texture);
    CUarray array = NULL;
    CUmipmappedArray mipmapped = NULL;
    CUdeviceptr memory = 0;
    bool made = false;
    if (texture->resource == TD_RESOURCE_ARRAY) {
        made = TD_CALL(request, cuArray3DCreate, &array, &descriptor);
        texture->address = (uintptr_t)array;
    } else if (texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY) {
        made = TD_CALL(request, cuMipmappedArrayCreate, &mipmapped, &descriptor,
                       texture->stored.levels);
        texture->address = (uintptr_t)mipmapped;
    } else {
        made = TD_CALL(request, cuMemAlloc, &memory,
                       td_multiply(texture->pitch, texture->stored.height));
        texture->address = memory;
    }
    return made;
}

bool td_op_create(struct td_request *request)
{
    struct td_workspace *workspace = NULL;
    if (!enter_gpu(request) || !td_workspace_find(request, &workspace) ||
        !allocate(request, &request->texture))
        return false;
    request->texture.context = request->context;
    return true;
}

bool td_op_destroy(struct td_request *request)
{
    uint64_t address = request->texture.address;
    if (request->texture.resource == TD_RESOURCE_ARRAY)
        return TD_CALL(request, cuArrayDestroy, td_pointer(address));
    if (request->texture.resource == TD_RESOURCE_MIPMAPPED_ARRAY)
        return TD_CALL(request, cuMipmappedArrayDestroy, td_pointer(address));
    return TD_CALL(request, cuMemFree, address);
}
