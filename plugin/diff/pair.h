/* The same box read from both sides of a comparison. */
#ifndef TD_PAIR_H
#define TD_PAIR_H

#include "buffers.h"
#include "td_diff.h"

enum {
    TD_RUN_TEXELS = 256
};

struct td_pair {
    const struct td_comparison *comparison;
    struct td_buffer actual;
    struct td_buffer expected;
    uint8_t *holes; /* NULL unless a side is sparse */
};

/* Consecutive texels of a pair, as numbers. */
struct td_run {
    double actual[TD_RUN_TEXELS * 4];
    double expected[TD_RUN_TEXELS * 4];
    double error[TD_RUN_TEXELS];
};

/* Makes room for boxes of up to `texels`. */
struct td_error *td_pair_init(struct td_pair *pair, const struct td_comparison *comparison,
                              uint64_t texels);
void td_pair_free(struct td_pair *pair);
/* The plane and the box are the actual source's. */
struct td_error *td_pair_read(struct td_pair *pair, const struct td_plane *plane,
                              const struct td_box *box);
/* Returns false, and leaves the run alone, if those texels are identical. */
bool td_pair_measure(const struct td_pair *pair, uint64_t first, size_t count, struct td_run *run);

#endif
