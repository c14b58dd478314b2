/*
 * A "byte stream" is a texture's lines laid end to end, either with their padding or without it. It
 * has nothing to do with a CUDA stream. Pitched memory gives two of them: data that was copied row
 * by row is continuous without the padding, and data that was copied in one run is continuous with
 * it.
 *
 * search.c describes each byte stream and takes a sample of it, and this module finds its best
 * reading. A byte stream borrows the declared reading, and owns nothing.
 */
#ifndef TD_STREAM_H
#define TD_STREAM_H

#include "search.h"
#include "stride.h"

struct td_byte_stream {
    const struct td_reading *declared;
    uint64_t row;           /* the bytes of a line's texels */
    uint64_t pitch;         /* `row`, if the stream leaves out the padding */
    uint64_t lines;         /* in all images and planes together */
    uint64_t used;          /* the lines before the empty ones at the end */
    uint64_t filled;        /* the bytes of a line before its empty end */
    uint64_t room;          /* bytes that a reading may take */
    bool unpadded;          /* offsets count the stored rows without their padding */
    bool may_change_stride; /* another stride is worth seeking, and options could express it */
};

/* Returns the bytes that a texel takes within a line. In a planar reading that is one channel. */
static inline uint64_t line_texel_bytes(const struct td_reading *reading)
{
    return td_format_bytes(reading->format) / (reading->planar ? reading->format.channels : 1);
}

/* Finds the best reading of a sample of the stream. `answer` gets what the stride search found. */
struct td_error *td_find_best_reading(const struct td_byte_stream *stream,
                                      const struct td_sample *sample,
                                      struct td_layout_search *search,
                                      struct td_stride_answer *answer);

#endif
