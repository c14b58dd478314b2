/* This file works out what --as, --size, --pitch and --layout make of a texture's bytes. */
#include "reshape.h"

#include "arithmetic.h"
#include "video.h"

#include <inttypes.h>
#include <string.h>

/* These are the rows in which the bytes are stored. Their length and pitch are in bytes. */
struct rows {
    uint64_t length;
    uint64_t pitch;
    uint32_t count;
    bool single; /* there is only one row, which --pitch may cut into several */
};

static struct rows stored_rows(const struct td_texture *texture)
{
    const struct td_description *description = &texture->description;
    const struct td_layout *layout = &description->layout;
    struct td_box box = td_level_part(layout, texture->selection.level).box;
    struct rows rows = {.length = layout->width ? td_row_bytes(layout->format, box.width)
                                                : texture->known_bytes,
                        .count = td_divide_up(box.height, td_type_info(layout->format.type)->block),
                        .single = layout->shape == TD_SHAPE_1D && !layout->layers};
    rows.pitch = description->resource == TD_RESOURCE_PITCH2D ? description->pitch : rows.length;
    return rows;
}

static struct td_error *choose_format(struct td_texture *texture, const struct td_selection *how)
{
    struct td_format *format = &texture->layout.format;
    if (how->format.channels)
        *format = how->format;
    else if (texture->description.object == TD_OBJECT_POINTER)
        return td_error_create(TD_ERROR_INPUT, "the type of %s gives no texel format; give --as%s",
                               texture->name,
                               how->size_axes || texture->known_bytes ? "" : " and --size");
    else if (td_is_encoded(texture->description.layout.format.type))
        return td_error_create(TD_ERROR_INPUT, "%s is encoded; say with --as what to read",
                               td_format_name(texture->description.layout.format));
    return NULL;
}

void td_size_from_rows(struct td_format format, uint64_t bytes, uint32_t size[3])
{
    bool video = td_is_video(format.type);
    uint64_t texel = video ? td_video_row_bytes(format.type, 2) / 2 : td_format_bytes(format);
    size[0] = bytes / texel <= UINT32_MAX ? bytes / texel : 0;
    size[1] = video ? td_video_height(format.type, size[1]) : size[1];
}

struct td_error *td_set_size(struct td_layout *layout, uint32_t axes, const uint64_t *size)
{
    static const uint32_t shapes[] = {TD_SHAPE_1D, TD_SHAPE_2D, TD_SHAPE_3D};
    uint32_t sides[] = {1, 1, 1};
    for (uint32_t i = 0; i < axes; i++) {
        if (!size[i] || size[i] > UINT32_MAX)
            return td_error_create(TD_ERROR_INPUT, "each side must be from 1 to %u texels",
                                   UINT32_MAX);
        sides[i] = size[i];
    }
    *layout =
        (struct td_layout){shapes[axes - 1], sides[0], sides[1], sides[2], 0, 1, layout->format};
    return NULL;
}

/* Without --size, rows keep their length in bytes. */
static struct td_error *choose_size(struct td_texture *texture, const struct td_selection *how,
                                    const struct rows *rows)
{
    const struct td_layout stored = texture->description.layout;
    struct td_layout *layout = &texture->layout;
    uint32_t texel = td_max(td_format_bytes(layout->format), texture->typed.element);
    if (how->size_axes)
        return td_set_size(layout, td_min(how->size_axes, 3),
                           (uint64_t[]){how->size[0], how->size[1], how->size[2]});
    if (!rows->length || (td_is_video(layout->format.type) && rows->single && !how->pitch))
        return td_error_create(TD_ERROR_INPUT, "%s does not say how large its data is; give --size",
                               texture->name);
    bool cut = rows->single && how->pitch;
    uint64_t length = cut ? how->pitch : rows->length;
    if (length < texel)
        return td_error_create(TD_ERROR_INPUT,
                               "a row of %" PRIu64 " bytes cannot hold a texel of %u; give --size",
                               length, texel);
    uint32_t size[] = {0, cut ? td_min(rows->length / length, UINT32_MAX) : rows->count,
                       td_level_size(stored.depth, how->level)};
    td_size_from_rows(layout->format, length / texel * td_format_bytes(layout->format), size);
    TD_TRY(td_set_size(layout, 3 - cut, (uint64_t[]){size[0], size[1], size[2]}));
    if (cut)
        return NULL;
    layout->shape = stored.shape;
    layout->layers = stored.layers;
    return NULL;
}

/* Reads the bytes as a video frame. The pitch that it chooses is that of the first plane. */
static struct td_error *place_frame(struct td_texture *texture, const struct td_selection *how,
                                    const struct rows *rows)
{
    struct td_layout *layout = &texture->layout;
    if (layout->shape != TD_SHAPE_2D || layout->layers || *how->order || texture->typed.element)
        return td_error_create(TD_ERROR_INPUT,
                               "%s is one frame with a layout of its own; give --size W,H",
                               td_format_name(layout->format));
    texture->video = layout->format.type;
    layout->format = td_video_values(texture->video);
    uint64_t length = td_video_row_bytes(texture->video, layout->width);
    bool keeps_pitch = !rows->single && !how->unpadded && length <= rows->pitch;
    texture->strides = (struct td_strides){.y = how->pitch    ? how->pitch
                                                : keeps_pitch ? rows->pitch
                                                              : length};
    texture->unpadded =
        !how->pitch && !keeps_pitch && texture->description.resource == TD_RESOURCE_PITCH2D;
    return NULL;
}

struct td_error *td_reshape(struct td_texture *texture, const struct td_selection *how)
{
    const struct td_layout *layout = &texture->layout;
    texture->video = 0;
    TD_TRY(choose_format(texture, how));
    if (how->level >= layout->levels)
        return td_error_create(TD_ERROR_INPUT, "level %u is out of range: the last is %u",
                               how->level, layout->levels - 1);
    struct rows rows = stored_rows(texture);
    TD_TRY(choose_size(texture, how, &rows));
    if (td_is_video(layout->format.type))
        return place_frame(texture, how, &rows);

    struct td_strides tight = td_strides_of(layout, how->order, 0, 0);
    bool by_columns = strcspn(how->order, "w") < strcspn(how->order, "h");
    uint64_t length = by_columns ? tight.x : tight.y;
    uint64_t lines = by_columns ? layout->width : layout->height;
    uint64_t planes = tight.channel >= length ? layout->format.channels : 1;
    /* Planes and columns stay in the stored rows only where there are rows enough for them. */
    bool keeps_pitch = !rows.single && !how->unpadded &&
                       length <= (by_columns ? rows.length : rows.pitch) &&
                       ((planes == 1 && !by_columns) || planes * lines <= rows.count);
    uint64_t pitch = how->pitch ? how->pitch : keeps_pitch ? rows.pitch : 0;
    texture->strides = td_strides_of(layout, how->order, pitch, texture->typed.element);
    texture->strides.offset = texture->typed.offset;
    texture->unpadded = !pitch && texture->description.resource == TD_RESOURCE_PITCH2D;
    return NULL;
}
