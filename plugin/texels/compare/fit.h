/*
 * td_fit turns two opened sides into a comparison. It gives the reference a size, channels and an
 * order of axes that match the texture. The reference may have the size of the selected part or of
 * the whole level.
 *
 * The search for hints calls it many times with other options. A fit owns the sources that it
 * makes, and borrows the sides.
 */
#ifndef TD_FIT_H
#define TD_FIT_H

#include "sides.h"

/* These options say how to read the two sides. */
struct td_fit_options {
    const char *channels; /* this and `order` are as in td_diff_request */
    const char *order;
    const char *texture_order; /* NULL, unless the texture's numbers are to be read in that order */
};

struct td_fit {
    struct td_comparison comparison; /* its `expected` is NULL if the reference does not fit */
    struct td_array reread;          /* the texture's numbers, for `texture_order` */
    struct td_source *owned[3];
};

/* The caller releases the fit, even after a failure. One that does not fit holds nothing. */
struct td_error *td_fit(struct td_sides *sides, struct td_fit_options how, struct td_fit *fit);
void td_fit_release(struct td_fit *fit);

#endif
