/* This header offers a read from a file that copes with short and interrupted reads. */
#ifndef TD_FILE_H
#define TD_FILE_H

#include <stdbool.h>
#include <stdint.h>

/* Reads all of `size` bytes, or returns false and sets errno, to ENODATA if the file ends first. */
bool td_read_at(int file, uint64_t offset, void *bytes, uint64_t size);

#endif
