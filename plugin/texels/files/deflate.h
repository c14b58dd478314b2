/* This header sets up ISA-L's quickest useful deflate, for bytes that a filter has made small. */
#ifndef TD_DEFLATE_H
#define TD_DEFLATE_H

#include <isa-l.h>

/* After a filter, far matches cost more than they save: in photographs, a fifth of the time. */
#define TD_WINDOW_BITS 9

struct td_deflater {
    struct isal_zstream stream;
    _Alignas(64) uint8_t tables[ISAL_DEF_LVL1_DEFAULT];
};

/* Returns a stream that is ready for isal_deflate_stateless, once its framing has been chosen. */
static inline struct isal_zstream *td_deflater_begin(struct td_deflater *deflater, uint8_t *input,
                                                     size_t size, uint8_t *output, size_t room)
{
    struct isal_zstream *stream = &deflater->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    stream->hist_bits = TD_WINDOW_BITS;
    stream->level_buf = deflater->tables;
    stream->level_buf_size = sizeof deflater->tables;
    stream->next_in = input;
    stream->avail_in = size;
    stream->next_out = output;
    stream->avail_out = room;
    return stream;
}

#endif
