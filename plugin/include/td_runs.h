/*
 * This module serves `texdump trace`. It finds contents that a trace has stored already, and
 * compares one image of a launch with the same image in another run. It works on the .npy files
 * that texdump writes, and borrows its arguments only until it returns.
 */
#ifndef TD_RUNS_H
#define TD_RUNS_H

#include "td_page.h"

/* Equal bytes have equal checksums. Different bytes may too, so td_npy_holds has the last word. */
TD_API uint64_t td_checksum(const void *bytes, uint64_t size);
/* Says whether these are the file's numbers, bit for bit. */
TD_API struct td_error *td_npy_holds(const char *path, const void *bytes, uint64_t size,
                                     TD_OUT bool *holds);

/* One run's files of an image. Without `before`, every texel counts as changed. */
struct td_run_files {
    TD_OR_NULL const char *before;
    const char *after;
};

struct td_runs {
    struct td_run_files actual;
    struct td_run_files expected;
    /* Both runs' bytes are read as rows of such texels. One may have more than the other. */
    struct td_format format;
    uint64_t width;
    uint64_t height; /* the rows in a slice, a face or a layer */
    double tolerance;
    double relative; /* This times the expected value's magnitude is added to the tolerance. */
    bool may_hold_addresses; /* Eight bytes that are an address in both runs are counted apart. */
};

struct td_runs_difference {
    /* These texels differ in a channel that the launch has changed in at least one run. */
    uint64_t changed;
    /* These differ only in channels that did so before. Perhaps nothing has ever written them. */
    uint64_t unchanged;
    uint64_t beyond;    /* Only one run has these, and there the launch has changed them. */
    uint64_t addresses; /* These differ only in addresses. */
    uint64_t low[3];    /* the box around the changed ones: a column, a row and a slice */
    uint64_t high[3];
    double max_error;
};

/* NaN equals NaN, and -0 equals 0. */
TD_API struct td_error *td_runs_compare(const struct td_runs *runs,
                                        TD_OUT struct td_runs_difference *difference);

#endif
