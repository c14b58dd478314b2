/* This file reads an OpenEXR file of scan lines, in any compression that the library decodes. */
#include "arithmetic.h"
#include "array.h"
#include "cleanup.h"
#include "exr.h"

struct exr_reader {
    struct td_memory *file;
    exr_context_t context;
    exr_decode_pipeline_t pipeline;
    exr_attr_box2i_t window;
    const exr_attr_chlist_t *channels;
    exr_pixel_type_t type; /* the type that all channels are read as */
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

static struct td_error *checked(exr_result_t result)
{
    if (result == EXR_ERR_SUCCESS)
        return NULL;
    if (result == EXR_ERR_FEATURE_NOT_IMPLEMENTED)
        return td_error_create(TD_ERROR_INPUT,
                               "this version of OpenEXR cannot decode it; save it with ZIP "
                               "compression or none");
    return td_error_create(TD_ERROR_INPUT,
                           "the file is damaged, or not an OpenEXR file (%s); write it again",
                           exr_get_default_error_message(result));
}

static struct td_error *unsupported(const char *what)
{
    return td_error_create(TD_ERROR_INPUT,
                           "the file has %s, which texdiff does not read; compare with an .npy "
                           "file",
                           what);
}

static struct td_error *choose_type(struct exr_reader *self)
{
    const exr_attr_chlist_t *list = self->channels;
    if (list->num_channels < 1 || list->num_channels > TD_MOST_CHANNELS)
        return unsupported("no channels or more than 16");
    exr_compression_t compression;
    TD_TRY(checked(exr_get_compression(self->context, 0, &compression)));
    bool b44 = compression == EXR_COMPRESSION_B44 || compression == EXR_COMPRESSION_B44A;
    self->type = list->entries->pixel_type;
    for (int i = 0; i < list->num_channels; i++) {
        const exr_attr_chlist_entry_t *channel = &list->entries[i];
        /* OpenEXR 3.1 makes wrong numbers of these, and reports nothing. */
        if (b44 && channel->pixel_type != EXR_PIXEL_HALF)
            return unsupported("32-bit channels under B44 compression");
        if (channel->x_sampling != 1 || channel->y_sampling != 1)
            return unsupported("subsampled channels");
        if ((channel->pixel_type == EXR_PIXEL_UINT) != (self->type == EXR_PIXEL_UINT))
            return unsupported("both integer and float channels");
        if (channel->pixel_type != self->type)
            self->type = EXR_PIXEL_FLOAT;
    }
    return NULL;
}

static struct td_error *start(struct exr_reader *self)
{
    exr_context_initializer_t settings = EXR_DEFAULT_CONTEXT_INITIALIZER;
    settings.user_data = self;
    settings.read_fn = read_bytes;
    settings.size_fn = size_of;
    settings.error_handler_fn = td_exr_stay_quiet;
    exr_storage_t storage;
    int parts;
    TD_TRY(checked(exr_start_read(&self->context, "texdiff", &settings)));
    TD_TRY(checked(exr_get_count(self->context, &parts)));
    TD_TRY(checked(exr_get_storage(self->context, 0, &storage)));
    if (parts != 1 || storage != EXR_STORAGE_SCANLINE)
        return unsupported(parts != 1 ? "several parts" : "tiles or deep pixels");
    TD_TRY(checked(exr_get_data_window(self->context, 0, &self->window)));
    TD_TRY(checked(exr_get_channels(self->context, 0, &self->channels)));
    TD_TRY(choose_type(self));
    struct td_format format = {self->type == EXR_PIXEL_HALF   ? TD_TYPE_FLOAT16
                               : self->type == EXR_PIXEL_UINT ? TD_TYPE_UINT32
                                                              : TD_TYPE_FLOAT32,
                               self->channels->num_channels};
    const exr_attr_box2i_t *box = &self->window;
    return td_array_of_picture(&self->array, (int64_t)box->max.x - box->min.x + 1,
                               (int64_t)box->max.y - box->min.y + 1, format);
}

/*
 * Says whether channel `a` comes before `b` in a texel. The file sorts channels by name, but in
 * each layer of a texel R, G, B, X, Y and A come first, in that order.
 */
static bool precedes(const exr_attr_chlist_t *list, int a, int b)
{
    static const char letters[] = "RGBXYA";
    const char *names[] = {list->entries[a].name.str, list->entries[b].name.str};
    size_t layer[2], rank[2];
    for (int i = 0; i < 2; i++) {
        const char *dot = strrchr(names[i], '.'), *last = dot ? dot + 1 : names[i];
        layer[i] = last - names[i];
        rank[i] = strcspn(letters, strlen(last) == 1 ? last : "");
    }
    int order = strncmp(names[0], names[1], td_min(layer[0], layer[1]));
    if (order || layer[0] != layer[1])
        return order ? order < 0 : layer[0] < layer[1];
    return rank[0] != rank[1] ? rank[0] < rank[1] : a < b;
}

/* Decodes the chunk that starts at row `*y`, and steps over it. */
static struct td_error *read_chunk(struct exr_reader *self, uint8_t *numbers, uint32_t *y)
{
    const struct td_layout *layout = &self->array.layout;
    exr_decode_pipeline_t *pipeline = &self->pipeline;
    size_t size = td_type_info(layout->format.type)->bytes;
    size_t row_bytes = td_row_bytes(layout->format, layout->width);
    int line = self->window.min.y + (int)*y;
    exr_chunk_info_t chunk;
    TD_TRY(checked(exr_read_scanline_chunk_info(self->context, 0, line, &chunk)));
    /* OpenEXR 3.1 does not check these fields of a chunk itself. */
    if (chunk.start_y != line || chunk.height < 1 || (uint32_t)chunk.height > layout->height - *y ||
        !chunk.packed_size || chunk.packed_size > chunk.unpacked_size ||
        (chunk.compression == EXR_COMPRESSION_NONE && chunk.packed_size != chunk.unpacked_size) ||
        td_add(chunk.data_offset, chunk.packed_size) > self->file->size)
        return checked(EXR_ERR_BAD_CHUNK_LEADER);
    TD_TRY(checked(
        (*y ? exr_decoding_update : exr_decoding_initialize)(self->context, 0, &chunk, pipeline)));
    for (int i = 0; i < pipeline->channel_count; i++) {
        exr_coding_channel_info_t *channel = &pipeline->channels[i];
        channel->decode_to_ptr = numbers + *y * row_bytes;
        for (int other = 0; other < pipeline->channel_count; other++)
            channel->decode_to_ptr += precedes(self->channels, other, i) * size;
        channel->user_pixel_stride = (int32_t)td_format_bytes(layout->format);
        channel->user_line_stride = (int32_t)row_bytes;
        channel->user_bytes_per_element = (int16_t)size;
        channel->user_data_type = self->type;
    }
    *y += chunk.height;
    TD_TRY(checked(exr_decoding_choose_default_routines(self->context, 0, pipeline)));
    return checked(exr_decoding_run(self->context, 0, pipeline));
}

static struct td_error *decode(const struct td_array *exr, void **numbers)
{
    const struct td_layout *layout = &exr->layout;
    TD_CLEANUP(finish) struct exr_reader self = {.file = exr->memory};
    TD_TRY(start(&self));
    if (memcmp(&self.array.layout, layout, sizeof *layout) != 0)
        return td_error_create(TD_ERROR_INPUT, "the file changed while it was read; try again");
    *numbers = calloc(layout->height, td_row_bytes(layout->format, layout->width));
    if (!*numbers)
        return td_error_no_memory();
    for (uint32_t y = 0; y < layout->height;) {
        TD_TRY(td_work_check());
        TD_TRY(read_chunk(&self, *numbers, &y));
    }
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
