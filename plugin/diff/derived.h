#ifndef TD_DERIVED_H
#define TD_DERIVED_H

#include "td_source.h"

/* Copies `size` bytes that begin with a td_source, and own nothing, to the heap. */
struct td_error *td_source_from_value(const struct td_source *value, size_t size,
                                      struct td_source **source);

#endif
