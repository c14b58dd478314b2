/*
 * Finds the true distance between the rows of a copy's source, from the texels that the copy has
 * brought. search.h cannot, since a copy with too large a pitch leaves out the bytes between its
 * rows, and what remains is no run of bytes that any reading would straighten.
 */
#ifndef TD_SHEAR_H
#define TD_SHEAR_H

#include "event.h"
#include "td_source.h"

/*
 * Looks at the first image of `source`, which a copy with these rows has filled. `stride` gets the
 * bytes from one row of the copy's source to the next, or 0 unless that is clearly not its pitch.
 */
struct td_error *td_find_source_stride(struct td_source *source, const struct td_copied_rows *copy,
                                       uint64_t *stride);

#endif
