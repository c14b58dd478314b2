/* This file presents a texture's stored bytes as a td_source, and its memory as a td_memory. */
#include "stored.h"

#include "arithmetic.h"
#include "bands.h"

#include <inttypes.h>
#include <stdlib.h>

#define LARGEST_PITCH INT32_MAX /* the largest that the copy engine takes */
#define BLOCK_SIDE 4            /* in texels, in every block-compressed format */

struct td_plane td_plane_behind_view(const struct td_description *texture, struct td_plane plane)
{
    plane.level += texture->view.first_level;
    if (!texture->stored.layers)
        return plane;
    /* In a layered cubemap, the hardware takes a view's first layer as a number of faces. */
    uint32_t faces = td_level_part(&texture->stored, 0).faces;
    uint32_t image = texture->view.first_layer + plane.layer * faces + plane.face;
    return (struct td_plane){plane.level, image / faces, image % faces};
}

struct td_error *td_check_view(const struct td_description *texture)
{
    struct td_part shown = td_level_part(&texture->layout, 0);
    struct td_plane last = {0, shown.layers - 1, shown.faces - 1};
    if (td_plane_behind_view(texture, last).layer < td_max(texture->stored.layers, 1))
        return NULL;
    return td_error_create(
        TD_ERROR_INPUT,
        "the view's first layer, %u, leaves nothing of the array to show; correct "
        "the view, or give the array itself",
        texture->view.first_layer);
}

/* Whether the view is block-compressed, and takes each texel of the resource as a whole block. */
static bool view_unpacks_blocks(const struct td_description *texture)
{
    return td_type_info(texture->layout.format.type)->block >
           td_type_info(texture->stored.format.type)->block;
}

struct td_error *td_read_in_pieces(struct td_source *source, td_source_reader read,
                                   struct td_format format, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    struct td_part part = {plane->level, plane->layer, 1, plane->face, 1, *box, 0};
    struct td_bands bands = td_bands_begin(format, &part, TD_STAGING_BYTES);
    for (struct td_band band; td_bands_next(&bands, &band);)
        TD_TRY(read(source, plane, &band.box, (char *)buffer + band.offset));
    return NULL;
}

struct td_transfer td_box_transfer(const struct td_description *texture,
                                   const struct td_plane *plane, const struct td_box *box)
{
    struct td_format format = texture->stored.format;
    uint32_t block = td_type_info(format.type)->block;
    uint32_t faces = td_level_part(&texture->stored, 0).faces;
    struct td_transfer transfer = {
        .level = plane->level,
        .x = td_row_bytes(format, box->x),
        .y = box->y / block,
        .z = (uint64_t)plane->layer * faces + plane->face + box->z,
        .row_bytes = td_row_bytes(format, box->width),
        .rows = td_divide_up(box->height, block),
        .slices = box->depth,
        .pitch = texture->pitch,
    };
    if (!td_is_array(texture))
        transfer.x += transfer.y * transfer.pitch;
    return transfer;
}

static struct td_error *check_storage(const struct td_description *texture)
{
    static const char *const unreadable[] = {
        [TD_STORAGE_SPARSE] = "a sparse array has no stored bytes to copy; read its values with "
                              "--live, at a stop where the GPU is idle",
        [TD_STORAGE_DEFERRED] =
            "the array has deferred mapping, and reading it unmapped would crash "
            "the program's context, so texdump does not",
        [TD_STORAGE_FREED] =
            "the memory behind it has been freed; stop before that, or destroy the "
            "texture first",
    };
    if (texture->storage < TD_COUNT(unreadable) && unreadable[texture->storage])
        return td_error_with_message(TD_ERROR_INPUT, unreadable[texture->storage]);
    if (texture->stored.format.type == TD_TYPE_UNKNOWN)
        return td_error_create(TD_ERROR_INPUT, "texdump does not know array format 0x%x",
                               texture->array_format);
    return NULL;
}

struct reader {
    struct td_target *target;
    struct td_description texture;
};

struct stored_source {
    struct td_source base;
    struct reader reader;
};

static struct td_error *lend_piece(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer, struct td_memory **loan)
{
    struct reader *reader = &((struct stored_source *)source)->reader;
    const struct td_description *texture = &reader->texture;
    struct td_plane stored_plane = td_plane_behind_view(texture, *plane);
    struct td_box stored_box = *box;
    if (view_unpacks_blocks(texture))
        stored_box = (struct td_box){box->x / BLOCK_SIDE,
                                     box->y / BLOCK_SIDE,
                                     box->z,
                                     td_divide_up(box->width, BLOCK_SIDE),
                                     td_divide_up(box->height, BLOCK_SIDE),
                                     box->depth};
    struct td_box level = td_level_part(&texture->stored, stored_plane.level).box;
    if (stored_box.x + stored_box.width > level.width ||
        stored_box.y + stored_box.height > level.height)
        return td_error_create(TD_ERROR_INPUT,
                               "level %u of the view is larger than the array's; choose another "
                               "with --level",
                               plane->level);

