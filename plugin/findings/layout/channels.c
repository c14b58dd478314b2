/*
 * Finds how many channels a series is interleaved in, from 1 to 4. Numbers are most alike one texel
 * apart, so it compares the lags from 1 to 4. Where that is unclear it looks at the "steps", which
 * are the differences between adjacent numbers.
 */
#include "chunks.h"

enum {
    MOST_CHANNELS = 4,
    PHASES = 12,       /* steps are summed by their place modulo this, a multiple of 2, 3 and 4 */
    RISE_DIVISOR = 20, /* the step into a new texel must rise in one group of this many */
};

/* No step counts for more than this in the sums of their sizes. */
#define LARGEST_STEP 0.1F
/* The step into a new texel must exceed the others by these factors, in size and in rises. */
#define SIZE_LEAD 1.3
#define RISE_LEAD 1.45
/* A lag is better, or clearly better, if its distance is below this share of another's. */
#define BETTER 0.95
#define CLEARLY_BETTER 0.9
/* Another number of channels than the declared one needs more steadiness than this. */
#define LEAST_STEADINESS 0.22
/* A sum starts at this, so that it can be divided by. */
#define NEARLY_ZERO 1e-30

/*
 * Channels that are nearly equal, as in a grey picture, show only by where the steps fall. This
 * returns the number of channels at which the step into the next texel is `lead` times each other
 * step, or 0.
 */
static uint32_t channels_by_steps(const double steps[PHASES], double lead)
{
    for (uint32_t channels = MOST_CHANNELS; channels > 1; channels--) {
        double sums[MOST_CHANNELS] = {0};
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

/* Returns the share of the steps that is the same from one texel to the next. */
static double steadiness(const struct td_series *series, uint32_t channels)
{
    double steady = 0, all = NEARLY_ZERO;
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
    /* A "rise" is a step that is larger than the one before it. A group is PHASES numbers. */
    double distances[MOST_CHANNELS + 1] = {0}, steps[PHASES] = {0}, rises[PHASES] = {0}, groups = 0;
    for (const struct td_window *w = series->windows; w < series->windows + series->count; w++)
        for (uint64_t at = 0, step = chunk_step(series, w->length); at + MOST_CHANNELS < w->length;
             at += step) {
            const float *values = series->values + w->at + at;
            uint64_t count = td_min(CHUNK, w->length - at - MOST_CHANNELS);
            for (uint32_t lag = 1; lag <= MOST_CHANNELS; lag++)
                distances[lag] += distance(values, values + lag, count);
            for (uint64_t i = PHASES; i + PHASES <= count; i += PHASES, groups++)
                for (uint32_t phase = 0; phase < PHASES; phase++) {
                    const float *value = values + i + phase;
                    float change = fabsf(value[1] - value[0]);
                    steps[phase] += change < LARGEST_STEP ? change : LARGEST_STEP;
                    rises[phase] += change > fabsf(value[0] - value[-1]);
                }
        }
    /*
     * Sizes and rises must agree. Sizes alone would take the ends of rows for steps between texels,
     * and rises alone would take any rounding for them.
     */
    uint32_t best = 1, by_steps = channels_by_steps(steps, SIZE_LEAD);
    by_steps =
        by_steps == channels_by_steps(rises, RISE_LEAD) && rises[PHASES - 1] > groups / RISE_DIVISOR
            ? by_steps
            : 0;
    /* Pairs of equal numbers are more often doubled pixels than two channels. */
    by_steps = by_steps == 2 && declared != 2 ? 1 : by_steps;
    for (uint32_t lag = 2; lag <= MOST_CHANNELS; lag++)
        best = distances[lag] < BETTER * distances[best] ? lag : best;
    if (best == 1)
        return by_steps ? by_steps
                        : distances[1] < CLEARLY_BETTER * fmin(distances[3], distances[4]);
    /* A fine pattern in one channel repeats too, but does not keep in step. */
    bool is_clear = distances[best] < CLEARLY_BETTER * distances[1] &&
                    (best == declared || steadiness(series, best) > LEAST_STEADINESS);
    return is_clear ? best : by_steps;
}
