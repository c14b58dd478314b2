/* Finds the true distance between rows. Everything here counts numbers, not bytes. */
#ifndef TD_STRIDE_H
#define TD_STRIDE_H

#include "series.h"

enum {
    TD_MOST_SUSPECTS = 24
};

struct td_stride_question {
    uint64_t declared;
    uint64_t row;   /* what is not padding of it */
    uint64_t image; /* from one to the next, if there are several */
    uint64_t rows;  /* how many are declared */
    uint64_t used;  /* how many of them lie before the empty ones at the end */
    /* The strides that a known mistake would give, the likeliest first. */
    uint32_t count;
    uint64_t suspects[TD_MOST_SUSPECTS];
};

struct td_stride_answer {
    uint64_t stride; /* 0 unless one is clearly better than the declared one */
    uint64_t leader; /* the best, however slightly */
    double misfit;   /* against that of rows that have nothing to do with each other */
};

struct td_error *td_stride_find(const struct td_series *series,
                                const struct td_stride_question *question,
                                struct td_stride_answer *answer);

#endif
