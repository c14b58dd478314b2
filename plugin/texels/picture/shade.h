/* Gives each texel its colour. */
#ifndef TD_SHADE_H
#define TD_SHADE_H

#include "style.h"

/* Converts at most TD_CHUNK texels from `start` on, and returns how many. */
size_t td_shade(const struct td_style *style, const struct td_run *run, size_t start,
                uint8_t *pixels);

#endif
