/* Where most values lie, judged by a bounded sample that is the same on every run. */
#ifndef TD_SPREAD_H
#define TD_SPREAD_H

#include "texels/stats/pass.h"

struct td_value_range {
    double low, high; /* low is above high if there are no values */
};

/* Holds every channel of one texel from each stretch of `step`. */
struct td_spread {
    uint64_t step;
    uint32_t channels;
    size_t count;
    double *values;
};

/* For so many texels, in about `most` values. */
struct td_error *td_spread_begin(struct td_spread *spread, uint64_t texels, uint32_t channels,
                                 size_t most);
void td_spread_release(struct td_spread *spread);
/* `before` counts the texels of the parts before the run's. */
void td_spread_add(const struct td_spread *spread, const struct td_run *run, uint64_t before);
/* Keeps the finite values of the channels whose bits are set, other than `unwanted`. */
void td_spread_narrow(struct td_spread *spread, unsigned channels, double unwanted);

/* Either of these, once, after narrowing: */

/* What is left without this share of the values at each end; `all` if that is one value. */
struct td_value_range td_spread_middle(struct td_spread *spread, double tail,
                                       struct td_value_range all);
/*
 * Whether a few outliers make a picture of `all` nearly flat, and one without them would not be.
 * They are the values beyond `fence`.
 */
bool td_spread_has_outliers(struct td_spread *spread, struct td_value_range all,
                            struct td_value_range *fence);

#endif
