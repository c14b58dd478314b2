#include "output.h"

#include "arithmetic.h"
#include "file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAX_LINKS 40            /* as many as Linux follows in one path */
#define BUFFER_BYTES (64 << 10) /* smaller writes are gathered; tuning */
#define MEBIBYTE 0x1p20
#define LARGE_WRITE ((size_t)1 << 20)    /* tuning */
#define LARGEST_WRITE ((size_t)16 << 20) /* the most bytes between two checks for Ctrl-C */

struct td_output {
    const char *path;
    char target[PATH_MAX];    /* the path with its last links followed */
    char temporary[PATH_MAX]; /* empty if there is none, as for a device */
    bool made[PATH_MAX];      /* the slashes of `target` that end a folder made here */
    bool replaces;            /* a file of this name already exists */
    int descriptor;
    uint64_t offset; /* where the pending bytes go */
    size_t pending;
    char buffer[BUFFER_BYTES];
};

static struct td_error *failure(const struct td_output *self)
{
    return td_error_from_errno("cannot write '%.800s'", self->path);
}

static struct td_error *failure_of(const struct td_output *self, int number)
{
    errno = number;
    return failure(self);
}

/* Returns the length of the path's folder, including its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* Renaming over a link would replace the link, and leave the file that it names as it was. */
static struct td_error *follow_links(struct td_output *self)
{
    if (snprintf(self->target, PATH_MAX, "%s", self->path) >= PATH_MAX)
        return failure_of(self, ENAMETOOLONG);
    for (int links = 0; links < MAX_LINKS; links++) {
        char link[PATH_MAX];
        ssize_t length = readlink(self->target, link, sizeof link);
        if (length <= 0)
            return NULL;
        int kept = link[0] == '/' ? 0 : folder_length(self->target);
        if (kept + length >= PATH_MAX)
            return failure_of(self, ENAMETOOLONG);
        memcpy(self->target + kept, link, length);
        self->target[kept + length] = '\0';
    }
    return failure_of(self, ELOOP);
}

static struct td_error *make_folders(struct td_output *self)
{
    for (char *slash = self->target; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        bool made = mkdir(self->target, 0777) == 0;
        int reason = errno;
        bool exists = made || access(self->target, F_OK) == 0;
        *slash = '/';
        if (!exists)
            return failure_of(self, reason);
        self->made[slash - self->target] = made;
    }
    return NULL;
}

static void remove_folders(struct td_output *self)
{
    for (int end = folder_length(self->target); end-- > 0;)
        if (self->made[end]) {
            self->target[end] = '\0';
            rmdir(self->target);
        }
}

/* This avoids mkstemp, whose files ignore the umask and the folder's default permissions. */
static bool open_temporary(struct td_output *self)
{
    char name[PATH_MAX];
    for (unsigned attempt = 0; self->descriptor < 0; attempt++) {
        if (snprintf(name, sizeof name, "%.*s.texdump-%d-%u.tmp", folder_length(self->target),
                     self->target, getpid(), attempt) >= PATH_MAX) {
            errno = ENAMETOOLONG;
            return false;
        }
        self->descriptor = open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (self->descriptor < 0 && errno != EEXIST)
            return false;
    }
    memcpy(self->temporary, name, sizeof name);
    return true;
}

static struct td_error *open_new(struct td_output *self)
{
    TD_TRY(follow_links(self));
    if (open_temporary(self))
        return NULL;
    if (errno != ENOENT)
        return failure(self);
    TD_TRY(make_folders(self));
    return open_temporary(self) ? NULL : failure(self);
}

