/*
 * The .exr and .hdr writers use this module to take a part line by line, as one tall image with its
 * slices, faces and layers one below another.
 *
 * td_scanlines_begin measures the image, td_scanlines_write streams it to a callback and gathers
 * its statistics, and td_scanlines_end frees the scratch line.
 */
#ifndef TD_SCANLINES_H
#define TD_SCANLINES_H

#include "writers.h"

struct td_scanlines {
    const struct td_contents *contents;
    struct td_format format;
    uint32_t width, height;
    struct td_buffer scratch; /* a line of floats, with at least four channels */
};

/* This is called for each line in order, on any thread. */
typedef struct td_error *(*td_scanline_writer)(void *context, uint32_t y, const uint8_t *texels);

/* Refuses an image whose lines, or the table of them, would not fit in bounded memory. */
struct td_error *td_scanlines_begin(const struct td_contents *contents, const char *extension,
                                    struct td_scanlines *lines);
struct td_error *td_scanlines_write(const struct td_scanlines *lines, td_scanline_writer write,
                                    void *context);
void td_scanlines_end(struct td_scanlines *lines);

#endif
