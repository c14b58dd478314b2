/*
 * This header has what the rewriter (plugin/target/observing/) tells the noting code (noting.cu),
 * beyond the values that a site is about to use.
 */
#ifndef TD_NOTING_H
#define TD_NOTING_H

#include <stdint.h>

/* Each twin defines one of these in constant memory. The places are in bytes. */
struct td_noting_layout {
    uint32_t pairs_at;
    uint32_t last_pair;
    uint32_t probes_at;
};

/* A site with a handle describes itself in one word, whose low bits are its index. */
enum td_noting_form {
    TD_NOTING_INDEX_MASK = 0xFFFF,
    TD_NOTING_AXES_SHIFT = 16,      /* From here on, it has a bit for each enum td_noted_axis. */
    TD_NOTING_FLOATS = 0x800000,    /* Its x, y and z are floats. */
    TD_NOTING_ALIGNMENT_SHIFT = 24, /* The rest are the bits that must be 0 in its x. */
};

#endif
