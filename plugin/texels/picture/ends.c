#include "ends.h"

#include "vectorised.h"

#include <math.h>

/*
 * Values are dealt out to this many independent lanes, so that the loop vectorises. Each lane holds
 * one channel. Lanes past the last whole texel are worked on, and then ignored.
 */
#define LANES 48

static const struct td_end no_end = {INFINITY, 0, INFINITY};

struct lanes {
    double value[LANES], count[LANES], next[LANES];
};

static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline struct td_end merged(struct td_end a, struct td_end b)
{
    double value = lesser(a.value, b.value);
    double count = (a.value == value ? a.count : 0) + (b.value == value ? b.count : 0);
    double next = lesser(a.value == value ? a.next : a.value, b.value == value ? b.next : b.value);
    return (struct td_end){value, count, next};
}

/* The values must be followed by LANES NaNs, because the last step reads past `count`. */
TD_VECTORISED static void add_values(struct lanes *restrict lanes, const double *restrict values,
                                     size_t count, size_t used, double sign)
{
    for (size_t at = 0; at < count; at += used)
        for (size_t i = 0; i < LANES; i++) {
            double value = sign * values[at + i];
            struct td_end end =
                merged((struct td_end){lanes->value[i], lanes->count[i], lanes->next[i]},
                       (struct td_end){value > -INFINITY ? value : INFINITY, 1, INFINITY});
            lanes->value[i] = end.value;
            lanes->count[i] = end.count;
            lanes->next[i] = end.next;
        }
}

void td_ends_begin(struct td_ends *ends)
{
    for (size_t slot = 0; slot < TD_SLOTS; slot++)
        for (size_t i = 0; i < TD_MOST_CHANNELS; i++)
            ends->slots[slot][TD_SIDE_LOW][i] = ends->slots[slot][TD_SIDE_HIGH][i] = no_end;
}

/*
 * Once some texels have been seen, few values can change an end. On each side, a lane's value
 * matters only if it lies within `limit`, and is not the `known` end.
 */
struct sieve {
    double limit[2][LANES], known[2][LANES];
};

static void make_sieve(struct td_end ends[2][TD_MOST_CHANNELS], size_t channels, size_t used,
                       struct sieve *sieve)
{
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < LANES; i++) {
            const struct td_end *end = &ends[side][i % channels];
            double sign = side == TD_SIDE_LOW ? 1 : -1;
            sieve->limit[side][i] = i < used ? sign * end->next : NAN;
            sieve->known[side][i] = end->count > 1 ? sign * end->value : NAN;
        }
}

/* As with add_values, the values must be followed by NaNs. */
TD_VECTORISED static bool any_matters(const struct sieve *restrict sieve,
                                      const double *restrict values, size_t count, size_t used)
{
    int64_t found = 0;
    for (size_t at = 0; at < count; at += used)
        for (size_t i = 0; i < LANES; i++) {
            double value = values[at + i];
            found |= -(int64_t)((value < sieve->limit[TD_SIDE_LOW][i]) &
                                (value != sieve->known[TD_SIDE_LOW][i]));
            found |= -(int64_t)((value > sieve->limit[TD_SIDE_HIGH][i]) &
                                (value != sieve->known[TD_SIDE_HIGH][i]));
        }
    return found;
}

void td_ends_add(struct td_ends *ends, const struct td_run *run)
{
    size_t channels = run->format.channels, used = LANES - LANES % channels;
    struct lanes sides[2] = {0};
    for (size_t i = 0; i < LANES; i++)
        sides[0].value[i] = sides[0].next[i] = sides[1].value[i] = sides[1].next[i] = INFINITY;
    struct sieve sieve;
    make_sieve(ends->slots[run->slot], channels, used, &sieve);
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS + LANES];
    /* Neighbours are alike, so a run in which much has mattered is not sieved any further. */
    size_t passed = 0, mattered = 0;
    for (size_t at = 0; at < run->count; at += TD_CHUNK_TEXELS) {
        size_t count = td_run_widen(run, at, values) * channels;
        for (size_t i = 0; i < LANES; i++)
            values[count + i] = NAN;
        if (mattered <= passed + 1 && !any_matters(&sieve, values, count, used)) {
            passed++;
            continue;
        }
        mattered++;
        add_values(&sides[TD_SIDE_LOW], values, count, used, 1);
        add_values(&sides[TD_SIDE_HIGH], values, count, used, -1);
    }
    for (size_t side = 0; side < 2; side++)
        for (size_t i = 0; i < used; i++) {
            const struct lanes *lanes = &sides[side];
            struct td_end *end = &ends->slots[run->slot][side][i % channels];
            *end = merged(*end, (struct td_end){lanes->value[i], lanes->count[i], lanes->next[i]});
        }
}

struct td_end td_ends_get(const struct td_ends *ends, enum td_side side, unsigned channels)
{
    struct td_end all = no_end;
    for (size_t channel = 0; channel < TD_MOST_CHANNELS; channel++) {
        if (!(channels >> channel & 1))
            continue;
        struct td_end one = no_end;
        for (size_t slot = 0; slot < TD_SLOTS; slot++)
            one = merged(one, ends->slots[slot][side][channel]);
        if (one.value == all.value)
            one.count = fmax(one.count - all.count, 0);
        all = merged(all, one);
    }
    return all;
}
