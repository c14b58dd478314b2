/*
 * Estimates the misfit of thousands of lags at once. To be fast enough, it reduces each number to a
 * byte, and compares only a few short runs, called "probes", with what lies each lag further on.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "series.h"
#include "vectorised.h"

#include <math.h>

enum {
    PROBE_LENGTH = 32,      /* bytes in an AVX2 register */
    PROBES = 64,            /* in all windows together */
    STEEPEST_SEARCH = 1024, /* numbers that are searched for the place to put a probe */
    MINIMUM_RADIUS = 3,     /* a local minimum is the least within this many steps on each side */
    /* As bytes, values of 0..1 become 32..224, which leaves room for outliers. */
    VALUE_ZERO = 32,
    VALUE_SCALE = 192,
    /* Slopes lie around the middle of the range, and one of the mean size is 16 away from it. */
    SLOPE_ZERO = 128,
    SLOPE_SCALE = 16,
};

TD_VECTORISED static void to_bytes(const float *numbers, uint64_t count, float zero, float factor,
                                   uint8_t *bytes)
{
    for (uint64_t i = 0; i < count; i++) {
        float level = zero + numbers[i] * factor;
        level = level > 0 ? level : 0;
        bytes[i] = (uint8_t)(level < UINT8_MAX ? level : UINT8_MAX);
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
        for (uint32_t i = 0; i < PROBE_LENGTH; i++)
            sum += __builtin_abs(probe[i] - place[i]);
        distances[n] += sum;
    }
}

/*
 * Returns the place for a probe that has the steepest slope in its middle. A probe on a flat
 * background would match anywhere.
 */
static uint64_t steepest(const float *slopes, uint64_t from, uint64_t count)
{
    uint64_t best = from;
    float most = 0;
    for (uint64_t at = from; at < from + td_min(count, STEEPEST_SEARCH); at++)
        if (fabsf(slopes[at + PROBE_LENGTH / 2]) > most) {
            most = fabsf(slopes[at + PROBE_LENGTH / 2]);
            best = at;
        }
    return best;
}

/* `distances` holds `count` sums for the values, and then as many for the slopes. */
static double misfit_at(const uint32_t *distances, uint64_t count, uint64_t n)
{
    return (distances[n] + 1.0) * (distances[count + n] + 1.0);
}

struct td_error *td_series_scan(const struct td_series *series, uint64_t first, uint64_t last,
                                uint64_t step, uint64_t lags[TD_SCANNED_LAGS])
{
    memset(lags, 0, TD_SCANNED_LAGS * sizeof *lags);
    if (last < first || series->shortest_window < last + 2 * PROBE_LENGTH)
        return NULL;
    const struct td_window *end = series->windows + series->count;
    uint64_t count = (last - first) / step + 1, total = end[-1].at + end[-1].length;
    TD_AUTO_FREE uint32_t *distances = calloc(2 * count, sizeof *distances);
    TD_AUTO_RELEASE struct td_buffer buffer = {0};
    if (!distances)
        return td_error_no_memory();
    TD_TRY(td_buffer_acquire(2 * total, &buffer));
    uint8_t *bytes = buffer.bytes;
    to_bytes(series->values, total, VALUE_ZERO, VALUE_SCALE, bytes);
    to_bytes(series->slopes, total, SLOPE_ZERO, (float)(SLOPE_SCALE / series->roughness),
             bytes + total);
    for (const struct td_window *w = series->windows; w < end; w++) {
        uint64_t probes = PROBES / series->count, room = w->length - last - PROBE_LENGTH;
        for (uint64_t i = 0; i < probes; i++) {
            uint64_t at = steepest(series->slopes, w->at + room * i / probes, room / probes);
            add_probe(bytes + at, first, step, count, distances);
            add_probe(bytes + total + at, first, step, count, distances + count);
        }
    }
    double misfits[TD_SCANNED_LAGS] = {0};
    for (uint64_t n = 0; n < count; n++) {
        double misfit = misfit_at(distances, count, n);
        uint64_t lag = first + n * step;
        bool is_minimum = true;
        for (uint64_t near = n - td_min(n, MINIMUM_RADIUS);
             near < td_min(n + (MINIMUM_RADIUS + 1), count); near++)
            is_minimum &= near < n ? misfit < misfit_at(distances, count, near)
                                   : misfit <= misfit_at(distances, count, near);
        /* This inserts the lag into the sorted list, and moves each later entry down one place. */
        for (uint32_t i = 0; is_minimum && lag && i < TD_SCANNED_LAGS; i++)
            if (!lags[i] || misfit < misfits[i]) {
                uint64_t moved_lag = lags[i];
                double moved_misfit = misfits[i];
                lags[i] = lag;
                misfits[i] = misfit;
                lag = moved_lag;
                misfit = moved_misfit;
            }
    }
    return NULL;
}
