/* Reference data, fitted to the part that it is compared with. It has that size, or the level's. */
#ifndef TD_FIT_H
#define TD_FIT_H

#include "td_diff.h"

struct td_fit {
    struct td_comparison comparison;
    /*
     * With the reference's x and y exchanged, where that is more than the transpose of a square.
     * It may be there even though the reference itself does not fit.
     */
    struct td_comparison transposed;
    bool blocks;
    struct td_memory *file;
    struct td_source *owned[8];
    uint32_t owned_count;
};

/* Release the fit even after a failure. */
struct td_error *td_fit_reference(struct td_texture *texture, const struct td_diff_request *request,
                                  struct td_fit *fit);
void td_fit_release(struct td_fit *fit);

#endif
