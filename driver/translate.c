/* This file has the tables of the driver's formats, and the conversion of each descriptor. */
#include "translate.h"

#include "arithmetic.h"

#include <string.h>

/* Older headers lack these values of CUarray_format. */
#define FORMAT_P010 0x9f
#define FORMAT_P016 0xa1
#define FORMAT_444_PLANAR 0xb2
#define FORMAT_444_SEMI_PLANAR 0xb4

/* The driver has up to three formats of one type, which are for 1, 2 and 4 channels. */
#define CHANNEL_COUNTS 3
#define BC_FORMATS (TD_TYPE_BC7_SRGB - TD_TYPE_BC1_UNORM + 1)

/*
 * Each row covers `count` consecutive formats of the driver's. If `type_advances` is set, they are
 * consecutive values of enum td_type too. Otherwise they are one type, for 1, 2 and 4 channels.
 */
static const struct {
    unsigned first;
    unsigned count;
    enum td_type type;
    bool type_advances;
} array_formats[] = {
    {CU_AD_FORMAT_UNSIGNED_INT8, 1, TD_TYPE_UINT8, false},
    {CU_AD_FORMAT_UNSIGNED_INT16, 1, TD_TYPE_UINT16, false},
    {CU_AD_FORMAT_UNSIGNED_INT32, 1, TD_TYPE_UINT32, false},
    {CU_AD_FORMAT_SIGNED_INT8, 1, TD_TYPE_INT8, false},
    {CU_AD_FORMAT_SIGNED_INT16, 1, TD_TYPE_INT16, false},
    {CU_AD_FORMAT_SIGNED_INT32, 1, TD_TYPE_INT32, false},
    {CU_AD_FORMAT_HALF, 1, TD_TYPE_FLOAT16, false},
    {CU_AD_FORMAT_FLOAT, 1, TD_TYPE_FLOAT32, false},
    {CU_AD_FORMAT_UNORM_INT8X1, CHANNEL_COUNTS, TD_TYPE_UNORM8, false},
    {CU_AD_FORMAT_UNORM_INT16X1, CHANNEL_COUNTS, TD_TYPE_UNORM16, false},
    {CU_AD_FORMAT_SNORM_INT8X1, CHANNEL_COUNTS, TD_TYPE_SNORM8, false},
    {CU_AD_FORMAT_SNORM_INT16X1, CHANNEL_COUNTS, TD_TYPE_SNORM16, false},
    {TD_DRIVER_FORMAT_1010102, 1, TD_TYPE_UNORM_1010102, false},
    {CU_AD_FORMAT_BC1_UNORM, BC_FORMATS, TD_TYPE_BC1_UNORM, true},
    {CU_AD_FORMAT_NV12, 1, TD_TYPE_NV12, false},
    {FORMAT_P010, 1, TD_TYPE_P010, false},
    {FORMAT_P016, 4, TD_TYPE_P016, true},
    {FORMAT_444_PLANAR, 2, TD_TYPE_I444, true},
    {FORMAT_444_SEMI_PLANAR, 2, TD_TYPE_NV24, true},
};

struct td_format td_format_from_driver(unsigned array_format, unsigned channels)
{
    for (size_t i = 0; i < TD_COUNT(array_formats); i++) {
        unsigned step = array_format - array_formats[i].first;
        if (step < array_formats[i].count)
            return (struct td_format){
                array_formats[i].type + (array_formats[i].type_advances ? step : 0), channels};
    }
    return (struct td_format){TD_TYPE_UNKNOWN, channels};
}

struct td_format td_format_of_view(unsigned format, struct td_format stored)
{
    static const struct td_format compressed[] = {
        {TD_TYPE_BC1_UNORM, 4}, {TD_TYPE_BC2_UNORM, 4}, {TD_TYPE_BC3_UNORM, 4},
        {TD_TYPE_BC4_UNORM, 1}, {TD_TYPE_BC4_SNORM, 1}, {TD_TYPE_BC5_UNORM, 2},
        {TD_TYPE_BC5_SNORM, 2}, {TD_TYPE_BC6H_UF16, 3}, {TD_TYPE_BC6H_SF16, 3},
        {TD_TYPE_BC7_UNORM, 4},
    };
    if (format == CU_RES_VIEW_FORMAT_NONE)
        return stored;
    /* The uncompressed formats of a view have their types in the order of enum td_type. */
    if (format <= CU_RES_VIEW_FORMAT_FLOAT_4X32) {
        unsigned step = format - CU_RES_VIEW_FORMAT_UINT_1X8;
        return (struct td_format){TD_TYPE_UINT8 + step / CHANNEL_COUNTS,
                                  1U << step % CHANNEL_COUNTS};
    }
    unsigned step = format - CU_RES_VIEW_FORMAT_UNSIGNED_BC1;
    return step < TD_COUNT(compressed) ? compressed[step] : (struct td_format){TD_TYPE_UNKNOWN, 1};
}

