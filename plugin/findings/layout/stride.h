/*
 * Finds the true stride of a series: the distance between its rows. The caller says what the
 * texture declares, and which strides the known mistakes would give. Those are the "suspects", and
 * they need less evidence than other strides do.
 *
 * Every length here counts numbers, not bytes. series.h explains the terms.
 */
#ifndef TD_STRIDE_H
#define TD_STRIDE_H

#include "series.h"

enum {
    TD_MOST_SUSPECTS = 24
};

struct td_stride_question {
    uint64_t declared; /* the declared stride */
    uint64_t row;      /* the part of that which is not padding */
    uint64_t image;    /* the distance between images, or 0 if there is only one */
    uint64_t rows;     /* how many rows are declared */
    uint64_t used;     /* how many of them lie before the empty ones at the end */
    /* The suspects are listed with the likeliest first. */
    uint32_t count;
    uint64_t suspects[TD_MOST_SUSPECTS];
};

struct td_stride_answer {
    uint64_t stride;     /* 0 unless one is clearly better than the declared one */
    uint64_t best_guess; /* the best stride, however slightly; 0 if that is the declared one */
    double misfit;       /* that of `stride`, over that of unrelated rows; 1 if `stride` is 0 */
};

struct td_error *td_stride_find(const struct td_series *series,
                                const struct td_stride_question *question,
                                struct td_stride_answer *answer);

#endif
