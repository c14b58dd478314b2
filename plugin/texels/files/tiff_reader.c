/*
 * This file reads a TIFF file as a reference. Its pages are presented as one run of tightly packed
 * numbers, and each is decoded when it is needed, so a stack may be of any size.
 */
#include "arithmetic.h"
#include "array.h"
#include "cleanup.h"
#include "tiff_stream.h"

#include <inttypes.h>

/* Decoded pages are kept up to this size, or one if it is larger. It is tuning. */
#define KEPT_BYTES ((uint64_t)256 << 20)
/* A tile may exceed its page by this much, which is far more than any writer pads. */
#define SPARE_TILE_BYTES ((uint64_t)64 << 20)
#define MOST_PALETTE_BITS 16

/* All the pages must agree in these tags. They have no padding, and are compared as bytes. */
struct page_kind {
    uint32_t width, height;
    uint16_t samples, bits, sample_format, planar, photometric, unused;
};

struct tiff_reader {
    struct td_memory base;
    struct td_tiff_stream stream;
    struct page_kind kind;
    struct td_format format;
    bool keeps_planes;     /* Each plane is an image of its own, and not a channel. */
    bool takes_colours;    /* The numbers are a palette's colours, and not its indices. */
    uint64_t *directories; /* the offset of each page's tags */
    uint32_t pages;
    uint64_t page_bytes;
    /* Page n is decoded into place n % places. `held` has 1 + the page in each place, or 0. */
    uint8_t *decoded;
    uint32_t *held;
    uint32_t places;
};

static void destroy(struct td_memory *memory)
{
    struct tiff_reader *self = (struct tiff_reader *)memory;
    td_tiff_close(&self->stream);
    free(self->directories);
    free(self->decoded);
    free(self->held);
    free(self);
}

/* These two read a tag of the current page, by its size. They give its default, or else 0. */
static uint16_t short_tag(const struct tiff_reader *self, uint32_t tag)
{
    uint16_t value = 0;
    self->stream.lib->TIFFGetFieldDefaulted(self->stream.file, tag, &value);
    return value;
}

static uint32_t long_tag(const struct tiff_reader *self, uint32_t tag)
{
    uint32_t value = 0;
    self->stream.lib->TIFFGetFieldDefaulted(self->stream.file, tag, &value);
    return value;
}

