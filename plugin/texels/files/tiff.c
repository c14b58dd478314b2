/*
 * This file writes .tif files, with a page for each slice, face and layer. The strips are not
 * compressed, so they keep every bit and are written as fast as the texels come.
 */
#include "arithmetic.h"
#include "td_texture.h"
#include "texels/picture/grid.h"
#include "tiff_stream.h"
#include "writers.h"

#include <inttypes.h>
#include <stdio.h>

#define STRIP_BYTES (1 << 20) /* unless a row is longer; tuning */
#define MOST_PAGES (1 << 20)  /* libtiff reads no more. */
/* These are generous sizes for a page's tags, and for a strip's entries in them. */
#define PAGE_OVERHEAD 1024
#define STRIP_OVERHEAD 16

struct tiff_writer {
    struct td_tiff_stream stream;
    const struct td_part *part;
    struct td_format format;
    struct td_images pages;
    uint32_t strip_rows;
    uint64_t page_bytes, strip_bytes;
};

static void finish(struct tiff_writer *self)
{
    td_tiff_close(&self->stream);
}

/* A page has the last two axes, so the layers of a 1D texture, for one, are its rows. */
static struct td_images pages_of(const struct td_part *part)
{
    struct td_axes axes = td_part_axes(part, 1);
    struct td_images pages = {.width = axes.count ? axes.items[--axes.count] : 1, .count = 1};
    pages.height = axes.count ? axes.items[--axes.count] : 1;
    while (axes.count)
        pages.count = td_multiply(pages.count, axes.items[--axes.count]);
    return pages;
}

/* tifffile takes the array's shape from this description, so it gives what NumPy does of .npy. */
static struct td_error *describe_shape(struct tiff_writer *self)
{
    struct td_axes axes = td_part_axes(self->part, self->format.channels);
    char text[sizeof "{'shape': []}" + TD_MOST_AXES * sizeof "4294967295, "] = "{\"shape\": [";
    size_t length = strlen(text);
    for (size_t i = 0; i < axes.count; i++)
        length += snprintf(text + length, sizeof text - length, "%s%" PRIu64, i ? ", " : "",
                           axes.items[i]);
    snprintf(text + length, sizeof text - length, "]}");
    struct td_tiff_stream *stream = &self->stream;
    return td_tiff_checked(stream,
                           stream->lib->TIFFSetField(stream->file, TIFFTAG_IMAGEDESCRIPTION, text));
}

static struct td_error *begin_page(struct tiff_writer *self)
{
    static const uint16_t sample_formats[] = {[TD_NUMBER_UNSIGNED] = SAMPLEFORMAT_UINT,
                                              [TD_NUMBER_SIGNED] = SAMPLEFORMAT_INT,
                                              [TD_NUMBER_FLOAT] = SAMPLEFORMAT_IEEEFP};
    const struct td_type_traits *info = td_type_info(self->format.type);
    uint32_t channels = self->format.channels, colours = channels == 3 || channels == 4 ? 3 : 1;
    const uint32_t tags[][2] = {
        {TIFFTAG_IMAGEWIDTH, self->pages.width},
        {TIFFTAG_IMAGELENGTH, self->pages.height},
        {TIFFTAG_BITSPERSAMPLE, 8 * info->bytes},
        {TIFFTAG_SAMPLESPERPIXEL, channels},
        {TIFFTAG_SAMPLEFORMAT, sample_formats[info->number]},
        {TIFFTAG_PHOTOMETRIC, colours == 3 ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK},
        {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
        {TIFFTAG_COMPRESSION, COMPRESSION_NONE},
        {TIFFTAG_ROWSPERSTRIP, self->strip_rows},
    };
    uint16_t extra[TD_MOST_CHANNELS] = {channels == 2 || channels == 4 ? EXTRASAMPLE_UNASSALPHA
                                                                       : EXTRASAMPLE_UNSPECIFIED};
    struct td_tiff_stream *stream = &self->stream;
    bool set = true;
    for (size_t i = 0; i < TD_COUNT(tags); i++)
        set &= stream->lib->TIFFSetField(stream->file, tags[i][0], tags[i][1]);
    if (channels > colours)
        set &= stream->lib->TIFFSetField(stream->file, TIFFTAG_EXTRASAMPLES, channels - colours,
                                         extra);
    return td_tiff_checked(stream, set);
}

/* A band may end anywhere in a strip. Writing to the same strip again appends to it. */
static struct td_error *write_band(void *context, const struct td_band *band, const void *bytes)
{
    struct tiff_writer *self = context;
    struct td_tiff_stream *stream = &self->stream;
    for (uint64_t done = 0, size; done < band->bytes; done += size) {
        uint64_t at = (band->offset + done) % self->page_bytes;
        size = td_min(td_min(band->bytes - done, self->page_bytes - at),
                      self->strip_bytes - at % self->strip_bytes);
        if (!at)
            TD_TRY(begin_page(self));
        tmsize_t written = stream->lib->TIFFWriteRawStrip(stream->file, at / self->strip_bytes,
                                                          (char *)bytes + done, (tmsize_t)size);
        TD_TRY(td_tiff_checked(stream, written == (tmsize_t)size));
        if (at + size == self->page_bytes)
            TD_TRY(td_tiff_checked(stream, stream->lib->TIFFWriteDirectory(stream->file)));
    }
    return NULL;
}

struct td_error *td_write_tiff(struct td_output *output, const struct td_contents *contents)
{
    TD_CLEANUP(finish)
    struct tiff_writer self = {.stream.output = output,
                               .part = contents->parts,
                               .format = contents->source->layout.format,
                               .pages = pages_of(contents->parts)};
    uint64_t row_bytes = td_row_bytes(self.format, self.pages.width);
    self.strip_rows = td_min(td_max(STRIP_BYTES / row_bytes, 1), self.pages.height);
    self.strip_bytes = row_bytes * self.strip_rows;
    self.page_bytes = td_multiply(row_bytes, self.pages.height);
    uint64_t tag_bytes =
        PAGE_OVERHEAD + STRIP_OVERHEAD * td_divide_up(self.pages.height, self.strip_rows);
    uint64_t file_bytes = td_multiply(td_add(self.page_bytes, tag_bytes), self.pages.count);
    TD_TRY(td_output_expect(output, file_bytes));
    if (self.pages.count > MOST_PAGES)
        return td_error_create(TD_ERROR_INPUT,
                               "%" PRIu64 " pages are over the limit of %d for .tif; write .npy",
                               self.pages.count, MOST_PAGES);
    /* Offsets past 4 GiB take BigTIFF, which fewer programs read. */
    TD_TRY(td_tiff_open(&self.stream, file_bytes > UINT32_MAX ? "w8" : "w"));
    /*
     * Given a shape, tifffile takes the texels to be in one piece if they would fit before the
     * second page's tags. It would then read the first page's tags as texels.
     */
    if (self.pages.count == 1 || (self.pages.count - 1) * self.page_bytes > tag_bytes)
        TD_TRY(describe_shape(&self));
    struct td_pass pass = {.source = contents->source,
                           .part = contents->parts,
                           .drain = write_band,
                           .drain_context = &self};
    return td_pass_run_with_stats(&pass, contents->stats);
}
