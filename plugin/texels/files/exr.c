/*
 * This file writes OpenEXR files. It uses uncompressed scan lines, which keep every bit and can be
 * written as fast as the texels come.
 */
#include "arithmetic.h"
#include "scanlines.h"

#include <math.h>
#include <openexr.h>
#include <stdio.h>

/* From here up, a double cannot hold every integer. */
#define EXACT_INTEGER_LIMIT 0x1p53
/* This many decimal digits print any double, and any 64-bit integer, in full. */
#define DOUBLE_DIGITS 17
#define INTEGER_DIGITS 20

struct exr {
    struct td_output *output;
    struct td_scanlines lines;
    exr_context_t context;
    exr_pixel_type_t type;
    struct td_error *error; /* a failure of the output, which OpenEXR's callback cannot return */
};

static void finish(struct exr *self)
{
    if (self->context)
        exr_finish(&self->context);
    td_error_destroy(self->error);
    td_scanlines_end(&self->lines);
}

static int64_t write_bytes(exr_const_context_t context, void *user_data, const void *bytes,
                           uint64_t size, uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)context;
    (void)report;
    struct exr *self = user_data;
    if (!self->error)
        self->error = td_output_seek(self->output, offset);
    if (!self->error)
        self->error = td_output_write(self->output, bytes, size);
    return self->error ? -1 : (int64_t)size;
}

/* This replaces the library's own error handler, which prints. */
static void stay_quiet(exr_const_context_t context, exr_result_t code, const char *message)
{
    (void)context;
    (void)code;
    (void)message;
}

static struct td_error *checked(struct exr *self, exr_result_t result)
{
    struct td_error *error = self->error;
    self->error = NULL;
    if (error || result == EXR_ERR_SUCCESS)
        return error;
    return td_error_create(TD_ERROR_SYSTEM, "OpenEXR failed: %s; write .npy instead",
                           exr_get_default_error_message(result));
}

static struct td_error *write_header(struct exr *self)
{
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.user_data = self;
    settings.write_fn = write_bytes;
    settings.error_handler_fn = stay_quiet;
    const struct td_scanlines *lines = &self->lines;
    int part;
    TD_TRY(checked(self,
                   exr_start_write(&self->context, "texdump", EXR_WRITE_FILE_DIRECTLY, &settings)));
    TD_TRY(checked(self, exr_add_part(self->context, NULL, EXR_STORAGE_SCANLINE, &part)));
    TD_TRY(checked(
        self, exr_initialize_required_attr_simple(self->context, part, (int32_t)lines->width,
                                                  (int32_t)lines->height, EXR_COMPRESSION_NONE)));
    for (uint32_t i = 0; i < lines->format.channels; i++) {
        char name[16] = "";
        if (i < 4)
            *name = (lines->format.channels == 1 ? "Y" : "RGBA")[i];
        else
            snprintf(name, sizeof name, "c%02u", i);
        TD_TRY(checked(self, exr_add_channel(self->context, part, name, self->type,
                                             EXR_PERCEPTUALLY_LOGARITHMIC, 1, 1)));
    }
    return checked(self, exr_write_header(self->context));
}

/* A line has each channel's values together, sorted by name: A, B, G, R, c04 and so on. */
static size_t place_of(const struct td_scanlines *lines, size_t x, size_t channel)
{
    size_t lettered = td_min(lines->format.channels, 4);
    return (channel < lettered ? lettered - 1 - channel : channel) * lines->width + x;
}

static inline void copy_numbers(const struct td_scanlines *lines, const uint8_t *texels,
                                size_t size)
{
    size_t channels = lines->format.channels, width = lines->width;
    for (size_t channel = 0; channel < channels; channel++) {
        uint8_t *out = lines->scratch.bytes + place_of(lines, 0, channel) * size;
        for (size_t x = 0; x < width; x++)
            memcpy(out + x * size, texels + (x * channels + channel) * size, size);
    }
}

/* Returns a number exactly. `value` is the same as a double, which may round a 64-bit integer. */
static long double exact_value(const struct td_run *run, size_t index, double value)
{
    uint64_t bits;
    if (run->format.type != TD_TYPE_UINT64 && run->format.type != TD_TYPE_INT64)
        return value;
    memcpy(&bits, (const char *)run->texels + index * sizeof bits, sizeof bits);
    return run->format.type == TD_TYPE_INT64 ? (long double)(int64_t)bits : (long double)bits;
}

/* Converts a line to float32, and refuses any value that this would change. */
static struct td_error *convert_numbers(const struct td_scanlines *lines, const uint8_t *texels)
{
    struct td_run run = {.format = lines->format, .texels = texels, .count = lines->width};
    float *out = (float *)lines->scratch.bytes;
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    for (size_t at = 0; at < run.count; at += TD_CHUNK_TEXELS) {
        const double *value = values;
        for (size_t x = at, end = at + td_run_widen(&run, at, values); x < end; x++)
            for (size_t channel = 0; channel < run.format.channels; channel++, value++) {
                if (((float)*value != *value && !isnan(*value)) ||
                    fabs(*value) >= EXACT_INTEGER_LIMIT) {
                    long double exact =
                        exact_value(&run, x * run.format.channels + channel, *value);
                    if ((float)*value != exact)
                        return td_error_create(
                            TD_ERROR_INPUT,
                            ".exr cannot hold the %s value %.*Lg exactly; write .npy",
                            td_type_info(run.format.type)->name,
                            run.format.type == TD_TYPE_FLOAT64 ? DOUBLE_DIGITS : INTEGER_DIGITS,
                            exact);
                }
                out[place_of(lines, x, channel)] = (float)*value;
            }
    }
    return NULL;
}

static struct td_error *write_line(void *context, uint32_t y, const uint8_t *texels)
{
    struct exr *self = context;
    const struct td_scanlines *lines = &self->lines;
    uint64_t numbers = (uint64_t)lines->width * lines->format.channels;
    if (self->type == EXR_PIXEL_HALF)
        copy_numbers(lines, texels, 2);
    else if (self->type == EXR_PIXEL_UINT || lines->format.type == TD_TYPE_FLOAT32)
        copy_numbers(lines, texels, 4);
    else
        TD_TRY(convert_numbers(lines, texels));
    return checked(self,
                   exr_write_scanline_chunk(self->context, 0, (int)y, lines->scratch.bytes,
                                            numbers * (self->type == EXR_PIXEL_HALF ? 2 : 4)));
}

struct td_error *td_write_exr(struct td_output *output, const struct td_contents *contents)
{
    TD_CLEANUP(finish) struct exr self = {.output = output, .type = EXR_PIXEL_FLOAT};
    TD_TRY(td_scanlines_begin(contents, ".exr", &self.lines));
    if (self.lines.format.type == TD_TYPE_FLOAT16)
        self.type = EXR_PIXEL_HALF;
    if (self.lines.format.type == TD_TYPE_UINT32)
        self.type = EXR_PIXEL_UINT;
    TD_TRY(write_header(&self));
    TD_TRY(td_scanlines_write(&self.lines, write_line, &self));
    return checked(&self, exr_finish(&self.context));
}
