#include "scanlines.h"

#include "arithmetic.h"
#include "texels/picture/grid.h"

#include <inttypes.h>

/* These bound the memory for one line, and for a file's table of lines. */
#define MAX_WIDTH (1U << 20)
#define MAX_HEIGHT (1U << 22)

struct td_error *td_scanlines_begin(const struct td_contents *contents, const char *extension,
                                    struct td_scanlines *lines)
{
    struct td_images images = td_part_images(contents->parts);
    uint64_t height = td_multiply(images.height, images.count);
    if (images.width > MAX_WIDTH || height > MAX_HEIGHT)
        return td_error_create(TD_ERROR_INPUT,
                               "an image of %ux%" PRIu64 " is over the limit of %ux%u for %s; "
                               "write .npy, or choose a part with --slice or --region",
                               images.width, height, MAX_WIDTH, MAX_HEIGHT, extension);
    *lines = (struct td_scanlines){.contents = contents,
                                   .format = contents->source->layout.format,
                                   .width = images.width,
                                   .height = height};
    return td_buffer_acquire(images.width * td_max(lines->format.channels, 4) * sizeof(float),
                             &lines->scratch);
}

struct splitter {
    uint64_t line_bytes;
    td_scanline_writer write;
    void *context;
};

static struct td_error *split_band(void *context, const struct td_band *band, const void *bytes)
{
    const struct splitter *self = context;
    for (uint64_t at = 0; at < band->bytes; at += self->line_bytes)
        TD_TRY(self->write(self->context, (band->offset + at) / self->line_bytes,
                           (const uint8_t *)bytes + at));
    return NULL;
}

struct td_error *td_scanlines_write(const struct td_scanlines *lines, td_scanline_writer write,
                                    void *context)
{
    struct splitter splitter = {td_row_bytes(lines->format, lines->width), write, context};
    struct td_pass pass = {.source = lines->contents->source,
                           .part = lines->contents->parts,
                           .drain = split_band,
                           .drain_context = &splitter,
                           .band_bytes = splitter.line_bytes};
    return td_pass_run_with_stats(&pass, lines->contents->stats);
}

void td_scanlines_end(struct td_scanlines *lines)
{
    td_buffer_release(&lines->scratch);
}
