/* Simple mistakes that would explain every mismatch. */
#ifndef TD_HINTS_H
#define TD_HINTS_H

#include "fit.h"

struct td_error *td_matches(struct td_comparison comparison, bool *equal);
/* Sets the verdict's hint to the first change to the reference that leaves no mismatch. */
struct td_error *td_find_hint(const struct td_fit *fit, struct td_verdict *verdict);

#endif
