/* This file presents a buffer, or one level of a source, as a td_memory: a plain run of bytes. */
#include "arithmetic.h"
#include "td_source.h"

#include <stdlib.h>
#include <string.h>

static void destroy(struct td_memory *memory)
{
    free(memory);
}

struct buffer_memory {
    struct td_memory base;
    const char *bytes;
};

static struct td_error *read_buffer(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                    uint64_t row_bytes, uint64_t rows, void *buffer)
{
    const char *bytes = ((struct buffer_memory *)memory)->bytes + offset;
    for (uint64_t row = 0; row < rows; row++)
        memcpy((char *)buffer + row * row_bytes, bytes + row * pitch, row_bytes);
    return NULL;
}

struct td_error *td_memory_over_buffer(const void *bytes, uint64_t size, struct td_memory **memory)
{
    struct buffer_memory *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = (struct buffer_memory){{size, read_buffer, .destroy = destroy}, bytes};
    *memory = &self->base;
    return NULL;
}

/* These are tuning, for the window that is described below. */
enum {
    WINDOW_BYTES = 1 << 20,
    SMALL_LEVEL_BYTES = 256 << 10,
    SMALL_READS = 16,
};

/*
 * Reads go through a window of whole rows, since each read of the source may be a GPU copy. In a
 * level over SMALL_LEVEL_BYTES, the first SMALL_READS take only what is asked for, which is all
 * that a caller who samples the bytes needs.
 */
struct source_memory {
    struct td_memory base;
    struct td_source *source;
    struct td_part level;
    uint64_t window_start, window_end, window_moves;
    char window[WINDOW_BYTES];
};

static struct td_error *move_window(struct source_memory *self, uint64_t offset, uint64_t wanted)
{
    struct td_format format = self->source->layout.format;
    const struct td_box *whole = &self->level.box;
    uint32_t block = td_type_info(format.type)->block;
    uint64_t unit = td_format_bytes(format);
    uint64_t row_bytes = td_row_bytes(format, whole->width);
    uint64_t slice_rows = td_divide_up(whole->height, block);
    uint64_t row = offset / row_bytes;
    uint64_t slice = row / slice_rows;
    uint64_t image = slice / whole->depth;
    bool long_rows = row_bytes > sizeof self->window;
    uint64_t column = long_rows ? offset % row_bytes / unit : 0;
    uint64_t start = row * row_bytes + column * unit, size = sizeof self->window;
    uint64_t step = long_rows ? unit : row_bytes;
    if (self->window_moves++ < SMALL_READS && self->base.size > SMALL_LEVEL_BYTES && wanted < size)
        size = td_min(size, td_divide_up(offset + wanted - start, step) * step);

    struct td_plane plane = {self->level.level, image / self->level.faces,
                             image % self->level.faces};
    struct td_box box = {column * block, row % slice_rows * block, slice % whole->depth, 0, 0, 1};
    box.width = td_min(whole->width - box.x, size / unit * block);
    box.height = td_min(whole->height - box.y, td_max(size / row_bytes, 1) * block);
    self->window_end = 0;
    TD_TRY(td_source_read(self->source, &plane, &box, self->window));
    self->window_start = start;
    self->window_end = self->window_start + td_box_bytes(format, &box);
    return NULL;
}

static struct td_error *read_source(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                    uint64_t row_bytes, uint64_t rows, void *buffer)
{
    struct source_memory *self = (struct source_memory *)memory;
    char *out = buffer;
    for (uint64_t row = 0; row < rows; row++) {
        uint64_t end = offset + row * pitch + row_bytes;
        for (uint64_t at = end - row_bytes; at < end;) {
            if (at < self->window_start || at >= self->window_end)
                TD_TRY(move_window(self, at, offset + td_span(pitch, row_bytes, rows) - at));
            uint64_t bytes = td_min(end, self->window_end) - at;
            memcpy(out, self->window + (at - self->window_start), bytes);
            out += bytes;
            at += bytes;
        }
    }
    return NULL;
}

struct td_error *td_memory_over_source(struct td_source *source, uint32_t level,
                                       struct td_memory **memory)
{
    struct source_memory *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->source = source;
    self->level = td_level_part(&source->layout, level);
    self->window_start = self->window_end = self->window_moves = 0;
    self->base = (struct td_memory){td_part_bytes(source->layout.format, &self->level), read_source,
                                    .destroy = destroy};
    *memory = &self->base;
    return NULL;
}
