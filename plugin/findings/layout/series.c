#include "series.h"

#include "chunks.h"
#include "vectorised.h"

#include <math.h>
#include <stdlib.h>

enum {
    RANKED = 256,
    FEW_VALUES = 16,
};

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Values that differ from those on both sides, or else from those on one. */
static uint64_t pick_values(const struct td_sample *sample, uint32_t type, int sides,
                            double picked[RANKED])
{
    uint64_t size = td_type_info(type)->bytes, count = 0;
    for (uint64_t i = 0; sample->count && i < 8 * RANKED && count < RANKED; i++) {
        const struct td_window *w = &sample->windows[i % sample->count];
        double near[9];
        if (w->length / size < TD_COUNT(near))
            continue;
        uint64_t place = scattered(i / sample->count, w->length / size - TD_COUNT(near) + 1);
        td_to_doubles(type, sample->bytes + w->at + place * size, TD_COUNT(near), near);
        if ((near[4] != near[0]) + (near[4] != near[8]) >= sides && fabs(near[4]) < 1e30)
            picked[count++] = near[4];
    }
    return count;
}

/* The range of most values where they change, so that neither huge ones nor padding decide it. */
static void find_range(const struct td_sample *sample, uint32_t type, double *low, double *high)
{
    double ranked[RANKED];
    uint64_t count = pick_values(sample, type, 2, ranked);
    if (count < RANKED / 8)
        count = pick_values(sample, type, 1, ranked);
    qsort(ranked, count, sizeof *ranked, by_value);
    *low = count ? ranked[count / 32] : 0;
    *high = count ? ranked[count - 1 - count / 32] : 0;
    if (*low == *high) {
        *high = fmax(*low, 0) + (*low == 0);
        *low = fmin(*low, 0);
    }
}

TD_VECTORISED static void scale(const double *numbers, uint64_t count, double low, double high,
                                float *values)
{
    double factor = 1 / (high - low);
    for (uint64_t i = 0; i < count; i++) {
        float value = (float)((numbers[i] - low) * factor);
        value = value > -1 ? value : -1;
        values[i] = value < 2 ? value : 2;
    }
}

static bool is_drawn(const struct td_series *series, uint64_t total)
{
    float seen[FEW_VALUES];
    uint32_t count = 0;
    for (uint64_t i = 0; i < total && count < FEW_VALUES; i++) {
        uint32_t known = series->slopes[i] == 0 ? 0 : count + 1;
        for (uint32_t k = 0; known > count && k < count; k++)
            known = seen[k] == series->values[i] ? k : known;
        if (known > count)
            seen[count++] = series->values[i];
    }
    return count < FEW_VALUES;
}

struct td_error *td_series_create(const struct td_sample *sample, struct td_format format,
                                  struct td_series *series)
{
    uint64_t size = td_type_info(format.type)->bytes, total = 0;
    *series =
        (struct td_series){.count = sample->count, .shortest = sample->count ? UINT64_MAX : 0};
    for (uint32_t i = 0; i < sample->count; i++) {
        const struct td_window *w = &sample->windows[i];
        series->windows[i] = (struct td_window){total, w->start / size, w->length / size};
        series->shortest = td_min(series->shortest, w->length / size);
        total += w->length / size;
    }
    TD_TRY(td_buffer_acquire((2 * total + 1) * sizeof(float), &series->buffer));
    series->values = (float *)series->buffer.bytes;
    series->slopes = memset(series->values + total, 0, (total + 1) * sizeof(float));

    double low, high, numbers[CHUNK];
    find_range(sample, format.type, &low, &high);
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t at = 0; at < w->length; at += CHUNK) {
            const uint8_t *bytes = sample->bytes + sample->windows[w - series->windows].at;
            uint64_t count = td_min(CHUNK, w->length - at);
            td_to_doubles(format.type, bytes + at * size, count, numbers);
            scale(numbers, count, low, high, series->values + w->at + at);
        }
    series->evident = format.channels <= 4 ? td_series_channels(series, format.channels) : 0;
    uint32_t channels = series->channels = series->evident ? series->evident : format.channels;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++) {
        const float *values = series->values + w->at;
        float *slopes = series->slopes + w->at;
        uint64_t count = w->length - td_min(w->length, channels);
        for (uint64_t i = 0; i < count; i++)
            slopes[i] = values[i + channels] - values[i];
        series->roughness += distance(values, values + w->length - count, count);
    }
    series->roughness /= (double)td_max(total, 1);
    series->is_drawn = is_drawn(series, total);
    return NULL;
}

void td_series_free(struct td_series *series)
{
    td_buffer_release(&series->buffer);
}
