#include "sides.h"

#include "arithmetic.h"
#include "pair.h"

#include <inttypes.h>
#include <stdio.h>

#define TEXT_BYTES 192 /* room for the description of one size */

struct td_error *td_with_reference_name(const struct td_sides *sides, struct td_error *error)
{
    if (!error || error->code == TD_ERROR_INTERRUPTED)
        return error;
    struct td_error *named =
        td_error_create(error->code, "%.400s: %s", sides->request->reference_name, error->message);
    td_error_destroy(error);
    return named;
}

static struct td_error *read_file(struct td_sides *self)
{
    const struct td_texture *texture = self->texture;
    struct td_format format = texture->layout.format;
    self->array.path = self->request->reference_name;
    self->array.wanted = (struct td_wanted){
        texture->selection.level, format.type,
        *self->request->channels ? strlen(self->request->channels) : format.channels,
        *self->request->order};
    return td_read_file(&self->array, &self->file);
}

static struct td_error *read_other(struct td_sides *self, struct td_texture *other)
{
    if (other->description.object == TD_OBJECT_POINTER && !other->layout.width) {
        self->array.kind = other->known_bytes ? TD_ARRAY_BYTES : TD_ARRAY_UNSIZED;
        self->array.bytes = other->known_bytes;
        return td_texture_memory(other, &self->array.memory);
    }
    TD_TRY(td_texture_values(other, &self->other));
    uint32_t level = self->part.level < self->other->layout.levels ? self->part.level : 0;
    return td_array_of_level(&self->array, self->other, level);
}

/* In enum td_type, an sRGB type comes just after the linear type that has the same blocks. */
static uint32_t without_srgb(uint32_t type)
{
    return type - td_type_info(type)->srgb;
}

/*
 * Chooses which of the texture's sources to compare. A reference of plain bytes is taken to be in
 * the texture's own format, and encoded bytes are compared without decoding.
 */
static struct td_error *choose_actual(struct td_sides *self)
{
    struct td_texture *texture = self->texture;
    struct td_format *theirs = &self->array.layout.format;
    bool bytes = self->array.kind <= TD_ARRAY_BYTES, sampled = texture->selection.sampled;
    bool stored = !sampled && (bytes || td_is_encoded(theirs->type));
    /* The planes of a video frame have no texel in common, so its bytes are compared as one row. */
    bool planes = stored && texture->video;
    self->blocks = stored && td_is_encoded(texture->layout.format.type);
    TD_TRY((self->blocks || planes ? td_texture_stored
            : self->array.is_shown ? td_texture_shown
                                   : td_texture_values)(texture, &self->actual));
    if (planes && !td_same_size(&self->part, &self->whole))
        return td_error_create(TD_ERROR_INPUT, "plain bytes are compared with a whole video frame; "
                                               "for a part, give an .npy file of its values");
    if (planes)
        self->part = self->whole = td_level_part(&self->actual->layout, 0);
    if (bytes)
        *theirs = stored && !planes ? texture->layout.format : self->actual->layout.format;
    if (td_is_encoded(theirs->type) &&
        without_srgb(theirs->type) != without_srgb(self->actual->layout.format.type))
        return td_error_create(TD_ERROR_INPUT,
                               "%.400s is encoded as %s, but %.200s gives %s; compare with an "
                               ".npy file of the decoded values",
                               self->request->reference_name, td_format_name(*theirs),
                               self->request->name, td_format_name(self->actual->layout.format));
    return NULL;
}

static struct td_error *check_options(const struct td_sides *self)
{
    const struct td_diff_request *request = self->request;
    const char *option = request->tolerance   ? "tolerance"
                         : request->relative  ? "rtol"
                         : *request->channels ? "channels"
                         : *request->order    ? "with-layout"
                                              : NULL;
    if (self->blocks && option)
        return td_error_create(TD_ERROR_INPUT,
                               "encoded blocks are compared bit for bit; drop --%s, or compare the "
                               "decoded values with an .npy file",
                               option);
    struct td_format format = self->actual->layout.format;
    for (const char *letter = request->channels; *letter; letter++)
        if (td_channel_of(*letter) >= td_min(format.channels, 4))
            return td_error_create(TD_ERROR_INPUT, "--channels names %c, but %.200s is %s", *letter,
                                   request->name, td_format_name(format));
    return NULL;
}

