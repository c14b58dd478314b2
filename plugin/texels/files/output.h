/*
 * An output is a file that is being written. The bytes go to a temporary file beside it, which
 * takes the real name only once it is whole, so a failure leaves any old file as it was.
 *
 * Every td_output_create that succeeds must be followed by td_output_finish, which frees the
 * output.
 */
#ifndef TD_OUTPUT_H
#define TD_OUTPUT_H

#include "td_base.h"

struct td_output;

/* Opens an output, and makes any missing folders. It borrows `path`. */
struct td_error *td_output_create(const char *path, struct td_output **output);
/* Refuses a large file that the disk has no room for, before the work and without filling it. */
struct td_error *td_output_expect(struct td_output *self, uint64_t size);
/* Any one thread at a time may write, seek and read. */
struct td_error *td_output_write(struct td_output *self, const void *bytes, size_t size);
struct td_error *td_output_seek(struct td_output *self, uint64_t offset);
/* Reads back what has been written, and does not move the place for the next write. */
struct td_error *td_output_read(struct td_output *self, uint64_t offset, void *bytes, size_t size);
/*
 * Destroys the output. It keeps the file if `error` is NULL and nothing else fails; otherwise it
 * removes all that it made, and returns the error.
 */
struct td_error *td_output_finish(struct td_output *self, struct td_error *error);

#endif
