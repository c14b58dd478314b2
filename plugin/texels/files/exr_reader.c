/* This file reads an OpenEXR file of scan lines or tiles, in any compression that the library
 * decodes. */
#include "arithmetic.h"
#include "array.h"
#include "cleanup.h"

#include <ctype.h>
#include <openexr.h>
#include <strings.h>

struct exr_reader {
    struct td_memory *file;
    exr_context_t context;
    exr_decode_pipeline_t pipeline;
    exr_attr_box2i_t window;
    const exr_attr_chlist_t *channels;
    unsigned compression; /* an exr_compression_t, which may be newer than the library */
    bool tiled;
    int level;
    uint8_t places[TD_MOST_CHANNELS]; /* of each of the file's channels in a texel */
    struct td_array array;
};

static void finish(struct exr_reader *self)
{
    if (self->pipeline.context)
        exr_decoding_destroy(self->context, &self->pipeline);
    if (self->context)
        exr_finish(&self->context);
}

static int64_t read_bytes(exr_const_context_t context, void *user_data, void *bytes, uint64_t size,
                          uint64_t offset, exr_stream_error_func_ptr_t report)
{
    (void)context;
    (void)report;
    struct td_memory *file = ((struct exr_reader *)user_data)->file;
    size = td_min(size, file->size - td_min(offset, file->size));
    return td_succeeded(td_memory_read(file, offset, 0, size, 1, bytes)) ? (int64_t)size : -1;
}

static int64_t size_of(exr_const_context_t context, void *user_data)
{
    (void)context;
    return (int64_t)((struct exr_reader *)user_data)->file->size;
}

/* OpenEXR takes a compression that it does not know for ZIP, and tells only its error handler. */
static void note_compression(exr_const_context_t context, exr_result_t code, const char *message)
{
    static const char words[] = "Attribute 'compression' (type 'compression'): Invalid value ";
    void *self = NULL;
    (void)code;
    if (context && !strncmp(message, words, strlen(words)) && !exr_get_user_data(context, &self))
        ((struct exr_reader *)self)->compression = strtoul(message + strlen(words), NULL, 10);
}

static struct td_error *lacks_compression(unsigned compression)
{
    static const char *const names[] = {"NONE",     "RLE",     "ZIPS", "ZIP",  "PIZ",
                                        "PXR24",    "B44",     "B44A", "DWAA", "DWAB",
                                        "HTJ2K256", "HTJ2K32", "LJ2K", "ZSTD"};
    return td_error_create(TD_ERROR_INPUT,
                           "the file has %s compression (number %u), which this version of OpenEXR "
                           "cannot decode; save it with ZIP compression or none",
                           compression < TD_COUNT(names) ? names[compression] : "a newer",
                           compression);
}

static struct td_error *checked(const struct exr_reader *self, exr_result_t result)
{
    if (result == EXR_ERR_SUCCESS)
        return NULL;
    if (result == EXR_ERR_FEATURE_NOT_IMPLEMENTED || self->compression >= EXR_COMPRESSION_LAST_TYPE)
        return lacks_compression(self->compression);
    return td_error_create(TD_ERROR_INPUT,
                           "the file is damaged, or not an OpenEXR file (%s); write it again",
                           exr_get_default_error_message(result));
}

/* All channels are read as one type: their own, or else one that holds each of them exactly. */
static struct td_error *choose_format(const struct exr_reader *self, struct td_format *format)
{
    static const uint32_t types[] = {[EXR_PIXEL_UINT] = TD_TYPE_UINT32,
                                     [EXR_PIXEL_HALF] = TD_TYPE_FLOAT16,
                                     [EXR_PIXEL_FLOAT] = TD_TYPE_FLOAT32};
    const exr_attr_chlist_t *list = self->channels;
    if (list->num_channels < 1 || list->num_channels > TD_MOST_CHANNELS)
        return td_unsupported_file("no channels or more than 16");
    bool b44 =
        self->compression == EXR_COMPRESSION_B44 || self->compression == EXR_COMPRESSION_B44A;
    bool mixed = false, integers = false;
    for (int i = 0; i < list->num_channels; i++) {
        const exr_attr_chlist_entry_t *channel = &list->entries[i];
        /* OpenEXR 3.1 makes wrong numbers of these, and reports nothing. */
        if (b44 && channel->pixel_type != EXR_PIXEL_HALF)
            return td_unsupported_file("32-bit channels under B44 compression");
        if (channel->x_sampling != 1 || channel->y_sampling != 1)
            return td_unsupported_file("subsampled channels");
        mixed |= channel->pixel_type != list->entries->pixel_type;
        integers |= channel->pixel_type == EXR_PIXEL_UINT;
    }
    format->channels = list->num_channels;
    format->type = !mixed     ? types[list->entries->pixel_type % TD_COUNT(types)]
                   : integers ? TD_TYPE_FLOAT64
                              : TD_TYPE_FLOAT32;
    return NULL;
}

