/* This file repeats pread until all of the bytes have come. */
#include "file.h"

#include <errno.h>
#include <unistd.h>

bool td_read_at(int file, uint64_t offset, void *bytes, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t got = pread(file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            errno = ENODATA;
        if (got <= 0 && errno != EINTR)
            return false;
        done += got > 0 ? (uint64_t)got : 0;
    }
    return true;
}
