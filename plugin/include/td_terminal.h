/*
 * This module prepares a picture for a terminal. td_terminal_resize scales it to the size wanted,
 * and td_terminal_blocks turns those pixels into coloured text. The caller provides every buffer.
 */
#ifndef TD_TERMINAL_H
#define TD_TERMINAL_H

#include "td_picture.h"

enum td_terminal_limit {
    /* td_terminal_blocks writes at most this for each cell, and again for each line's end. */
    TD_TERMINAL_CELL_BYTES = 48,
};

/*
 * Fills `rgb` with width x height opaque pixels, each the average of those that it covers.
 * A transparent picture goes over a checkerboard whose squares are `square` pixels wide.
 */
TD_API void td_terminal_resize(const struct td_picture *picture, uint32_t width, uint32_t height,
                               uint32_t square, uint8_t *rgb);
/* Writes lines of true-colour half blocks, two pixels to a cell. Returns the length of `text`. */
TD_API size_t td_terminal_blocks(const uint8_t *rgb, uint32_t width, uint32_t height, char *text);

#endif
