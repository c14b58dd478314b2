/* These are the rules by which CUDA refuses a format, an array or a mipmapped array. */
#include "td_format.h"
#include "translate.h"
#include "validation.h"

enum array_kind {
    ARRAY_1D,
    ARRAY_2D,
    ARRAY_3D,
    ARRAY_1D_LAYERED,
    ARRAY_2D_LAYERED,
    ARRAY_CUBE,
    ARRAY_CUBE_LAYERED,
    KIND_COUNT,
};

/* The attributes that limit the width, the height and the depth. */
typedef struct td_attribute limits[3];

#define WIDTH_AND_HEIGHT(name) TD_MAXIMUM(name##_WIDTH), TD_MAXIMUM(name##_HEIGHT)
#define LIMITS(use)                                                                                \
    {                                                                                              \
        [ARRAY_1D] = {TD_MAXIMUM(use##1D_WIDTH)}, [ARRAY_2D] = {WIDTH_AND_HEIGHT(use##2D)},        \
        [ARRAY_3D] = {WIDTH_AND_HEIGHT(use##3D), TD_MAXIMUM(use##3D_DEPTH)},                       \
        [ARRAY_1D_LAYERED] = {TD_MAXIMUM(use##1D_LAYERED_WIDTH),                                   \
                              {0},                                                                 \
                              TD_MAXIMUM(use##1D_LAYERED_LAYERS)},                                 \
        [ARRAY_2D_LAYERED] = {WIDTH_AND_HEIGHT(use##2D_LAYERED),                                   \
                              TD_MAXIMUM(use##2D_LAYERED_LAYERS)},                                 \
        [ARRAY_CUBE] = {TD_MAXIMUM(use##CUBEMAP_WIDTH)},                                           \
        [ARRAY_CUBE_LAYERED] = {                                                                   \
            TD_MAXIMUM(use##CUBEMAP_LAYERED_WIDTH), {0}, TD_MAXIMUM(use##CUBEMAP_LAYERED_LAYERS)}, \
    }

static const limits for_textures[KIND_COUNT] = LIMITS(TEXTURE);
static const limits for_surfaces[KIND_COUNT] = LIMITS(SURFACE);
static const limits for_mipmaps[KIND_COUNT] = {
    [ARRAY_1D] = {TD_MAXIMUM(TEXTURE1D_MIPMAPPED_WIDTH)},
    [ARRAY_2D] = {WIDTH_AND_HEIGHT(TEXTURE2D_MIPMAPPED)},
};
static const limits for_gather = {WIDTH_AND_HEIGHT(TEXTURE2D_GATHER)};
static const limits for_deep_volumes = {TD_MAXIMUM(TEXTURE3D_WIDTH_ALTERNATE),
                                        TD_MAXIMUM(TEXTURE3D_HEIGHT_ALTERNATE),
                                        TD_MAXIMUM(TEXTURE3D_DEPTH_ALTERNATE)};

/* Returns the number of channels that a CUarray_format always has, or 0 if that may vary. */
static unsigned fixed_channels(unsigned format)
{
    /* These are the channels of BC1 to BC7, in the order of enum td_type. */
    static const unsigned char compressed[] = {4, 4, 4, 4, 4, 4, 1, 1, 2, 2, 3, 3, 4, 4};
    uint32_t type = td_format_from_driver(format, 0).type;
    /* The driver numbers the normalised formats in threes, with 1, 2 and 4 channels. */
    if (type >= TD_TYPE_UNORM8 && type <= TD_TYPE_SNORM16)
        return 1U << (format - CU_AD_FORMAT_UNORM_INT8X1) % 3;
    if (type >= TD_TYPE_BC1_UNORM && type <= TD_TYPE_BC7_SRGB)
        return compressed[type - TD_TYPE_BC1_UNORM];
    return type == TD_TYPE_UNORM_1010102 ? 4 : 0;
}

void td_judge_format(struct td_validation *validation, unsigned format, unsigned channels,
                     const char *format_field, const char *channels_field)
{
    unsigned fixed = fixed_channels(format);
    validation->format = td_format_from_driver(format, fixed ? fixed : channels);
    uint32_t type = validation->format.type;
    /* A newer driver has more formats, so only 0 is surely wrong. */
    td_apply_rule(validation, !format, type == TD_TYPE_UNKNOWN, TD_REJECT_UNKNOWN_VALUE,
                  format_field, format, 0);
    TD_REFUSE(validation, fixed && channels != fixed, TD_REJECT_FORMAT_CHANNELS, channels_field,
              channels, fixed);
    if (type >= TD_TYPE_UINT8 && type <= TD_TYPE_FLOAT32)
        TD_REFUSE(validation, channels != 1 && channels != 2 && channels != 4, TD_REJECT_CHANNELS,
                  channels_field, channels, 0);
}

static enum array_kind kind_of(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    bool layered = array->Flags & CUDA_ARRAY3D_LAYERED;
    if (array->Flags & CUDA_ARRAY3D_CUBEMAP)
        return layered ? ARRAY_CUBE_LAYERED : ARRAY_CUBE;
    if (layered)
        return array->Height ? ARRAY_2D_LAYERED : ARRAY_1D_LAYERED;
    if (array->Depth)
        return ARRAY_3D;
    return array->Height ? ARRAY_2D : ARRAY_1D;
}

static void judge_shape(struct td_validation *validation, const CUDA_ARRAY3D_DESCRIPTOR *array,
                        enum array_kind kind)
{
    size_t width = array->Width, height = array->Height, depth = array->Depth;
    TD_REFUSE(validation, !width, TD_REJECT_ZERO, "width", 0, 0);
    TD_REFUSE(validation, array->Flags & CUDA_ARRAY3D_LAYERED && !depth, TD_REJECT_ZERO,
              "depth (the layers)", 0, 0);
    TD_REFUSE(validation, kind == ARRAY_3D && !height, TD_REJECT_NO_HEIGHT, "depth", depth, 0);
    TD_REFUSE(validation, kind >= ARRAY_CUBE && height != width, TD_REJECT_CUBE_SIDES, "height",
              height, width);
    TD_REFUSE(validation, kind == ARRAY_CUBE && depth != TD_CUBE_FACES, TD_REJECT_CUBE_FACES,
              "depth", depth, TD_CUBE_FACES);
    TD_REFUSE(validation, kind == ARRAY_CUBE_LAYERED && depth % TD_CUBE_FACES,
              TD_REJECT_CUBE_LAYERS, "depth", depth, TD_CUBE_FACES);
    TD_REFUSE(validation, array->Flags & CUDA_ARRAY3D_TEXTURE_GATHER && kind != ARRAY_2D,
              TD_REJECT_GATHER, "flags", array->Flags, 0);
}

static void judge_size(struct td_validation *validation, const CUDA_ARRAY3D_DESCRIPTOR *array,
                       const limits most)
{
    td_apply_limit(validation, true, "width", array->Width, most[0]);
    td_apply_limit(validation, true, "height", array->Height, most[1]);
    td_apply_limit(validation, true, "depth", array->Depth, most[2]);
}

void td_judge_array(struct td_validation *validation, const CUDA_ARRAY3D_DESCRIPTOR *array,
                    uint32_t levels)
{
    enum array_kind kind = kind_of(array);
    judge_shape(validation, array, kind);
    /* A volume may be deeper if it is narrower. */
    bool deep = kind == ARRAY_3D &&
                array->Depth > td_device_limit(validation, for_textures[ARRAY_3D][2].id) &&
                td_device_limit(validation, for_deep_volumes[2].id);
    judge_size(validation, array, deep ? for_deep_volumes : for_textures[kind]);
    if (levels)
        judge_size(validation, array, for_mipmaps[kind]);
    if (array->Flags & CUDA_ARRAY3D_TEXTURE_GATHER && kind == ARRAY_2D)
        judge_size(validation, array, for_gather);
    if (array->Flags & CUDA_ARRAY3D_SURFACE_LDST)
        judge_size(validation, array, for_surfaces[kind]);
}

struct td_error *td_array_rejection(struct td_target *target, uint64_t context, const void *array,
                                    uint32_t levels, struct td_rejection *rejection)
{
    const CUDA_ARRAY3D_DESCRIPTOR *given = array;
    struct td_validation validation = td_validation_begin(target, context, rejection);
    td_judge_format(&validation, given->Format, given->NumChannels, "Format", "NumChannels");
    td_judge_array(&validation, given, levels);
    return td_validation_end(&validation);
}
