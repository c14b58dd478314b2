/*
 * These functions apply the search's measures to bytes that have no declared reading, such as a
 * buffer that a kernel is given. They look at a bounded sample, and give no answer if they run out
 * of memory.
 */
#ifndef TD_FLAT_H
#define TD_FLAT_H

#include "sample.h"

/*
 * Guesses the format of some rows of `bytes`, whose `window` is ignored. A `type` that is not 0 is
 * kept. The type is 0 if the bytes are blank, and the channels are 0 if they are unclear.
 */
struct td_format td_guess_format(const void *bytes, struct td_rows rows, uint32_t type);

/*
 * Returns the width at which `texels` packed texels make whole rows that line up, or 0 if none
 * clearly does. Only the first `length` bytes need to be at hand.
 */
uint64_t td_find_row_length(const void *bytes, uint64_t length, struct td_format format,
                            uint64_t texels);

#endif
