/*
 * This module finds the two ends of each channel's values: the least and the greatest, how often
 * each occurs, and the value next to it. A fill value lies at one end, so picture/fit.c looks for
 * it there.
 *
 * After td_ends_begin, a pass gives each run to td_ends_add, and td_ends_get then merges what the
 * slots have gathered. There is nothing to free.
 */
#ifndef TD_ENDS_H
#define TD_ENDS_H

#include "texels/stats/pass.h"

/*
 * An end is the least of some finite values, how often that occurs, and the next larger value.
 * A count above 1 may be too low. Infinity stands for a value that does not exist.
 */
struct td_end {
    double value;
    double count;
    double next;
};

enum td_side {
    TD_SIDE_LOW,
    TD_SIDE_HIGH, /* kept as the low end of the negated values */
};

struct td_ends {
    struct td_end slots[TD_SLOTS][2][TD_MOST_CHANNELS];
};

void td_ends_begin(struct td_ends *ends);
void td_ends_add(struct td_ends *ends, const struct td_run *run);
/*
 * Returns one end over the channels whose bits are set. Its count is that of the channel in which
 * the value occurs most often.
 */
struct td_end td_ends_get(const struct td_ends *ends, enum td_side side, unsigned channels);

#endif