struct td_error *td_sides_open(struct td_texture *texture, const struct td_diff_request *request,
                               struct td_sides *sides)
{
    *sides = (struct td_sides){.request = request, .texture = texture};
    /* This comes first, so that a freed array is reported as freed, not for its lack of a size. */
    if (texture->description.storage == TD_STORAGE_FREED)
        TD_TRY(td_texture_stored(texture, &sides->actual));
    TD_TRY(td_texture_part(texture, &sides->part));
    sides->whole = td_level_part(&texture->layout, sides->part.level);
    TD_TRY(request->other ? read_other(sides, request->other)
                          : td_with_reference_name(sides, read_file(sides)));
    TD_TRY(choose_actual(sides));
    return check_options(sides);
}

void td_sides_release(struct td_sides *sides)
{
    td_array_release(&sides->array);
    td_memory_destroy(sides->file);
}

/* Prints the verb, and then the shape as Python prints a tuple. */
static void print_shape(const char *verb, const uint64_t *sides, uint32_t count, char *text)
{
    size_t length = snprintf(text, TEXT_BYTES, "%s (", verb);
    for (uint32_t i = 0; i < count && length < TEXT_BYTES; i++)
        length +=
            snprintf(text + length, TEXT_BYTES - length, "%s%" PRIu64, i ? ", " : "", sides[i]);
    if (length < TEXT_BYTES)
        snprintf(text + length, TEXT_BYTES - length, count == 1 ? ",)" : ")");
}

/* Describes a part's size in the terms that suit this kind of reference. */
static void describe(enum td_array_kind kind, const struct td_part *part, struct td_format format,
                     char *text)
{
    struct td_axes axes = td_part_axes(part, format.channels);
    if (kind == TD_ARRAY_NUMPY)
        print_shape("has", axes.items, axes.count, text);
    else if (kind == TD_ARRAY_BYTES)
        snprintf(text, TEXT_BYTES, "takes %" PRIu64 " (%s %s)", td_part_bytes(format, part),
                 td_part_size_name(part), td_format_name(format));
    else
        snprintf(text, TEXT_BYTES, "is %s %s", td_part_size_name(part), td_format_name(format));
}

struct td_error *td_wrong_size_error(const struct td_sides *sides, const char *advice)
{
    const struct td_diff_request *request = sides->request;
    const struct td_array *array = &sides->array;
    char theirs[TEXT_BYTES], whole[TEXT_BYTES], part[TEXT_BYTES] = "";
    struct td_format format = sides->actual->layout.format;
    struct td_part own = td_level_part(&array->layout, 0);
    if (array->kind == TD_ARRAY_NUMPY) {
        print_shape(array->is_complex ? "is complex, so has the shape" : "has the shape",
                    array->shape, array->axes, theirs);
    } else if (array->kind == TD_ARRAY_BYTES) {
        snprintf(theirs, sizeof theirs, "holds %" PRIu64 " bytes", array->bytes);
        format = array->layout.format;
        advice = *advice ? advice : "; pick the matching part, or give --as and --size";
    } else {
        describe(array->kind, &own, array->layout.format, theirs);
    }
    if (*request->channels)
        format.channels = strlen(request->channels);
    describe(array->kind, &sides->whole, format, whole);
    if (!td_same_size(&sides->part, &sides->whole))
        describe(array->kind, &sides->part, format, part);
    return td_error_create(TD_ERROR_INPUT, "%.300s %s, but %.150s%s%s %s%s%s%s",
                           request->reference_name, theirs, request->name,
                           *request->channels ? " with --channels " : "", request->channels, whole,
                           *part ? ", and the part " : "", part, advice);
}
