/*
 * This file reads an .npz file, which is a ZIP archive of .npy files, as a reference. It must hold
 * one array. minizip unpacks that into memory, and checks its checksum.
 */
#include "arithmetic.h"
#include "array.h"
#include "bands.h"
#include "cleanup.h"
#include "codecs.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    NAME_BYTES = 64, /* An error quotes this much of an array's name, */
    MOST_NAMES = 6,  /* and this many names. */
};

/* The archive's array as a td_memory, which is unpacked as far as it has been read. */
struct npz_reader {
    struct td_memory base;
    const struct td_codecs *lib;
    unzFile archive;
    uint8_t *bytes;
    uint64_t unpacked;
};

static void destroy(struct td_memory *memory)
{
    struct npz_reader *self = (struct npz_reader *)memory;
    if (self->archive)
        self->lib->unzClose(self->archive);
    free(self->bytes);
    free(self);
}

static struct td_error *damaged(void)
{
    return td_error_create(TD_ERROR_INPUT, "the file is damaged, or not an .npz file; write it "
                                           "again with numpy.savez");
}

static struct td_error *unpack_to(struct npz_reader *self, uint64_t end)
{
    while (self->unpacked < end) {
        TD_TRY(td_work_check());
        int size = self->lib->unzReadCurrentFile(self->archive, self->bytes + self->unpacked,
                                                 td_min(end - self->unpacked, TD_BAND_BYTES));
        /* Closing the entry at its end compares the checksum. */
        if (size <= 0 || (self->unpacked + size == self->base.size &&
                          self->lib->unzCloseCurrentFile(self->archive) != UNZ_OK))
            return damaged();
        self->unpacked += size;
    }
    return NULL;
}

static struct td_error *read_rows(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                  uint64_t row_bytes, uint64_t rows, void *buffer)
{
    struct npz_reader *self = (struct npz_reader *)memory;
    TD_TRY(unpack_to(self, offset + td_span(pitch, row_bytes, rows)));
    for (uint64_t row = 0; row < rows; row++)
        memcpy((char *)buffer + row * row_bytes, self->bytes + offset + row * pitch, row_bytes);
    return NULL;
}

/* No number is used before the whole array has passed the checksum. */
static struct td_error *decode(struct td_array *npz)
{
    return unpack_to((struct npz_reader *)npz->memory, npz->memory->size);
}

static struct td_error *not_one_array(const struct npz_reader *self, uint64_t count)
{
    char names[MOST_NAMES * (NAME_BYTES + sizeof ", ")] = "";
    for (size_t i = 0, length = 0; i < td_min(count, MOST_NAMES); i++) {
        char name[NAME_BYTES] = "";
        if ((i ? self->lib->unzGoToNextFile : self->lib->unzGoToFirstFile)(self->archive) ||
            self->lib->unzGetCurrentFileInfo64(self->archive, NULL, name, sizeof name - 1, NULL, 0,
                                               NULL, 0))
            return damaged();
        name[strcspn(name, "\n")] = '\0';
        length += snprintf(names + length, sizeof names - length, "%s %s", i ? "," : ":", name);
    }
    return td_error_create(TD_ERROR_INPUT,
                           "the file holds %" PRIu64 " arrays%s%s; unzip the one to compare with",
                           count, names, count > MOST_NAMES ? " and more" : "");
}

struct td_error *td_read_npz(struct td_array *npz)
{
    struct npz_reader *self = calloc(1, sizeof *self);
    if (!self)
        return td_error_no_memory();
    self->base = (struct td_memory){0, read_rows, .destroy = destroy};
    npz->memory = npz->view = &self->base;
    TD_TRY(td_codecs_load(&self->lib));
    const struct td_codecs *lib = self->lib;
    unz_global_info64 contents;
    unz_file_info64 entry;
    self->archive = lib->unzOpen64(npz->path);
    if (!self->archive || lib->unzGetGlobalInfo64(self->archive, &contents))
        return damaged();
    if (contents.number_entry != 1)
        return not_one_array(self, contents.number_entry);
    if (lib->unzGoToFirstFile(self->archive) ||
        lib->unzGetCurrentFileInfo64(self->archive, &entry, NULL, 0, NULL, 0, NULL, 0))
        return damaged();
    if (entry.uncompressed_size > TD_MOST_PICTURE_BYTES + TD_BAND_BYTES)
        return td_error_create(TD_ERROR_INPUT, "the array is over the limit of 1 GiB for .npz; "
                                               "unzip it, and compare with the .npy file");
    if (lib->unzOpenCurrentFile(self->archive))
        return damaged();
    self->base.size = entry.uncompressed_size;
    self->bytes = malloc(self->base.size + 1);
    if (!self->bytes)
        return td_error_no_memory();
    npz->decode = decode;
    return td_read_npy(npz);
}
