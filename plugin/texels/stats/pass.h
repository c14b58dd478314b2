/*
 * One pass over a part's texels in bounded memory. While the calling thread reads a band, the
 * other cores work on the band before it.
 */
#ifndef TD_PASS_H
#define TD_PASS_H

#include "bands.h"
#include "buffers.h"

#define TD_SLOTS 64
#define TD_RUN_BYTES (TD_BAND_BYTES / TD_SLOTS)
/* Texels that a visitor widens at a time, so that they stay in the first-level cache. */
#define TD_CHUNK 384

/* Consecutive texels of the tightly packed part, in at most TD_RUN_BYTES. */
struct td_run {
    struct td_format format;
    const uint8_t *texels;
    const uint8_t *holes; /* one byte a texel, or NULL if the run has none */
    uint64_t first;
    size_t count;
    /*
     * Below TD_SLOTS. Runs that share a slot come one at a time and in order, so sums kept by
     * slot do not depend on how threads were scheduled.
     */
    unsigned slot;
};

typedef void (*td_visitor)(void *context, const struct td_run *run);
/* It gets each band while that is being visited. */
typedef struct td_error *(*td_drain)(void *context, const struct td_band *band, const void *bytes);

struct td_pass {
    struct td_source *source;
    const struct td_part *part;
    /* Each is optional, and may be called on any thread. An encoded source has no runs. */
    td_visitor visit;
    void *visit_context;
    td_drain drain;
    void *drain_context;
    uint64_t band_bytes; /* to have bands larger than TD_BAND_BYTES */
    /* If not NULL and empty, it receives the whole part; if filled, it replaces the source. */
    struct td_buffer *held;
};

struct td_error *td_pass_run(const struct td_pass *pass);

/* Widens at most TD_CHUNK texels from `start` on, and returns how many. Holes become NaN. */
size_t td_run_widen(const struct td_run *run, size_t start, double *values);

#endif
