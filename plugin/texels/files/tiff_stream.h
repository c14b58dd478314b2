/*
 * The writer and the reader of .tif files share this module, which opens libtiff on texdump's own
 * output or input, and keeps what goes wrong instead of printing it.
 *
 * Set `output` or `input`, which is borrowed, and call td_tiff_open. Call td_tiff_close even after
 * a failure. The stream must not move in between.
 */
#ifndef TD_TIFF_STREAM_H
#define TD_TIFF_STREAM_H

#include "codecs.h"
#include "output.h"
#include "td_source.h"

struct td_tiff_stream {
    struct td_output *output;
    struct td_memory *input;
    /* The rest starts as zero. */
    const struct td_codecs *lib;
    TIFF *file;
    uint64_t at, size;
    struct td_error *error; /* a failure of the file, which libtiff's callbacks cannot return */
    char complaint[256];    /* libtiff's first error since the last td_tiff_checked */
};

/* `mode` is as TIFFOpen takes it. */
struct td_error *td_tiff_open(struct td_tiff_stream *stream, const char *mode);
/* Follows a call of libtiff, and returns its error unless it has `succeeded`. */
struct td_error *td_tiff_checked(struct td_tiff_stream *stream, bool succeeded);
void td_tiff_close(struct td_tiff_stream *stream);

#endif
