/* The Driver API's rules for texture and surface objects. */
#include "arithmetic.h"
#include "td_format.h"
#include "translate.h"
#include "trial.h"

static void judge_length(struct td_trial *trial, uint64_t bytes, uint32_t texel)
{
    uint64_t stated = td_limit(trial, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
    /* The driver takes more than that attribute says. */
    uint64_t own = stated ? trial->limits.linear_width[__builtin_ctz(texel) % TD_TEXEL_SIZES] : 0;
    uint64_t most = own ? own : stated;
    TD_DOUBT(trial, !bytes, TD_REJECT_ZERO, "sizeInBytes", 0, 0);
    td_rule(trial, own && bytes / texel > stated, most && bytes / texel > most, TD_REJECT_TOO_LONG,
            "sizeInBytes", bytes, most * texel);
}

static void judge_rows(struct td_trial *trial, const CUDA_RESOURCE_DESC *resource, uint32_t texel)
{
    static const struct td_attribute most[] = {TD_MAXIMUM(TEXTURE2D_LINEAR_WIDTH),
                                               TD_MAXIMUM(TEXTURE2D_LINEAR_HEIGHT),
                                               TD_MAXIMUM(TEXTURE2D_LINEAR_PITCH)};
    uint64_t width = resource->res.pitch2D.width, height = resource->res.pitch2D.height;
    uint64_t pitch = resource->res.pitch2D.pitchInBytes, row = td_multiply(width, texel);
    uint64_t alignment = td_limit(trial, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
    TD_DOUBT(trial, !width, TD_REJECT_ZERO, "width", 0, 0);
    TD_DOUBT(trial, !height, TD_REJECT_ZERO, "height", 0, 0);
    td_rule_at_most(trial, true, "width", width, most[0]);
    td_rule_at_most(trial, true, "height", height, most[1]);
    TD_DOUBT(trial, pitch < row, TD_REJECT_SHORT_PITCH, "pitchInBytes", pitch, row);
    TD_REFUSE(trial, alignment && pitch % alignment, TD_REJECT_PITCH_ALIGNMENT, "pitchInBytes",
              pitch, alignment);
    td_rule_at_most(trial, true, "pitchInBytes", pitch, most[2]);
}

/* Linear and pitch-2D memory begin with the same three fields. */
static void judge_memory(struct td_trial *trial, const struct td_creation *creation)
{
    const CUDA_RESOURCE_DESC *resource = &creation->resource;
    const struct td_type_traits *type = td_type_info(trial->format.type);
    uint64_t address = resource->res.linear.devPtr;
    uint32_t texel = td_format_bytes(trial->format);
    bool video = td_is_video(trial->format.type);
    TD_REFUSE(trial, !address, TD_REJECT_NULL, "devPtr", 0, 0);
    td_rule(trial, !video && trial->format.type != TD_TYPE_UNORM_1010102, type->normalized || video,
            TD_REJECT_ARRAY_FORMAT, creation->runtime ? "desc" : "format",
            resource->res.linear.format, 0);
    if (trial->verdict->rule)
        return;
    if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
        judge_rows(trial, resource, texel);
    else
        judge_length(trial, resource->res.linear.sizeInBytes, texel);
    uint64_t alignment = td_limit(trial, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
    bool misaligned = alignment && address % alignment;
    /* The driver takes any aligned address. But aligning memory of the wrong kind would not help.
     */
    td_judge_address(trial, "devPtr", address, misaligned ? TD_REACH_ENFORCED : TD_REACH_NEEDED,
                     TD_REJECT_ARRAY_AS_MEMORY);
    TD_REFUSE(trial, misaligned, TD_REJECT_MISALIGNED, "devPtr", address, alignment);
    TD_DOUBT(trial, creation->view, TD_REJECT_VIEW_RESOURCE, "view", 0, 0);
}

static void judge_view(struct td_trial *trial, const CUDA_RESOURCE_VIEW_DESC *view,
                       const struct td_description *array)
{
    CUDA_ARRAY3D_DESCRIPTOR size = td_array_to_driver(array);
    struct td_format stored = array->stored.format, shown = td_format_of_view(view->format, stored);
    uint64_t block = td_type_info(shown.type)->block;
    uint32_t last_level = array->stored.levels - 1;
    uint32_t last_layer = array->stored.layers ? size.Depth - 1 : 0;
    TD_DOUBT(trial, td_type_info(stored.type)->block > 1, TD_REJECT_VIEW_RESOURCE, "view", 0, 0);
    trial->prefix = "the view's ";
    TD_REFUSE(trial,
              !view->format || td_format_bytes(shown) != td_format_bytes(stored) ||
                  (block > 1 && stored.type != TD_TYPE_UINT32),
              TD_REJECT_VIEW_FORMAT, "format", view->format, 0);
    TD_REFUSE(trial, view->width != size.Width * block, TD_REJECT_VIEW_SIZE, "width", view->width,
              size.Width * block);
    TD_REFUSE(trial, view->height != size.Height * block, TD_REJECT_VIEW_SIZE, "height",
              view->height, size.Height * block);
    TD_REFUSE(trial, view->depth != size.Depth, TD_REJECT_VIEW_SIZE, "depth", view->depth,
              size.Depth);
    TD_DOUBT(trial, view->lastMipmapLevel > last_level, TD_REJECT_VIEW_RANGE, "lastMipmapLevel",
             view->lastMipmapLevel, last_level);
    TD_REFUSE(trial, view->firstMipmapLevel > view->lastMipmapLevel, TD_REJECT_VIEW_RANGE,
              "firstMipmapLevel", view->firstMipmapLevel, view->lastMipmapLevel);
    TD_DOUBT(trial, view->lastLayer > last_layer, TD_REJECT_VIEW_RANGE, "lastLayer",
             view->lastLayer, last_layer);
    TD_REFUSE(trial, view->firstLayer > view->lastLayer, TD_REJECT_VIEW_RANGE, "firstLayer",
              view->firstLayer, view->lastLayer);
    trial->prefix = "";
}

static void judge_over_array(struct td_trial *trial, const struct td_creation *creation)
{
    static const char *const fields[2][2] = {{"hArray", "hMipmappedArray"}, {"array", "mipmap"}};
    bool mipmapped = creation->resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    struct td_description array;
    if (!td_judge_handle(trial, fields[creation->runtime][mipmapped],
                         mipmapped ? TD_OBJECT_MIPMAPPED : TD_OBJECT_ARRAY,
                         (uintptr_t)creation->resource.res.array.hArray, &array))
        return;
    trial->format = array.stored.format;
    TD_DOUBT(trial, creation->surface && !(array.array_flags & CUDA_ARRAY3D_SURFACE_LDST),
             TD_REJECT_SURFACE_FLAG, "flags", array.array_flags, 0);
    TD_REFUSE(trial, creation->lacks_srgb && td_type_info(trial->format.type)->srgb,
              TD_REJECT_NEEDS_SRGB, "the sampler", 0, 0);
    if (creation->view)
        judge_view(trial, creation->view, &array);
}

void td_judge_creation(struct td_trial *trial, const struct td_creation *creation)
{
    const CUDA_RESOURCE_DESC *resource = &creation->resource;
    uint32_t type = resource->resType;
    TD_REFUSE(trial, type > CU_RESOURCE_TYPE_PITCH2D, TD_REJECT_UNKNOWN_VALUE, "resType", type, 0);
    TD_REFUSE(trial, creation->surface && type != CU_RESOURCE_TYPE_ARRAY,
              TD_REJECT_SURFACE_RESOURCE, "resType", type, 0);
    TD_REFUSE(trial, resource->flags, TD_REJECT_FLAGS, "flags", resource->flags, 0);
    if (td_is_over_memory(resource))
        judge_memory(trial, creation);
    else
        judge_over_array(trial, creation);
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
    struct td_trial trial = td_trial_begin(target, context, rejection);
    if (td_is_over_memory(given) && !surface)
        td_judge_format(&trial, given->res.linear.format, given->res.linear.numChannels, "format",
                        "numChannels");
    td_judge_creation(&trial, &creation);
    return td_trial_end(&trial);
}
