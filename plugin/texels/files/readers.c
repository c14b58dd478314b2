/* This file has the table of the files that can be a reference, and hands each to its reader. */
#include "arithmetic.h"
#include "array.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* A type with no reader is plain bytes. The two flags are as in td_array. */
static const struct reference_type {
    const char *extension;
    struct td_error *(*read)(struct td_array *array);
    bool is_shown, grey_as_colour;
} types[] = {
    {".npy", .read = td_read_npy},
    {".npz", .read = td_read_npz},
    {".tif", .read = td_read_tiff},
    {".tiff", .read = td_read_tiff},
    {".exr", .read = td_read_exr},
    {".dds", .read = td_read_dds},
    {".png", td_read_picture, .is_shown = true},
    {".bmp", td_read_picture, .is_shown = true, .grey_as_colour = true},
    {".tga", td_read_picture, .is_shown = true},
    {".jpg", td_read_picture, .is_shown = true, .grey_as_colour = true},
    {".jpeg", td_read_picture, .is_shown = true, .grey_as_colour = true},
    {".pgm", td_read_picture, .is_shown = true},
    {".ppm", td_read_picture, .is_shown = true},
    {".pnm", td_read_picture, .is_shown = true},
    {".hdr", td_read_picture, .grey_as_colour = true},
    {.extension = ".raw"},
    {.extension = ".bin"},
    {.extension = ".dat"},
};

static struct td_error *unknown_type(void)
{
    char known[TD_COUNT(types) * sizeof " .jpeg"];
    for (size_t i = 0, length = 0; i < TD_COUNT(types); i++)
        length += snprintf(known + length, sizeof known - length, " %s", types[i].extension);
    return td_error_create(TD_ERROR_INPUT, "texdiff does not read this type of file; give one of%s",
                           known);
}

struct td_error *td_read_file(struct td_array *array, struct td_memory **file)
{
    const char *extension = strrchr(array->path, '.');
    for (const struct reference_type *type = types; extension && type < types + TD_COUNT(types);
         type++) {
        if (strcasecmp(extension, type->extension) != 0)
            continue;
        TD_TRY(td_memory_over_file(array->path, file));
        array->kind = TD_ARRAY_BYTES;
        array->memory = *file;
        array->bytes = (*file)->size;
        array->is_shown = type->is_shown;
        array->grey_as_colour = type->grey_as_colour;
        return type->read ? type->read(array) : NULL;
    }
    return unknown_type();
}
