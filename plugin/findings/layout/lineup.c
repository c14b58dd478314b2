/* What a series looks like in rows of some stride. */
#include "chunks.h"

double td_series_misfit(const struct td_series *series, struct td_columns columns, uint64_t lag)
{
    double values = 0, slopes = 0, count = 1e-9, least = TD_LEAST_MISFIT * series->roughness;
    bool all = columns.to - columns.from == columns.stride;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++) {
        uint64_t end = w->length - td_min(w->length, columns.reach), step = chunk_step(series, end);
        for (uint64_t chunk = 0, n = 0; chunk < end; chunk += step, n++) {
            uint64_t at = chunk + scattered(n, step - CHUNK + 1);
            for (uint64_t stop = td_min(at + CHUNK, end), length; at < stop; at += length) {
                uint64_t x = all ? 0 : (w->start + at) % columns.stride, i = w->at + at;
                bool inside = x >= columns.from && x < columns.to;
                uint64_t edge = inside             ? columns.to
                                : x < columns.from ? columns.from
                                                   : columns.stride;
                length = all ? stop - at : td_min(edge - x, stop - at);
                if (!inside)
                    continue;
                values += distance(series->values + i, series->values + i + lag, length);
                slopes += distance(series->slopes + i, series->slopes + i + lag, length);
                count += (double)length;
            }
        }
    }
    return sqrt((values / count + least) * (slopes / count + least));
}

double td_series_slant(const struct td_series *series, uint64_t stride)
{
    uint64_t texel = series->channels;
    double agreeing = 0, all = 0;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++) {
        uint64_t end = w->length - td_min(w->length, stride), step = chunk_step(series, end);
        for (uint64_t chunk = texel; chunk < end; chunk += step)
            for (uint64_t i = w->at + chunk; i < w->at + td_min(chunk + CHUNK, end); i++) {
                const float *here = series->slopes + i, *below = here + stride;
                float across = *here + *(here - texel) + *below + *(below - texel);
                float product = across * (series->values[i + stride] - series->values[i]);
                agreeing += copysignf(sqrtf(fabsf(product)), product);
                all += sqrtf(fabsf(product));
            }
    }
    return all > 0 ? fabs(agreeing) / all : 1;
}

/* How far the slope of the texel at `slopes` stands out from those on both sides. */
static double kink(const float *slopes, uint32_t channels)
{
    const float *before = slopes - channels, *after = slopes + channels;
    double sum = 0;
    for (uint32_t i = 0; i < channels; i++)
        sum += fabsf(2 * slopes[i] - before[i] - after[i]);
    return sum;
}

double td_series_seam(const struct td_series *series, uint64_t stride, uint64_t column,
                      uint64_t other)
{
    uint64_t texel = series->channels, margin = 7 * texel;
    double jumps = 0, rows = 0;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t row = td_divide_up(w->start + margin, stride) * stride + column;
             row + margin < w->start + w->length; row += stride) {
            const float *last = series->slopes + w->at + (row - w->start) - texel;
            double here = kink(last, texel), around = 0;
            for (uint64_t away = 2 * texel; away <= 4 * texel; away += 2 * texel)
                around = fmax(around, fmax(kink(last - away, texel), kink(last + away, texel)));
            if ((other && row % other == 0) || fmax(here, around) <= series->roughness / 256)
                continue;
            rows++;
            jumps += here > 1.5 * around;
        }
    /* A few rows prove little. */
    return jumps / (rows + 4);
}

double td_series_at_ends(const struct td_series *series, uint64_t stride)
{
    uint64_t margin = 3 * (uint64_t)series->channels, texel = series->channels;
    double sum = 0, count = 1e-9;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t row = td_divide_up(w->start + margin, stride) * stride;
             row + margin < w->start + w->length; row += stride) {
            const float *values = series->values + w->at + (row - w->start) - margin;
            sum += distance(values, values + texel, 2 * margin - texel);
            count += (double)(2 * margin - texel);
        }
    return sum / count / series->roughness;
}

bool td_series_is_padded(const struct td_series *series, uint64_t stride, uint64_t from)
{
    const float *first = NULL;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t at = (stride - w->start % stride) % stride; at + stride <= w->length;
             at += stride)
            for (uint64_t x = from; x < stride; x++) {
                const float *value = series->values + w->at + at + x;
                first = first ? first : value;
                if (*value != *first)
                    return false;
            }
    return first;
}
