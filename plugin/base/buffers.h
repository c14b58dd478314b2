/*
 * This module provides large buffers. Fresh pages are slow, so a bounded cache keeps released
 * buffers between commands. Whoever acquires a buffer releases it, usually by declaring it
 * TD_AUTO_RELEASE. Any thread may do either.
 */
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
/* It is safe to release a td_buffer whose fields are all 0. */
void td_buffer_release(struct td_buffer *buffer);

#endif
