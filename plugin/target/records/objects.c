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

#define BORDER_CHANNELS 4

static struct td_sampler sampler_of(const struct td_driver_layout *at,
                                    const struct td_record *record)
{
    struct {
        uint32_t address[3], filter, mip_filter;
        float bias, least, most;
    } kept;
    memcpy(&kept, record->bytes + at->texture.sampler, sizeof kept);
    return td_sampler_from_driver(&(CUDA_TEXTURE_DESC){
        .addressMode = {kept.address[0] % ADDRESS_MODES, kept.address[1] % ADDRESS_MODES,
                        kept.address[2] % ADDRESS_MODES},
        .filterMode = kept.filter % FILTER_MODES,
        .flags = td_field_u32(record, at->texture.flags),
        .maxAnisotropy = td_field_u32(record, at->texture.anisotropy),
        .mipmapFilterMode = kept.mip_filter % FILTER_MODES,
        .mipmapLevelBias = kept.bias,
        .minMipmapLevelClamp = kept.least,
        .maxMipmapLevelClamp = kept.most,
    });
}

void td_records_add_border(const struct td_records *records, struct td_description *texture)
{
    const struct td_driver_layout *at = records->layout;
    struct td_sampler *sampler = &texture->sampler;
    struct td_record record;
    uint32_t object = 0;
    bool used = false;
    for (size_t axis = 0; axis < TD_COUNT(sampler->address); axis++)
        used |= sampler->address[axis] == TD_ADDRESS_BORDER;
    if (!at || !used || texture->destroyed || texture->object != TD_OBJECT_TEXTURE ||
        !td_succeeded(td_find_object(records, texture->context, texture->handle, &object, &record)))
        return;
    struct td_sampler recorded = sampler_of(at, &record);
    if (memcmp(&recorded, sampler, offsetof(struct td_sampler, border_known)) != 0)
        return;
    const unsigned char *colour = record.bytes + at->texture.border;
    memcpy(sampler->border, colour, sizeof sampler->border);
    /* The GPU's copy of the colour may lack a channel that the format lacks. */
    sampler->border_known =
        !memcmp(colour, record.bytes + at->texture.hardware_border,
                td_min(texture->layout.format.channels, BORDER_CHANNELS) * sizeof(float));
}

static struct td_error *describe_memory(const struct td_records *records,
                                        const struct td_record *record,
                                        struct td_description *texture)
{
    const struct td_driver_layout *at = records->layout;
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
    const struct td_driver_layout *at = records->layout;
    bool surface = texture->object == TD_OBJECT_SURFACE;
    uint64_t array = td_field_u64(record, at->objects[surface].array);
    uint64_t mipmapped = surface ? 0 : td_field_u64(record, at->texture.mipmapped);
    if (!surface) {
        texture->has_sampler = true;
        texture->sampler = sampler_of(at, record);
        if (texture->object == TD_OBJECT_TEXREF) {
            texture->sampler.border_known = true;
            memcpy(texture->sampler.border, record->bytes + at->texture.border,
                   sizeof texture->sampler.border);
        }
        if (td_field_u32(record, at->texture.binding) == at->texture.to_memory)
            return describe_memory(records, record, texture);
        if (record->bytes[at->texture.has_view])
            memcpy(view, record->bytes + at->texture.view,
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
    if (td_records_owner(records, texture->object, texture->handle) != texture->context)
        return td_error_create(TD_ERROR_NOT_FOUND, "the driver knows no such object");
    if (texture->object == TD_OBJECT_TEXREF)
        return td_record_read(records, texture->handle, records->layout->objects[0].size, &record)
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
