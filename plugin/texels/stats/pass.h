/*
 * A pass streams a part's texels once, in bounded memory. Statistics, pictures and files are all
 * made by passes. While the calling thread has the GPU copy one band (bands.h), the other cores
 * work on the band before it. Where the source lends that band, each reads just the runs that it is
 * about to visit, which therefore never leave its cache.
 *
 * The caller fills a td_pass and calls td_pass_run. There are two ways to receive the texels. A
 * visitor gets them in short runs, on many threads at once. A drain gets each whole band in order,
 * which suits writing a file. Neither may keep a pointer to the texels.
 */
#ifndef TD_PASS_H
#define TD_PASS_H

#include "bands.h"
#include "buffers.h"

/* A band is cut into runs, of which each of this many slots gets a share, as one thread's task. */
#define TD_SLOTS 64
#define TD_RUN_BYTES (TD_BAND_BYTES / TD_SLOTS)
/* A visitor widens this many texels at a time, so that they stay in the first-level cache. */
#define TD_CHUNK_TEXELS 384

struct td_sums;

/* A run is some consecutive texels of the tightly packed part, in at most TD_RUN_BYTES. */
struct td_run {
    struct td_format format;
    const uint8_t *texels;
    const uint8_t *holes; /* one byte a texel, or NULL if the run has none */
    uint64_t first;       /* the first texel's index in the part */
    size_t count;
    /*
     * The slot is below TD_SLOTS. Runs that share a slot come one at a time and in order, so sums
     * that are kept by slot need no lock, and do not depend on how threads were scheduled.
     */
    unsigned slot;
    /* In a pass with statistics, the slot's totals for each channel, with this run; or else NULL.
     */
    const struct td_sums *sums;
};

typedef void (*td_visitor)(void *context, const struct td_run *run);
typedef struct td_error *(*td_drain)(void *context, const struct td_band *band, const void *bytes);
/* This is called for each band while its runs are visited, when all earlier runs have been. */
typedef struct td_error *(*td_follower)(void *context, const struct td_band *band);

struct td_pass {
    struct td_source *source;
    const struct td_part *part;
    /*
     * Each callback is optional, and may be called on any thread. An encoded source has no runs, so
     * its visitor is never called.
     */
    td_visitor visit;
    void *visit_context;
    td_drain drain;
    void *drain_context;
    uint64_t band_bytes; /* set only to have bands larger than TD_BAND_BYTES */
    /*
     * This optional buffer keeps the texels between passes, and the caller releases it. If it is
     * empty, it receives the whole part. If it is filled, it is read in place of the source.
     */
    struct td_buffer *held;
    td_follower follow; /* It gets `drain_context`. A pass has no drain if it has this. */
};

struct td_error *td_pass_run(const struct td_pass *pass);

/*
 * Converts at most TD_CHUNK_TEXELS texels from `start` on to doubles, and returns how many. Holes
 * become NaN.
 */
size_t td_run_widen(const struct td_run *run, size_t start, double *values);

#endif
