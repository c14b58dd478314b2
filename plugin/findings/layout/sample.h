/*
 * A sample is a copy of a few "windows" of a texture's bytes, each a contiguous stretch of memory.
 * The search judges by a sample alone, so that its cost is bounded whatever the texture's size.
 *
 * td_sample_read fills in a sample, and the caller frees it with td_sample_free, also after an
 * error.
 */
#ifndef TD_SAMPLE_H
#define TD_SAMPLE_H

#include "td_source.h"

enum {
    TD_WINDOWS = 4
};

/* The rows to take a sample from. Every field counts bytes. */
struct td_rows {
    uint64_t pitch;
    uint64_t length; /* how much of each row the sample keeps */
    uint64_t start;  /* the stretch of memory to spread the windows over */
    uint64_t end;
    uint64_t window; /* the length of one window, before any row is cut short */
};

/* Where a window lies. A sample counts this in bytes, and a series (series.h) in numbers. */
struct td_window {
    uint64_t at;    /* its offset in the sample */
    uint64_t start; /* its offset in the kept parts of all rows, laid end to end */
    uint64_t length;
};

/* Each window starts on a texel of every format of up to four channels. */
struct td_sample {
    uint8_t *bytes;
    uint32_t count;
    struct td_window windows[TD_WINDOWS];
    bool padding_is_blank; /* in each window, the bytes left out of the rows are all equal */
};

struct td_error *td_sample_read(struct td_memory *memory, const struct td_rows *rows,
                                struct td_sample *sample);
void td_sample_free(struct td_sample *sample);

struct td_type_guess {
    uint32_t type;
    bool is_certain; /* the bits alone show it; otherwise a stride has to confirm it */
};

/*
 * Guesses the type of a sample's numbers. It gives the declared type unless the bits show another.
 */
struct td_type_guess td_guess_type(const struct td_sample *sample, struct td_format declared);

#endif
