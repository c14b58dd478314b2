#include "fit.h"

#include "arithmetic.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#define TEXT_BYTES 192

struct fitter {
    const struct td_diff_request *request;
    struct td_part part, whole;
    struct td_source *actual;
    struct td_format format; /* of what is compared */
    struct td_fit *fit;
};

/* A layout that a reference may have, and the part of it that is compared. */
struct choice {
    struct td_layout layout;
    struct td_part part;
};

static struct choice choice_of(const struct fitter *self, bool own_size)
{
    const struct td_part *size = own_size ? &self->part : &self->whole;
    struct choice choice = {{size->faces > 1 ? TD_SHAPE_CUBE : TD_SHAPE_3D, size->box.width,
                             size->box.height, size->box.depth, size->layers, 1, self->format},
                            self->part};
    choice.part.level = 0;
    if (own_size)
        choice.part = td_level_part(&choice.layout, 0);
    return choice;
}

static struct td_layout turned(struct td_layout layout)
{
    uint32_t width = layout.width;
    layout.width = layout.height;
    layout.height = width;
    return layout;
}

static bool same_sides(struct td_part a, struct td_part b)
{
    return a.layers == b.layers && a.faces == b.faces && a.box.width == b.box.width &&
           a.box.height == b.box.height && a.box.depth == b.box.depth;
}

/* The place for one more source that the fit owns. */
static struct td_source **own(struct fitter *self)
{
    return &self->fit->owned[self->fit->owned_count++];
}

static struct td_comparison against(const struct fitter *self, struct td_source *source,
                                    struct td_part part)
{
    return (struct td_comparison){self->actual, self->part, source, part,
                                  .tolerance = self->request->tolerance};
}

static struct td_error *offer_transpose(struct fitter *self, struct td_source *source,
                                        struct td_part part)
{
    struct td_source **result = own(self);
    struct td_rearrangement how = {.transpose = true, .channel = {0, 1, 2, 3}};
    TD_TRY(td_source_rearranged(source, &how, result));
    self->fit->transposed = against(self, *result, part);
    return NULL;
}

typedef void describer(const struct td_part *part, struct td_format format, char *text);

static struct td_error *wrong_size(const struct fitter *self, const char *theirs,
                                   describer *describe, const char *advice)
{
    char whole[TEXT_BYTES], part[TEXT_BYTES] = "";
    describe(&self->whole, self->format, whole);
    if (!same_sides(self->part, self->whole))
        describe(&self->part, self->format, part);
    return td_error_create(TD_ERROR_INPUT, "%.400s %s, but %.200s %s%s%s%s",
                           self->request->reference_name, theirs, self->request->name, whole,
                           *part ? ", and the part " : "", part, advice);
}

static void describe_bytes(const struct td_part *part, struct td_format format, char *text)
{
    snprintf(text, TEXT_BYTES, "takes %" PRIu64 " (%s %s)", td_part_bytes(format, part),
             td_part_size_name(part), td_format_name(format));
}

static struct td_error *fit_packed(struct fitter *self, struct td_memory *memory,
                                   struct choice choice)
{
    struct td_source **source = own(self), **other = own(self);
    struct td_layout layout = turned(choice.layout);
    TD_TRY(td_source_over_memory(memory, &choice.layout, source));
    if (self->fit->blocks) {
        struct td_source **words = own(self);
        TD_TRY(td_source_of_blocks(self->actual, other));
        TD_TRY(td_source_of_blocks(*source, words));
        self->actual = *other;
        self->fit->comparison = against(self, *words, choice.part);
        return NULL;
    }
    self->fit->comparison = against(self, *source, choice.part);
    TD_TRY(td_source_over_memory(memory, &layout, other));
    return offer_transpose(self, *other, choice.part);
}

/* Tightly packed bytes in the texture's format. Of unknown size, they are a whole level. */
static struct td_error *fit_bytes(struct fitter *self, struct td_memory *memory, bool sized,
                                  uint64_t size)
{
    char theirs[TEXT_BYTES];
    if (!sized || size == td_part_bytes(self->format, &self->whole))
        return fit_packed(self, memory, choice_of(self, false));
    if (size == td_part_bytes(self->format, &self->part))
        return fit_packed(self, memory, choice_of(self, true));
    snprintf(theirs, sizeof theirs, "holds %" PRIu64 " bytes", size);
    return wrong_size(self, theirs, describe_bytes,
                      "; pick the matching part, or give --as and --size");
}

static uint32_t squeeze(const uint64_t *sides, uint32_t count, uint64_t *kept)
{
    uint32_t length = 0;
    for (uint32_t i = 0; i < count; i++)
        if (sides[i] != 1)
            kept[length++] = sides[i];
    return length;
}

static bool shape_fits(const struct td_npy *npy, const struct td_layout *layout)
{
    struct td_part part = td_level_part(layout, 0);
    uint64_t channels = layout->format.channels, shape[TD_NPY_MAX_AXES];
    uint64_t wanted[] = {part.layers,     part.faces,     part.box.depth,
                         part.box.height, part.box.width, channels};
    uint32_t axes = squeeze(npy->shape, npy->axes, shape);
    uint32_t wanted_axes = squeeze(wanted, TD_COUNT(wanted), wanted);
    if (axes == 1 && shape[0] == td_multiply(td_part_texels(&part), channels))
        return true;
    /* Interleaved pixels in a one-channel texture. */
    if (axes > 1 && axes == wanted_axes + 1 && channels == 1 && !npy->fortran_order &&
        shape[axes - 1] <= 4) {
        axes--;
        shape[axes - 1] = td_multiply(shape[axes - 1], shape[axes]);
    }
    return axes == wanted_axes && !memcmp(shape, wanted, axes * sizeof *shape);
}

