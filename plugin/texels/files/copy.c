/* td_file_copy makes a second file with the contents of one that has just been written. */
#include "td_sharing.h"

#include "bands.h"
#include "buffers.h"
#include "output.h"

#include <fcntl.h>
#include <sys/stat.h>

static struct td_error *copy_bytes(int input, const char *name, struct td_output *output)
{
    struct stat status;
    if (fstat(input, &status))
        return td_error_from_errno("cannot read %.800s", name);
    TD_TRY(td_output_expect(output, status.st_size));
    TD_AUTO_RELEASE struct td_buffer buffer = {0};
    TD_TRY(td_buffer_acquire(TD_BAND_BYTES, &buffer));
    for (uint64_t done = 0;;) {
        TD_TRY(td_work_progress(done, status.st_size));
        ssize_t length = read(input, buffer.bytes, TD_BAND_BYTES);
        if (length <= 0)
            return length ? td_error_from_errno("cannot read %.800s", name) : NULL;
        TD_TRY(td_output_write(output, buffer.bytes, length));
        done += length;
    }
}

struct td_error *td_file_copy(const char *original, const char *path)
{
    TD_AUTO_CLOSE int input = open(original, O_RDONLY | O_CLOEXEC);
    if (input < 0)
        return td_error_from_errno("cannot read %.800s", original);
    struct td_output *output;
    TD_TRY(td_output_create(path, &output));
    return td_output_finish(output, copy_bytes(input, original, output));
}
