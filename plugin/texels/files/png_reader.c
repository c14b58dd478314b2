/* This file reads a PNG file as a reference. It checks the chunks, and stb_image decodes them. */
#include "arithmetic.h"
#include "array.h"
#include "cleanup.h"

#include <zlib.h>

/*
 * stb inflates whatever it is given, however small the picture claims to be. So each of its
 * allocations is held to this limit.
 */
static _Thread_local size_t most_bytes;

#define SPARE_BYTES 4096 /* a margin in that limit */

static void *bounded_realloc(void *bytes, size_t size)
{
    return size <= most_bytes ? realloc(bytes, size + !size) : NULL;
}

#define STBI_MALLOC(size) bounded_realloc(NULL, size)
#define STBI_REALLOC bounded_realloc
#define STBI_FREE free
#define STBI_ASSERT(condition) ((void)0)
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#define STBI_NO_STDIO
#define STB_IMAGE_IMPLEMENTATION
#include <stb_image.h>

/* The PNG specification fixes these sizes, and the offsets of IHDR's fields in the file. */
enum {
    SIGNATURE_BYTES = 8,
    CHUNK_OVERHEAD = 12, /* a chunk's length, name and checksum */
    WIDTH_AT = 16,
    HEIGHT_AT = 20,
    DEPTH_AT = 24,
    HEADER_END = 33,
};

static struct td_error *damaged(const char *reason)
{
    return td_error_create(TD_ERROR_INPUT, "the PNG file is damaged (%s); write it again", reason);
}

static uint32_t number_at(const uint8_t *bytes)
{
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/*
 * Reads the file and verifies its checksums. stb verifies none, and would make wrong pixels of a
 * damaged file. The caller frees `contents`, even after a failure.
 */
static struct td_error *load(struct td_memory *file, uint8_t **contents)
{
    if (file->size > TD_MOST_PICTURE_BYTES)
        return td_error_create(TD_ERROR_INPUT,
                               "the file is over the limit of 1 GiB; compare with an .npy file");
    uint8_t *bytes = *contents = calloc(1, td_max(file->size, SIGNATURE_BYTES));
    if (!bytes)
        return td_error_no_memory();
    TD_TRY(td_memory_read(file, 0, 0, file->size, 1, bytes));
    if (memcmp(bytes, "\x89PNG\r\n\x1a\n", SIGNATURE_BYTES) != 0)
        return td_error_create(TD_ERROR_INPUT, "this is not a PNG file; convert it to one");
    for (uint64_t at = SIGNATURE_BYTES;;) {
        if (at + CHUNK_OVERHEAD > file->size ||
            at + CHUNK_OVERHEAD + number_at(bytes + at) > file->size)
            return damaged("it is cut short");
        uint32_t length = number_at(bytes + at);
        const uint8_t *name = bytes + at + 4;
        if (crc32(0, name, length + 4) != number_at(name + 4 + length))
            return damaged("a checksum is wrong");
        if (at == SIGNATURE_BYTES &&
            (memcmp(name, "IHDR", 4) != 0 || at + CHUNK_OVERHEAD + length != HEADER_END))
            return damaged("it has no header");
        if (!memcmp(name, "IEND", 4))
            return NULL;
        at += CHUNK_OVERHEAD + length;
    }
}

static struct td_error *decode(const struct td_array *png, void **numbers)
{
    const struct td_layout *layout = &png->layout;
    TD_AUTO_FREE uint8_t *bytes = NULL;
    TD_TRY(load(png->memory, &bytes));
    int size = (int)png->memory->size, wanted = (int)layout->format.channels, width, height, own;
    uint64_t row = td_row_bytes((struct td_format){layout->format.type, 4}, layout->width);
    most_bytes = td_min(2 * td_max((row + 2) * layout->height, size) + SPARE_BYTES, INT32_MAX);
    if (layout->format.type == TD_TYPE_UINT16)
        *numbers = stbi_load_16_from_memory(bytes, size, &width, &height, &own, wanted);
    else
        *numbers = stbi_load_from_memory(bytes, size, &width, &height, &own, wanted);
    if (!*numbers)
        return td_error_create(TD_ERROR_INPUT, "the PNG file's pixels cannot be decoded; it is "
                                               "damaged, or too large for the free memory");
    if ((uint32_t)width != layout->width || (uint32_t)height != layout->height)
        return td_error_create(TD_ERROR_INPUT, "the file changed while it was read; try again");
    return NULL;
}

struct td_error *td_read_png(struct td_array *png)
{
    TD_AUTO_FREE uint8_t *bytes = NULL;
    TD_TRY(load(png->memory, &bytes));
    int channels = 4;
    bool known = stbi_info_from_memory(bytes, (int)png->memory->size, NULL, NULL, &channels);
    struct td_format format = {bytes[DEPTH_AT] == 16 ? TD_TYPE_UINT16 : TD_TYPE_UINT8, channels};
    TD_TRY(td_array_of_picture(png, number_at(bytes + WIDTH_AT), number_at(bytes + HEIGHT_AT),
                               format));
    if (td_max(png->layout.width, png->layout.height) > STBI_MAX_DIMENSIONS)
        return td_error_create(TD_ERROR_INPUT,
                               "a side is over the limit of %d; compare with an .npy file",
                               STBI_MAX_DIMENSIONS);
    png->decode = decode;
    return known ? NULL : damaged("its header is invalid");
}