struct td_sampler td_sampler_from_driver(const CUDA_TEXTURE_DESC *sampler)
{
    return (struct td_sampler){
        .address = {sampler->addressMode[0], sampler->addressMode[1], sampler->addressMode[2]},
        .filter = sampler->filterMode,
        .mip_filter = sampler->mipmapFilterMode,
        .normalized_coords = !!(sampler->flags & CU_TRSF_NORMALIZED_COORDINATES),
        .normalized_read = !(sampler->flags & CU_TRSF_READ_AS_INTEGER),
        .srgb = !!(sampler->flags & CU_TRSF_SRGB),
        .seamless_cubemap = !!(sampler->flags & CU_TRSF_SEAMLESS_CUBEMAP),
        .exact_trilinear = !!(sampler->flags & CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
        .max_anisotropy = sampler->maxAnisotropy,
        .mip_bias = sampler->mipmapLevelBias,
        .mip_min = sampler->minMipmapLevelClamp,
        .mip_max = sampler->maxMipmapLevelClamp,
    };
}

CUDA_TEXTURE_DESC td_sampler_to_driver(const struct td_sampler *sampler)
{
    CUDA_TEXTURE_DESC result = {
        .addressMode = {sampler->address[0], sampler->address[1], sampler->address[2]},
        .filterMode = sampler->filter,
        .mipmapFilterMode = sampler->mip_filter,
        .flags = (sampler->normalized_coords ? CU_TRSF_NORMALIZED_COORDINATES : 0) |
                 (sampler->normalized_read ? 0 : CU_TRSF_READ_AS_INTEGER) |
                 (sampler->srgb ? CU_TRSF_SRGB : 0) |
                 (sampler->seamless_cubemap ? CU_TRSF_SEAMLESS_CUBEMAP : 0) |
                 (sampler->exact_trilinear ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0),
        .maxAnisotropy = sampler->max_anisotropy,
        .mipmapLevelBias = sampler->mip_bias,
        .minMipmapLevelClamp = sampler->mip_min,
        .maxMipmapLevelClamp = sampler->mip_max,
    };
    memcpy(result.borderColor, sampler->border, sizeof result.borderColor);
    return result;
}

void td_array_from_driver(const CUDA_ARRAY3D_DESCRIPTOR *array, struct td_description *texture)
{
    bool layered = array->Flags & CUDA_ARRAY3D_LAYERED;
    bool cube = array->Flags & CUDA_ARRAY3D_CUBEMAP;
    bool volume = array->Depth && !layered && !cube;
    uint32_t flat = array->Height ? TD_SHAPE_2D : TD_SHAPE_1D;
    uint32_t solid = cube ? TD_SHAPE_CUBE : TD_SHAPE_3D;
    texture->stored = (struct td_layout){
        .shape = cube || volume ? solid : flat,
        .width = array->Width,
        .height = td_max(array->Height, 1),
        .depth = volume ? array->Depth : 1,
        .layers = layered ? array->Depth / (cube ? TD_CUBE_FACES : 1) : 0,
        .levels = 1,
        .format = td_format_from_driver(array->Format, array->NumChannels),
    };
    texture->array_format = array->Format;
    texture->array_flags = array->Flags;
    texture->storage = TD_STORAGE_DEVICE;
    if (array->Flags & CUDA_ARRAY3D_SPARSE)
        texture->storage = TD_STORAGE_SPARSE;
    else if (array->Flags & CUDA_ARRAY3D_DEFERRED_MAPPING)
        texture->storage = TD_STORAGE_DEFERRED;
}

void td_memory_from_driver(enum td_resource resource, uint64_t address, unsigned format,
                           unsigned channels, struct td_description *texture)
{
    texture->resource = resource;
    texture->address = address;
    texture->array_format = format;
    texture->stored = (struct td_layout){
        .shape = resource == TD_RESOURCE_LINEAR ? TD_SHAPE_1D : TD_SHAPE_2D,
        .height = 1,
        .depth = 1,
        .levels = 1,
        .format = td_format_from_driver(format, channels),
    };
}

CUDA_ARRAY3D_DESCRIPTOR td_array_to_driver(const struct td_description *texture)
{
    const struct td_layout *stored = &texture->stored;
    size_t depth = stored->shape == TD_SHAPE_3D ? stored->depth : stored->layers;
    return (CUDA_ARRAY3D_DESCRIPTOR){
        .Width = stored->width,
        .Height = stored->shape == TD_SHAPE_1D ? 0 : stored->height,
        .Depth = stored->shape == TD_SHAPE_CUBE ? TD_CUBE_FACES * td_max(depth, 1) : depth,
        .Format = texture->array_format,
        .NumChannels = stored->format.channels,
        .Flags = texture->array_flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP),
    };
}

