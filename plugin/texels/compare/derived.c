/*
 * This file implements the three sources of derived.h: errors, flipped texels and encoded blocks.
 */
#include "derived.h"

#include "arithmetic.h"
#include "bands.h"
#include "cleanup.h"
#include "pair.h"

#include <float.h>
#include <math.h>

enum {
    WIDE_TEXEL_BYTES = 32, /* Bands of errors are sized for texels of four doubles. */
    MOST_BLOCK_BYTES = 16, /* as in the largest block-compressed formats */
};

static void destroy(struct td_source *source)
{
    free(source);
}

/* Copies a struct of `size` bytes to the heap. It must begin with a td_source, and own nothing. */
static struct td_error *copy_to_heap(const struct td_source *value, size_t size,
                                     struct td_source **source)
{
    *source = malloc(size);
    if (!*source)
        return td_error_no_memory();
    memcpy(*source, value, size);
    (*source)->destroy = destroy;
    return NULL;
}

struct error_source {
    struct td_source base;
    struct td_comparison comparison;
    double least;
};

static void store_errors(const struct error_source *self, const struct td_pair *pair,
                         uint64_t texels, float *out)
{
    struct td_paired_run run;
    for (uint64_t first = 0; first < texels; first += TD_RUN_TEXELS) {
        size_t count = td_min(TD_RUN_TEXELS, texels - first);
        bool differs = td_pair_measure(pair, first, count, &run);
        for (size_t i = 0; i < count; i++) {
            bool mismatch = differs && run.mismatch[i];
            out[first + i] = mismatch ? fmaxf((float)fmax(run.error[i], self->least), FLT_MIN) : 0;
        }
    }
}

static struct td_error *read_errors(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    const struct error_source *self = (struct error_source *)source;
    struct td_part part = {plane->level, plane->layer, 1, plane->face, 1, *box, 0};
    uint64_t limit = td_min(td_part_texels(&part), TD_BAND_BYTES / WIDE_TEXEL_BYTES);
    TD_CLEANUP(td_pair_free) struct td_pair pair;
    TD_TRY(td_pair_init(&pair, &self->comparison, limit));
    struct td_bands bands = td_bands_begin((struct td_format){TD_TYPE_UINT8, 1}, &part, limit);
    for (struct td_band band; td_bands_next(&bands, &band);) {
        TD_TRY(td_pair_read(&pair, plane, &band.box));
        store_errors(self, &pair, band.bytes, (float *)buffer + band.offset);
    }
    return NULL;
}

struct td_error *td_source_of_errors(const struct td_comparison *comparison, double least,
                                     struct td_source **source)
{
    struct error_source self = {
        {comparison->actual->layout, .read = read_errors}, *comparison, least};
    self.base.layout.format = (struct td_format){TD_TYPE_FLOAT32, 1};
    return copy_to_heap(&self.base, sizeof self, source);
}

struct flipped_source {
    struct td_source base;
    struct td_source *input;
    bool flip[3];
};

static uint32_t mirrored(bool flip, uint32_t start, uint32_t length, uint32_t size)
{
    return flip ? size - start - length : start;
}

static struct td_error *read_flipped(struct td_source *source, const struct td_plane *plane,
                                     const struct td_box *box, void *buffer)
{
    const struct flipped_source *self = (struct flipped_source *)source;
    const bool *flip = self->flip;
    struct td_box whole = td_level_part(&source->layout, plane->level).box, from = *box;
    from.x = mirrored(flip[0], from.x, from.width, whole.width);
    from.y = mirrored(flip[1], from.y, from.height, whole.height);
    from.z = mirrored(flip[2], from.z, from.depth, whole.depth);
    TD_AUTO_FREE char *texels = malloc(td_box_bytes(source->layout.format, &from));
    if (!texels)
        return td_error_no_memory();
    TD_TRY(td_source_read(self->input, plane, &from, texels));

    size_t size = td_format_bytes(source->layout.format);
    char *out = buffer;
    for (uint64_t row = 0; row < (uint64_t)box->height * box->depth; row++) {
        size_t slice = mirrored(flip[2], row / box->height, 1, from.depth);
        size_t line = slice * from.height + mirrored(flip[1], row % box->height, 1, from.height);
        for (uint32_t x = 0; x < box->width; x++, out += size)
            memcpy(out, texels + (line * from.width + mirrored(flip[0], x, 1, from.width)) * size,
                   size);
    }
    return NULL;
}

struct td_error *td_source_flipped(struct td_source *input, const bool flip[3],
                                   struct td_source **source)
{
    struct flipped_source self = {
        {input->layout, .read = read_flipped}, input, {flip[0], flip[1], flip[2]}};
    return copy_to_heap(&self.base, sizeof self, source);
}

struct block_source {
    struct td_source base;
    struct td_source *input;
};

static struct td_error *read_blocks(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    struct td_source *input = ((struct block_source *)source)->input;
    struct td_format format = input->layout.format;
    uint32_t block = td_type_info(format.type)->block;
    struct td_box whole = td_level_part(&input->layout, plane->level).box;
    struct td_box from = *box;
    td_cover(&from.x, &from.width, whole.width, block);
    td_cover(&from.y, &from.height, whole.height, block);
    TD_AUTO_FREE char *blocks = malloc(td_box_bytes(format, &from));
    if (!blocks)
        return td_error_no_memory();
    TD_TRY(td_source_read(input, plane, &from, blocks));

    size_t size = td_format_bytes(format);
    char *out = buffer;
    for (uint64_t row = 0; row < (uint64_t)box->height * box->depth; row++) {
        uint64_t line = row / box->height * td_divide_up(from.height, block) +
                        (box->y - from.y + row % box->height) / block;
        const char *start = blocks + line * td_row_bytes(format, from.width);
        for (uint32_t x = 0; x < box->width; x++, out += size)
            memcpy(out, start + (box->x - from.x + x) / block * size, size);
    }
    return NULL;
}

struct td_error *td_source_of_blocks(struct td_source *input, struct td_source **source)
{
    struct block_source self = {{input->layout, .read = read_blocks}, input};
    uint32_t bytes = td_format_bytes(input->layout.format);
    if (bytes % 4 || bytes > MOST_BLOCK_BYTES)
        return td_error_create(TD_ERROR_INPUT, "%s has no blocks to compare",
                               td_format_name(input->layout.format));
    self.base.layout.format = (struct td_format){TD_TYPE_UINT32, bytes / 4};
    return copy_to_heap(&self.base, sizeof self, source);
}
