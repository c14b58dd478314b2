/*
 * This module counts the values that lie outside a range and finds the farthest, so that a picture
 * can report what it clipped.
 *
 * After td_outside_begin, a pass gives each run to td_outside_add, and td_outside_get then merges
 * what the slots have gathered. There is nothing to free.
 */
#ifndef TD_OUTSIDE_H
#define TD_OUTSIDE_H

#include "ends.h"
#include "spread.h"

/*
 * This describes one side of the range. The high side's values are negated, so that both sides are
 * treated alike. Infinity stands for a value that does not exist.
 */
struct td_outside_side {
    uint64_t count;
    double farthest;
    uint64_t texel; /* the first that holds `farthest`, counted through all the parts */
    double inside;  /* the most extreme value that is still within the range */
};

struct td_outside {
    struct td_value_range range;
    unsigned channels; /* a bit for each channel that counts */
    double fill;       /* a value to ignore, or NaN */
    struct td_outside_side slots[TD_SLOTS][2];
};

void td_outside_begin(struct td_outside *outside, struct td_value_range range, unsigned channels,
                      double fill);
/* `before` counts the texels of the parts before the run's. */
void td_outside_add(struct td_outside *outside, const struct td_run *run, uint64_t before);
struct td_outside_side td_outside_get(const struct td_outside *outside, enum td_side side);

#endif
