/*
 * These sources are computed from others while they are read. A comparison uses them to write its
 * errors, to try a flip, and to compare encoded blocks. The caller frees each with
 * td_source_destroy.
 */
#ifndef TD_DERIVED_H
#define TD_DERIVED_H

#include "td_diff.h"

/* Each of these borrows its input, which must outlive it. */

/* Gives each texel's error as float32: 0 for a match, and at least `least` for a mismatch. */
struct td_error *td_source_of_errors(const struct td_comparison *comparison, double least,
                                     struct td_source **source);
/* Mirrors the input along x, y and z, as `flip` says. */
struct td_error *td_source_flipped(struct td_source *input, const bool flip[3],
                                   struct td_source **source);
/* Gives each texel of an encoded source the 32-bit words of the block that it lies in. */
struct td_error *td_source_of_blocks(struct td_source *input, struct td_source **source);

#endif
