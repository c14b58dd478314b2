/* A few windows of a texture's bytes, for the search to judge by. */
#ifndef TD_SAMPLE_H
#define TD_SAMPLE_H

#include "td_source.h"

enum {
    TD_WINDOWS = 4
};

/* Rows in a memory. All of it counts bytes. */
struct td_rows {
    uint64_t pitch;
    uint64_t length; /* what the sample keeps of each */
    uint64_t start;  /* the stretch of memory to spread the windows over */
    uint64_t end;
    uint64_t window;
};

struct td_window {
    uint64_t at;    /* in the sample */
    uint64_t start; /* in the rows, laid end to end */
    uint64_t length;
};

/* Each window starts on a texel of every format of up to four channels. */
struct td_sample {
    uint8_t *bytes;
    uint32_t count;
    struct td_window windows[TD_WINDOWS];
    bool rest_is_even; /* what it left out of the rows is all one byte */
};

struct td_error *td_sample_read(struct td_memory *memory, const struct td_rows *rows,
                                struct td_sample *sample);
void td_sample_free(struct td_sample *sample);

struct td_type_guess {
    uint32_t type;
    bool stands_alone; /* the bits tell it, with no help from a size that fits */
};

/* What kind of numbers the bytes look like. That is the declared kind unless they show another. */
struct td_type_guess td_guess_type(const struct td_sample *sample, struct td_format declared);

#endif
