/*
 * This module judges where most of a picture's values lie, to find percentiles and outliers. It
 * works on a bounded sample, which is the same every time for the same texels.
 *
 * td_spread_begin allocates the sample, a pass gives each run to td_spread_add, and
 * td_spread_narrow drops the values that do not count. td_spread_release frees the sample.
 */
#ifndef TD_SPREAD_H
#define TD_SPREAD_H

#include "texels/stats/pass.h"

struct td_value_range {
    double low, high; /* low is above high if there are no values */
};

/* The sample holds every channel of one texel out of each `step` consecutive texels. */
struct td_spread {
    uint64_t step;
    uint32_t channels;
    size_t count;
    double *values;
};

/* Prepares to sample `texels` texels with about `most` values. */
struct td_error *td_spread_begin(struct td_spread *spread, uint64_t texels, uint32_t channels,
                                 size_t most);
void td_spread_release(struct td_spread *spread);
/* `before` counts the texels of the parts before the run's. */
void td_spread_add(const struct td_spread *spread, const struct td_run *run, uint64_t before);
/* Keeps the finite values of the channels whose bits are set, other than `unwanted`. */
void td_spread_narrow(struct td_spread *spread, unsigned channels, double unwanted);

/* After narrowing, call one of the following, once. They reorder the sample, and may shrink it. */

/*
 * Returns the range that is left when the share `tail` of the values is dropped at each end. If
 * only one value would be left, it returns `all`.
 */
struct td_value_range td_spread_middle(struct td_spread *spread, double tail,
                                       struct td_value_range all);
/*
 * Says whether a few outliers make a picture of the range `all` nearly flat, when one without them
 * would not be. The outliers are the values beyond `fence`.
 */
bool td_spread_has_outliers(struct td_spread *spread, struct td_value_range all,
                            struct td_value_range *fence);

#endif
