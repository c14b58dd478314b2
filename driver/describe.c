/*
 * This file asks the driver about a handle of any kind, and makes a td_description of the answers.
 * It also lists a context's textures and surfaces.
 */
#include "allocation.h"
#include "arithmetic.h"
#include "operations.h"
#include "translate.h"

#include <string.h>

static const CUDA_RESOURCE_VIEW_DESC no_view;

static void describe_array(struct td_request *request, struct td_description *texture,
                           enum td_resource resource, void *handle)
{
    CUarray array = NULL;
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    texture->resource = resource;
    texture->address = (uintptr_t)handle;
    texture->storage = TD_STORAGE_FREED;
    if (!td_find_level(request, texture, 0, &array, &descriptor))
        return;
    texture->first_array = (uintptr_t)array;
    td_array_from_driver(&descriptor, texture);
    for (unsigned i = 0; texture->stored.format.type >= TD_TYPE_NV12 && i < TD_MOST_PLANES; i++) {
        CUarray plane = NULL;
        TD_CU(cuArrayGetPlane, &plane, array, i);
        texture->planes[i] = (uintptr_t)plane;
    }
    if (resource != TD_RESOURCE_MIPMAPPED_ARRAY)
        return;
    /* No call gives the number of levels. */
    struct td_layout *stored = &texture->stored;
    uint32_t longest = td_max(stored->width, td_max(stored->height, stored->depth));
    while (longest >> stored->levels &&
           td_find_level(request, texture, stored->levels, &array, &descriptor))
        stored->levels++;
}

static void describe_memory(struct td_description *texture, enum td_resource resource,
                            CUdeviceptr address, unsigned format, unsigned channels)
{
    td_memory_from_driver(resource, address, format, channels, texture);
    td_inspect_pointer(texture);
}

static void describe_resource(struct td_request *request, struct td_description *texture,
                              const CUDA_RESOURCE_DESC *resource)
{
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        describe_array(request, texture, TD_RESOURCE_ARRAY, resource->res.array.hArray);
        break;
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        describe_array(request, texture, TD_RESOURCE_MIPMAPPED_ARRAY,
                       resource->res.mipmap.hMipmappedArray);
        break;
    case CU_RESOURCE_TYPE_LINEAR:
        /* The plugin, which knows the size of a texel, works out the width. */
        describe_memory(texture, TD_RESOURCE_LINEAR, resource->res.linear.devPtr,
                        resource->res.linear.format, resource->res.linear.numChannels);
        texture->pitch = resource->res.linear.sizeInBytes;
        break;
    default:
        describe_memory(texture, TD_RESOURCE_PITCH2D, resource->res.pitch2D.devPtr,
                        resource->res.pitch2D.format, resource->res.pitch2D.numChannels);
        texture->stored.width = resource->res.pitch2D.width;
        texture->stored.height = resource->res.pitch2D.height;
        texture->pitch = resource->res.pitch2D.pitchInBytes;
    }
}

/*
 * Describes a texture or a surface. The two share one numbering, so each is tried in turn. Returns
 * CUDA_ERROR_INVALID_VALUE if the handle is neither.
 */
static CUresult describe_handle(struct td_request *request, struct td_description *texture)
{
    /* Once the array has been destroyed, the driver succeeds without setting the type. */
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY};
    CUDA_TEXTURE_DESC sampler;
    CUDA_RESOURCE_VIEW_DESC view;
    texture->object = TD_OBJECT_TEXTURE;
    CUresult result = TD_CU(cuTexObjectGetResourceDesc, &resource, texture->handle);
    if (result == CUDA_ERROR_INVALID_VALUE) {
        texture->object = TD_OBJECT_SURFACE;
        result = TD_CU(cuSurfObjectGetResourceDesc, &resource, texture->handle);
    }
    if (result != CUDA_SUCCESS)
        return result;
    view = no_view;
    if (texture->object == TD_OBJECT_TEXTURE) {
        if ((result = TD_CU(cuTexObjectGetTextureDesc, &sampler, texture->handle)))
            return result;
        TD_CU(cuTexObjectGetResourceViewDesc, &view, texture->handle);
        texture->has_sampler = true;
        texture->sampler = td_sampler_from_driver(&sampler);
    }
    describe_resource(request, texture, &resource);
    td_view_from_driver(&view, texture);
    return CUDA_SUCCESS;
}

