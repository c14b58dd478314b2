/* Texture and surface objects, which share one numbering in each context. */
#include "standin.h"

#include <stddef.h>

enum kind {
    UNUSED,
    TEXTURE,
    SURFACE,
};

struct object {
    enum kind kind;
    CUDA_RESOURCE_DESC resource;
    CUDA_TEXTURE_DESC sampler;
    bool has_view;
    CUDA_RESOURCE_VIEW_DESC view;
    char ballast[700];
};

/* texinfo bounds its search for handles by the memory that they would take. */
_Static_assert(sizeof(struct object) >= 1000, "a real object costs at least this much heap");

static CUresult add_object(struct object object, unsigned long long *handle)
{
    ENTER_CONTEXT(context);
    size_t index = 0;
    while (index < context->object_count && context->objects[index].kind != UNUSED)
        index++;
    if (index == context->object_count) {
        struct object *grown = realloc(context->objects, (index + 1) * sizeof object);
        if (!grown)
            return CUDA_ERROR_OUT_OF_MEMORY;
        context->objects = grown;
        context->object_count++;
    }
    context->objects[index] = object;
    *handle = index + 1;
    TELL(record_object, context, *handle, &object.resource,
         object.kind == TEXTURE ? &object.sampler : NULL, object.has_view ? &object.view : NULL);
    return CUDA_SUCCESS;
}

static CUresult find_object(enum kind kind, unsigned long long handle, struct object **object)
{
    CUcontext context;
    TRY(current_context(&context));
    uint32_t index = (uint32_t)handle - 1;
    REQUIRE(index < context->object_count && context->objects[index].kind == kind);
    *object = &context->objects[index];
    return CUDA_SUCCESS;
}

CUarray array_of_object(unsigned long long handle)
{
    struct object *object;
    if (find_object(TEXTURE, handle, &object) && find_object(SURFACE, handle, &object))
        return NULL;
    bool is_array = object->resource.resType == CU_RESOURCE_TYPE_ARRAY;
    return is_array ? object->resource.res.array.hArray : NULL;
}

#define ENTER_OBJECT(variable, kind, handle)                                                       \
    ENTER();                                                                                       \
    struct object *(variable);                                                                     \
    TRY(find_object(kind, handle, &(variable)))

static CUresult check_array_texture(CUarray array, const CUDA_TEXTURE_DESC *sampler)
{
    TRY(check_array(array));
    CUarray_format format = array->descriptor.Format;
    REQUIRE(element_bytes(format, array->descriptor.NumChannels));
    if (format == CU_AD_FORMAT_BC1_UNORM_SRGB || format == CU_AD_FORMAT_BC2_UNORM_SRGB ||
        format == CU_AD_FORMAT_BC3_UNORM_SRGB || format == CU_AD_FORMAT_BC7_UNORM_SRGB)
        REQUIRE(sampler->flags & CU_TRSF_SRGB);
    return CUDA_SUCCESS;
}

/* Like the real driver, this does not compare a texture's size with its allocation's. */
static CUresult check_memory_texture(CUdeviceptr address, size_t element)
{
    REQUIRE(element && address % TEXTURE_ALIGNMENT == 0 && find_allocation(address));
    return CUDA_SUCCESS;
}

static CUresult check_texture(const CUDA_RESOURCE_DESC *resource, const CUDA_TEXTURE_DESC *sampler)
{
    CUarray first;
    size_t element;
    switch (resource->resType) {
    case CU_RESOURCE_TYPE_ARRAY:
        return check_array_texture(resource->res.array.hArray, sampler);
    case CU_RESOURCE_TYPE_MIPMAPPED_ARRAY:
        TRY(cuMipmappedArrayGetLevel(&first, resource->res.mipmap.hMipmappedArray, 0));
        return check_array_texture(first, sampler);
    case CU_RESOURCE_TYPE_LINEAR:
        element = element_bytes(resource->res.linear.format, resource->res.linear.numChannels);
        return check_memory_texture(resource->res.linear.devPtr, element);
    case CU_RESOURCE_TYPE_PITCH2D:
        element = element_bytes(resource->res.pitch2D.format, resource->res.pitch2D.numChannels);
        REQUIRE(resource->res.pitch2D.pitchInBytes % PITCH_ALIGNMENT == 0);
        REQUIRE(resource->res.pitch2D.pitchInBytes >= resource->res.pitch2D.width * element);
        return check_memory_texture(resource->res.pitch2D.devPtr, element);
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuTexObjectCreate(CUtexObject *handle, const CUDA_RESOURCE_DESC *resource,
                           const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view)
{
    ENTER_CONTEXT(context);
    REQUIRE(resource && sampler);
    TRY(check_texture(resource, sampler));
    struct object object = {.kind = TEXTURE, .resource = *resource, .sampler = *sampler};
    object.has_view = view != NULL;
    if (view)
        object.view = *view;
    return add_object(object, handle);
}

CUresult cuSurfObjectCreate(CUsurfObject *handle, const CUDA_RESOURCE_DESC *resource)
{
    ENTER_CONTEXT(context);
    REQUIRE(resource->resType == CU_RESOURCE_TYPE_ARRAY);
    TRY(check_array(resource->res.array.hArray));
    return add_object((struct object){.kind = SURFACE, .resource = *resource}, handle);
}

CUresult cuTexObjectDestroy(CUtexObject handle)
{
    ENTER_OBJECT(texture, TEXTURE, handle);
    texture->kind = UNUSED;
    TELL(forget_object, handle);
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectDestroy(CUsurfObject handle)
{
    ENTER_OBJECT(surface, SURFACE, handle);
    surface->kind = UNUSED;
    TELL(forget_object, handle);
    return CUDA_SUCCESS;
}

CUresult cuTexObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUtexObject handle)
{
    ENTER_OBJECT(texture, TEXTURE, handle);
    *resource = texture->resource;
    return CUDA_SUCCESS;
}

CUresult cuTexObjectGetTextureDesc(CUDA_TEXTURE_DESC *sampler, CUtexObject handle)
{
    ENTER_OBJECT(texture, TEXTURE, handle);
    memcpy(sampler, &texture->sampler, offsetof(CUDA_TEXTURE_DESC, borderColor));
    return CUDA_SUCCESS;
}

CUresult cuTexObjectGetResourceViewDesc(CUDA_RESOURCE_VIEW_DESC *view, CUtexObject handle)
{
    ENTER_OBJECT(texture, TEXTURE, handle);
    if (texture->has_view)
        *view = texture->view;
    return CUDA_SUCCESS;
}

CUresult cuSurfObjectGetResourceDesc(CUDA_RESOURCE_DESC *resource, CUsurfObject handle)
{
    ENTER_OBJECT(surface, SURFACE, handle);
    *resource = surface->resource;
    return CUDA_SUCCESS;
}
