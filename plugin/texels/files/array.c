#include "array.h"

#include "arithmetic.h"
#include "cleanup.h"

#include <inttypes.h>
#include <stdio.h>

struct td_error *td_require_file_bytes(const struct td_memory *file, uint64_t needed)
{
    if (needed <= file->size)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "the file is cut short: it has %" PRIu64 " bytes, and its header calls "
                           "for %" PRIu64 "; write it again",
                           file->size, needed);
}

struct td_error *td_unsupported_file(const char *what)
{
    return td_error_create(TD_ERROR_INPUT,
                           "the file has %s, which texdiff does not read; compare with an .npy "
                           "file",
                           what);
}

struct td_error *td_file_changed(void)
{
    return td_error_create(TD_ERROR_INPUT, "the file changed while it was read; try again");
}

/* Returns how many numbers a texel has. An encoded texel counts as one. */
static uint32_t numbers_in(struct td_format format)
{
    return td_format_bytes(format) / td_type_info(format.type)->bytes;
}

void td_array_take_layout(struct td_array *array, enum td_array_kind kind, struct td_layout layout)
{
    struct td_part whole = td_level_part(&layout, 0);
    const uint64_t shape[] = {(uint64_t)whole.layers * whole.faces * layout.depth, layout.height,
                              layout.width, numbers_in(layout.format)};
    array->kind = kind;
    array->layout = layout;
    array->axes = TD_COUNT(shape);
    memcpy(array->shape, shape, sizeof shape);
}

struct td_error *td_array_of_picture(struct td_array *array, uint64_t width, uint64_t height,
                                     struct td_format format)
{
    if (td_multiply(td_multiply(width, height), td_format_bytes(format)) > TD_MOST_PICTURE_BYTES)
        return td_error_create(TD_ERROR_INPUT,
                               "a picture of %" PRIu64 "x%" PRIu64 " is over the limit of 1 GiB "
                               "of values; compare with an .npy file",
                               width, height);
    td_array_take_layout(array, TD_ARRAY_PICTURE,
                         (struct td_layout){TD_SHAPE_2D, width, height, 1, 0, 1, format});
    return NULL;
}

struct td_error *td_array_of_level(struct td_array *array, struct td_source *source, uint32_t level)
{
    struct td_layout layout = source->layout;
    struct td_box box = td_level_part(&layout, level).box;
    td_array_take_layout(array, TD_ARRAY_TEXTURE,
                         (struct td_layout){layout.shape, box.width, box.height, box.depth,
                                            layout.layers, 1, layout.format});
    TD_TRY(td_memory_over_source(source, level, &array->view));
    array->memory = array->view;
    return NULL;
}

void td_array_release(struct td_array *array)
{
    td_memory_destroy(array->view);
    td_source_destroy(array->source);
    free(array->numbers);
}

/* A shape without its axes of length 1, which are ignored when shapes are compared. */
struct squeezed_shape {
    uint32_t count;
    uint64_t items[TD_ARRAY_AXES];
};

static void append(struct squeezed_shape *squeezed, uint64_t length)
{
    if (length != 1)
        squeezed->items[squeezed->count++] = length;
}

static struct squeezed_shape squeeze(const struct td_array *array, uint32_t axes)
{
    struct squeezed_shape squeezed = {0};
    for (uint32_t i = 0; i < axes; i++)
        append(&squeezed, array->shape[i]);
    return squeezed;
}

bool td_array_is_flat(const struct td_array *array)
{
    return array->kind <= TD_ARRAY_BYTES ||
           (array->kind == TD_ARRAY_NUMPY &&
            squeeze(array, array->axes - array->is_complex).count < 2);
}

static bool is_reversed(const struct td_array *array)
{
    return array->fortran_order && !td_array_is_flat(array);
}

/*
 * An array may give layers, faces and slices an axis each, or one axis for all, or stack their rows
 * along the height.
 */
enum image_axes {
    SEPARATE_AXES,
    ONE_AXIS,
    STACKED_ROWS
};

static struct squeezed_shape wanted_shape(const struct td_layout *layout, const char *order,
                                          enum image_axes images)
{
    struct td_part whole = td_level_part(layout, 0);
    uint64_t count = (uint64_t)whole.layers * whole.faces * layout->depth;
    struct squeezed_shape squeezed = {0};
    for (const char *axis = order; *axis; axis++)
        if (*axis == 'h') {
            append(&squeezed, td_multiply(layout->height, images == STACKED_ROWS ? count : 1));
        } else if (*axis != 'n') {
            append(&squeezed, *axis == 'w' ? layout->width : numbers_in(layout->format));
        } else if (images == SEPARATE_AXES) {
            append(&squeezed, whole.layers);
            append(&squeezed, whole.faces);
            append(&squeezed, layout->depth);
        } else if (images == ONE_AXIS) {
            append(&squeezed, count);
        }
    return squeezed;
}