/* As Python prints a tuple. */
static void print_shape(const char *verb, const uint64_t *sides, uint32_t count, char *text)
{
    size_t length = snprintf(text, TEXT_BYTES, "%s (", verb);
    for (uint32_t i = 0; i < count && length < TEXT_BYTES; i++)
        length +=
            snprintf(text + length, TEXT_BYTES - length, "%s%" PRIu64, i ? ", " : "", sides[i]);
    if (length < TEXT_BYTES)
        snprintf(text + length, TEXT_BYTES - length, count == 1 ? ",)" : ")");
}

static void describe_shape(const struct td_part *part, struct td_format format, char *text)
{
    struct td_axes axes = td_part_axes(part, format.channels);
    print_shape("has", axes.items, axes.count, text);
}

static struct td_error *in_file(const struct fitter *self, struct td_error *error)
{
    if (!error)
        return NULL;
    struct td_error *named =
        td_error_create(error->code, "%.400s: %s", self->request->reference_name, error->message);
    td_error_destroy(error);
    return named;
}

static struct td_error *fit_npy(struct fitter *self, struct td_memory *file)
{
    struct td_npy npy;
    uint64_t squeezed[TD_NPY_MAX_AXES];
    char theirs[TEXT_BYTES];
    TD_TRY(in_file(self, td_npy_parse(file, &npy)));
    npy.fortran_order &= squeeze(npy.shape, npy.axes, squeezed) > 1;
    for (int own_size = 0; own_size < 2; own_size++) {
        struct choice choice = choice_of(self, own_size);
        bool fits = shape_fits(&npy, &choice.layout);
        struct td_layout layout = fits ? choice.layout : turned(choice.layout);
        if (!shape_fits(&npy, &layout))
            continue;
        struct td_source **source = own(self);
        TD_TRY(in_file(self, td_source_over_npy(file, &npy, &layout, source)));
        if (fits) {
            self->fit->comparison = against(self, *source, choice.part);
            self->fit->comparison.by_columns = npy.fortran_order;
            self->fit->transposed.expected = NULL;
            return NULL;
        }
        TD_TRY(offer_transpose(self, *source, choice.part));
    }
    print_shape("has the shape", npy.shape, npy.axes, theirs);
    return wrong_size(self, theirs, describe_shape, "");
}

static void describe_texture(const struct td_part *part, struct td_format format, char *text)
{
    snprintf(text, TEXT_BYTES, "is %s %s", td_part_size_name(part), td_format_name(format));
}

/* Another texture: the same level if it has one, or else its level 0. */
static struct td_error *fit_texture(struct fitter *self, struct td_texture *other)
{
    struct td_source *source;
    char theirs[TEXT_BYTES];
    TD_TRY(td_texture_values(other, &source));
    const struct td_layout layout = source->layout, transpose = turned(layout);
    const uint32_t levels[] = {self->part.level < layout.levels ? self->part.level : 0, 0};
    for (int i = 0; i < 2 && layout.format.channels == self->format.channels; i++) {
        struct td_part whole = td_level_part(&layout, levels[i]), part = self->part;
        part.level = levels[i];
        if (same_sides(whole, self->whole) || same_sides(whole, self->part)) {
            self->fit->comparison =
                against(self, source, same_sides(whole, self->whole) ? part : whole);
            self->fit->transposed.expected = NULL;
            return NULL;
        }
        if (same_sides(td_level_part(&transpose, levels[i]), self->whole))
            TD_TRY(offer_transpose(self, source, part));
    }
    struct td_part first = td_level_part(&layout, levels[0]);
    describe_texture(&first, layout.format, theirs);
    return wrong_size(self, theirs, describe_texture, "");
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && !strcasecmp(dot, extension);
}

struct td_error *td_fit_reference(struct td_texture *texture, const struct td_diff_request *request,
                                  struct td_fit *fit)
{
    struct fitter self = {.request = request, .fit = fit};
    struct td_texture *other = request->other;
    const char *path = request->reference_name;
    bool bytes =
        other ? other->description.object == TD_OBJECT_POINTER : has_extension(path, ".raw");
    /* First, so that a freed array does not fail for its lack of a size. */
    TD_TRY(td_texture_stored(texture, &self.actual));
    TD_TRY(td_texture_part(texture, &self.part));
    if (!other && !bytes && !has_extension(path, ".npy"))
        return td_error_create(TD_ERROR_INPUT,
                               "cannot compare with %.800s; give an .npy or .raw file", path);
    if (!other)
        TD_TRY(in_file(&self, td_memory_over_file(path, &fit->file)));
    fit->blocks = bytes && !texture->selection.sampled &&
                  td_type_info(texture->layout.format.type)->number == TD_NUMBER_ENCODED;
    if (!fit->blocks)
        TD_TRY(td_texture_values(texture, &self.actual));
    self.whole = td_level_part(&texture->layout, self.part.level);
    self.format = self.actual->layout.format;
    if (!bytes)
        return other ? fit_texture(&self, other) : fit_npy(&self, fit->file);
    if (!other)
        return fit_bytes(&self, fit->file, true, fit->file->size);
    struct td_memory *memory;
    TD_TRY(td_texture_memory(other, &memory));
    return fit_bytes(&self, memory, other->known_bytes, other->known_bytes);
}

void td_fit_release(struct td_fit *fit)
{
    while (fit->owned_count)
        td_source_destroy(fit->owned[--fit->owned_count]);
    td_memory_destroy(fit->file);
}
