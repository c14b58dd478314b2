/* How many channels a series is interleaved in: numbers are most alike that far apart. */
#include "chunks.h"

enum {
    PHASES = 12
};

/* Channels that are nearly equal, as in a grey picture, show only by where the steps fall. */
static uint32_t channels_by_steps(const double steps[PHASES], double lead)
{
    for (uint32_t channels = 4; channels > 1; channels--) {
        double sums[4] = {0};
        bool last_leads = true;
        for (uint32_t i = 0; i < PHASES; i++)
            sums[i % channels] += steps[i];
        for (uint32_t i = 0; i + 1 < channels; i++)
            last_leads &= sums[channels - 1] > lead * sums[i];
        if (last_leads)
            return channels;
    }
    return 0;
}

/* The share of the steps between numbers that is the same from one texel to the next. */
static double steadiness(const struct td_series *series, uint32_t channels)
{
    double steady = 0, all = 1e-30;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t at = 0, step = chunk_step(series, w->length); at < w->length; at += step) {
            const float *values = series->values + w->at + at;
            uint64_t count = td_min(CHUNK, w->length - at - 1);
            for (uint32_t channel = 0; channel < channels; channel++) {
                float sum = 0;
                for (uint64_t i = channel; i < count; i += channels)
                    sum += values[i + 1] - values[i];
                steady += fabsf(sum);
            }
            all += distance(values, values + 1, count);
        }
    return steady / all;
}

uint32_t td_series_channels(const struct td_series *series, uint32_t declared)
{
    double apart[5] = {0}, steps[PHASES] = {0}, rises[PHASES] = {0}, groups = 0;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t at = 0, step = chunk_step(series, w->length); at + 4 < w->length;
             at += step) {
            const float *values = series->values + w->at + at;
            uint64_t count = td_min(CHUNK, w->length - at - 4);
            for (uint32_t lag = 1; lag <= 4; lag++)
                apart[lag] += distance(values, values + lag, count);
            for (uint64_t i = PHASES; i + PHASES <= count; i += PHASES, groups++)
                for (uint32_t phase = 0; phase < PHASES; phase++) {
                    const float *value = values + i + phase;
                    float change = fabsf(value[1] - value[0]);
                    steps[phase] += change < 0.1F ? change : 0.1F;
                    rises[phase] += change > fabsf(value[0] - value[-1]);
                }
        }
    /* Sizes alone would take the ends of rows for such steps, and counts alone any rounding. */
    uint32_t best = 1, stepped = channels_by_steps(steps, 1.3);
    stepped =
        stepped == channels_by_steps(rises, 1.45) && rises[PHASES - 1] > groups / 20 ? stepped : 0;
    /* Pairs of equal numbers are more often doubled pixels. */
    stepped = stepped == 2 && declared != 2 ? 1 : stepped;
    for (uint32_t lag = 2; lag <= 4; lag++)
        best = apart[lag] < 0.95 * apart[best] ? lag : best;
    if (best == 1)
        return stepped ? stepped : apart[1] < 0.9 * fmin(apart[3], apart[4]);
    /* A fine pattern in one channel repeats too, but does not keep in step. */
    bool is_clear =
        apart[best] < 0.9 * apart[1] && (best == declared || steadiness(series, best) > 0.22);
    return is_clear ? best : stepped;
}