/* Describes the current page, and has libtiff turn the YCbCr of a JPEG into RGB. */
static struct td_error *prepare_page(struct tiff_reader *self, struct page_kind *kind)
{
    const struct td_codecs *lib = self->stream.lib;
    *kind = (struct page_kind){long_tag(self, TIFFTAG_IMAGEWIDTH),
                               long_tag(self, TIFFTAG_IMAGELENGTH),
                               short_tag(self, TIFFTAG_SAMPLESPERPIXEL),
                               short_tag(self, TIFFTAG_BITSPERSAMPLE),
                               short_tag(self, TIFFTAG_SAMPLEFORMAT),
                               short_tag(self, TIFFTAG_PLANARCONFIG),
                               .photometric = short_tag(self, TIFFTAG_PHOTOMETRIC)};
    uint16_t compression = short_tag(self, TIFFTAG_COMPRESSION), across = 1, down = 1;
    if (!lib->TIFFIsCODECConfigured(compression)) {
        const TIFFCodec *codec = lib->TIFFFindCODEC(compression);
        return td_error_create(TD_ERROR_INPUT,
                               "this libtiff cannot decode compression %u%s%s; save the file with "
                               "Deflate or none",
                               compression, codec ? ", " : "", codec ? codec->name : "");
    }
    if (kind->photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
        kind->planar == PLANARCONFIG_CONTIG)
        lib->TIFFSetField(self->stream.file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    else if (kind->photometric == PHOTOMETRIC_YCBCR)
        lib->TIFFGetFieldDefaulted(self->stream.file, TIFFTAG_YCBCRSUBSAMPLING, &across, &down);
    if (across != 1 || down != 1)
        return td_unsupported_file("subsampled channels");
    return long_tag(self, TIFFTAG_IMAGEDEPTH) > 1 ? td_unsupported_file("a volume in one page")
                                                  : NULL;
}

/* A strip or a tile. With separate planes, it has one sample of each pixel. */
struct chunk_place {
    uint32_t x, y, width, height; /* as far as it lies in the page */
    uint32_t first_sample, samples;
    uint64_t row_bytes;
};

/* Samples that do not fill their bytes are packed with the highest bit first. */
static uint32_t unpack(const uint8_t *row, uint64_t index, uint32_t bits)
{
    uint16_t word;
    if (bits == 16) {
        memcpy(&word, row + 2 * index, sizeof word);
        return word;
    }
    uint32_t value = 0;
    for (uint64_t bit = index * bits; bit < (index + 1) * bits; bit++)
        value = value << 1 | (row[bit / 8] >> (7 - bit % 8) & 1);
    return value;
}

static void place_row(const struct tiff_reader *self, const struct chunk_place *chunk, uint32_t y,
                      const uint8_t *row, uint16_t *const palette[3], uint8_t *page)
{
    const struct page_kind *kind = &self->kind;
    size_t size = td_divide_up(kind->bits, 8), step = td_format_bytes(self->format);
    uint64_t line =
        (uint64_t)self->keeps_planes * chunk->first_sample * kind->height + chunk->y + y;
    uint8_t *out = page + (line * kind->width + chunk->x) * step +
                   (self->keeps_planes ? 0 : chunk->first_sample * size);
    bool as_stored = kind->bits % 8 == 0 && !self->takes_colours;
    if (as_stored && chunk->samples * size == step) {
        memcpy(out, row, chunk->width * step);
        return;
    }
    for (uint64_t x = 0; x < chunk->width; x++, out += step)
        for (uint32_t i = 0; i < chunk->samples; i++) {
            uint64_t index = x * chunk->samples + i;
            uint32_t value = as_stored ? 0 : unpack(row, index, kind->bits);
            if (!self->takes_colours)
                memcpy(out + i * size, as_stored ? row + index * size : (uint8_t *)&value, size);
            /* A palette has 16 bits a colour, of which programs fill the upper 8. */
            for (size_t colour = 0; colour < 3 && palette[colour]; colour++)
                out[colour] = palette[colour][value] >> 8;
        }
}

static struct td_error *decode_page(struct tiff_reader *self, uint32_t number, uint8_t *page)
{
    struct td_tiff_stream *stream = &self->stream;
    const struct td_codecs *lib = stream->lib;
    struct page_kind kind;
    uint16_t *palette[3] = {0};
    TD_TRY(
        td_tiff_checked(stream, lib->TIFFSetSubDirectory(stream->file, self->directories[number])));
    TD_TRY(prepare_page(self, &kind));
    if (memcmp(&kind, &self->kind, sizeof kind) != 0)
        return td_file_changed();
    if (self->takes_colours)
        TD_TRY(td_tiff_checked(stream, lib->TIFFGetField(stream->file, TIFFTAG_COLORMAP,
                                                         &palette[0], &palette[1], &palette[2])));
    bool tiled = lib->TIFFIsTiled(stream->file);
    uint64_t width = tiled ? long_tag(self, TIFFTAG_TILEWIDTH) : kind.width;
    uint64_t height = tiled ? long_tag(self, TIFFTAG_TILELENGTH)
                            : td_min(long_tag(self, TIFFTAG_ROWSPERSTRIP), kind.height);
    struct chunk_place chunk = {.samples = kind.planar == PLANARCONFIG_SEPARATE ? 1 : kind.samples};
    chunk.row_bytes = td_divide_up(width * chunk.samples * kind.bits, 8);
    uint64_t bytes = td_multiply(chunk.row_bytes, height);
    if (!bytes || bytes > self->page_bytes + SPARE_TILE_BYTES)
        return td_unsupported_file("tiles that are far larger than its image");
    TD_AUTO_FREE uint8_t *rows = calloc(1, bytes);
    if (!rows)
        return td_error_no_memory();

