/*
 * This header adds to td_base.h's large buffers what only C needs. A buffer is usually released by
 * declaring it TD_AUTO_RELEASE.
 */
#ifndef TD_BUFFERS_H
#define TD_BUFFERS_H

#include "cleanup.h"
#include "td_base.h"

#define TD_AUTO_RELEASE TD_CLEANUP(td_buffer_release)

/* Faults in the first `size` bytes on all cores, for a buffer that one thread is about to fill. */
void td_buffer_touch(struct td_buffer *buffer, size_t size);

#endif