/* Returns the length of the layer's name in a channel's, with the dot that ends it. */
static size_t layer_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? dot + 1 - name : 0;
}

/* Returns the letter that a channel goes by within its layer, in upper case, or else 0. */
static char letter_of(const char *name)
{
    static const char *const words[] = {"red", "green", "blue", "alpha"};
    const char *last = name + layer_length(name);
    bool known = strlen(last) == 1;
    for (size_t i = 0; i < TD_COUNT(words); i++)
        known |= !strcasecmp(last, words[i]);
    return (char)(known ? toupper((uint8_t)*last) : 0);
}

/* Z is a vector's third part in a layer that has X. Anywhere else it is a depth, and follows A. */
static size_t rank_of(const exr_attr_chlist_t *list, const char *name)
{
    size_t layer = layer_length(name);
    bool vector = false;
    for (int i = 0; i < list->num_channels; i++) {
        const char *other = list->entries[i].name.str;
        vector |=
            layer_length(other) == layer && !strncmp(other, name, layer) && letter_of(other) == 'X';
    }
    return strcspn(vector ? "RGBXYZUVWA" : "RGBYUVWAZ", (char[]){letter_of(name), '\0'});
}

/*
 * Says whether one channel comes before another in a texel. The file sorts them by name. A texel
 * has them by layer, then with the usual letters first, and then by name, with c9 before c10.
 */
static bool precedes(const exr_attr_chlist_t *list, const char *a, const char *b)
{
    size_t layer_a = layer_length(a), layer_b = layer_length(b);
    int order = strncmp(a, b, td_min(layer_a, layer_b));
    if (order || layer_a != layer_b)
        return order ? order < 0 : layer_a < layer_b;
    size_t rank_a = rank_of(list, a), rank_b = rank_of(list, b);
    return rank_a != rank_b ? rank_a < rank_b : strverscmp(a, b) < 0;
}

static void place_channels(struct exr_reader *self)
{
    const exr_attr_chlist_t *list = self->channels;
    for (int i = 0; i < list->num_channels; i++)
        for (int other = 0; other < list->num_channels; other++)
            self->places[i] +=
                precedes(list, list->entries[other].name.str, list->entries[i].name.str);
}

/* A file of tiles may have mip levels. */
static struct td_error *choose_level(struct exr_reader *self, int64_t *width, int64_t *height)
{
    int32_t across, down;
    TD_TRY(checked(self, exr_get_tile_levels(self->context, 0, &across, &down)));
    uint32_t wanted = self->array.wanted.level;
    self->level = wanted < td_min(across, down) ? (int)wanted : 0;
    TD_TRY(checked(
        self, exr_get_level_sizes(self->context, 0, self->level, self->level, &across, &down)));
    *width = across;
    *height = down;
    return NULL;
}

static struct td_error *start(struct exr_reader *self)
{
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.user_data = self;
    settings.read_fn = read_bytes;
    settings.size_fn = size_of;
    settings.error_handler_fn = note_compression;
    exr_storage_t storage;
    int parts;
    TD_TRY(checked(self, exr_start_read(&self->context, "texdiff", &settings)));
    TD_TRY(checked(self, exr_get_count(self->context, &parts)));
    TD_TRY(checked(self, exr_get_storage(self->context, 0, &storage)));
    self->tiled = storage == EXR_STORAGE_TILED;
    if (parts != 1 || (storage != EXR_STORAGE_SCANLINE && !self->tiled))
        return td_unsupported_file(parts != 1 ? "several parts" : "deep pixels");
    if (self->compression >= EXR_COMPRESSION_LAST_TYPE)
        return lacks_compression(self->compression);
    exr_compression_t compression;
    TD_TRY(checked(self, exr_get_compression(self->context, 0, &compression)));
    self->compression = compression;
    TD_TRY(checked(self, exr_get_data_window(self->context, 0, &self->window)));
    TD_TRY(checked(self, exr_get_channels(self->context, 0, &self->channels)));
    struct td_format format = {0};
    TD_TRY(choose_format(self, &format));
    place_channels(self);
    const exr_attr_box2i_t *box = &self->window;
    int64_t width = (int64_t)box->max.x - box->min.x + 1;
    int64_t height = (int64_t)box->max.y - box->min.y + 1;
    if (self->tiled)
        TD_TRY(choose_level(self, &width, &height));
    return td_array_of_picture(&self->array, width, height, format);
}