    struct td_transfer transfer = td_box_transfer(texture, &stored_plane, &stored_box);
    if (!td_is_array(texture) &&
        transfer.x + td_span(transfer.pitch, transfer.row_bytes, transfer.rows) > texture->capacity)
        return td_error_create(TD_ERROR_INPUT,
                               "the texture reaches past its allocation, which ends after %" PRIu64
                               " bytes; --region reads the part that exists",
                               texture->capacity);
    return td_target_lend(reader->target, &reader->texture, &transfer, buffer, loan);
}

static struct td_error *read_piece(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    return lend_piece(source, plane, box, buffer, NULL);
}

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    return td_read_in_pieces(source, read_piece, source->layout.format, plane, box, buffer);
}

_Static_assert(TD_LARGE_BAND_BYTES <= TD_STAGING_BYTES, "a large band must fit in one loan");

static struct td_error *lend_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer, struct td_memory **loan)
{
    return td_box_bytes(source->layout.format, box) <= TD_STAGING_BYTES
               ? lend_piece(source, plane, box, buffer, loan)
               : read_texels(source, plane, box, buffer);
}

const struct td_description *td_stored_description(const struct td_source *source)
{
    return source->read == read_texels ? &((const struct stored_source *)source)->reader.texture
                                       : NULL;
}

static void destroy_source(struct td_source *source)
{
    free(source);
}

struct td_error *td_open_stored(struct td_target *target, const struct td_description *texture,
                                struct td_source **source)
{
    struct stored_source opened = {
        {texture->layout, read_texels, .destroy = destroy_source, .lend = lend_texels},
        {target, *texture}};
    TD_TRY(check_storage(texture));
    TD_TRY(td_check_view(texture));
    if (td_format_bytes(texture->layout.format) != td_format_bytes(texture->stored.format))
        return td_error_create(
            TD_ERROR_INPUT,
            "the view's %s has another size than the array's %s; --sampled shows "
            "what a fetch returns",
            td_format_name(texture->layout.format), td_format_name(texture->stored.format));
    struct stored_source *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = opened;
    *source = &self->base;
    return NULL;
}

struct td_error *td_open_resource(struct td_target *target, const struct td_description *texture,
                                  struct td_source **source)
{
    struct td_description plain = *texture;
    plain.layout = plain.stored;
    plain.view = (struct td_view){0};
    return td_open_stored(target, &plain, source);
}

struct stored_memory {
    struct td_memory base;
    struct reader reader;
};

static struct td_error *lend_bytes(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                   uint64_t row_bytes, uint64_t rows, void *buffer,
                                   struct td_memory **loan)
{
    struct reader *reader = &((struct stored_memory *)memory)->reader;
    bool together = pitch >= row_bytes && pitch <= LARGEST_PITCH;
    uint64_t step = together ? td_max(TD_STAGING_BYTES / row_bytes, 1) : 1;
    bool one_copy = rows <= step && row_bytes <= TD_STAGING_BYTES;
    for (uint64_t row = 0; row < rows; row += step)
        for (uint64_t x = 0; x < row_bytes; x += TD_STAGING_BYTES) {
            struct td_transfer transfer = {.x = offset + row * pitch + x,
                                           .row_bytes = td_min(row_bytes - x, TD_STAGING_BYTES),
                                           .rows = td_min(step, rows - row),
                                           .slices = 1,
                                           .pitch = pitch};
            TD_TRY(td_target_lend(reader->target, &reader->texture, &transfer,
                                  (char *)buffer + row * row_bytes + x, one_copy ? loan : NULL));
        }
    return NULL;
}

static struct td_error *read_bytes(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                   uint64_t row_bytes, uint64_t rows, void *buffer)
{
    return lend_bytes(memory, offset, pitch, row_bytes, rows, buffer, NULL);
}

static void destroy_memory(struct td_memory *memory)
{
    free(memory);
}

struct td_error *td_open_memory(struct td_target *target, const struct td_description *texture,
                                struct td_memory **memory)
{
    struct stored_memory opened = {{texture->capacity, read_bytes, destroy_memory, lend_bytes},
                                   {target, *texture}};
    TD_TRY(check_storage(texture));
    struct stored_memory *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = opened;
    *memory = &self->base;
    return NULL;
}
