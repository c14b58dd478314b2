/* The records of textures, surfaces and texture references, and the table of handles. */
#include "records.h"

/* The zoo has more handles than this, and those are only on the lists. */
#define TABLE_SLOTS 512

enum binding {
    TO_ARRAY = 3,
    TO_MEMORY = 5,
};

void *new_table(void)
{
    void *table = new_record(TABLE);
    PUT(table, TABLE_COUNT, TABLE_SLOTS);
    PUT(table, TABLE_OBJECTS, must_allocate(TABLE_SLOTS * sizeof(void *)));
    return table;
}

static void set_slot(CUcontext context, unsigned handle, void *record)
{
    void **slots = follow(follow(context, CONTEXT_TABLE), TABLE_OBJECTS);
    if (handle <= TABLE_SLOTS)
        slots[handle - 1] = record;
}

static void put_sampler(void *texture, const CUDA_TEXTURE_DESC *sampler)
{
    for (int axis = 0; axis < 3; axis++)
        PUT(texture, SAMPLER_ADDRESS_X + axis, sampler->addressMode[axis]);
    PUT(texture, SAMPLER_FILTER, sampler->filterMode);
    PUT(texture, SAMPLER_MIP_FILTER, sampler->mipmapFilterMode);
    PUT(texture, SAMPLER_ANISOTROPY, sampler->maxAnisotropy);
    PUT(texture, SAMPLER_FLAGS, sampler->flags);
    put_bytes(texture, SAMPLER_BIAS, &sampler->mipmapLevelBias);
    put_bytes(texture, SAMPLER_LEAST, &sampler->minMipmapLevelClamp);
    put_bytes(texture, SAMPLER_MOST, &sampler->maxMipmapLevelClamp);
    put_bytes(texture, SAMPLER_BORDER, sampler->borderColor);
}

static void bind_memory(void *texture, const CUDA_RESOURCE_DESC *resource)
{
    PUT(texture, TEXTURE_BINDING, TO_MEMORY);
    PUT(texture, TEXTURE_ADDRESS, resource->res.linear.devPtr);
    PUT(texture, TEXTURE_FORMAT, resource->res.linear.format);
    PUT(texture, TEXTURE_CHANNELS, resource->res.linear.numChannels);
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        PUT(texture, TEXTURE_BYTES, resource->res.linear.sizeInBytes);
        return;
    }
    PUT(texture, TEXTURE_WIDTH, resource->res.pitch2D.width);
    PUT(texture, TEXTURE_HEIGHT, resource->res.pitch2D.height);
    PUT(texture, TEXTURE_PITCH, resource->res.pitch2D.pitchInBytes);
}

static void bind_array(void *texture, const CUDA_RESOURCE_DESC *resource)
{
    CUarray array = resource->res.array.hArray;
    if (resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
        PUT(texture, TEXTURE_MIPMAPPED, resource->res.mipmap.hMipmappedArray);
        array = *(CUarray *)follow(resource->res.mipmap.hMipmappedArray, MIPMAPPED_ARRAYS);
    }
    if (!array || check_array(array))
        return;
    PUT(texture, TEXTURE_BINDING, TO_ARRAY);
    PUT(texture, TEXTURE_ARRAY, array);
    PUT(texture, TEXTURE_MEMORY, array_address(array));
    PUT(texture, TEXTURE_WIDTH, array->descriptor.Width);
    PUT(texture, TEXTURE_HEIGHT, array->descriptor.Height);
}

static void describe_texture(void *texture, CUcontext context, const CUDA_RESOURCE_DESC *resource,
                             const CUDA_TEXTURE_DESC *sampler)
{
    memset(texture, 0, record_size(TEXTURE));
    PUT(texture, TEXTURE_CONTEXT, context);
    put_sampler(texture, sampler);
    if (resource->resType >= CU_RESOURCE_TYPE_LINEAR)
        bind_memory(texture, resource);
    else
        bind_array(texture, resource);
}

void record_reference(CUtexref texref, CUcontext context, const CUDA_RESOURCE_DESC *resource,
                      const CUDA_TEXTURE_DESC *sampler)
{
    stumble("references");
    describe_texture(texref, context, resource, sampler);
}

void record_object(CUcontext context, unsigned handle, const CUDA_RESOURCE_DESC *resource,
                   const CUDA_TEXTURE_DESC *sampler, const CUDA_RESOURCE_VIEW_DESC *view)
{
    void *record = new_record(sampler ? TEXTURE : SURFACE);
    if (sampler) {
        describe_texture(record, context, resource, sampler);
        PUT(record, TEXTURE_HANDLE, handle);
        PUT(record, TEXTURE_HAS_VIEW, view != NULL);
        if (view)
            put_bytes(record, TEXTURE_VIEW, view);
        add_to_list(context, TEXTURE_NEWEST, record, TEXTURE_OLDER);
    } else {
        PUT(record, SURFACE_CONTEXT, context);
        PUT(record, SURFACE_HANDLE, handle);
        PUT(record, SURFACE_ARRAY, resource->res.array.hArray);
        PUT(record, SURFACE_MEMORY, array_address(resource->res.array.hArray));
        add_to_list(context, SURFACE_NEWEST, record, SURFACE_OLDER);
    }
    set_slot(context, handle, record);
}

static void drop(CUcontext context, unsigned handle, enum field head, enum field number,
                 enum field older)
{
    for (void *record = follow(context, head); record; record = follow(record, older))
        if (get(record, number) == handle)
            take_from_list(context, head, record, older);
}

void forget_object(unsigned handle)
{
    CUcontext context;
    current_context(&context);
    drop(context, handle, TEXTURE_NEWEST, TEXTURE_HANDLE, TEXTURE_OLDER);
    drop(context, handle, SURFACE_NEWEST, SURFACE_HANDLE, SURFACE_OLDER);
    set_slot(context, handle, NULL);
}

/* As with the real driver, a surface goes on pointing to its destroyed array. */
void unbind_textures(CUarray array)
{
    for (void *texture = follow(array->context, TEXTURE_NEWEST); texture;
         texture = follow(texture, TEXTURE_OLDER))
        if (follow(texture, TEXTURE_ARRAY) == array)
            PUT(texture, TEXTURE_ARRAY, 0);
}
