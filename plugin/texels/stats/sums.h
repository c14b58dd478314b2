/*
 * These are the inner loops of the statistics, one for each stored type. The caller keeps a td_sums
 * for each channel, starts it from td_sums_empty, and adds runs of texels to it.
 */
#ifndef TD_SUMS_H
#define TD_SUMS_H

#include "td_format.h"

/*
 * These are one channel's totals. With no finite value, `min` is infinity and `max` its negative.
 */
struct td_sums {
    long double sum;
    double min, max;
    uint64_t nan, inf, zero;
};

struct td_sums td_sums_empty(void);
void td_sums_merge(struct td_sums *sums, const struct td_sums *more);
/* Adds texels, at most TD_RUN_BYTES of them, to `sums`, which has one entry a channel. */
void td_sums_add(struct td_sums *sums, struct td_format format, const void *texels, size_t count);

#endif
