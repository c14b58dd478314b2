/*
 * This file writes .bmp, .tga, .jpg and .hdr files through stb_image_write. It gives stb a
 * callback, because stb's own file functions ignore a full disk.
 */
#include "scanlines.h"

#include <setjmp.h>
#include <stdio.h>

#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#include <stb_image_write.h>

#define RGBE_LIMIT 0x1p127F /* from here up, the exponent does not fit in an .hdr pixel */
#define JPEG_QUALITY 95     /* above 90, colour keeps its full resolution */

struct sink {
    struct td_output *output;
    struct td_error *error;
    jmp_buf failed;
};

/*
 * stb cannot be told to stop, so a failure jumps out of it. That is safe, because the encoders used
 * here allocate nothing.
 */
static void write_bytes(void *context, void *bytes, int size)
{
    struct sink *sink = context;
    sink->error = td_output_write(sink->output, bytes, size);
    if (sink->error)
        longjmp(sink->failed, 1);
}

typedef int (*encoder)(stbi_write_func *write, void *context, int width, int height, int channels,
                       const void *pixels);

static struct td_error *encode(struct sink *sink, encoder run, uint32_t width, uint32_t height,
                               uint32_t channels, const void *pixels)
{
    if (setjmp(sink->failed))
        return sink->error;
    if (!run(write_bytes, sink, (int)width, (int)height, (int)channels, pixels))
        return td_error_create(TD_ERROR_INPUT, "this type cannot hold the picture; write .png");
    return NULL;
}

static struct td_error *write_picture(struct td_output *output, encoder run,
                                      const struct td_picture *picture)
{
    return encode(&(struct sink){.output = output}, run, picture->width, picture->height,
                  picture->channels, picture->pixels);
}

struct td_error *td_write_bmp(struct td_output *output, const struct td_picture *picture)
{
    return write_picture(output, stbi_write_bmp_to_func, picture);
}

struct td_error *td_write_tga(struct td_output *output, const struct td_picture *picture)
{
    /*
     * Some readers seek back from the end for this footer, and so pass the start of a file that is
     * shorter than it.
     */
    static const char footer[] = "\0\0\0\0\0\0\0\0TRUEVISION-XFILE.";
    TD_TRY(write_picture(output, stbi_write_tga_to_func, picture));
    return td_output_write(output, footer, sizeof footer);
}

static int encode_jpg(stbi_write_func *write, void *context, int width, int height, int channels,
                      const void *pixels)
{
    return stbi_write_jpg_to_func(write, context, width, height, channels, pixels, JPEG_QUALITY);
}

struct td_error *td_write_jpg(struct td_output *output, const struct td_picture *picture)
{
    return write_picture(output, encode_jpg, picture);
}

/*
 * stbi_write_hdr_to_func needs the whole image in memory, so lines go to the function that it
 * calls. Its four scratch bytes a texel follow the line's floats.
 */
static int encode_hdr_line(stbi_write_func *write, void *context, int width, int height,
                           int channels, const void *pixels)
{
    (void)height;
    float *line = (float *)pixels;
    stbi__write_context stream = {.func = write, .context = context};
    stbiw__write_hdr_scanline(&stream, width, channels,
                              (unsigned char *)(line + (size_t)width * channels), line);
    return 1;
}

struct hdr {
    struct sink sink;
    struct td_scanlines lines;
};

/*
 * Gives a texel's red, green and blue; a single channel is grey. It refuses the values that stb
 * would garble.
 */
static struct td_error *to_radiance(const double *texel, size_t channels, float *colour)
{
    for (size_t i = 0; i < 3; i++) {
        double value = channels == 1 ? texel[0] : i < channels ? texel[i] : 0;
        colour[i] = (float)value;
        if (!(value >= 0 && colour[i] < RGBE_LIMIT))
            return td_error_create(TD_ERROR_INPUT,
                                   ".hdr cannot hold negative, non-finite or huge values, such as "
                                   "%g; write .exr or .npy",
                                   value);
    }
    return NULL;
}

static struct td_error *write_hdr_line(void *context, uint32_t y, const uint8_t *texels)
{
    (void)y;
    struct hdr *self = context;
    struct td_run run = {
        .format = self->lines.format, .texels = texels, .count = self->lines.width};
    float *line = (float *)self->lines.scratch.bytes;
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    for (size_t at = 0; at < run.count; at += TD_CHUNK_TEXELS)
        for (size_t i = 0, count = td_run_widen(&run, at, values); i < count; i++)
            TD_TRY(to_radiance(values + i * run.format.channels, run.format.channels,
                               line + (at + i) * 3));
    return encode(&self->sink, encode_hdr_line, run.count, 1, 3, line);
}

struct td_error *td_write_hdr(struct td_output *output, const struct td_contents *contents)
{
    struct hdr self = {.sink.output = output};
    if (contents->source->layout.format.channels > 4)
        return td_error_create(TD_ERROR_INPUT, ".hdr cannot hold %u channels; write .exr or .npy",
                               contents->source->layout.format.channels);
    TD_TRY(td_scanlines_begin(contents, ".hdr", &self.lines));
    char header[80];
    int length =
        snprintf(header, sizeof header, "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %u +X %u\n",
                 self.lines.height, self.lines.width);
    struct td_error *error = td_output_write(output, header, length);
    if (!error)
        error = td_scanlines_write(&self.lines, write_hdr_line, &self);
    td_scanlines_end(&self.lines);
    return error;
}