static bool has_shape(const struct td_array *array, const struct td_layout *layout,
                      const char *order)
{
    bool plain = !strcmp(order, "nhwc"), reversed = is_reversed(array);
    enum image_axes last = reversed                                   ? SEPARATE_AXES
                           : plain && array->kind == TD_ARRAY_PICTURE ? STACKED_ROWS
                                                                      : ONE_AXIS;
    if (reversed && array->is_complex && (order[3] != 'c' || layout->format.channels != 2))
        return false;
    for (enum image_axes images = SEPARATE_AXES; images <= last; images++) {
        struct squeezed_shape wanted = wanted_shape(layout, order, images);
        struct squeezed_shape own = squeeze(array, array->axes);
        uint64_t *end = own.items + own.count;
        /*
         * The last two axes are merged to fit interleaved pixels to a one-channel texture, or
         * complex numbers to a wider one.
         */
        if (own.count > 1 && own.count == wanted.count + 1 && plain && !reversed && end[-1] <= 4 &&
            (layout->format.channels == 1 || array->is_complex)) {
            end[-2] = td_multiply(end[-2], end[-1]);
            own.count--;
        }
        if (own.count == wanted.count && !memcmp(own.items, wanted.items, own.count * sizeof *end))
            return true;
    }
    return false;
}

static bool has_length(const struct td_array *array, const struct td_layout *layout)
{
    struct td_part whole = td_level_part(layout, 0);
    uint64_t bytes =
        array->kind == TD_ARRAY_NUMPY ? td_type_info(layout->format.type)->bytes : array->bytes;
    for (uint32_t i = 0; i < array->axes; i++)
        bytes = td_multiply(bytes, array->shape[i]);
    return array->kind == TD_ARRAY_UNSIZED || bytes == td_part_bytes(layout->format, &whole);
}

/* This source handles what strides cannot express of a NumPy array. */
struct numpy_source {
    struct td_source base;
    struct td_source *input;
    bool big_endian;
    bool layers_first; /* the layer is a faster axis than the face */
};

static struct td_error *read_numpy(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    const struct numpy_source *self = (struct numpy_source *)source;
    struct td_part whole = td_level_part(&source->layout, 0);
    uint64_t image = (uint64_t)plane->face * whole.layers + plane->layer;
    struct td_plane other = {0, image / whole.faces, image % whole.faces};
    TD_TRY(td_source_read(self->input, self->layers_first ? &other : plane, box, buffer));
    size_t size = td_type_info(source->layout.format.type)->bytes;
    char *end = (char *)buffer + td_box_bytes(source->layout.format, box);
    for (char *number = buffer; self->big_endian && number < end; number += size)
        for (size_t i = 0; i < size / 2; i++) {
            char byte = number[i];
            number[i] = number[size - 1 - i];
            number[size - 1 - i] = byte;
        }
    return NULL;
}

static void destroy_numpy(struct td_source *source)
{
    td_source_destroy(((struct numpy_source *)source)->input);
    free(source);
}

static struct td_error *decode(struct td_array *array)
{
    struct td_part whole = td_level_part(&array->layout, 0);
    TD_TRY(array->decode(array));
    array->decode = NULL;
    if (!array->numbers)
        return NULL;
    TD_TRY(td_memory_over_buffer(array->numbers, td_part_bytes(array->layout.format, &whole),
                                 &array->view));
    array->memory = array->view;
    return NULL;
}

struct td_error *td_array_view(struct td_array *array, struct td_layout layout, const char *order,
                               bool *by_columns, struct td_source **source)
{
    char full[8];
    snprintf(full, sizeof full, "%s%.4s%s", strchr(order, 'n') ? "" : "n", *order ? order : "hw",
             strchr(order, 'c') ? "" : "c");
    layout.format.type = array->layout.format.type;
    *source = NULL;
    /*
     * The order normally names the array's axes. If the array has the texture's own shape instead,
     * or is flat, the order says how its numbers lie in memory.
     */
    bool named = !td_array_is_flat(array) && has_shape(array, &layout, full);
    if (!named &&
        !(td_array_is_flat(array) ? has_length(array, &layout) : has_shape(array, &layout, "nhwc")))
        return NULL;
    bool reversed = named && is_reversed(array);
    for (size_t i = 0, last = array->is_complex ? 2 : 3; reversed && i < last - i; i++) {
        char axis = full[i];
        full[i] = full[last - i];
        full[last - i] = axis;
    }
    if (array->decode)
        TD_TRY(decode(array));

    struct td_strides strides = td_strides_of(&layout, full, 0, 0);
    struct td_source *input;
    strides.offset = array->offset;
    *by_columns |= layout.depth > 1 ? strides.image < strides.y : strides.y < strides.x;
    TD_TRY(td_source_strided(array->memory, &layout, &strides, &input));
    struct numpy_source *self = malloc(sizeof *self);
    if (!self) {
        td_source_destroy(input);
        return td_error_no_memory();
    }
    *self = (struct numpy_source){
        {layout, read_numpy, .destroy = destroy_numpy}, input, array->big_endian, reversed};
    *source = &self->base;
    return NULL;
}
