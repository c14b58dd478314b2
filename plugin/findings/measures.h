/* The work on texels behind the rules. */
#ifndef TD_MEASURES_H
#define TD_MEASURES_H

#include "td_source.h"

/* Whether the part seems to hold only zero bytes. A large one is judged by strips spread over it.
 */
struct td_error *td_part_looks_empty(struct td_source *source, const struct td_part *part,
                                     bool *empty);

/*
 * `difference[n]` is the mean distance between numbers (not texels) that lie n + 1 apart in a row.
 * In a picture it is smallest at the true number of channels.
 */
struct td_periods {
    double difference[4];
};

struct td_error *td_periods_measure(struct td_source *source, const struct td_part *part,
                                    struct td_periods *periods);

/* Rows of plain texels in a memory, as the texture's description has them. */
struct td_rows {
    struct td_format format;
    uint32_t width;
    uint64_t pitch;
    uint64_t first; /* the rows to look at */
    uint64_t count;
    uint64_t used; /* how many of them lie before the empty ones at the end */
    double low;    /* the range of their finite values */
    double high;
};

/* The stride in bytes at which the rows line up far better than at their pitch, or 0. */
struct td_error *td_stride_find(struct td_memory *memory, const struct td_rows *rows,
                                uint64_t *stride);

#endif
