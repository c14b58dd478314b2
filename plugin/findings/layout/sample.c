/* Reads the windows of a sample, and removes the padding from their rows. */
#include "sample.h"

#include "arithmetic.h"

#include <stdlib.h>
#include <string.h>

/* In bytes. It is a multiple of three doubles and of four, and so of every smaller texel. */
#define WINDOW_ALIGNMENT 96

/*
 * Drops the end of each row in place, and returns how many bytes are left. `at` is where the bytes
 * lie in memory. It clears `is_blank` if the dropped bytes are not all equal.
 */
static uint64_t drop_padding(const struct td_rows *rows, uint64_t at, uint8_t *bytes,
                             uint64_t count, bool *is_blank)
{
    uint64_t kept = 0;
    int filler = -1;
    for (uint64_t done = 0, length; done < count; done += length) {
        const uint8_t *piece = bytes + done;
        uint64_t x = (at + done) % rows->pitch;
        length = td_min((x < rows->length ? rows->length : rows->pitch) - x, count - done);
        if (x < rows->length) {
            memmove(bytes + kept, piece, length);
            kept += length;
        } else {
            filler = filler < 0 ? *piece : filler;
            *is_blank &= *piece == filler && !memcmp(piece, piece + 1, length - 1);
        }
    }
    return kept;
}

struct td_error *td_sample_read(struct td_memory *memory, const struct td_rows *rows,
                                struct td_sample *sample)
{
    uint64_t end = td_min(rows->end, memory->size), span = end - td_min(rows->start, end);
    /* Memory that the windows would cover anyway is read whole, as one window. */
    uint32_t count = span > TD_WINDOWS * rows->window ? TD_WINDOWS : 1;
    uint64_t length = count > 1 ? rows->window : span, spacing = span / count;
    uint64_t first = rows->start + (spacing - length) / 2;
    *sample = (struct td_sample){.padding_is_blank = true};
    if (!span)
        return NULL;
    if (!(sample->bytes = malloc(count * length)))
        return td_error_no_memory();
    TD_TRY(td_memory_read(memory, first, spacing, length, count, sample->bytes));
    for (uint32_t i = 0; i < count; i++) {
        uint64_t at = first + i * spacing, kept = length;
        if (rows->length < rows->pitch)
            kept = drop_padding(rows, at, sample->bytes + i * length, length,
                                &sample->padding_is_blank);
        uint64_t start = at / rows->pitch * rows->length + td_min(at % rows->pitch, rows->length);
        uint64_t skip = (WINDOW_ALIGNMENT - start % WINDOW_ALIGNMENT) % WINDOW_ALIGNMENT;
        if (kept > skip)
            sample->windows[sample->count++] =
                (struct td_window){i * length + skip, start + skip, kept - skip};
    }
    return NULL;
}

void td_sample_free(struct td_sample *sample)
{
    free(sample->bytes);
}
