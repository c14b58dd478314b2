/*
 * This file makes a picture. It parses the options (style.h), lays the parts out (grid.h), runs the
 * passes over their texels (passes.h), and puts each texel's colour (shade.h) in its place.
 *
 * The colours of floats depend on all the values, which a first pass has to find. That pass paints
 * by a guess too, for as long as the guess holds, so most such pictures are read only once.
 */
#include "arithmetic.h"
#include "parallel.h"
#include "passes.h"
#include "shade.h"
#include "texels/stats/tally.h"

#include <stdatomic.h>

/* The chequer that covers the gaps has squares of this many pixels, in these two greys. */
#define GAP_SQUARE 8
#define GAP_LIGHT 72
#define GAP_DARK 48
/* A guess needs the whole picture in memory, so none is made for a larger one than this. */
#define MOST_GUESSED_BYTES ((uint64_t)64 << 20)

struct picture {
    struct td_picture base;
    struct td_buffer pixels;
};

struct painter {
    struct td_passes passes;
    struct td_grid grid;
    struct td_style style; /* the one that is being painted, which may be a guess */
    struct td_style fitted;
    atomic_bool guess_holds;
    struct td_buffer pixels;
    struct td_picture picture;
    td_row_callback take; /* or NULL */
    void *take_context;
};

static void release_buffers(struct painter *self)
{
    td_passes_release(&self->passes);
    td_buffer_release(&self->pixels);
}

static size_t row_bytes(const struct painter *self)
{
    return (size_t)self->grid.width * self->style.pixel_bytes;
}

/* Paints one row of a chequer, so that cells without an image are not taken for black texels. */
static void paint_gaps(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct painter *self = context;
    size_t size = self->style.pixel_bytes, stride = row_bytes(self);
    size_t rows = td_min(GAP_SQUARE, self->grid.height - index * GAP_SQUARE);
    uint8_t *first = self->pixels.bytes + index * GAP_SQUARE * stride;
    for (size_t x = 0; x < self->grid.width; x++) {
        uint8_t grey = (x / GAP_SQUARE + index) % 2 ? GAP_LIGHT : GAP_DARK;
        memcpy(first + x * size, (uint8_t[]){grey, grey, grey, 255}, size);
    }
    for (size_t row = 1; row < rows; row++)
        memcpy(first + row * stride, first, stride);
}

static void put_line(const struct painter *self, uint64_t x, uint64_t y, const uint8_t *pixels,
                     size_t count)
{
    size_t size = self->style.pixel_bytes, zoom = self->grid.zoom, stride = row_bytes(self);
    uint8_t *out =
        self->pixels.bytes + y * zoom % self->picture.rows_held * stride + x * size * zoom;
    if (zoom == 1) {
        memcpy(out, pixels, count * size);
        return;
    }
    for (size_t i = 0; i < count; i++)
        for (size_t copy = 0; copy < zoom; copy++)
            memcpy(out + (i * zoom + copy) * size, pixels + i * size, size);
    for (size_t copy = 1; copy < zoom; copy++)
        memcpy(out + copy * stride, out, count * zoom * size);
}

/* Puts the pixels of consecutive texels in place. `texel` is the first one's index in the part. */
static void put_pixels(const struct painter *self, uint64_t texel, const uint8_t *pixels,
                       size_t count)
{
    const struct td_grid_area *area = &self->grid.areas[self->passes.part];
    uint64_t width = area->images.width, height = area->images.height;
    while (count) {
        uint64_t image = texel / area->image_texels, within = texel % area->image_texels;
        uint64_t x = within % width, y = within / width;
        if (self->style.options.flip)
            y = height - 1 - y;
        size_t length = td_min(count, td_min(width - x, area->image_texels - within));
        put_line(self, area->x + image % area->columns * width + x,
                 area->y + image / area->columns * height + y, pixels, length);
        pixels += length * self->style.pixel_bytes;
        texel += length;
        count -= length;
    }
}

static void paint_run(void *context, const struct td_run *run)
{
    const struct painter *self = context;
    uint8_t pixels[TD_CHUNK_TEXELS * 4];
    for (size_t at = 0; at < run->count; at += TD_CHUNK_TEXELS)
        put_pixels(self, run->first + at, pixels, td_shade(&self->style, run, at, pixels));
}

static void paint_run_by_guess(void *context, const struct td_run *run)
{
    struct painter *self = context;
    if (self->guess_holds && !td_style_may_fit(&self->style, run->sums))
        self->guess_holds = false;
    if (self->guess_holds)
        paint_run(self, run);
}

