/* The two ends of each channel's values, which is where a fill value lies. */
#ifndef TD_ENDS_H
#define TD_ENDS_H

#include "texels/stats/pass.h"

/* The least of some finite values, how often it occurs, and the next. Infinity stands for none. */
struct td_end {
    double value;
    double count;
    double next;
};

enum td_side {
    TD_SIDE_LOW,
    TD_SIDE_HIGH, /* the low end of the negated values */
};

struct td_ends {
    struct td_end slots[TD_SLOTS][2][TD_MOST_CHANNELS];
};

void td_ends_begin(struct td_ends *ends);
void td_ends_add(struct td_ends *ends, const struct td_run *run);
/* Over the channels whose bits are set. The count is that of the channel with the most. */
struct td_end td_ends_get(const struct td_ends *ends, enum td_side side, unsigned channels);

#endif
