/*
 * This file opens a texture's sources on first use, and chooses the one that answers each request.
 */
#include "td_texture.h"

#include "arithmetic.h"
#include "reshape.h"
#include "video.h"

bool td_selection_reshapes(const struct td_selection *selection)
{
    return selection->format.channels || selection->size_axes || selection->pitch ||
           selection->unpadded || *selection->order;
}

void td_texture_init(struct td_target *target, const struct td_description *description,
                     struct td_texture *texture)
{
    const struct td_layout *layout = &description->layout;
    uint64_t pitch = description->resource == TD_RESOURCE_PITCH2D ? description->pitch : 0;
    *texture = (struct td_texture){.description = *description,
                                   .layout = *layout,
                                   .strides = td_strides_of(layout, "", pitch, 0),
                                   .name = "the texture",
                                   .target = target};
    if (td_is_video(layout->format.type)) {
        texture->video = layout->format.type;
        texture->layout.format = td_video_values(texture->video);
    }
}

static struct td_error *await_work(const struct td_texture *texture)
{
    return td_target_await_work(texture->target, &texture->description);
}

struct td_error *td_texture_find(struct td_target *target, const struct td_reference *reference,
                                 struct td_texture *texture)
{
    struct td_description found;
    TD_TRY(td_target_find(target, reference, &found));
    if (reference->object == TD_OBJECT_POINTER && reference->size)
        found.capacity = td_min(found.capacity, reference->size);
    td_texture_init(target, &found, texture);
    texture->known_bytes = reference->size;
    texture->typed = reference->typed;
    texture->name = reference->name;
    texture->allocation = reference->memory;
    const struct td_options *options = td_target_options(target);
    return options->sync || options->live ? await_work(texture) : NULL;
}

struct td_error *td_texture_select(struct td_texture *texture, const struct td_selection *selection)
{
    texture->selection = *selection;
    texture->reshaped = texture->description.storage != TD_STORAGE_FREED &&
                        (td_selection_reshapes(selection) || !texture->layout.width);
    if (texture->reshaped && selection->sampled)
        return td_error_create(TD_ERROR_INPUT,
                               "--sampled reads a texture as its sampler does, not as other bytes");
    if (texture->description.object == TD_OBJECT_POINTER)
        TD_TRY(td_reshape_typed(texture));
    else if (texture->reshaped)
        TD_TRY(td_reshape(texture, selection));
    if (selection->matrix && !texture->video)
        return td_error_create(TD_ERROR_INPUT,
                               "--yuv is for a video frame; give --as nv12 or the like");
    return NULL;
}

uint64_t td_texture_reach(const struct td_texture *texture)
{
    return texture->video ? td_video_reach(texture)
                          : td_strides_reach(&texture->layout, &texture->strides);
}

/* Says whether the texels are read from td_texture_memory through the texture's strides. */
static bool is_strided(const struct td_texture *texture)
{
    return texture->reshaped || texture->description.object == TD_OBJECT_POINTER;
}

void td_texture_release(struct td_texture *texture)
{
    td_source_destroy(texture->widened);
    td_source_destroy(texture->reshaping); /* This may be part of the frame, so it goes first. */
    td_frame_destroy(texture->memory_frame);
    td_memory_destroy(texture->level_bytes);
    td_memory_destroy(texture->allocation);
    td_source_destroy(texture->sampler);
    td_source_destroy(texture->sampled);
    td_source_destroy(texture->decoded);
    td_source_destroy(texture->original);
    td_frame_destroy(texture->array_frame);
}

static struct td_error *open_original(struct td_texture *texture)
{
    if (texture->original)
        return NULL;
    TD_TRY(await_work(texture));
    if (!td_is_array(&texture->description) ||
        !td_is_video(texture->description.stored.format.type))
        return td_open_stored(texture->target, &texture->description, &texture->original);
    TD_TRY(td_frame_of_array(texture->target, &texture->description, texture->selection.matrix,
                             &texture->array_frame));
    texture->original = &texture->array_frame->bytes;
    return NULL;
}

struct td_error *td_texture_memory(struct td_texture *texture, struct td_memory **memory)
{
    bool flat = !td_is_array(&texture->description) && !texture->unpadded;
    struct td_memory **kept = flat ? &texture->allocation : &texture->level_bytes;
    if (!*kept && flat) {
        TD_TRY(await_work(texture));
        TD_TRY(td_open_memory(texture->target, &texture->description, kept));
    } else if (!*kept) {
        uint32_t level = texture->reshaped ? texture->selection.level : 0;
        TD_TRY(open_original(texture));
        TD_TRY(td_memory_over_source(texture->original, level, kept));
    }
    *memory = *kept;
    return NULL;
}

struct td_error *td_texture_stored(struct td_texture *texture, struct td_source **source)
{
    struct td_memory *memory;
    if (!is_strided(texture)) {
        TD_TRY(open_original(texture));
    } else if (!texture->reshaping && texture->video) {
        TD_TRY(td_texture_memory(texture, &memory));
        TD_TRY(td_frame_in_memory(memory, texture, &texture->memory_frame));
        texture->reshaping = &texture->memory_frame->bytes;
    } else if (!texture->reshaping) {
        TD_TRY(td_texture_memory(texture, &memory));
        TD_TRY(td_source_strided(memory, &texture->layout, &texture->strides, &texture->reshaping));
    }
    *source = is_strided(texture) ? texture->reshaping : texture->original;
    return NULL;
}

static struct td_frame *frame_of(const struct td_texture *texture)
{
    return is_strided(texture) ? texture->memory_frame : texture->array_frame;
}

static struct td_error *open_fetched(struct td_texture *texture, bool sampled,
                                     struct td_source **source)
{
    struct td_source **kept = sampled ? &texture->sampled : &texture->decoded;
    if (!*kept) {
        TD_TRY(await_work(texture));
        TD_TRY(td_open_fetched(texture->target, &texture->description, sampled, kept));
    }
    *source = *kept;
    return NULL;
}

struct td_error *td_texture_unsampled(struct td_texture *texture, struct td_source **source)
{
    bool plain = texture->description.storage != TD_STORAGE_SPARSE &&
                 !td_is_encoded(texture->layout.format.type);
    if (!texture->reshaped && !plain)
        return open_fetched(texture, false, source);
    TD_TRY(td_texture_stored(texture, source));
    if (texture->video)
        *source = &frame_of(texture)->values;
    if (texture->layout.format.type != TD_TYPE_BFLOAT16)
        return NULL;
    if (!texture->widened)
        TD_TRY(td_source_widened(*source, &texture->widened));
    *source = texture->widened;
    return NULL;
}

struct td_error *td_texture_values(struct td_texture *texture, struct td_source **source)
{
    return texture->selection.sampled ? open_fetched(texture, true, source)
                                      : td_texture_unsampled(texture, source);
}

struct td_error *td_texture_shown(struct td_texture *texture, struct td_source **source)
{
    TD_TRY(td_texture_values(texture, source));
    if (texture->video && !texture->selection.sampled)
        *source = &frame_of(texture)->colours;
    return NULL;
}