void td_view_from_driver(const CUDA_RESOURCE_VIEW_DESC *view, struct td_description *texture)
{
    struct td_layout *layout = &texture->layout;
    *layout = texture->stored;
    /* Where there is no view, the driver succeeds and fills in nothing. */
    if (!view->width || texture->storage == TD_STORAGE_FREED)
        return;
    texture->view = (struct td_view){1,
                                     view->format,
                                     view->width,
                                     view->height,
                                     view->depth,
                                     view->firstMipmapLevel,
                                     view->lastMipmapLevel,
                                     view->firstLayer,
                                     view->lastLayer};
    layout->format = td_format_of_view(view->format, layout->format);
    layout->width = td_level_size(view->width, view->firstMipmapLevel);
    layout->height = td_level_size(view->height, view->firstMipmapLevel);
    layout->depth = td_level_size(layout->depth, view->firstMipmapLevel);
    layout->levels = td_min(view->lastMipmapLevel + 1, layout->levels) - view->firstMipmapLevel;
    /* The driver lets a view reach past the array. A cubemap's starts at a face, not a layer. */
    uint32_t faces = layout->shape == TD_SHAPE_CUBE ? TD_CUBE_FACES : 1;
    uint32_t images = layout->layers * faces;
    uint32_t remaining = (images - td_min(view->firstLayer, images)) / faces;
    if (layout->layers)
        layout->layers = td_max(td_min(view->lastLayer - view->firstLayer + 1, remaining), 1);
}

CUDA_RESOURCE_VIEW_DESC td_view_to_driver(const struct td_view *view)
{
    return (CUDA_RESOURCE_VIEW_DESC){
        .format = view->driver_format,
        .width = view->width,
        .height = view->height,
        .depth = view->depth,
        .firstMipmapLevel = view->first_level,
        .lastMipmapLevel = view->last_level,
        .firstLayer = view->first_layer,
        .lastLayer = view->last_layer,
    };
}

CUDA_RESOURCE_DESC td_resource_to_driver(const struct td_description *texture)
{
    const struct td_layout *stored = &texture->stored;
    CUDA_RESOURCE_DESC resource;
    memset(&resource, 0, sizeof resource);
    resource.resType = texture->resource;
    switch (texture->resource) {
    case TD_RESOURCE_ARRAY:
        resource.res.array.hArray = td_pointer(texture->address);
        break;
    case TD_RESOURCE_MIPMAPPED_ARRAY:
        resource.res.mipmap.hMipmappedArray = td_pointer(texture->address);
        break;
    case TD_RESOURCE_LINEAR:
        resource.res.linear.devPtr = texture->address;
        resource.res.linear.format = texture->array_format;
        resource.res.linear.numChannels = stored->format.channels;
        resource.res.linear.sizeInBytes = texture->pitch;
        break;
    default:
        resource.res.pitch2D.devPtr = texture->address;
        resource.res.pitch2D.format = texture->array_format;
        resource.res.pitch2D.numChannels = stored->format.channels;
        resource.res.pitch2D.width = stored->width;
        resource.res.pitch2D.height = stored->height;
        resource.res.pitch2D.pitchInBytes = texture->pitch;
    }
    return resource;
}
