/* Reads the parts, and paints each into its place. */
#include "arithmetic.h"
#include "grid.h"
#include "parallel.h"
#include "shade.h"
#include "stats/tally.h"

/* Up to this size the texels are kept between the two passes; more is cheaper to read again. */
#define HELD_BYTES ((uint64_t)64 << 20)
#define GAP_SQUARE 8

struct picture {
    struct td_picture base;
    struct td_buffer pixels;
};

struct painter {
    struct td_source *source;
    const struct td_part *parts;
    uint32_t count;
    struct td_grid grid;
    struct td_style style;
    struct td_buffer held[TD_MAX_PARTS];
    bool holds;
    struct td_buffer pixels;
    const struct td_block *block; /* the one being painted */
};

static void release_buffers(struct painter *self)
{
    for (size_t i = 0; i < TD_MAX_PARTS; i++)
        td_buffer_release(&self->held[i]);
    td_buffer_release(&self->pixels);
}

static size_t row_bytes(const struct painter *self)
{
    return (size_t)self->grid.width * self->style.pixel_bytes;
}

/* A chequer, so that cells without an image are not taken for black texels. */
static void paint_gaps(void *context, size_t index, unsigned worker)
{
    (void)worker;
    const struct painter *self = context;
    size_t size = self->style.pixel_bytes, stride = row_bytes(self);
    size_t rows = td_min(GAP_SQUARE, self->grid.height - index * GAP_SQUARE);
    uint8_t *first = self->pixels.bytes + index * GAP_SQUARE * stride;
    for (size_t x = 0; x < self->grid.width; x++) {
        uint8_t grey = (x / GAP_SQUARE + index) % 2 ? 72 : 48;
        memcpy(first + x * size, (uint8_t[]){grey, grey, grey, 255}, size);
    }
    for (size_t row = 1; row < rows; row++)
        memcpy(first + row * stride, first, stride);
}

static void put_line(const struct painter *self, uint64_t x, uint64_t y, const uint8_t *pixels,
                     size_t count)
{
    size_t size = self->style.pixel_bytes, zoom = self->grid.zoom, stride = row_bytes(self);
    uint8_t *out = self->pixels.bytes + (y * stride + x * size) * zoom;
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

/* `texel` is the first one's index in the part. */
static void put_pixels(const struct painter *self, uint64_t texel, const uint8_t *pixels,
                       size_t count)
{
    const struct td_block *block = self->block;
    uint64_t width = block->images.width, height = block->images.height;
    for (uint64_t row = texel / width, x = texel % width; count; row++, x = 0) {
        uint64_t image = row / height, y = row % height;
        if (self->style.options.flip)
            y = height - 1 - y;
        size_t length = td_min(count, width - x);
        put_line(self, block->x + image % block->columns * width + x,
                 block->y + image / block->columns * height + y, pixels, length);
        pixels += length * self->style.pixel_bytes;
        count -= length;
    }
}

static void paint_run(void *context, const struct td_run *run)
{
    const struct painter *self = context;
    uint8_t pixels[TD_CHUNK * 4];
    for (size_t at = 0; at < run->count; at += TD_CHUNK)
        put_pixels(self, run->first + at, pixels, td_shade(&self->style, run, at, pixels));
}

static struct td_pass pass_over(struct painter *self, uint32_t part)
{
    return (struct td_pass){.source = self->source,
                            .part = &self->parts[part],
                            .held = self->holds ? &self->held[part] : NULL};
}

static struct td_error *survey(struct painter *self, struct td_stats *stats)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < self->count; i++)
        bytes += td_part_bytes(self->style.format, &self->parts[i]);
    self->holds = bytes <= HELD_BYTES;
    struct td_ends ends;
    td_ends_begin(&ends);
    for (uint32_t i = 0; i < self->count; i++) {
        struct td_pass pass = pass_over(self, i);
        pass.visit = td_style_needs_ends(&self->style) ? td_ends_visit : NULL;
        pass.visit_context = &ends;
        TD_TRY(td_tally(&pass, &stats[i]));
    }
    td_style_fit(&self->style, stats, self->count, &ends);
    return NULL;
}

/* Gathers statistics too, unless `stats` is NULL. */
static struct td_error *paint(struct painter *self, struct td_stats *stats)
{
    TD_TRY(td_buffer_acquire(row_bytes(self) * self->grid.height, &self->pixels));
    td_buffer_touch(&self->pixels, row_bytes(self) * self->grid.height);
    if (self->grid.has_gaps)
        td_parallel_for(td_divide_up(self->grid.height, GAP_SQUARE), paint_gaps, self);
    for (uint32_t i = 0; i < self->count; i++) {
        struct td_pass pass = pass_over(self, i);
        pass.visit = paint_run;
        pass.visit_context = self;
        self->block = &self->grid.blocks[i];
        TD_TRY(stats ? td_tally(&pass, &stats[i]) : td_pass_run(&pass));
    }
    return NULL;
}

struct td_error *td_picture_create(struct td_source *source, const struct td_part *parts,
                                   uint32_t count, const struct td_picture_options *options,
                                   struct td_stats *stats, struct td_picture **picture)
{
    TD_CLEANUP(release_buffers)
    struct painter self = {.source = source, .parts = parts, .count = count};
    TD_TRY(td_require_numbers(source));
    TD_TRY(td_style_parse(source->layout.format, options, &self.style));
    TD_TRY(td_grid_lay_out(parts, count, options->zoom, &self.grid));
    if (td_style_has_bytes(&self.style) && !source->read_holes) {
        td_style_fit(&self.style, NULL, 0, NULL);
        TD_TRY(paint(&self, stats));
    } else {
        TD_TRY(survey(&self, stats));
        TD_TRY(paint(&self, NULL));
    }
    struct picture *result = malloc(sizeof *result);
    if (!result)
        return td_error_no_memory();
    *result = (struct picture){{self.grid.width, self.grid.height, self.style.pixel_bytes,
                                self.pixels.bytes, self.style.mapping},
                               self.pixels};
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