    uint64_t across = td_divide_up(kind.width, width), down = td_divide_up(kind.height, height);
    for (uint64_t i = 0; i < across * down * (kind.samples / chunk.samples); i++) {
        chunk.x = i % across * width;
        chunk.y = i / across % down * height;
        chunk.first_sample = i / across / down;
        chunk.width = td_min(width, kind.width - chunk.x);
        chunk.height = td_min(height, kind.height - chunk.y);
        TD_TRY(td_work_check());
        tmsize_t size = (tiled ? lib->TIFFReadEncodedTile
                               : lib->TIFFReadEncodedStrip)(stream->file, i, rows, (tmsize_t)bytes);
        TD_TRY(td_tiff_checked(stream, size >= (tmsize_t)(chunk.row_bytes * chunk.height)));
        for (uint32_t y = 0; y < chunk.height; y++)
            place_row(self, &chunk, y, rows + y * chunk.row_bytes, palette, page);
    }
    return NULL;
}

/* Gives the decoded bytes from an offset to the end of its page. */
static struct td_error *find_bytes(struct tiff_reader *self, uint64_t offset, const uint8_t **bytes)
{
    uint32_t number = offset / self->page_bytes, place = number % self->places;
    uint8_t *page = self->decoded + place * self->page_bytes;
    if (self->held[place] != number + 1) {
        self->held[place] = 0;
        TD_TRY(decode_page(self, number, page));
        self->held[place] = number + 1;
    }
    *bytes = page + offset % self->page_bytes;
    return NULL;
}

static struct td_error *read_rows(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                  uint64_t row_bytes, uint64_t rows, void *buffer)
{
    struct tiff_reader *self = (struct tiff_reader *)memory;
    uint8_t *out = buffer;
    for (uint64_t row = 0; row < rows; row++)
        for (uint64_t at = offset + row * pitch, end = at + row_bytes, size; at < end; at += size) {
            const uint8_t *bytes;
            TD_TRY(find_bytes(self, at, &bytes));
            size = td_min(end - at, self->page_bytes - at % self->page_bytes);
            memcpy(out, bytes, size);
            out += size;
        }
    return NULL;
}

static struct td_error *add_page(struct tiff_reader *self)
{
    struct page_kind kind;
    TD_TRY(prepare_page(self, &kind));
    if (self->pages && memcmp(&kind, &self->kind, sizeof kind) != 0)
        return td_error_create(TD_ERROR_INPUT,
                               "page %u differs from the first in its size or format; save one "
                               "stack in a file",
                               self->pages + 1);
    self->kind = kind;
    /* The list doubles whenever its length is a power of two. */
    if (!(self->pages & (self->pages - 1))) {
        uint64_t *longer = reallocarray(self->directories, 2 * self->pages + 1, sizeof *longer);
        if (!longer)
            return td_error_no_memory();
        self->directories = longer;
    }
    self->directories[self->pages++] = self->stream.lib->TIFFCurrentDirOffset(self->stream.file);
    return NULL;
}

/* Thumbnails, the smaller levels of a pyramid and masks are not counted as pages. */
static struct td_error *list_pages(struct tiff_reader *self)
{
    struct td_tiff_stream *stream = &self->stream;
    for (;;) {
        TD_TRY(td_work_check());
        if (!(long_tag(self, TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            TD_TRY(add_page(self));
        if (stream->lib->TIFFLastDirectory(stream->file))
            return self->pages ? NULL : td_unsupported_file("only thumbnails");
        TD_TRY(td_tiff_checked(stream, stream->lib->TIFFReadDirectory(stream->file)));
    }
}

static uint32_t type_of(uint32_t sample_format, uint32_t bits)
{
    static const uint8_t types[][4] = {
        [SAMPLEFORMAT_UINT] = {TD_TYPE_UINT8, TD_TYPE_UINT16, TD_TYPE_UINT32, TD_TYPE_UINT64},
        [SAMPLEFORMAT_INT] = {TD_TYPE_INT8, TD_TYPE_INT16, TD_TYPE_INT32, TD_TYPE_INT64},
        [SAMPLEFORMAT_IEEEFP] = {0, TD_TYPE_FLOAT16, TD_TYPE_FLOAT32, TD_TYPE_FLOAT64},
    };
    if (sample_format == SAMPLEFORMAT_UINT && bits && bits < 16)
        return types[sample_format][bits > 8];
    for (uint32_t i = 0; i < TD_COUNT(*types) && sample_format < TD_COUNT(types); i++)
        if (bits == 8U << i)
            return types[sample_format][i];
    return TD_TYPE_UNKNOWN;
}

/*
 * A texture of one channel can only be meant to hold a palette's indices, or separate planes as its
 * slices. tifffile saves a stack of three or four slices in that way.
 */
static struct td_error *choose_format(struct tiff_reader *self, const struct td_wanted *wanted)
{
    const struct page_kind *kind = &self->kind;
    uint32_t parts = kind->sample_format == SAMPLEFORMAT_COMPLEXIEEEFP ? 2 : 1;
    self->keeps_planes =
        kind->planar == PLANARCONFIG_SEPARATE && (wanted->channels == 1 || wanted->has_order);
    self->format = (struct td_format){
        type_of(parts == 2 ? SAMPLEFORMAT_IEEEFP : kind->sample_format, kind->bits / parts),
        (self->keeps_planes ? 1 : kind->samples) * parts};
    if (!self->format.type || kind->bits % parts)
        return td_unsupported_file("a type of number that no texture has");
    if (!kind->width || !kind->height || !kind->samples || self->format.channels > TD_MOST_CHANNELS)
        return td_unsupported_file("no pixels, or more than 16 channels");
    self->takes_colours = kind->photometric == PHOTOMETRIC_PALETTE && wanted->channels > 1 &&
                          kind->samples == 1 && kind->bits <= MOST_PALETTE_BITS;
    if (self->takes_colours)
        self->format = (struct td_format){TD_TYPE_UINT8, 3};
    return NULL;
}

struct td_error *td_read_tiff(struct td_array *tiff)
{
    struct tiff_reader *self = calloc(1, sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->base = (struct td_memory){0, read_rows, .destroy = destroy};
    self->stream.input = tiff->memory;
    tiff->memory = tiff->view = &self->base;
    /* The m keeps libtiff from mapping the file, and the c from inventing strips of its own. */
    TD_TRY(td_tiff_open(&self->stream, "rmc"));
    TD_TRY(list_pages(self));
    TD_TRY(choose_format(self, &tiff->wanted));

    uint64_t planes = self->keeps_planes ? self->kind.samples : 1;
    TD_TRY(td_array_of_picture(tiff, self->kind.width, planes * self->kind.height, self->format));
    if (planes * self->pages > UINT32_MAX)
        return td_unsupported_file("too many pages");
    td_array_take_layout(tiff, TD_ARRAY_PICTURE,
                         (struct td_layout){TD_SHAPE_3D, self->kind.width, self->kind.height,
                                            planes * self->pages, 0, 1, self->format});
    struct td_box page = {0, 0, 0, self->kind.width, self->kind.height, planes};
    self->page_bytes = td_box_bytes(self->format, &page);
    self->base.size = self->page_bytes * self->pages;
    self->places = td_min(td_max(KEPT_BYTES / self->page_bytes, 1), self->pages);
    self->decoded = malloc(self->places * self->page_bytes);
    self->held = calloc(self->places, sizeof *self->held);
    return self->decoded && self->held ? NULL : td_error_no_memory();
}
