/*
 * When a comparison fails, this module looks for a simple mistake that would explain every
 * mismatch, such as swapped channels or a flip. Each guess is a changed comparison, and becomes the
 * remedy only if it matches in every texel. Everything passed in is borrowed.
 */
#ifndef TD_HINTS_H
#define TD_HINTS_H

#include "fit.h"

/* Sets the verdict's remedy to the first change that leaves no mismatch, if one does. */
struct td_error *td_find_remedy(struct td_sides *sides, const struct td_comparison *comparison,
                                struct td_verdict *verdict);
/* Returns the error for a reference that does not fit, with any options that would make it fit. */
struct td_error *td_explain_wrong_size(struct td_sides *sides);

/* The rest is shared by the files that make guesses. */

struct td_hint_search {
    struct td_sides *sides;
    /* as the user asked; NULL if the reference does not fit */
    const struct td_comparison *comparison;
    const struct td_difference *difference;
    struct td_remedy *remedy;
    uint64_t visited; /* texels spent on guesses */
};

/*
 * Narrows `part` to at most `texels` of one row. They start at the place that corresponds to `at`
 * in `actual`, or to the nearest place that `actual` has.
 */
struct td_part td_probe_part(struct td_part part, struct td_part actual, struct td_position at,
                             uint32_t texels);
/* Records `remedy` if none has been found yet and `guess` matches in every texel. */
struct td_error *td_try_guess(struct td_hint_search *search, struct td_comparison guess,
                              struct td_remedy remedy);
struct td_error *td_try_rounding(struct td_hint_search *search);
struct td_error *td_try_scales(struct td_hint_search *search);
struct td_error *td_try_shifts(struct td_hint_search *search);

#endif
