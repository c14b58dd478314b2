/*
 * A "series" is a sample (sample.h) converted to numbers of one type, and scaled to about 0..1. It
 * has no rows of its own. The functions here measure how well it would do as rows of a given
 * length.
 *
 * Every length here counts numbers, not bytes or texels. These terms are used throughout the
 * search:
 *
 * - A "lag" is the distance between two numbers that are compared.
 * - A "stride" is the distance from the start of one row to the start of the next.
 * - A "slope" is the change from a number to the same channel of the next texel. The "roughness" is
 *   the mean size of the slopes.
 * - The "misfit" of a lag says how much numbers that far apart differ. It is low at the true
 *   stride, where each texel is compared with the one below it.
 * - A "seam" is the jump where a picture's right edge is followed by the left edge of its next row.
 *   At the true stride, the seams fall at the ends of the rows.
 * - The "slant" says how far all of a picture's features lean the same way, as those of diagonal
 *   stripes or a plane wave do.
 *
 * A series owns its numbers, and does not refer to its sample. The caller frees it with
 * td_series_free, also after an error.
 */
#ifndef TD_SERIES_H
#define TD_SERIES_H

#include "buffers.h"
#include "sample.h"

struct td_series {
    uint32_t count; /* of windows */
    struct td_window windows[TD_WINDOWS];
    uint64_t shortest_window;  /* the length of the shortest window */
    uint32_t evident_channels; /* how many channels the numbers look interleaved in, or 0 */
    uint32_t channels;         /* evident_channels, or else the declared number */
    bool has_few_values;       /* it has only a few different values, as masks and stripes do */
    float *values;             /* most lie in 0..1 */
    float *slopes;             /* one for each value */
    double roughness;
    struct td_buffer buffer; /* holds the values and the slopes */
};

struct td_error *td_series_create(const struct td_sample *sample, struct td_format format,
                                  struct td_series *series);
void td_series_free(struct td_series *series);

/*
 * Returns how many channels the numbers look interleaved in, or 0 if that is unclear. It needs only
 * the values, so td_series_create can call it before there are slopes.
 */
uint32_t td_series_channels(const struct td_series *series, uint32_t declared);

/*
 * Selects the numbers that a misfit is measured on: the columns from `from` up to `to`, in rows of
 * `stride`. So {1, 0, 1} selects every column. The last `reach` numbers of each window are left
 * out, which lets all lags up to `reach` be measured on the same numbers.
 */
struct td_columns {
    uint64_t stride;
    uint64_t from;
    uint64_t to;
    uint64_t reach;
};

/* The misfit of numbers that repeat exactly, as a share of the roughness. */
#define TD_LEAST_MISFIT (1.0 / 64)

/*
 * Returns the misfit of a lag, which must not exceed `columns.reach`. That is the geometric mean of
 * how much the values differ and how much the slopes do.
 */
double td_series_misfit(const struct td_series *series, struct td_columns columns, uint64_t lag);

/*
 * Returns nearly 1 if each row is the one before moved aside, and nearly 0 if features go all ways.
 */
double td_series_slant(const struct td_series *series, uint64_t stride);

/*
 * Returns the share of rows that have a seam just before `column`. Unless `other_stride` is 0, the
 * places where a row of that stride starts are left out.
 */
double td_series_seam(const struct td_series *series, uint64_t stride, uint64_t column,
                      uint64_t other_stride);

/* Returns the roughness around the ends of the rows, divided by that of the whole series. */
double td_series_end_roughness(const struct td_series *series, uint64_t stride);

/* Returns whether all rows hold one and the same value from column `from` to their end. */
bool td_series_is_padded(const struct td_series *series, uint64_t stride, uint64_t from);

enum {
    TD_SCANNED_LAGS = 6
};

/*
 * Estimates the misfit of each `step`th lag from `first` to `last`. It gives the few best local
 * minima, the best first, and fills the rest of `lags` with 0.
 */
struct td_error *td_series_scan(const struct td_series *series, uint64_t first, uint64_t last,
                                uint64_t step, uint64_t lags[TD_SCANNED_LAGS]);

#endif
