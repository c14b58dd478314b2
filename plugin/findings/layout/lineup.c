/* Measures how a series would look as rows of a given stride. series.h explains each measure. */
#include "chunks.h"

/* A count starts at this, so that a mean of nothing is 0 and not NaN. */
#define NEARLY_ZERO 1e-9

/* A row has a seam if its kink is this many times the largest kink nearby. */
#define SEAM_CONTRAST 1.5

enum {
    /* A kink is compared with those 2 and 4 texels away on each side. */
    KINK_SPACING = 2,
    FARTHEST_KINK = 4,
    SEAM_MARGIN = 7,    /* texels that a window must have on each side for those kinks */
    FLAT_DIVISOR = 256, /* a row whose kinks are below the roughness over this is not counted */
    EXTRA_ROWS = 4, /* rows with no seam that are added to the count, since a few prove little */
    END_TEXELS = 3, /* on each side of a row's end, for the roughness there */
};

double td_series_misfit(const struct td_series *series, struct td_columns columns, uint64_t lag)
{
    double values = 0, slopes = 0, count = NEARLY_ZERO, least = TD_LEAST_MISFIT * series->roughness;
    bool all = columns.to - columns.from == columns.stride;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++) {
        uint64_t end = w->length - td_min(w->length, columns.reach), step = chunk_step(series, end);
        for (uint64_t chunk = 0, n = 0; chunk < end; chunk += step, n++) {
            uint64_t at = chunk + scattered(n, step - CHUNK + 1);
            /* A chunk is taken in runs that lie wholly inside the columns, or wholly outside. */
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

/*
 * Where features lean one way, the change along a row times the change down a column has the same
 * sign everywhere. This measures how well those signs agree.
 */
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

/*
 * Returns the "kink" of the texel at `slopes`: how far its slope stands out from those beside it.
 */
static double kink(const float *slopes, uint32_t channels)
{
    const float *before = slopes - channels, *after = slopes + channels;
    double sum = 0;
    for (uint32_t i = 0; i < channels; i++)
        sum += fabsf(2 * slopes[i] - before[i] - after[i]);
    return sum;
}

double td_series_seam(const struct td_series *series, uint64_t stride, uint64_t column,
                      uint64_t other_stride)
{
    uint64_t texel = series->channels, margin = SEAM_MARGIN * texel;
    double seams = 0, rows = 0;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t row = td_divide_up(w->start + margin, stride) * stride + column;
             row + margin < w->start + w->length; row += stride) {
            const float *last = series->slopes + w->at + (row - w->start) - texel;
            double here = kink(last, texel), around = 0;
            for (uint64_t away = KINK_SPACING * texel; away <= FARTHEST_KINK * texel;
                 away += KINK_SPACING * texel)
                around = fmax(around, fmax(kink(last - away, texel), kink(last + away, texel)));
            if ((other_stride && row % other_stride == 0) ||
                fmax(here, around) <= series->roughness / FLAT_DIVISOR)
                continue;
            rows++;
            seams += here > SEAM_CONTRAST * around;
        }
    return seams / (rows + EXTRA_ROWS);
}

double td_series_end_roughness(const struct td_series *series, uint64_t stride)
{
    uint64_t margin = END_TEXELS * (uint64_t)series->channels, texel = series->channels;
    double sum = 0, count = NEARLY_ZERO;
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
