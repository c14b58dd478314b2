#include "tiff_stream.h"

#include "arithmetic.h"
#include "array.h"

#include <stdio.h>
#include <string.h>

static tmsize_t read_bytes(thandle_t handle, void *bytes, tmsize_t wanted)
{
    struct td_tiff_stream *self = handle;
    uint64_t size = td_min(wanted, self->size - td_min(self->at, self->size));
    if (size && !self->error)
        self->error = self->input ? td_memory_read(self->input, self->at, 0, size, 1, bytes)
                                  : td_output_read(self->output, self->at, bytes, size);
    self->at += size;
    return self->error ? 0 : (tmsize_t)size;
}

static tmsize_t write_bytes(thandle_t handle, void *bytes, tmsize_t size)
{
    struct td_tiff_stream *self = handle;
    if (!self->output)
        return 0;
    if (!self->error)
        self->error = td_output_seek(self->output, self->at);
    if (!self->error)
        self->error = td_output_write(self->output, bytes, size);
    self->at += size;
    self->size = td_max(self->size, self->at);
    return self->error ? 0 : size;
}

static toff_t seek(thandle_t handle, toff_t offset, int whence)
{
    struct td_tiff_stream *self = handle;
    return self->at = offset + (whence == SEEK_END   ? self->size
                                : whence == SEEK_CUR ? self->at
                                                     : 0);
}

static toff_t size_of(thandle_t handle)
{
    return ((struct td_tiff_stream *)handle)->size;
}

static int leave_open(thandle_t handle)
{
    (void)handle;
    return 0;
}

/* It serves for warnings too, with no `context`. Returning 1 keeps libtiff from printing. */
__attribute__((format(printf, 4, 0))) static int
note_complaint(TIFF *file, void *context, const char *function, const char *format, va_list values)
{
    (void)file;
    (void)function;
    struct td_tiff_stream *self = context;
    if (self && !*self->complaint) {
        vsnprintf(self->complaint, sizeof self->complaint, format, values);
        self->complaint[strcspn(self->complaint, "\n")] = '\0';
    }
    return 1;
}

struct td_error *td_tiff_checked(struct td_tiff_stream *stream, bool succeeded)
{
    struct td_error *error = stream->error;
    const char *reason = *stream->complaint ? stream->complaint : "libtiff gives no reason";
    if (!error && !succeeded)
        error = stream->input ? td_error_create(TD_ERROR_INPUT,
                                                "the file is damaged, or not a TIFF file (%s); "
                                                "write it again",
                                                reason)
                              : td_error_create(TD_ERROR_SYSTEM,
                                                "libtiff failed: %s; write .npy instead", reason);
    stream->error = NULL;
    *stream->complaint = '\0';
    return error;
}

struct td_error *td_tiff_open(struct td_tiff_stream *stream, const char *mode)
{
    TD_TRY(td_codecs_load(&stream->lib));
    const struct td_codecs *lib = stream->lib;
    TIFFOpenOptions *options = lib->TIFFOpenOptionsAlloc();
    if (!options)
        return td_error_no_memory();
    lib->TIFFOpenOptionsSetErrorHandlerExtR(options, note_complaint, stream);
    lib->TIFFOpenOptionsSetWarningHandlerExtR(options, note_complaint, NULL);
    lib->TIFFOpenOptionsSetMaxSingleMemAlloc(options, 2 * TD_MOST_PICTURE_BYTES);
    stream->size = stream->input ? stream->input->size : 0;
    stream->file = lib->TIFFClientOpenExt("TIFF", mode, stream, read_bytes, write_bytes, seek,
                                          leave_open, size_of, NULL, NULL, options);
    lib->TIFFOpenOptionsFree(options);
    return td_tiff_checked(stream, stream->file);
}

void td_tiff_close(struct td_tiff_stream *stream)
{
    /* After a failure libtiff would write the page in hand, which nobody wants. */
    stream->output = NULL;
    stream->size = 0;
    if (stream->file)
        stream->lib->TIFFCleanup(stream->file);
    td_error_destroy(stream->error);
}