/* Decodes the chunk that holds these texels. Numbers that will be doubles get their room. */
static struct td_error *read_chunk(struct exr_reader *self, const exr_chunk_info_t *chunk,
                                   const struct td_box *box, uint8_t *numbers)
{
    const struct td_layout *layout = &self->array.layout;
    exr_decode_pipeline_t *pipeline = &self->pipeline;
    size_t size = td_type_info(layout->format.type)->bytes;
    size_t row_bytes = td_row_bytes(layout->format, layout->width);
    /* OpenEXR 3.1 does not check these fields of a chunk itself. */
    if ((uint32_t)chunk->width != box->width || (uint32_t)chunk->height != box->height ||
        !chunk->packed_size || chunk->packed_size > chunk->unpacked_size ||
        (chunk->compression == EXR_COMPRESSION_NONE &&
         chunk->packed_size != chunk->unpacked_size) ||
        td_add(chunk->data_offset, chunk->packed_size) > self->file->size)
        return checked(self, EXR_ERR_BAD_CHUNK_LEADER);
    TD_TRY(checked(self, (pipeline->context ? exr_decoding_update : exr_decoding_initialize)(
                             self->context, 0, chunk, pipeline)));
    for (int i = 0; i < pipeline->channel_count; i++) {
        exr_coding_channel_info_t *channel = &pipeline->channels[i];
        channel->decode_to_ptr = numbers + box->y * row_bytes +
                                 td_row_bytes(layout->format, box->x) + self->places[i] * size;
        channel->user_pixel_stride = (int32_t)td_format_bytes(layout->format);
        channel->user_line_stride = (int32_t)row_bytes;
        channel->user_bytes_per_element = (int16_t)td_min(size, sizeof(float));
        channel->user_data_type = channel->data_type == EXR_PIXEL_HALF && size >= sizeof(float)
                                      ? EXR_PIXEL_FLOAT
                                      : channel->data_type;
    }
    TD_TRY(checked(self, exr_decoding_choose_default_routines(self->context, 0, pipeline)));
    return checked(self, exr_decoding_run(self->context, 0, pipeline));
}

static struct td_error *read_chunks(struct exr_reader *self, uint8_t *numbers)
{
    const struct td_layout *layout = &self->array.layout;
    int32_t width = (int32_t)layout->width, height = 0, level = self->level;
    TD_TRY(checked(self, self->tiled
                             ? exr_get_tile_sizes(self->context, 0, level, level, &width, &height)
                             : exr_get_scanlines_per_chunk(self->context, 0, &height)));
    if (width < 1 || height < 1)
        return checked(self, EXR_ERR_BAD_CHUNK_LEADER);
    for (int64_t y = 0; y < layout->height; y += height)
        for (int64_t x = 0; x < layout->width; x += width) {
            struct td_box box = {
                x, y, 0, td_min(width, layout->width - x), td_min(height, layout->height - y), 1};
            exr_chunk_info_t chunk;
            TD_TRY(td_work_check());
            TD_TRY(checked(
                self, self->tiled
                          ? exr_read_tile_chunk_info(self->context, 0, (int)(x / width),
                                                     (int)(y / height), level, level, &chunk)
                          : exr_read_scanline_chunk_info(self->context, 0,
                                                         self->window.min.y + (int)y, &chunk)));
            TD_TRY(read_chunk(self, &chunk, &box, numbers));
        }
    return NULL;
}

/* Each double has been given a 32-bit integer or float, and now takes its value. */
static void widen(const struct exr_reader *self, double *numbers)
{
    const struct td_layout *layout = &self->array.layout;
    size_t channels = layout->format.channels, count = channels * layout->width * layout->height;
    for (size_t i = 0; i < channels; i++) {
        bool integer = self->channels->entries[i].pixel_type == EXR_PIXEL_UINT;
        for (size_t at = self->places[i]; at < count; at += channels) {
            union {
                uint32_t integer;
                float real;
            } narrow;
            memcpy(&narrow, &numbers[at], sizeof narrow);
            numbers[at] = integer ? (double)narrow.integer : narrow.real;
        }
    }
}

static struct td_error *decode(struct td_array *exr)
{
    const struct td_layout *layout = &exr->layout;
    TD_CLEANUP(finish) struct exr_reader self = {.file = exr->memory, .array = *exr};
    TD_TRY(start(&self));
    if (memcmp(&self.array.layout, layout, sizeof *layout) != 0)
        return td_file_changed();
    exr->numbers = calloc(layout->height, td_row_bytes(layout->format, layout->width));
    if (!exr->numbers)
        return td_error_no_memory();
    TD_TRY(read_chunks(&self, exr->numbers));
    if (layout->format.type == TD_TYPE_FLOAT64)
        widen(&self, exr->numbers);
    return NULL;
}

struct td_error *td_read_exr(struct td_array *exr)
{
    TD_CLEANUP(finish) struct exr_reader self = {.file = exr->memory, .array = *exr};
    TD_TRY(start(&self));
    *exr = self.array;
    exr->decode = decode;
    return NULL;
}
