/* What --as, --size, --pitch and --layout make of a texture's bytes. */
#include "reshape.h"

#include "arithmetic.h"

#include <inttypes.h>
#include <string.h>

/* How the bytes are stored. */
struct rows {
    uint64_t length;
    uint64_t pitch;
    uint32_t count;
    bool single; /* there is only one, which other rows may be cut from */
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

static struct td_error *choose_format(struct td_texture *texture)
{
    struct td_format *format = &texture->layout.format;
    if (texture->selection.format.channels)
        *format = texture->selection.format;
    else if (texture->description.object == TD_OBJECT_POINTER)
        return td_error_create(TD_ERROR_INPUT,
                               "a pointer has no format or size of its own; give --as and --size");
    else if (td_type_info(format->type)->number == TD_NUMBER_ENCODED)
        return td_error_create(TD_ERROR_INPUT, "%s is encoded; say with --as what to read",
                               td_format_name(*format));
    return NULL;
}

static struct td_error *set_size(struct td_layout *layout, uint32_t axes, const uint64_t *size)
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
static struct td_error *choose_size(struct td_texture *texture, const struct rows *rows)
{
    const struct td_selection *how = &texture->selection;
    const struct td_layout stored = texture->description.layout;
    struct td_layout *layout = &texture->layout;
    uint32_t texel = td_format_bytes(layout->format);
    if (how->size_axes)
        return set_size(layout, td_min(how->size_axes, 3),
                        (uint64_t[]){how->size[0], how->size[1], how->size[2]});
    if (!rows->length)
        return td_error_create(TD_ERROR_INPUT,
                               "the driver does not know the size of this memory; give --size");
    if (rows->single && how->pitch)
        return set_size(layout, 2, (uint64_t[]){how->pitch / texel, rows->length / how->pitch});
    if (rows->length < texel)
        return td_error_create(TD_ERROR_INPUT,
                               "a row of %" PRIu64 " bytes cannot hold a texel of %u; give --size",
                               rows->length, texel);
    uint32_t depth = td_level_size(stored.depth, how->level);
    TD_TRY(set_size(layout, 3, (uint64_t[]){rows->length / texel, rows->count, depth}));
    layout->shape = stored.shape;
    layout->layers = stored.layers;
    return NULL;
}

struct td_error *td_reshape(struct td_texture *texture)
{
    const struct td_selection *how = &texture->selection;
    const struct td_layout *layout = &texture->layout;
    TD_TRY(choose_format(texture));
    if (how->level >= layout->levels)
        return td_error_create(TD_ERROR_INPUT, "level %u is out of range: the last is %u",
                               how->level, layout->levels - 1);
    struct rows rows = stored_rows(texture);
    TD_TRY(choose_size(texture, &rows));

    struct td_strides tight = td_strides_of(layout, how->order, 0, 0);
    bool by_columns = strcspn(how->order, "w") < strcspn(how->order, "h");
    uint64_t length = by_columns ? tight.x : tight.y;
    uint64_t lines = by_columns ? layout->width : layout->height;
    uint64_t planes = tight.channel >= length ? layout->format.channels : 1;
    /* Planes and columns stay in the stored rows only where there are rows enough for them. */
    bool stay = !rows.single && !how->unpadded &&
                length <= (by_columns ? rows.length : rows.pitch) &&
                ((planes == 1 && !by_columns) || planes * lines <= rows.count);
    uint64_t pitch = how->pitch ? how->pitch : stay ? rows.pitch : 0;
    texture->strides = td_strides_of(layout, how->order, pitch, 0);
    texture->unpadded = !pitch && texture->description.resource == TD_RESOURCE_PITCH2D;
    return NULL;
}
