/*
 * This module gives each texel its colour, by a style that td_style_fit has completed. It only
 * reads the style, so several threads may shade at once.
 */
#ifndef TD_SHADE_H
#define TD_SHADE_H

#include "style.h"

/* Writes the pixels of at most TD_CHUNK_TEXELS texels from `start` on, and returns how many. */
size_t td_shade(const struct td_style *style, const struct td_run *run, size_t start,
                uint8_t *pixels);

#endif