/* Says whether the texels come in the order of the picture's rows, which streaming needs. */
static bool is_in_order(const struct painter *self)
{
    return self->passes.count == 1 && self->grid.areas->images.count == 1 && !self->grid.has_gaps &&
           !self->style.options.flip;
}

/* Hands over the rows before a band. Those are done, while the band itself is being painted. */
static struct td_error *give_rows(void *context, const struct td_band *band)
{
    const struct painter *self = context;
    uint64_t texels = band->offset / td_format_bytes(self->style.format);
    return self->take(self->take_context, &self->picture,
                      texels / self->grid.areas->images.width * self->grid.zoom);
}

/*
 * Returns how many rows a streamed picture must hold: those of two bands, the rows that they share
 * with their neighbours, and the one above.
 */
static uint32_t rows_in_flight(const struct painter *self)
{
    uint64_t texels = 2 * TD_BAND_BYTES / td_format_bytes(self->style.format);
    uint64_t rows = (texels / self->grid.areas->images.width + 3) * self->grid.zoom;
    return td_min(rows, self->grid.height);
}

/* Makes room for this many rows in the painter's style, and fills in any gaps. */
static struct td_error *prepare_pixels(struct painter *self, uint32_t rows)
{
    td_buffer_release(&self->pixels);
    TD_TRY(td_buffer_acquire(row_bytes(self) * rows, &self->pixels));
    /* A guess may fail at once, so its pages are touched only as they are painted. */
    if (!self->guess_holds)
        td_buffer_touch(&self->pixels, row_bytes(self) * rows);
    self->picture =
        (struct td_picture){self->grid.width, self->grid.height, self->style.pixel_bytes,
                            self->pixels.bytes, .rows_held = rows};
    if (self->grid.has_gaps)
        td_parallel_for(td_divide_up(self->grid.height, GAP_SQUARE), paint_gaps, self);
    return NULL;
}

static struct td_error *paint(struct painter *self, const struct td_picture_options *options,
                              struct td_stats *stats)
{
    struct td_passes *passes = &self->passes;
    passes->style = &self->fitted;
    TD_TRY(td_require_numbers(passes->source));
    TD_TRY(td_style_parse(passes->source->layout.format, options, &self->fitted));
    TD_TRY(td_grid_lay_out(passes->parts, passes->count, options->zoom, &self->grid));
    self->fitted.mapping.fold = self->grid.fold;
    self->style = self->fitted;
    self->guess_holds = !passes->source->read_holes && td_style_guess(&self->style) &&
                        row_bytes(self) * self->grid.height <= MOST_GUESSED_BYTES;
    if (self->guess_holds)
        TD_TRY(prepare_pixels(self, self->grid.height));
    TD_TRY(td_passes_begin(passes, stats, self->guess_holds ? paint_run_by_guess : NULL, self));

    bool painted =
        self->guess_holds && !passes->clips && td_style_paints_alike(&self->style, &self->fitted);
    bool streams = self->take && is_in_order(self);
    self->guess_holds = false;
    self->style = self->fitted;
    if (!painted)
        TD_TRY(prepare_pixels(self, streams ? rows_in_flight(self) : self->grid.height));
    TD_TRY(td_passes_finish(passes, painted ? NULL : paint_run, streams ? give_rows : NULL, self));
    self->picture.mapping = self->fitted.mapping;
    return NULL;
}

struct td_error *td_picture_stream(struct td_source *source, const struct td_part *parts,
                                   uint32_t count, const struct td_picture_options *options,
                                   struct td_stats *stats, td_row_callback take, void *context,
                                   struct td_mapping *mapping)
{
    TD_CLEANUP(release_buffers)
    struct painter self = {.passes = {.source = source, .parts = parts, .count = count},
                           .take = take,
                           .take_context = context};
    TD_TRY(paint(&self, options, stats));
    *mapping = self.picture.mapping;
    return take(context, &self.picture, self.picture.height);
}

struct td_error *td_picture_create(struct td_source *source, const struct td_part *parts,
                                   uint32_t count, const struct td_picture_options *options,
                                   struct td_stats *stats, struct td_picture **picture)
{
    TD_CLEANUP(release_buffers)
    struct painter self = {.passes = {.source = source, .parts = parts, .count = count}};
    TD_TRY(paint(&self, options, stats));
    struct picture *result = malloc(sizeof *result);
    if (!result)
        return td_error_no_memory();
    *result = (struct picture){self.picture, self.pixels};
    self.pixels = (struct td_buffer){0};
    *picture = &result->base;
    return NULL;
}

void td_picture_destroy(struct td_picture *picture)
{
    if (picture)
        td_buffer_release(&((struct picture *)picture)->pixels);
    free(picture);
}
