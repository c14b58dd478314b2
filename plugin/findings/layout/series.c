/* Makes a series from a sample: it scales the numbers, and works out their slopes. */
#include "series.h"

#include "chunks.h"
#include "vectorised.h"

#include <math.h>
#include <stdlib.h>

enum {
    PICKED = 256, /* values that the range is estimated from */
    TRIES_PER_PICK = 8,
    FEWEST_PICKED = PICKED / 8, /* with fewer, find_range picks again less strictly */
    OUTLIER_DIVISOR = 32,       /* one value in this many is ignored at each end of the range */
    NEIGHBOUR = 4,              /* how far away the values lie that a picked one must differ from */
    FEW_VALUES = 16, /* a series with fewer different values is taken for a mask or the like */
};

/* Values of this size or more have no say in the range. */
#define HUGE_VALUE 1e30

static int by_value(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/*
 * Picks scattered values that differ from their neighbours on at least `sides` sides, and returns
 * how many it has found.
 */
static uint64_t pick_values(const struct td_sample *sample, uint32_t type, int sides,
                            double picked[PICKED])
{
    uint64_t size = td_type_info(type)->bytes, count = 0;
    for (uint64_t i = 0; sample->count && i < TRIES_PER_PICK * PICKED && count < PICKED; i++) {
        const struct td_window *w = &sample->windows[i % sample->count];
        double near[2 * NEIGHBOUR + 1];
        if (w->length / size < TD_COUNT(near))
            continue;
        uint64_t place = scattered(i / sample->count, w->length / size - TD_COUNT(near) + 1);
        td_to_doubles(type, sample->bytes + w->at + place * size, TD_COUNT(near), near);
        if ((near[NEIGHBOUR] != near[0]) + (near[NEIGHBOUR] != near[2 * NEIGHBOUR]) >= sides &&
            fabs(near[NEIGHBOUR]) < HUGE_VALUE)
            picked[count++] = near[NEIGHBOUR];
    }
    return count;
}

/*
 * Finds the range that holds most values. It looks only where they change, so that neither padding
 * nor a few huge values decide it. The range is never empty.
 */
static void find_range(const struct td_sample *sample, uint32_t type, double *low, double *high)
{
    double ranked[PICKED];
    uint64_t count = pick_values(sample, type, 2, ranked);
    if (count < FEWEST_PICKED)
        count = pick_values(sample, type, 1, ranked);
    qsort(ranked, count, sizeof *ranked, by_value);
    *low = count ? ranked[count / OUTLIER_DIVISOR] : 0;
    *high = count ? ranked[count - 1 - count / OUTLIER_DIVISOR] : 0;
    if (*low == *high) {
        *high = fmax(*low, 0) + (*low == 0);
        *low = fmin(*low, 0);
    }
}

/* Maps `low`..`high` to 0..1. Outliers are clamped to -1..2, and a NaN becomes -1. */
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

/* Counts the different values, but only at places where the slope is not 0. */
static bool has_few_values(const struct td_series *series, uint64_t total)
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
    *series = (struct td_series){.count = sample->count,
                                 .shortest_window = sample->count ? UINT64_MAX : 0};
    for (uint32_t i = 0; i < sample->count; i++) {
        const struct td_window *w = &sample->windows[i];
        series->windows[i] = (struct td_window){total, w->start / size, w->length / size};
        series->shortest_window = td_min(series->shortest_window, w->length / size);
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
    series->evident_channels =
        format.channels <= 4 ? td_series_channels(series, format.channels) : 0;
    uint32_t channels = series->channels =
        series->evident_channels ? series->evident_channels : format.channels;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++) {
        const float *values = series->values + w->at;
        float *slopes = series->slopes + w->at;
        uint64_t count = w->length - td_min(w->length, channels);
        for (uint64_t i = 0; i < count; i++)
            slopes[i] = values[i + channels] - values[i];
        series->roughness += distance(values, values + w->length - count, count);
    }
    series->roughness /= (double)td_max(total, 1);
    series->has_few_values = has_few_values(series, total);
    return NULL;
}

void td_series_free(struct td_series *series)
{
    td_buffer_release(&series->buffer);
}
