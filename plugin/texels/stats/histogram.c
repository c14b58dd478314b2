/*
 * td_histogram counts in one pass, with separate bins for each slot, which it adds up at the end.
 */
#include "arithmetic.h"
#include "tally.h"

#include <math.h>

#define MAX_BINS 65536
#define COUNTS_PER_CACHE_LINE 8 /* in 64 bytes */

struct histogram {
    uint32_t channel, bins;
    double low, high;
    uint64_t *counts; /* each slot's bins, `stride` apart */
    size_t stride;
};

static void count_run(void *context, const struct td_run *run)
{
    const struct histogram self = *(const struct histogram *)context;
    uint64_t *counts = self.counts + run->slot * self.stride;
    /* Values are halved first, so that the widest range does not overflow. */
    double span = self.high > self.low ? self.high / 2 - self.low / 2 : 1;
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    for (size_t at = 0; at < run->count; at += TD_CHUNK_TEXELS) {
        size_t count = td_run_widen(run, at, values);
        for (size_t i = 0; i < count; i++) {
            double value = values[i * run->format.channels + self.channel];
            if (!(value >= self.low && value <= self.high))
                continue;
            double bin = (value / 2 - self.low / 2) * self.bins / span;
            counts[bin < self.bins ? (uint32_t)bin : self.bins - 1]++;
        }
    }
}

struct td_error *td_histogram(struct td_source *source, const struct td_part *part,
                              uint32_t channel, double low, double high, uint32_t bins,
                              uint64_t *counts)
{
    TD_TRY(td_require_numbers(source));
    if (channel >= source->layout.format.channels)
        return td_error_create(TD_ERROR_INPUT, "%s has no channel %u",
                               td_format_name(source->layout.format), channel);
    if (!bins || bins > MAX_BINS || !isfinite(low) || !isfinite(high) || low > high)
        return td_error_create(TD_ERROR_INPUT, "a histogram needs a finite range and 1 to %d bins",
                               MAX_BINS);
    size_t stride = bins + COUNTS_PER_CACHE_LINE; /* keeps slots on different cache lines */
    TD_AUTO_FREE uint64_t *by_slot = calloc(TD_SLOTS * stride, sizeof *by_slot);
    if (!by_slot)
        return td_error_no_memory();
    struct histogram self = {channel, bins, low, high, by_slot, stride};
    TD_TRY(td_pass_run(&(struct td_pass){
        .source = source, .part = part, .visit = count_run, .visit_context = &self}));
    memset(counts, 0, bins * sizeof *counts);
    for (size_t slot = 0; slot < TD_SLOTS; slot++)
        for (size_t bin = 0; bin < bins; bin++)
            counts[bin] += by_slot[slot * stride + bin];
    return NULL;
}
