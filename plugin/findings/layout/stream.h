#ifndef TD_STREAM_H
#define TD_STREAM_H

#include "search.h"
#include "stride.h"

/* The declared lines, as one way of laying the bytes end to end has them. */
struct td_stream {
    const struct td_reading *declared;
    uint64_t row;   /* the bytes of a line's texels */
    uint64_t pitch; /* `row`, if the stream leaves out the padding */
    uint64_t lines;
    uint64_t used;   /* lines, before the empty ones at the end */
    uint64_t filled; /* bytes of each, likewise */
    uint64_t room;   /* bytes that a reading may take */
    bool unpadded;
    bool may_restride; /* options can say so */
};

static inline uint64_t line_texel(const struct td_reading *reading)
{
    return td_format_bytes(reading->format) / (reading->planar ? reading->format.channels : 1);
}

/* Finds the best reading of a sample of the stream. `answer` is what its rows showed. */
struct td_error *td_stream_read(const struct td_stream *stream, const struct td_sample *sample,
                                struct td_layout_search *search, struct td_stride_answer *answer);

#endif
