/* This is the clock by which deadlines and durations are measured. */
#ifndef TD_CLOCK_H
#define TD_CLOCK_H

#include <time.h>

/* Returns seconds on a clock that only goes forward. */
static inline double td_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
