/* Compares thousands of lags at once, on a few probes and with each number reduced to a byte. */
#include "arithmetic.h"
#include "cleanup.h"
#include "series.h"
#include "vectorised.h"

#include <math.h>

enum {
    PROBE = 32,
    PROBES = 64,
    LOOKED_OVER = 1024, /* numbers, for the steepest place to put a probe */
};

TD_VECTORISED static void shade(const float *numbers, uint64_t count, float zero, float factor,
                                uint8_t *shades)
{
    for (uint64_t i = 0; i < count; i++) {
        float level = zero + numbers[i] * factor;
        level = level > 0 ? level : 0;
        shades[i] = (uint8_t)(level < 255 ? level : 255);
    }
}

/* Adds the distance from one probe to each of `count` places that lie `step` apart. */
TD_VECTORISED static void add_probe(const uint8_t *probe, uint64_t first, uint64_t step,
                                    uint64_t count, uint32_t *distances)
{
    for (uint64_t n = 0; n < count; n++) {
        const uint8_t *place = probe + first + n * step;
        int sum = 0;
        /* Once unrolled, a short run is no longer recognised as one vector instruction. */
#pragma GCC unroll 1
        for (uint32_t i = 0; i < PROBE; i++)
            sum += __builtin_abs(probe[i] - place[i]);
        distances[n] += sum;
    }
}

/* A probe on a flat ground would match anywhere. */
static uint64_t steepest(const float *slopes, uint64_t from, uint64_t count)
{
    uint64_t best = from;
    float most = 0;
    for (uint64_t at = from; at < from + td_min(count, LOOKED_OVER); at++)
        if (fabsf(slopes[at + PROBE / 2]) > most) {
            most = fabsf(slopes[at + PROBE / 2]);
            best = at;
        }
    return best;
}

static double misfit_at(const uint32_t *distances, uint64_t count, uint64_t n)
{
    return (distances[n] + 1.0) * (distances[count + n] + 1.0);
}

struct td_error *td_series_scan(const struct td_series *series, uint64_t first, uint64_t last,
                                uint64_t step, uint64_t lags[TD_SCANNED_LAGS])
{
    memset(lags, 0, TD_SCANNED_LAGS * sizeof *lags);
    if (last < first || series->shortest < last + 2 * PROBE)
        return NULL;
    const struct td_window *end = series->windows + series->count;
    uint64_t count = (last - first) / step + 1, total = end[-1].at + end[-1].length;
    TD_AUTO_FREE uint32_t *distances = calloc(2 * count, sizeof *distances);
    TD_AUTO_RELEASE struct td_buffer buffer = {0};
    if (!distances)
        return td_error_no_memory();
    TD_TRY(td_buffer_acquire(2 * total, &buffer));
    uint8_t *shades = buffer.bytes;
    shade(series->values, total, 32, 192, shades);
    shade(series->slopes, total, 128, (float)(16 / series->roughness), shades + total);
    for (const struct td_window *w = series->windows; w < end; w++) {
        uint64_t probes = PROBES / series->count, room = w->length - last - PROBE;
        for (uint64_t i = 0; i < probes; i++) {
            uint64_t at = steepest(series->slopes, w->at + room * i / probes, room / probes);
            add_probe(shades + at, first, step, count, distances);
            add_probe(shades + total + at, first, step, count, distances + count);
        }
    }
    double misfits[TD_SCANNED_LAGS] = {0};
    for (uint64_t n = 0; n < count; n++) {
        double misfit = misfit_at(distances, count, n);
        uint64_t lag = first + n * step;
        bool dip = true;
        for (uint64_t near = n - td_min(n, 3); near < td_min(n + 4, count); near++)
            dip &= near < n ? misfit < misfit_at(distances, count, near)
                            : misfit <= misfit_at(distances, count, near);
        /* Keeps the list sorted, by carrying what each place held to the next. */
        for (uint32_t i = 0; dip && lag && i < TD_SCANNED_LAGS; i++)
            if (!lags[i] || misfit < misfits[i]) {
                uint64_t held = lags[i];
                double its = misfits[i];
                lags[i] = lag;
                misfits[i] = misfit;
                lag = held;
                misfit = its;
            }
    }
    return NULL;
}
