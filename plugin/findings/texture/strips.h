#ifndef TD_STRIPS_H
#define TD_STRIPS_H

#include "td_source.h"

/* Whether the part seems to hold only zero bytes. A large one is judged by strips across it. */
struct td_error *td_part_looks_empty(struct td_source *source, const struct td_part *part,
                                     bool *empty);

#endif
