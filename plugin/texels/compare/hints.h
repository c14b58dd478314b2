/* Simple mistakes that would explain every mismatch. */
#ifndef TD_HINTS_H
#define TD_HINTS_H

#include "fit.h"

/* Sets the verdict's remedy to the first change that leaves no mismatch, if one does. */
struct td_error *td_find_remedy(struct td_sides *sides, const struct td_comparison *comparison,
                                struct td_verdict *verdict);
/* The error for a reference that does not fit, with the options that would make it. */
struct td_error *td_explain_misfit(struct td_sides *sides);

/* The rest is shared by the files that make guesses. */

struct td_hint_search {
    struct td_sides *sides;
    const struct td_comparison *comparison; /* as asked for */
    const struct td_difference *difference;
    struct td_remedy *remedy;
    uint64_t visited; /* texels spent on guesses */
};

/* Takes `remedy` if there is none yet, and `guess` matches in every texel. */
struct td_error *td_try_guess(struct td_hint_search *search, struct td_comparison guess,
                              struct td_remedy remedy);
struct td_error *td_try_rounding(struct td_hint_search *search);
struct td_error *td_try_scales(struct td_hint_search *search);

#endif
