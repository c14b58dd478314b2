/*
 * This file describes textures, surfaces and texture references from their records. A reference has
 * the same kind of record as a texture.
 */
#include "arithmetic.h"
#include "records.h"
#include "translate.h"

/* CUaddress_mode and CUfilter_mode have this many values. */
#define ADDRESS_MODES 4
#define FILTER_MODES 2

static struct td_sampler sampler_of(const struct td_profile *at, const struct td_record *record)
{
    CUDA_TEXTURE_DESC sampler = {
        .filterMode = td_field_u32(record, at->sampler.filter) % FILTER_MODES,
        .mipmapFilterMode = td_field_u32(record, at->sampler.mip_filter) % FILTER_MODES,
        .flags = td_field_u32(record, at->sampler.flags),
        .maxAnisotropy = td_field_u32(record, at->sampler.anisotropy),
    };
    for (size_t axis = 0; axis < TD_COUNT(sampler.addressMode); axis++)
        sampler.addressMode[axis] = td_field_u32(record, at->sampler.address[axis]) % ADDRESS_MODES;
    td_field_bytes(record, at->sampler.bias, &sampler.mipmapLevelBias, sizeof(float));
    td_field_bytes(record, at->sampler.least, &sampler.minMipmapLevelClamp, sizeof(float));
    td_field_bytes(record, at->sampler.most, &sampler.maxMipmapLevelClamp, sizeof(float));
    return td_sampler_from_driver(&sampler);
}

static void read_border(const struct td_profile *at, const struct td_record *record,
                        struct td_sampler *sampler)
{
    td_field_bytes(record, at->sampler.border, sampler->border, sizeof sampler->border);
    sampler->border_known = true;
}

void td_records_add_border(const struct td_records *records, struct td_description *texture)
{
    const struct td_profile *at = records->profile;
    struct td_sampler *sampler = &texture->sampler;
    struct td_record record;
    uint32_t object = 0;
    bool used = false;
    for (size_t axis = 0; axis < TD_COUNT(sampler->address); axis++)
        used |= sampler->address[axis] == TD_ADDRESS_BORDER;
    if (!td_records_know(records, TD_PROFILE_HANDLES) || !used || texture->destroyed ||
        texture->object != TD_OBJECT_TEXTURE ||
        !td_succeeded(td_find_object(records, texture->context, texture->handle, &object, &record)))
        return;
    struct td_sampler recorded = sampler_of(at, &record);
    if (!memcmp(&recorded, sampler, offsetof(struct td_sampler, border_known)))
        read_border(at, &record, sampler);
}

static struct td_error *describe_memory(const struct td_records *records,
                                        const struct td_record *record,
                                        struct td_description *texture)
{
    const struct td_profile *at = records->profile;
    /* The driver's calls give no size for a reference's memory, and we answer as they do. */
    bool sized = texture->object == TD_OBJECT_TEXTURE;
    uint32_t height = sized ? td_field_u32(record, at->texture.height) : 0;
    td_memory_from_driver(height ? TD_RESOURCE_PITCH2D : TD_RESOURCE_LINEAR,
                          td_field_u64(record, at->texture.address),
                          td_field_u32(record, at->texture.format),
                          td_field_u32(record, at->texture.channels), texture);
    if (height) {
        texture->stored.width = td_field_u32(record, at->texture.width);
        texture->stored.height = height;
    }
    if (sized)
        texture->pitch = height ? td_field_u32(record, at->texture.pitch)
                                : td_field_u64(record, at->texture.bytes);
    return td_describe_storage(records, texture);
}

static struct td_error *describe_record(const struct td_records *records,
                                        const struct td_record *record,
                                        struct td_description *texture,
                                        CUDA_RESOURCE_VIEW_DESC *view)
{
    const struct td_profile *at = records->profile;
    bool surface = texture->object == TD_OBJECT_SURFACE;
    uint64_t array = td_field_u64(record, at->objects[surface].array);
    uint64_t mipmapped = surface ? 0 : td_field_u64(record, at->texture.mipmapped);
    if (!surface) {
        texture->has_sampler = true;
        texture->sampler = sampler_of(at, record);
        if (texture->object == TD_OBJECT_TEXREF)
            read_border(at, record, &texture->sampler);
        if ((uint8_t)td_field_u32(record, at->texture.binding) == at->texture.to_memory)
            return describe_memory(records, record, texture);
        if ((uint8_t)td_field_u32(record, at->texture.has_view))
            td_field_bytes(record, at->texture.view, view,
                           offsetof(CUDA_RESOURCE_VIEW_DESC, reserved));
    }
    if (!array && texture->object == TD_OBJECT_TEXREF)
        return td_error_create(TD_ERROR_DRIVER,
                               "the texture reference is not bound to anything yet");
    /* Destroying an array unbinds the textures over it. */
    texture->storage = TD_STORAGE_FREED;
    texture->resource = array && mipmapped ? TD_RESOURCE_MIPMAPPED_ARRAY : TD_RESOURCE_ARRAY;
    texture->address = array && mipmapped ? mipmapped : array;
    if (!array || (surface && !td_records_owner(records, TD_OBJECT_ARRAY, array)))
        return NULL;
    return td_describe_array(records, texture);
}

static struct td_error *describe(const struct td_records *records, struct td_description *texture,
                                 CUDA_RESOURCE_VIEW_DESC *view)
{
    struct td_record record;
    if (texture->object == TD_OBJECT_POINTER) {
        td_memory_from_driver(TD_RESOURCE_LINEAR, texture->handle, CU_AD_FORMAT_UNSIGNED_INT8, 1,
                              texture);
        return td_describe_storage(records, texture);
    }
    if (texture->object == TD_OBJECT_TEXTURE || texture->object == TD_OBJECT_SURFACE) {
        TD_TRY(
            td_find_object(records, texture->context, texture->handle, &texture->object, &record));
        return describe_record(records, &record, texture, view);
    }
    if (texture->object == TD_OBJECT_TEXREF && !td_records_know(records, TD_PROFILE_REFERENCES))
        return td_records_lack("texture references");
    if (td_records_owner(records, texture->object, texture->handle) != texture->context)
        return td_error_create(TD_ERROR_NOT_FOUND, "the driver knows no such object");
    if (texture->object == TD_OBJECT_TEXREF)
        return td_record_read(records, texture->handle, records->profile->objects[0].size, &record)
                   ? describe_record(records, &record, texture, view)
                   : td_records_disagree("this reference");
    texture->resource =
        texture->object == TD_OBJECT_ARRAY ? TD_RESOURCE_ARRAY : TD_RESOURCE_MIPMAPPED_ARRAY;
    texture->address = texture->handle;
    return td_describe_array(records, texture);
}

struct td_error *td_records_describe(const struct td_records *records,
                                     struct td_description *texture)
{
    CUDA_RESOURCE_VIEW_DESC view = {0};
    struct td_description found = {.handle = texture->handle,
                                   .context = texture->context,
                                   .device = td_records_gpu(records, texture->context).ordinal,
                                   .object = texture->object};
    TD_TRY(describe(records, &found, &view));
    td_view_from_driver(&view, &found);
    *texture = found;
    return NULL;
}
