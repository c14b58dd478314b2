/*
 * This module tells whether a part of a texture is empty, in bounded time. It reads only a few
 * "strips": boxes of limited size that are spread across the part. The caller keeps the source.
 */
#ifndef TD_STRIPS_H
#define TD_STRIPS_H

#include "td_source.h"

/* Sets `empty` if the strips hold only zero bytes. The strips of a small part cover all of it. */
struct td_error *td_part_looks_empty(struct td_source *source, const struct td_part *part,
                                     bool *empty);

#endif
