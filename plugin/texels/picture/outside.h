/* The values that lie outside a range: how many, and where the farthest are. */
#ifndef TD_OUTSIDE_H
#define TD_OUTSIDE_H

#include "ends.h"
#include "spread.h"

/* For the high side, of the negated values. Infinity stands for none. */
struct td_beyond {
    uint64_t count;
    double farthest;
    uint64_t texel; /* the first that holds it, counted through all the parts */
    double inside;  /* the last value that is not beyond */
};

struct td_outside {
    struct td_value_range range;
    unsigned channels; /* a bit for each that counts */
    double fill;       /* counts for nothing; or NaN */
    struct td_beyond slots[TD_SLOTS][2];
};

void td_outside_begin(struct td_outside *outside, struct td_value_range range, unsigned channels,
                      double fill);
/* `before` counts the texels of the parts before the run's. */
void td_outside_add(struct td_outside *outside, const struct td_run *run, uint64_t before);
struct td_beyond td_outside_get(const struct td_outside *outside, enum td_side side);

#endif
