/* This file makes a thumbnail of an .npy file. It reads only the rows that the thumbnail shows. */
#include "td_page.h"

#include "arithmetic.h"
#include "buffers.h"
#include "td_files.h"

#include <math.h>

/* A picture whose mean is below this share of white is stretched; tuning, also in reading.js. */
#define DARK_SHARE (1.0 / 12)

/* These are the texels that become the thumbnail's pixels. */
struct thumbnail_sample {
    struct td_layout layout;
    size_t texel_bytes;
    struct td_buffer texels, row;
    struct td_memory *file, *memory;
    struct td_source *source;
};

static void release_sample(struct thumbnail_sample *self)
{
    td_source_destroy(self->source);
    td_memory_destroy(self->memory);
    td_memory_destroy(self->file);
    td_buffer_release(&self->texels);
    td_buffer_release(&self->row);
}

/* Returns the middle of one of `count` equal shares of `length`. */
static uint64_t middle_of_share(uint64_t share, uint64_t count, uint64_t length)
{
    return (2 * share + 1) * length / (2 * count);
}

/* Past the end of a short last row, the sample repeats the last texel. */
static struct td_error *read_sample(struct thumbnail_sample *self, const struct td_npy *npy,
                                    const struct td_npy_rows *rows)
{
    size_t size = self->texel_bytes;
    uint8_t *out = self->texels.bytes;
    for (uint32_t y = 0; y < self->layout.height; y++) {
        uint64_t row =
            middle_of_share(y, self->layout.height, td_divide_up(rows->texels, rows->width));
        uint64_t length = td_min(rows->width, rows->texels - row * rows->width);
        TD_TRY(td_memory_read(self->file, npy->offset + (rows->first + row * rows->width) * size, 0,
                              length * size, 1, self->row.bytes));
        for (uint32_t x = 0; x < self->layout.width; x++, out += size) {
            uint64_t column = middle_of_share(x, self->layout.width, rows->width);
            memcpy(out, self->row.bytes + td_min(column, length - 1) * size, size);
        }
    }
    return NULL;
}

static struct td_error *open_sample(struct thumbnail_sample *self, const char *path,
                                    const struct td_npy *npy, const struct td_npy_rows *rows)
{
    uint64_t height = td_divide_up(rows->texels, rows->width);
    uint64_t longer = td_max(td_max(rows->width, height), TD_THUMBNAIL_SIDE);
    self->layout =
        (struct td_layout){.shape = TD_SHAPE_2D,
                           .width = td_divide_up(rows->width * TD_THUMBNAIL_SIDE, longer),
                           .height = td_divide_up(height * TD_THUMBNAIL_SIDE, longer),
                           .depth = 1,
                           .levels = 1,
                           .format = {npy->type, rows->channels}};
    self->texel_bytes = td_format_bytes(self->layout.format);
    size_t bytes = self->texel_bytes * self->layout.width * self->layout.height;
    TD_TRY(td_buffer_acquire(bytes, &self->texels));
    TD_TRY(td_buffer_acquire(td_multiply(rows->width, self->texel_bytes), &self->row));
    TD_TRY(td_memory_over_file(path, &self->file));
    TD_TRY(read_sample(self, npy, rows));
    TD_TRY(td_memory_over_buffer(self->texels.bytes, bytes, &self->memory));
    return td_source_over_memory(self->memory, &self->layout, &self->source);
}

/* Returns the value to show as white if the format's own range left the picture dark, or else 0. */
static double brighter_top(const struct td_stats *stats, const struct td_mapping *mapping)
{
    if (mapping->scaling != TD_SCALING_AS_IS && mapping->scaling != TD_SCALING_UNIT)
        return 0;
    double top = 0;
    for (uint32_t i = 0; i < mapping->colours; i++) {
        const struct td_channel_stats *channel = &stats->channel[mapping->picks[i]];
        if (channel->mean >= DARK_SHARE * mapping->high)
            return 0;
        top = fmax(top, channel->max);
    }
    return top;
}

struct td_error *td_thumbnail_write(const char *picture, const char *path, const struct td_npy *npy,
                                    const struct td_npy_rows *rows, struct td_thumbnail *thumbnail)
{
    if (!rows->width || !rows->texels || !rows->channels || rows->channels > TD_MOST_CHANNELS)
        return td_error_create(TD_ERROR_INPUT, "%.800s has no picture of that shape", path);
    TD_CLEANUP(release_sample) struct thumbnail_sample self = {0};
    TD_TRY(open_sample(&self, path, npy, rows));
    struct td_part part = td_level_part(&self.layout, 0);
    size_t but_one = (td_part_texels(&part) - 1) * self.texel_bytes;
    thumbnail->is_blank = !memcmp(self.texels.bytes, self.texels.bytes + self.texel_bytes, but_one);

    struct td_stats stats;
    struct td_picture_options options = {0};
    TD_TRY(td_file_write(picture, self.source, &part, 1, &options, &stats, &thumbnail->mapping));
    double top = brighter_top(&stats, &thumbnail->mapping);
    if (thumbnail->is_blank || !top)
        return NULL;
    options = (struct td_picture_options){.has_range = true, .high = top};
    return td_file_write(picture, self.source, &part, 1, &options, &stats, &thumbnail->mapping);
}
