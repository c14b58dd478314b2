/* Reference data, fitted to the part that it is compared with. It has that size, or the level's. */
#ifndef TD_FIT_H
#define TD_FIT_H

#include "sides.h"

/* One way to read the two sides. */
struct td_fitting {
    const char *channels; /* as the request's */
    const char *order;
    const char *texture_order; /* NULL, unless the texture's numbers are to be read in that order */
};

struct td_fit {
    struct td_comparison comparison; /* without `expected` if the reference does not fit */
    struct td_array reread;
    struct td_source *owned[3];
};

/* Release the fit even after a failure. */
struct td_error *td_fit(struct td_sides *sides, struct td_fitting how, struct td_fit *fit);
void td_fit_release(struct td_fit *fit);

#endif
