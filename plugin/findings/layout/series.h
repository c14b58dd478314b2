/* A sample as numbers of one type, and how well they line up. Lengths and lags count numbers. */
#ifndef TD_SERIES_H
#define TD_SERIES_H

#include "buffers.h"
#include "sample.h"

struct td_series {
    uint32_t count;
    struct td_window windows[TD_WINDOWS];
    uint64_t shortest; /* window */
    uint32_t evident;  /* how many channels the numbers look interleaved in, or 0 */
    uint32_t channels; /* those, or else the declared ones */
    bool is_drawn;     /* it has only a few different values, as masks and stripes do */
    float *values;     /* most lie in 0..1 */
    float *slopes;     /* from each to the same channel of the next texel */
    double roughness;  /* the mean size of a slope */
    struct td_buffer buffer;
};

struct td_error *td_series_create(const struct td_sample *sample, struct td_format format,
                                  struct td_series *series);
void td_series_free(struct td_series *series);

/* What `evident` is set to. It needs only the values. */
uint32_t td_series_channels(const struct td_series *series, uint32_t declared);

/* The numbers from `from` up to `to` in each row of `stride`, less each window's last `reach`. */
struct td_columns {
    uint64_t stride;
    uint64_t from;
    uint64_t to;
    uint64_t reach;
};

#define TD_LEAST_MISFIT (1.0 / 64) /* of the roughness: that of numbers that repeat exactly */

/* How unlike these numbers and their slopes are to those `lag` further on. */
double td_series_misfit(const struct td_series *series, struct td_columns columns, uint64_t lag);

/* Near 1 if each row is the one before moved aside, and near 0 if its features go all ways. */
double td_series_slant(const struct td_series *series, uint64_t stride);

/* The share of rows with a jump at `column`, leaving out places where a row of `other` starts. */
double td_series_seam(const struct td_series *series, uint64_t stride, uint64_t column,
                      uint64_t other);

/* The roughness around the ends of the rows, against that of the whole. */
double td_series_at_ends(const struct td_series *series, uint64_t stride);

/* Whether rows of `stride` hold one value from `from` to their end. */
bool td_series_is_padded(const struct td_series *series, uint64_t stride, uint64_t from);

enum {
    TD_SCANNED_LAGS = 6
};

/* A coarse look at every lag in a range. Gives the best few, and 0 for the rest. */
struct td_error *td_series_scan(const struct td_series *series, uint64_t first, uint64_t last,
                                uint64_t step, uint64_t lags[TD_SCANNED_LAGS]);

#endif
