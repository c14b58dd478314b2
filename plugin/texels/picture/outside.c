#include "outside.h"

#include <math.h>

static const struct td_outside_side nothing = {0, INFINITY, 0, INFINITY};

void td_outside_begin(struct td_outside *outside, struct td_value_range range, unsigned channels,
                      double fill)
{
    *outside = (struct td_outside){.range = range, .channels = channels, .fill = fill};
    for (size_t slot = 0; slot < TD_SLOTS; slot++)
        outside->slots[slot][TD_SIDE_LOW] = outside->slots[slot][TD_SIDE_HIGH] = nothing;
}

static inline void merge(struct td_outside_side *all, struct td_outside_side more)
{
    all->count += more.count;
    all->inside = more.inside < all->inside ? more.inside : all->inside;
    if (more.farthest < all->farthest ||
        (more.farthest == all->farthest && more.texel < all->texel)) {
        all->farthest = more.farthest;
        all->texel = more.texel;
    }
}

static inline void add(struct td_outside_side *side, double value, double end, uint64_t texel)
{
    if (value < end)
        merge(side, (struct td_outside_side){1, value, texel, INFINITY});
    else if (value < side->inside)
        side->inside = value;
}

void td_outside_add(struct td_outside *outside, const struct td_run *run, uint64_t before)
{
    struct td_outside_side low = nothing, high = nothing;
    size_t channels = run->format.channels;
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    for (size_t at = 0; at < run->count; at += TD_CHUNK_TEXELS) {
        size_t count = td_run_widen(run, at, values);
        for (size_t channel = 0; channel < channels; channel++)
            for (size_t i = 0; outside->channels >> channel & 1 && i < count; i++) {
                double value = values[i * channels + channel];
                if (!isfinite(value) || value == outside->fill)
                    continue;
                add(&low, value, outside->range.low, before + run->first + at + i);
                add(&high, -value, -outside->range.high, before + run->first + at + i);
            }
    }
    merge(&outside->slots[run->slot][TD_SIDE_LOW], low);
    merge(&outside->slots[run->slot][TD_SIDE_HIGH], high);
}

struct td_outside_side td_outside_get(const struct td_outside *outside, enum td_side side)
{
    struct td_outside_side all = nothing;
    for (size_t slot = 0; slot < TD_SLOTS; slot++)
        merge(&all, outside->slots[slot][side]);
    return all;
}