static bool describe_texture_reference(struct td_request *request, struct td_description *texture)
{
    CUtexref reference = td_pointer(texture->handle);
    CUDA_TEXTURE_DESC sampler;
    int anisotropy = 0;
    memset(&sampler, 0, sizeof sampler);
    if (TD_CU(cuTexRefGetFlags, &sampler.flags, reference) != CUDA_SUCCESS)
        return td_refuse(request, TD_STATUS_NOT_FOUND);
    for (int axis = 0; axis < 3; axis++)
        TD_CU(cuTexRefGetAddressMode, &sampler.addressMode[axis], reference, axis);
    TD_CU(cuTexRefGetFilterMode, &sampler.filterMode, reference);
    TD_CU(cuTexRefGetMaxAnisotropy, &anisotropy, reference);
    TD_CU(cuTexRefGetMipmapFilterMode, &sampler.mipmapFilterMode, reference);
    TD_CU(cuTexRefGetMipmapLevelBias, &sampler.mipmapLevelBias, reference);
    TD_CU(cuTexRefGetMipmapLevelClamp, &sampler.minMipmapLevelClamp, &sampler.maxMipmapLevelClamp,
          reference);
    sampler.maxAnisotropy = anisotropy;
    texture->has_sampler = true;
    texture->sampler = td_sampler_from_driver(&sampler);
    texture->sampler.border_known =
        TD_CU(cuTexRefGetBorderColor, texture->sampler.border, reference) == CUDA_SUCCESS;

    CUmipmappedArray mipmapped = NULL;
    CUarray array = NULL;
    CUdeviceptr address = 0;
    CUarray_format format = 0;
    int channels = 0;
    if (!TD_CU(cuTexRefGetMipmappedArray, &mipmapped, reference) && mipmapped)
        describe_array(request, texture, TD_RESOURCE_MIPMAPPED_ARRAY, mipmapped);
    else if (!TD_CU(cuTexRefGetArray, &array, reference) && array)
        describe_array(request, texture, TD_RESOURCE_ARRAY, array);
    else if (!TD_CU(cuTexRefGetAddress, &address, reference) && address &&
             !TD_CU(cuTexRefGetFormat, &format, &channels, reference))
        describe_memory(texture, TD_RESOURCE_LINEAR, address, format, channels);
    else
        return td_fail(request, "the texture reference is not bound to anything yet");
    return true;
}

bool td_op_describe(struct td_request *request)
{
    struct td_description *texture = &request->texture;
    texture->context = request->context;
    if (!TD_CALL(request, cuCtxGetDevice, &texture->device))
        return false;
    switch (texture->object) {
    case TD_OBJECT_TEXTURE:
    case TD_OBJECT_SURFACE: {
        CUresult result = describe_handle(request, texture);
        return result == CUDA_ERROR_INVALID_VALUE ? td_refuse(request, TD_STATUS_NOT_FOUND)
                                                  : td_check(request, "describing", result);
    }
    case TD_OBJECT_ARRAY:
        describe_array(request, texture, TD_RESOURCE_ARRAY, td_pointer(texture->handle));
        break;
    case TD_OBJECT_MIPMAPPED:
        describe_array(request, texture, TD_RESOURCE_MIPMAPPED_ARRAY, td_pointer(texture->handle));
        break;
    case TD_OBJECT_TEXREF:
        if (!describe_texture_reference(request, texture))
            return false;
        break;
    default:
        describe_memory(texture, TD_RESOURCE_LINEAR, texture->handle, CU_AD_FORMAT_UNSIGNED_INT8,
                        1);
    }
    td_view_from_driver(&no_view, texture);
    return true;
}

/* No call lists handles, so this tries each number from `cursor` up to `limit`. */
bool td_op_list(struct td_request *request)
{
    struct td_description *found = td_scratch(request);
    struct td_description blank = {.context = request->context};
    if (!TD_CALL(request, cuCtxGetDevice, &blank.device))
        return false;
    /* A request that crashed is taken up where it was. */
    for (; request->cursor < request->limit && request->count < TD_SCRATCH_BYTES / sizeof *found;
         request->cursor++) {
        struct td_description *texture = &found[request->count];
        *texture = blank;
        texture->handle = request->cursor;
        CUresult result = describe_handle(request, texture);
        if (result == CUDA_SUCCESS)
            request->count++;
        else if (result != CUDA_ERROR_INVALID_VALUE)
            return td_check(request, "listing textures", result);
    }
    return true;
}
