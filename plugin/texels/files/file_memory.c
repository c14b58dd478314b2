/*
 * This file presents a file as a td_memory. The file is read, not mapped, because a mapping would
 * fault if it shrank.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "file.h"
#include "td_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum {
    /* Up to this pitch, reading the gaps between rows costs less than a system call for each. */
    NEAR_PITCH = 2048,
    WINDOW_BYTES = 64 << 10, /* how much one such read takes; tuning */
};

struct file_memory {
    struct td_memory base;
    int descriptor;
    char window[WINDOW_BYTES];
};

static struct td_error *read_bytes(int descriptor, uint64_t offset, uint64_t size, char *out)
{
    if (td_read_at(descriptor, offset, out, size))
        return NULL;
    if (errno == ENODATA)
        return td_error_create(TD_ERROR_SYSTEM, "the file shrank while it was read; try again");
    return td_error_from_errno("cannot read the file");
}

static struct td_error *read_rows(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                  uint64_t row_bytes, uint64_t rows, void *buffer)
{
    struct file_memory *self = (struct file_memory *)memory;
    char *out = buffer;
    if (pitch > NEAR_PITCH || pitch <= row_bytes) {
        for (uint64_t row = 0; row < rows; row++)
            TD_TRY(read_bytes(self->descriptor, offset + row * pitch, row_bytes,
                              out + row * row_bytes));
        return NULL;
    }
    uint64_t batch = sizeof self->window / pitch;
    for (uint64_t first = 0; first < rows; first += batch) {
        uint64_t count = td_min(batch, rows - first);
        TD_TRY(read_bytes(self->descriptor, offset + first * pitch,
                          td_span(pitch, row_bytes, count), self->window));
        for (uint64_t row = 0; row < count; row++)
            memcpy(out + (first + row) * row_bytes, self->window + row * pitch, row_bytes);
    }
    return NULL;
}

static void destroy(struct td_memory *memory)
{
    close(((struct file_memory *)memory)->descriptor);
    free(memory);
}

struct td_error *td_memory_over_file(const char *path, struct td_memory **memory)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    TD_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return td_error_from_errno("cannot open the file");
    if (!S_ISREG(status.st_mode))
        return td_error_create(TD_ERROR_INPUT, "this is not a regular file; name one");
    struct file_memory *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->base = (struct td_memory){(uint64_t)status.st_size, read_rows, .destroy = destroy};
    self->descriptor = descriptor;
    descriptor = -1; // NOLINT(clang-analyzer-deadcode.DeadStores): keeps it open
    *memory = &self->base;
    return NULL;
}
