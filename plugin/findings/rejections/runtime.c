/*
 * The runtime has rules of its own for its descriptors. This file applies those, and translates the
 * descriptors as the runtime does, so that the driver's rules can be applied too.
 */
#include "arithmetic.h"
#include "td_format.h"
#include "translate.h"
#include "validation.h"

/* The runtime's headers need the compiler's, so these repeat as much of its structs as is used. */

enum channel_kind { /* cudaChannelFormatKind */
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_FLOAT,
    KIND_NONE,
    KIND_NV12,
    KIND_FIRST_NORMALIZED, /* from here on, the kinds are in the order of the driver's formats */
    KIND_FIRST_COMPRESSED = 17,
    KIND_1010102 = 31,
};

struct channels { /* cudaChannelFormatDesc */
    uint32_t bits[4];
    uint32_t kind;
};

struct resource { /* cudaResourceDesc */
    uint32_t type;
    uint64_t address;
    struct channels channels;
    uint64_t width; /* or sizeInBytes */
    uint64_t height;
    uint64_t pitch;
};

struct sampler { /* cudaTextureDesc */
    uint32_t address[3];
    uint32_t filter;
    uint32_t normalized_read;
    uint32_t srgb;
};

/* Returns whether the first `count` channels have the same bits, and the rest have none. */
static bool has_equal_bits(const struct channels *given, unsigned count)
{
    for (unsigned i = 0; i < 4; i++)
        if (given->bits[i] != (i < count ? given->bits[0] : 0))
            return false;
    return true;
}

/*
 * Returns the CUarray_format for a channel descriptor, or 0 if there is none. `count` gets the
 * number of channels.
 */
static unsigned translate_channels(const struct channels *given, unsigned *count)
{
    static const unsigned plain[][3] = {
        [KIND_SIGNED] = {CU_AD_FORMAT_SIGNED_INT8, CU_AD_FORMAT_SIGNED_INT16,
                         CU_AD_FORMAT_SIGNED_INT32},
        [KIND_UNSIGNED] = {CU_AD_FORMAT_UNSIGNED_INT8, CU_AD_FORMAT_UNSIGNED_INT16,
                           CU_AD_FORMAT_UNSIGNED_INT32},
        [KIND_FLOAT] = {0, CU_AD_FORMAT_HALF, CU_AD_FORMAT_FLOAT},
    };
    uint32_t kind = given->kind, bits = given->bits[0];
    for (*count = 0; *count < 4 && given->bits[*count];)
        ++*count;
    if (kind <= KIND_FLOAT)
        return (bits == 8 || bits == 16 || bits == 32) && has_equal_bits(given, *count)
                   ? plain[kind][bits / 16]
                   : 0;
    if (kind == KIND_NV12)
        return CU_AD_FORMAT_NV12;
    if (kind == KIND_NONE || kind >= KIND_1010102)
        return kind == KIND_1010102 ? TD_DRIVER_FORMAT_1010102 : 0;
    return kind < KIND_FIRST_COMPRESSED ? CU_AD_FORMAT_UNORM_INT8X1 + kind - KIND_FIRST_NORMALIZED
                                        : CU_AD_FORMAT_BC1_UNORM + kind - KIND_FIRST_COMPRESSED;
}

static void judge_channels(struct td_validation *validation, const struct channels *given)
{
    static const char *const fields[] = {"desc.x", "desc.y", "desc.z", "desc.w"};
    const uint32_t *bits = given->bits;
    unsigned count = 0, format = translate_channels(given, &count);
    /* A newer runtime has more kinds, so only "none" is surely wrong. */
    td_apply_rule(validation, given->kind == KIND_NONE, given->kind > KIND_FLOAT && !format,
                  TD_REJECT_UNKNOWN_VALUE, "desc.f", given->kind, 0);
    if (given->kind <= KIND_FLOAT) {
        for (unsigned i = 1; i < 4; i++) {
            TD_REFUSE(validation, bits[i] && !bits[i - 1], TD_REJECT_CHANNEL_GAP, fields[i],
                      bits[i], 0);
            TD_REFUSE(validation, bits[i] && bits[i] != bits[0], TD_REJECT_UNEVEN_BITS, fields[i],
                      bits[i], bits[0]);
        }
        TD_REFUSE(validation, !format, TD_REJECT_CHANNEL_BITS, fields[0], bits[0], 0);
    }
    if (format)
        td_judge_format(validation, format, count, "desc.f", "desc");
}

static CUDA_RESOURCE_DESC translate_resource(const struct resource *given)
{
    CUDA_RESOURCE_DESC resource = {.resType = given->type};
    resource.res.linear.devPtr = given->address;
    if (!td_is_over_memory(&resource))
        return resource;
    resource.res.pitch2D.format =
        translate_channels(&given->channels, &resource.res.pitch2D.numChannels);
    resource.res.pitch2D.width = given->width;
    resource.res.pitch2D.height = given->height;
    resource.res.pitch2D.pitchInBytes = given->pitch;
    return resource;
}

