/* These are the rules by which the driver refuses a texture or surface object. */
#include "arithmetic.h"
#include "td_format.h"
#include "translate.h"
#include "validation.h"

static void judge_length(struct td_validation *validation, uint64_t bytes, uint32_t texel)
{
    uint64_t stated =
        td_device_limit(validation, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
    /*
     * The driver takes more than that attribute says, and has its real limit for each size of
     * texel.
     */
    uint64_t real =
        stated ? validation->limits.linear_width[__builtin_ctz(texel) % TD_TEXEL_SIZES] : 0;
    uint64_t most = real ? real : stated;
    TD_DOUBT(validation, !bytes, TD_REJECT_ZERO, "sizeInBytes", 0, 0);
    td_apply_rule(validation, real && bytes / texel > stated, most && bytes / texel > most,
                  TD_REJECT_TOO_LONG, "sizeInBytes", bytes, most * texel);
}

static void judge_rows(struct td_validation *validation, const CUDA_RESOURCE_DESC *resource,
                       uint32_t texel)
{
    static const struct td_attribute most[] = {TD_MAXIMUM(TEXTURE2D_LINEAR_WIDTH),
                                               TD_MAXIMUM(TEXTURE2D_LINEAR_HEIGHT),
                                               TD_MAXIMUM(TEXTURE2D_LINEAR_PITCH)};
    uint64_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    uint64_t pitch = resource->res.pitch2D.pitchInBytes, row = td_multiply(width, texel);
    uint64_t alignment = td_device_limit(validation, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
    TD_DOUBT(validation, !width, TD_REJECT_ZERO, "width", 0, 0);
    TD_DOUBT(validation, !height, TD_REJECT_ZERO, "height", 0, 0);
    td_apply_limit(validation, true, "width", width, most[0]);
    td_apply_limit(validation, true, "height", height, most[1]);
    TD_DOUBT(validation, pitch < row, TD_REJECT_SHORT_PITCH, "pitchInBytes", pitch, row);
    TD_REFUSE(validation, alignment && pitch % alignment, TD_REJECT_PITCH_ALIGNMENT, "pitchInBytes",
              pitch, alignment);
    td_apply_limit(validation, true, "pitchInBytes", pitch, most[2]);
}

/* Linear and pitch-2D memory begin with the same three fields. */
static void judge_memory(struct td_validation *validation, const struct td_creation *creation)
{
    const CUDA_RESOURCE_DESC *resource = &creation->resource;
    const struct td_type_traits *type = td_type_info(validation->format.type);
    uint64_t address = resource->res.linear.devPtr;
    uint32_t texel = td_format_bytes(validation->format);
    bool video = td_is_video(validation->format.type);
    TD_REFUSE(validation, !address, TD_REJECT_NULL, "devPtr", 0, 0);
    td_apply_rule(validation, !video && validation->format.type != TD_TYPE_UNORM_1010102,
                  type->normalized || video, TD_REJECT_ARRAY_FORMAT,
                  creation->runtime ? "desc" : "format", resource->res.linear.format, 0);
    if (validation->verdict->rule)
        return;
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        judge_rows(validation, resource, texel);
    else
        judge_length(validation, resource->res.linear.sizeInBytes, texel);
    uint64_t alignment = td_device_limit(validation, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    bool misaligned = alignment && address % alignment;
    /*
     * The driver takes any aligned address. A misaligned one fails, but if the memory is also of
     * the wrong kind then aligning it would not help, so that is reported first.
     */
    td_judge_address(validation, "devPtr", address,
                     misaligned ? TD_REACH_ENFORCED : TD_REACH_NEEDED, TD_REJECT_ARRAY_AS_MEMORY);
    TD_REFUSE(validation, misaligned, TD_REJECT_MISALIGNED, "devPtr", address, alignment);
    TD_DOUBT(validation, creation->view, TD_REJECT_VIEW_RESOURCE, "view", 0, 0);
}

static void judge_view(struct td_validation *validation, const CUDA_RESOURCE_VIEW_DESC *view,
                       const struct td_description *array)
{
    CUDA_ARRAY3D_DESCRIPTOR size = td_array_to_driver(array);
    struct td_format stored = array->stored.format, shown = td_format_of_view(view->format, stored);
    uint64_t block = td_type_info(shown.type)->block;
    uint32_t last_level = array->stored.levels - 1;
    uint32_t last_layer = array->stored.layers ? size.Depth - 1 : 0;
    TD_DOUBT(validation, td_type_info(stored.type)->block > 1, TD_REJECT_VIEW_RESOURCE, "view", 0,
             0);
    validation->prefix = "the view's ";
    TD_REFUSE(validation,
              !view->format || td_format_bytes(shown) != td_format_bytes(stored) ||
                  (block > 1 && stored.type != TD_TYPE_UINT32),
              TD_REJECT_VIEW_FORMAT, "format", view->format, 0);
    TD_REFUSE(validation, view->width != size.Width * block, TD_REJECT_VIEW_SIZE, "width",
              view->width, size.Width * block);
    TD_REFUSE(validation, view->height != size.Height * block, TD_REJECT_VIEW_SIZE, "height",
              view->height, size.Height * block);
    TD_REFUSE(validation, view->depth != size.Depth, TD_REJECT_VIEW_SIZE, "depth", view->depth,
              size.Depth);
    TD_DOUBT(validation, view->lastMipmapLevel > last_level, TD_REJECT_VIEW_RANGE,
             "lastMipmapLevel", view->lastMipmapLevel, last_level);
    TD_REFUSE(validation, view->firstMipmapLevel > view->lastMipmapLevel, TD_REJECT_VIEW_RANGE,
              "firstMipmapLevel", view->firstMipmapLevel, view->lastMipmapLevel);
    TD_DOUBT(validation, view->lastLayer > last_layer, TD_REJECT_VIEW_RANGE, "lastLayer",
             view->lastLayer, last_layer);
    TD_REFUSE(validation, view->firstLayer > view->lastLayer, TD_REJECT_VIEW_RANGE, "firstLayer",
              view->firstLayer, view->lastLayer);
    validation->prefix = "";
}

static void judge_over_array(struct td_validation *validation, const struct td_creation *creation)
{
    static const char *const fields[2][2] = {{"hArray", "hMipmappedArray"}, {"array", "mipmap"}};
    bool mipmapped = creation->resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    struct td_description array;
    if (!td_judge_handle(validation, fields[creation->runtime][mipmapped],
                         mipmapped ? TD_OBJECT_MIPMAPPED : TD_OBJECT_ARRAY,
                         (uintptr_t)creation->resource.res.array.hArray, &array))
        return;
    validation->format = array.stored.format;
    TD_DOUBT(validation, creation->surface && !(array.array_flags & CUDA_ARRAY3D_SURFACE_LDST),
             TD_REJECT_SURFACE_FLAG, "flags", array.array_flags, 0);
    TD_REFUSE(validation, creation->lacks_srgb && td_type_info(validation->format.type)->srgb,
              TD_REJECT_NEEDS_SRGB, "the sampler", 0, 0);
    if (creation->view)
        judge_view(validation, creation->view, &array);
}

void td_judge_creation(struct td_validation *validation, const struct td_creation *creation)
{
    const CUDA_RESOURCE_DESC *resource = &creation->resource;
    uint32_t type = resource->resType;
    TD_REFUSE(validation, type > CU_RESOURCE_TYPE_PITCH2D, TD_REJECT_UNKNOWN_VALUE, "resType", type,
              0);
    TD_REFUSE(validation, creation->surface && type != CU_RESOURCE_TYPE_ARRAY,
              TD_REJECT_SURFACE_RESOURCE, "resType", type, 0);
    TD_REFUSE(validation, resource->flags, TD_REJECT_FLAGS, "flags", resource->flags, 0);
    if (td_is_over_memory(resource))
        judge_memory(validation, creation);
    else
        judge_over_array(validation, creation);
}

struct td_error *td_texture_rejection(struct td_target *target, uint64_t context, bool surface,
                                      const void *resource, const void *sampler, const void *view,
                                      struct td_rejection *rejection)
{
    const CUDA_TEXTURE_DESC *sampling = sampler;
    const CUDA_RESOURCE_DESC *given = resource;
    struct td_creation creation = {.surface = surface,
                                   .resource = *given,
                                   .lacks_srgb = sampling && !(sampling->flags & CU_TRSF_SRGB),
                                   .view = view};
    struct td_validation validation = td_validation_begin(target, context, rejection);
    if (td_is_over_memory(given) && !surface)
        td_judge_format(&validation, given->res.linear.format, given->res.linear.numChannels,
                        "format", "numChannels");
    td_judge_creation(&validation, &creation);
    return td_validation_end(&validation);
}
