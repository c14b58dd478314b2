/* The thresholds in this file are tuning. docs/pictures.md says what outliers are. */
#include "spread.h"

#include "arithmetic.h"

#include <math.h>

/* A picture is flat if most of its values take less than this share of the range. */
#define FLAT_SHARE (1.0 / 16)
/* Without the outliers, the middle half of the values has to take this share. */
#define VISIBLE_SHARE (1.0 / 32)
/* A smaller sample than this is not searched for outliers. */
#define FEWEST_VALUES 32
#define VALUES_PER_OUTLIER 100
#define SMALL_SAMPLE_OUTLIERS 8
/* This is 2^64 divided by the golden ratio, the usual multiplier for hashing. */
#define GOLDEN_MULTIPLIER 0x9e3779b97f4a7c15

/* Hashes the seed to a number below `limit`, so that the sample follows no pattern in the data. */
static uint64_t pseudo_random(uint64_t seed, uint64_t limit)
{
    uint64_t bits = (seed + 1) * GOLDEN_MULTIPLIER;
    return ((bits ^ bits >> 32) * GOLDEN_MULTIPLIER >> 24) % limit;
}

struct td_error *td_spread_begin(struct td_spread *spread, uint64_t texels, uint32_t channels,
                                 size_t most)
{
    uint64_t step = td_divide_up(texels, most / channels);
    size_t count = td_divide_up(texels, step) * channels;
    *spread = (struct td_spread){step, channels, count, malloc(count * sizeof(double))};
    if (!spread->values)
        return td_error_no_memory();
    for (size_t i = 0; i < count; i++)
        spread->values[i] = NAN;
    return NULL;
}

void td_spread_release(struct td_spread *spread)
{
    free(spread->values);
}

void td_spread_add(const struct td_spread *spread, const struct td_run *run, uint64_t before)
{
    uint64_t first = before + run->first, step = spread->step;
    struct td_run cut = *run;
    for (uint64_t i = first / step; i * step < first + run->count; i++) {
        uint64_t texel = i * step + pseudo_random(i, step);
        if (texel < first || texel >= first + run->count)
            continue;
        cut.count = texel - first + 1;
        td_run_widen(&cut, texel - first, spread->values + i * spread->channels);
    }
}

void td_spread_narrow(struct td_spread *spread, unsigned channels, double unwanted)
{
    size_t kept = 0;
    for (size_t at = 0; at < spread->count; at += spread->channels)
        for (size_t i = 0; i < spread->channels; i++) {
            double value = spread->values[at + i];
            if (channels >> i & 1 && isfinite(value) && value != unwanted)
                spread->values[kept++] = value;
        }
    spread->count = kept;
    spread->channels = 1;
}

/* Moves the values below the pivot, or also those equal to it, to the front. Returns how many. */
static size_t partition(double *values, size_t count, double pivot, bool equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += equal ? value <= pivot : value < pivot;
    }
    return front;
}

/* Returns the value that sorting would put at this index, by quickselect. */
static double value_at_rank(struct td_spread *spread, size_t rank)
{
    double *values = spread->values;
    for (size_t count = spread->count;;) {
        double pivot = values[pseudo_random(count, count)];
        size_t below = partition(values, count, pivot, false);
        if (rank < below) {
            count = below;
            continue;
        }
        size_t through = below + partition(values + below, count - below, pivot, true);
        if (rank < through)
            return pivot;
        values += through;
        count -= through;
        rank -= through;
    }
}

static struct td_value_range trimmed(struct td_spread *spread, size_t dropped)
{
    return (struct td_value_range){value_at_rank(spread, dropped),
                                   value_at_rank(spread, spread->count - 1 - dropped)};
}

struct td_value_range td_spread_middle(struct td_spread *spread, double tail,
                                       struct td_value_range all)
{
    if (!spread->count || tail == 0)
        return all;
    struct td_value_range middle = trimmed(spread, (size_t)(tail * (double)(spread->count - 1)));
    return middle.low < middle.high ? middle : all;
}

/* The ends are halved first, so that the widest range does not overflow. */
static double half_width(struct td_value_range range)
{
    return range.high / 2 - range.low / 2;
}

static struct td_value_range including(struct td_value_range range, double value)
{
    return (struct td_value_range){fmin(range.low, value), fmax(range.high, value)};
}

/*
 * Returns how many values at each end may be outliers: one in a hundred, and somewhat more in a
 * small picture.
 */
static size_t most_outliers(size_t count)
{
    return td_max(count / VALUES_PER_OUTLIER, td_min(count / FEWEST_VALUES, SMALL_SAMPLE_OUTLIERS));
}

bool td_spread_has_outliers(struct td_spread *spread, struct td_value_range all,
                            struct td_value_range *fence)
{
    if (spread->count < FEWEST_VALUES ||
        half_width(trimmed(spread, spread->count / 4)) >= FLAT_SHARE * half_width(all))
        return false;
    /*
     * If there is a background, it is the median, so that value is dropped. The rest is the
     * subject, however little of it there is.
     */
    double median = value_at_rank(spread, spread->count / 2);
    td_spread_narrow(spread, 1, median);
    if (spread->count < FEWEST_VALUES)
        return false;
    struct td_value_range most = including(trimmed(spread, most_outliers(spread->count)), median);
    double half = half_width(most);
    *fence = (struct td_value_range){most.low - 2 * half, most.high + 2 * half};
    return half < FLAT_SHARE * half_width(all) &&
           half_width(including(trimmed(spread, spread->count / 4), median)) >=
               VISIBLE_SHARE * half;
}
