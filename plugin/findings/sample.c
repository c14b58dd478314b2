#include "sample.h"

#include "arithmetic.h"
#include "cleanup.h"

enum {
    CHUNK = 1024
};

/* Works in place: a shade is never wider than its number. */
static void shade(const struct td_rows *rows, uint8_t *numbers, uint64_t count)
{
    const struct td_type_traits *info = td_type_info(rows->format.type);
    if (info->bytes == 1 && info->number == TD_NUMBER_UNSIGNED)
        return;
    double low = rows->low;
    double scale = 255 / (rows->high - low);
    double values[CHUNK];
    for (uint64_t at = 0; at < count; at += CHUNK) {
        size_t length = td_min(CHUNK, count - at);
        td_to_doubles(rows->format.type, numbers + at * info->bytes, length, values);
        for (size_t i = 0; i < length; i++) {
            double level = (values[i] - low) * scale;
            level = level > 0 ? level : 0;
            numbers[at + i] = (uint8_t)(level < 255 ? level : 255);
        }
    }
}

struct td_error *td_sample_read(struct td_memory *memory, const struct td_rows *rows,
                                uint64_t windows, uint64_t length, uint64_t alignment,
                                struct td_sample *sample)
{
    uint64_t size = td_type_info(rows->format.type)->bytes;
    uint64_t row_bytes = td_row_bytes(rows->format, rows->width);
    uint64_t end_byte = td_span(rows->pitch, row_bytes, rows->first + rows->used);
    uint64_t end = td_min(end_byte, memory->size) / size / alignment;
    uint64_t start = td_divide_up(td_multiply(rows->first, rows->pitch) / size, alignment);
    uint64_t span = td_divide_up(length, alignment);
    *sample = (struct td_sample){0, length, NULL};
    if (end < td_add(start, span))
        return NULL;

    windows = td_min(windows, (end - start) / span);
    uint64_t spacing = (end - start) / windows;
    start += (spacing - span) / 2;
    sample->shades = malloc(windows * length * size);
    if (!sample->shades)
        return td_error_no_memory();
    TD_TRY(td_memory_read(memory, start * alignment * size, spacing * alignment * size,
                          length * size, windows, sample->shades));
    shade(rows, sample->shades, windows * length);
    sample->windows = windows;
    return NULL;
}

void td_sample_free(struct td_sample *sample)
{
    free(sample->shades);
}

double td_sample_distance(const struct td_sample *sample, struct td_runs runs, uint64_t lag)
{
    uint64_t sum = 0;
    for (uint64_t window = 0; window < sample->windows; window++)
        for (uint64_t run = 0; run < runs.count; run++) {
            const uint8_t *at =
                sample->shades + window * sample->length + runs.start + run * runs.step;
            sum += td_shade_distance(at, at + lag, runs.length);
        }
    return (double)sum / (double)(sample->windows * runs.count * runs.length);
}
