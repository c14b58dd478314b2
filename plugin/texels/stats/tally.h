/*
 * This module gathers statistics beside other work, in the same pass, so that writing a file or
 * painting a picture need not read the texels again for them. It keeps nothing after it returns.
 */
#ifndef TD_TALLY_H
#define TD_TALLY_H

#include "pass.h"
#include "td_stats.h"

/* Runs the pass and fills `stats`, which has no channels if the source is encoded. */
struct td_error *td_pass_run_with_stats(const struct td_pass *pass, struct td_stats *stats);
/* Returns the position of the texel with this index in the tightly packed part. */
struct td_position td_part_position(const struct td_part *part, uint64_t texel);
/* Refuses a source whose texels are not plain numbers. */
struct td_error *td_require_numbers(const struct td_source *source);

#endif