static struct td_error *open_target(struct td_output *self)
{
    struct stat old;
    if (stat(self->path, &old) != 0)
        return errno == ENOENT && *self->path ? open_new(self) : failure(self);
    if (S_ISCHR(old.st_mode)) {
        self->descriptor = open(self->path, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        return self->descriptor < 0 ? failure(self) : NULL;
    }
    /* A pipe that nobody reads would hang the debugger. */
    if (!S_ISREG(old.st_mode))
        return td_error_create(TD_ERROR_INPUT, "cannot write '%.800s': it is %s; name a file",
                               self->path,
                               S_ISDIR(old.st_mode) ? "a directory" : "a pipe, socket or disk");
    if (faccessat(AT_FDCWD, self->path, W_OK, AT_EACCESS) != 0)
        return failure(self);
    TD_TRY(open_new(self));
    self->replaces = true;
    fchmod(self->descriptor, old.st_mode & 0777); /* some file systems have no modes */
    return NULL;
}

struct td_error *td_output_create(const char *path, struct td_output **output)
{
    struct td_output *self = calloc(1, sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->path = path;
    self->descriptor = -1;
    struct td_error *error = open_target(self);
    if (error)
        return td_output_finish(self, error);
    *output = self;
    return NULL;
}

struct td_error *td_output_expect(struct td_output *self, uint64_t size)
{
    struct statvfs disk;
    if (!*self->temporary || size <= LARGEST_WRITE || fstatvfs(self->descriptor, &disk) != 0)
        return NULL;
    uint64_t room = td_multiply(disk.f_bfree, disk.f_frsize);
    if (disk.f_blocks && size > room)
        return td_error_create(TD_ERROR_SYSTEM,
                               "cannot write '%.800s': it needs %.0f MiB, and the disk has space "
                               "for %.0f; write elsewhere, or choose a part with --slice or "
                               "--region",
                               self->path, (double)size / MEBIBYTE, (double)room / MEBIBYTE);
    return NULL;
}

static struct td_error *write_fully(struct td_output *self, const char *bytes, size_t size)
{
    while (size) {
        TD_TRY(td_work_check());
        size_t length = td_min(size, LARGEST_WRITE);
        /*
         * Unless its blocks are allocated first, ext4 sends the whole file to the disk when it is
         * renamed over an old one. It also takes a large write faster.
         */
        if (self->replaces || (*self->temporary && length >= LARGE_WRITE))
            fallocate(self->descriptor, FALLOC_FL_KEEP_SIZE, (off_t)self->offset, (off_t)length);
        ssize_t written = write(self->descriptor, bytes, length);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return failure_of(self, written ? errno : ENOSPC);
        self->offset += written;
        bytes += written;
        size -= written;
    }
    return NULL;
}

static struct td_error *flush(struct td_output *self)
{
    size_t size = self->pending;
    self->pending = 0;
    return write_fully(self, self->buffer, size);
}

struct td_error *td_output_write(struct td_output *self, const void *bytes, size_t size)
{
    if (size > sizeof self->buffer - self->pending)
        TD_TRY(flush(self));
    if (size > sizeof self->buffer)
        return write_fully(self, bytes, size);
    if (size)
        memcpy(self->buffer + self->pending, bytes, size);
    self->pending += size;
    return NULL;
}

struct td_error *td_output_seek(struct td_output *self, uint64_t offset)
{
    if (offset == self->offset + self->pending)
        return NULL;
    TD_TRY(flush(self));
    self->offset = offset;
    return lseek(self->descriptor, (off_t)offset, SEEK_SET) < 0 ? failure(self) : NULL;
}

struct td_error *td_output_read(struct td_output *self, uint64_t offset, void *bytes, size_t size)
{
    TD_TRY(flush(self));
    if (!*self->temporary)
        return td_error_create(
            TD_ERROR_INPUT, "cannot write '%.800s': this type cannot go to a device; name a file",
            self->path);
    return td_read_at(self->descriptor, offset, bytes, size) ? NULL : failure(self);
}

static struct td_error *commit(struct td_output *self)
{
    TD_TRY(flush(self));
    int descriptor = self->descriptor;
    self->descriptor = -1;
    /* Network file systems report a full disk only now. */
    if (close(descriptor) != 0)
        return failure(self);
    TD_TRY(td_work_check());
    return *self->temporary && rename(self->temporary, self->target) != 0 ? failure(self) : NULL;
}

struct td_error *td_output_finish(struct td_output *self, struct td_error *error)
{
    if (!error)
        error = commit(self);
    if (self->descriptor >= 0)
        close(self->descriptor);
    if (error && *self->temporary)
        unlink(self->temporary);
    if (error)
        remove_folders(self);
    free(self);
    return error;
}
