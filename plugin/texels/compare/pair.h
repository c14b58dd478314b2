/*
 * A pair holds the same box of texels from both sides of a comparison, and measures their errors.
 *
 * After td_pair_init, call td_pair_read for each box, and td_pair_measure for each run of texels in
 * it. The pair owns its buffers until td_pair_free, and borrows the comparison.
 */
#ifndef TD_PAIR_H
#define TD_PAIR_H

#include "buffers.h"
#include "td_diff.h"

enum {
    TD_RUN_TEXELS = 256 /* the most texels that are measured at a time; tuning */
};

struct td_pair {
    const struct td_comparison *comparison;
    struct td_buffer actual;
    struct td_buffer expected;
    uint8_t *holes; /* NULL unless a side is sparse */
};

/* The values of a run of texels, split as in td_texel. */
struct td_numbers {
    double value[TD_RUN_TEXELS * TD_MOST_CHANNELS];
    uint16_t rest[TD_RUN_TEXELS * TD_MOST_CHANNELS];
};

/* Consecutive texels of a pair, with the channels that are compared. */
struct td_paired_run {
    struct td_numbers actual;
    struct td_numbers expected;
    double error[TD_RUN_TEXELS];
    bool mismatch[TD_RUN_TEXELS];
};

bool td_same_size(const struct td_part *a, const struct td_part *b);
uint32_t td_compared_channels(const struct td_comparison *comparison);
/* Says whether two texels that have already been read would match in this comparison. */
bool td_texels_match(const struct td_comparison *comparison, const struct td_mismatch *texels);

/* Makes room for boxes of up to `texels`. */
struct td_error *td_pair_init(struct td_pair *pair, const struct td_comparison *comparison,
                              uint64_t texels);
void td_pair_free(struct td_pair *pair);
/* The plane and the box are the actual source's. */
struct td_error *td_pair_read(struct td_pair *pair, const struct td_plane *plane,
                              const struct td_box *box);
/*
 * Fills `run` with the values and errors of `count` texels from `first` on. If those are identical
 * on both sides, it may return false instead and leave the run alone.
 */
bool td_pair_measure(const struct td_pair *pair, uint64_t first, size_t count,
                     struct td_paired_run *run);

#endif
