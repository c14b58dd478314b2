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

/*
 * A site with a handle describes itself in one word. The low bits are its index, and above them
 * are two sets of bits, with one for each enum td_noted_axis.
 */
enum td_noting_form {
    TD_NOTING_INDEX_MASK = 0xFFFF,
    TD_NOTING_PRESENT_SHIFT = 16,
    TD_NOTING_FLOAT_SHIFT = 24,
};

#endif