/* It is not documented whether a view's format or the array's counts. */
static void judge_sampler(struct td_validation *validation, const struct sampler *sampler,
                          const CUDA_RESOURCE_VIEW_DESC *view)
{
    bool sure = !view || !view->format;
    if (!sure)
        validation->format = td_format_of_view(view->format, validation->format);
    uint32_t type = validation->format.type;
    bool narrow = type >= TD_TYPE_UINT8 && type <= TD_TYPE_INT16;
    bool wide = type == TD_TYPE_UINT32 || type == TD_TYPE_INT32;
    bool floats = type == TD_TYPE_FLOAT16 || type == TD_TYPE_FLOAT32;
    bool normalized = sampler->normalized_read == 1, elements = !sampler->normalized_read;
    td_apply_rule(validation, sure, normalized && (wide || floats), TD_REJECT_NORMALIZED_READ,
                  "readMode", 1, 0);
    td_apply_rule(validation, sure,
                  elements && (narrow || wide) && sampler->filter == TD_FILTER_LINEAR,
                  TD_REJECT_FILTERED_INTEGERS, "filterMode", 1, 0);
    TD_REFUSE(validation, sure && elements && td_type_info(type)->normalized,
              TD_REJECT_ELEMENT_READ, "readMode", 0, 0);
}

struct td_error *td_runtime_texture_rejection(struct td_target *target, uint64_t context,
                                              bool surface, const void *resource,
                                              const void *sampler, const void *view,
                                              struct td_rejection *rejection)
{
    const struct resource *given = resource;
    const struct sampler *sampling = sampler;
    /* The two APIs' views begin alike. */
    struct td_creation creation = {true, surface, translate_resource(given),
                                   sampling && !sampling->srgb, view};
    struct td_validation validation = td_validation_begin(target, context, rejection);
    bool over_memory = td_is_over_memory(&creation.resource);
    if (over_memory && !surface)
        judge_channels(&validation, &given->channels);
    /* The runtime's own rules come first, if the format is known by then. */
    if (sampling && over_memory)
        judge_sampler(&validation, sampling, NULL);
    td_judge_creation(&validation, &creation);
    if (sampling && !over_memory)
        judge_sampler(&validation, sampling, view);
    return td_validation_end(&validation);
}

struct td_error *td_runtime_array_rejection(struct td_target *target, uint64_t context,
                                            const void *channels, const void *extent,
                                            uint32_t flags, uint32_t levels,
                                            struct td_rejection *rejection)
{
    const size_t *size = extent;
    CUDA_ARRAY3D_DESCRIPTOR array = {size[0], size[1], size[2], .Flags = flags};
    struct td_validation validation = td_validation_begin(target, context, rejection);
    judge_channels(&validation, channels);
    /* For no size at all, the runtime may succeed and give no array. */
    td_apply_rule(&validation, array.Height, !array.Width, TD_REJECT_ZERO, "width", 0, 0);
    if (array.Width)
        td_judge_array(&validation, &array, levels);
    return td_validation_end(&validation);
}

/*
 * Returns what a linear or pitch-2D resource says about the format, size and pitch of its memory.
 */
static struct td_typed type_of_memory(const CUDA_RESOURCE_DESC *resource)
{
    struct td_typed typed = {.format = td_format_from_driver(resource->res.linear.format,
                                                             resource->res.linear.numChannels)};
    if (td_is_encoded(typed.format.type) || typed.format.channels - 1 >= TD_MOST_CHANNELS)
        typed.format = (struct td_format){0};
    uint64_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    bool has_rows = resource->resType == CU_RESOURCE_TYPE_PITCH2D;
    if (has_rows) {
        typed.pitch = resource->res.pitch2D.pitchInBytes;
    } else {
        uint32_t texel = typed.format.channels ? td_format_bytes(typed.format) : 0;
        width = texel ? resource->res.linear.sizeInBytes / texel : 0;
        height = 1;
    }
    if (width && height && td_max(width, height) <= UINT32_MAX) {
        typed.size_axes = has_rows ? 2 : 1;
        typed.size[0] = width;
        typed.size[1] = has_rows ? height : 0;
    }
    return typed;
}

struct td_reference td_resource_reference(bool runtime, const void *resource)
{
    CUDA_RESOURCE_DESC given =
        runtime ? translate_resource(resource) : *(const CUDA_RESOURCE_DESC *)resource;
    struct td_reference reference = {.object = TD_OBJECT_POINTER, .value = given.res.linear.devPtr};
    if (td_is_over_memory(&given))
        reference.typed = type_of_memory(&given);
    else if (given.resType == CU_RESOURCE_TYPE_ARRAY)
        reference.object = TD_OBJECT_ARRAY;
    else if (given.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY)
        reference.object = TD_OBJECT_MIPMAPPED;
    else
        reference.value = 0;
    return reference;
}

struct td_rejection td_runtime_pitch_rejection(const char *name, uint64_t pitch, uint64_t width)
{
    struct td_rejection rejection;
    struct td_validation validation = td_validation_begin(NULL, 0, &rejection);
    TD_REFUSE(&validation, pitch < width, TD_REJECT_SHORT_PITCH, name, pitch, width);
    return rejection;
}

bool td_runtime_error_is_own(uint32_t error)
{
    enum { /* From cudaError_t. */
        INVALID_VALUE = 1,
        INVALID_PITCH_VALUE = 12,
        INVALID_CHANNEL_DESCRIPTOR = 20,
        INVALID_MEMCPY_DIRECTION = 21,
        INVALID_FILTER_SETTING = 26,
        INVALID_NORM_SETTING = 27,
        INVALID_RESOURCE_HANDLE = 400,
        NOT_SUPPORTED = 801,
    };
    return error == INVALID_VALUE || error == INVALID_PITCH_VALUE ||
           error == INVALID_CHANNEL_DESCRIPTOR || error == INVALID_MEMCPY_DIRECTION ||
           error == INVALID_FILTER_SETTING || error == INVALID_NORM_SETTING ||
           error == INVALID_RESOURCE_HANDLE || error == NOT_SUPPORTED;
}
