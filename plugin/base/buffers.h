/* Large buffers. A bounded cache keeps them between commands, since fresh pages are slow. */
#ifndef TD_BUFFERS_H
#define TD_BUFFERS_H

#include "cleanup.h"
#include "td_base.h"

#define TD_AUTO_RELEASE TD_CLEANUP(td_buffer_release)

struct td_buffer {
    uint8_t *bytes; /* page-aligned, with any contents */
    size_t capacity;
    size_t touched; /* bytes that td_buffer_touch need not visit again */
};

struct td_error *td_buffer_acquire(uint64_t size, struct td_buffer *buffer);
/* Faults in the first `size` bytes on all cores, for a buffer that one thread is about to fill. */
void td_buffer_touch(struct td_buffer *buffer, size_t size);
/* Also takes a buffer that is all zero. */
void td_buffer_release(struct td_buffer *buffer);

#endif
