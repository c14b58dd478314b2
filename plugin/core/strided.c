/* Texels out of bytes: linear and pitched memory, files, and every reinterpretation. */
#include "arithmetic.h"
#include "cleanup.h"
#include "td_source.h"

struct memory_source {
    struct td_source base;
    struct td_memory *memory;
    uint64_t pitch;
    bool planar;
};

/* Reads a box of texels in `format` from the `copy`th whole level of that format. */
static struct td_error *gather(const struct memory_source *self, struct td_format format,
                               uint32_t copy, const struct td_plane *plane,
                               const struct td_box *box, char *out)
{
    uint32_t block = td_type_info(format.type)->block;
    uint64_t offset = 0;
    for (uint32_t level = 0; level < plane->level; level++) {
        struct td_part skipped = td_level_part(&self->base.layout, level);
        offset = td_add(offset, td_part_bytes(format, &skipped));
    }
    struct td_part whole = td_level_part(&self->base.layout, plane->level);
    uint64_t pitch = self->pitch ? self->pitch : td_row_bytes(format, whole.box.width);
    uint64_t slice_rows = td_divide_up(whole.box.height, block);
    uint64_t image = ((uint64_t)copy * whole.layers + plane->layer) * whole.faces + plane->face;
    uint64_t slice = td_add(td_multiply(image, whole.box.depth), box->z);
    uint64_t row = td_add(td_multiply(slice, slice_rows), box->y / block);
    offset = td_add(offset, td_add(td_multiply(row, pitch), td_row_bytes(format, box->x)));

    uint64_t row_bytes = td_row_bytes(format, box->width);
    uint64_t rows = td_divide_up(box->height, block);
    if (rows == slice_rows)
        return td_memory_read(self->memory, offset, pitch, row_bytes, rows * box->depth, out);
    for (uint32_t z = 0; z < box->depth; z++)
        TD_TRY(td_memory_read(self->memory, td_add(offset, td_multiply(z * slice_rows, pitch)),
                              pitch, row_bytes, rows, out + z * rows * row_bytes));
    return NULL;
}

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    const struct memory_source *self = (struct memory_source *)source;
    struct td_format format = source->layout.format;
    if (!self->planar)
        return gather(self, format, 0, plane, box, buffer);

    struct td_format single = {format.type, 1};
    size_t size = td_format_bytes(single);
    size_t bytes = td_box_bytes(single, box);
    TD_AUTO_FREE char *numbers = malloc(bytes);
    if (!numbers)
        return td_error_no_memory();
    for (uint32_t channel = 0; channel < format.channels; channel++) {
        TD_TRY(gather(self, single, channel, plane, box, numbers));
        for (size_t at = 0; at < bytes; at += size)
            memcpy((char *)buffer + at * format.channels + channel * size, numbers + at, size);
    }
    return NULL;
}

static void destroy(struct td_source *source)
{
    free(source);
}

struct td_error *td_source_over_memory(struct td_memory *memory, const struct td_layout *layout,
                                       uint64_t pitch, bool planar, struct td_source **source)
{
    if (!layout->width || !layout->height || !layout->depth || !layout->levels ||
        !layout->format.channels)
        return td_error_create(TD_ERROR_INPUT, "a texture's size cannot be 0");
    if ((pitch || planar) && layout->levels > 1)
        return td_error_create(TD_ERROR_INPUT, "a pitch or planes describe one level only");
    if (planar && td_type_info(layout->format.type)->number == TD_NUMBER_ENCODED)
        return td_error_create(TD_ERROR_INPUT, "%s has no planes; give a format with --as",
                               td_format_name(layout->format));
    struct memory_source *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = (struct memory_source){{*layout, read_texels, NULL, destroy}, memory, pitch, planar};
    *source = &self->base;
    return NULL;
}
