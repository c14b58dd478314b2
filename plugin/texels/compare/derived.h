#ifndef TD_DERIVED_H
#define TD_DERIVED_H

#include "td_diff.h"

/* Copies `size` bytes that begin with a td_source, and own nothing, to the heap. */
struct td_error *td_source_from_value(const struct td_source *value, size_t size,
                                      struct td_source **source);

/* Each of these borrows its input, which must outlive it. */

/* The actual part's errors as float32: 0 for a match, and at least `least` for a mismatch. */
struct td_error *td_source_of_errors(const struct td_comparison *comparison, double least,
                                     struct td_source **source);
/* Along x, y and z. */
struct td_error *td_source_flipped(struct td_source *input, const bool flip[3],
                                   struct td_source **source);
/* Gives each texel of an encoded source the 32-bit words of the block that it lies in. */
struct td_error *td_source_of_blocks(struct td_source *input, struct td_source **source);

#endif
