/* This file has the table of file types, and hands each file to the writer for its extension. */
#include "td_files.h"

#include "arithmetic.h"
#include "texels/picture/grid.h"
#include "texels/picture/style.h"
#include "writers.h"

#include <stdio.h>
#include <strings.h>

/* A type has one of the two writers. `write_picture` takes a picture that is already painted. */
struct file_type {
    struct td_file_type public;
    struct td_error *(*write)(struct td_output *output, const struct td_contents *contents);
    struct td_error *(*write_picture)(struct td_output *output, const struct td_picture *picture);
    uint32_t longest_side; /* in pixels, or 0 for no limit */
    bool opaque;           /* the type cannot hold alpha */
};

#define JPEG_SIDE 65500 /* the format allows 65,535, but libjpeg does not */
#define PICTURE(extension, writer) {extension, .picture = true, .many_levels = true}, NULL, writer

static const struct file_type types[] = {
    {{".png", .picture = true, .many_levels = true}, .write = td_write_png},
    {PICTURE(".bmp", td_write_bmp), .longest_side = 0},
    {PICTURE(".tga", td_write_tga), .longest_side = UINT16_MAX},
    {PICTURE(".jpg", td_write_jpg), .longest_side = JPEG_SIDE, .opaque = true},
    {PICTURE(".jpeg", td_write_jpg), .longest_side = JPEG_SIDE, .opaque = true},
    {{.extension = ".npy"}, .write = td_write_npy},
    {{.extension = ".tif"}, .write = td_write_tiff},
    {{.extension = ".tiff"}, .write = td_write_tiff},
    {{.extension = ".exr"}, .write = td_write_exr},
    {{.extension = ".hdr"}, .write = td_write_hdr},
    {{".dds", .stored = true, .many_levels = true, .all_levels = true}, .write = td_write_dds},
    {{".raw", .stored = true}, .write = td_write_raw},
};

const struct td_file_type *td_file_type_at(uint32_t index)
{
    return index < TD_COUNT(types) ? &types[index].public : NULL;
}

static const struct file_type *type_of(const char *path)
{
    const char *extension = strrchr(path, '.');
    for (size_t i = 0; extension && i < TD_COUNT(types); i++)
        if (strcasecmp(extension, types[i].public.extension) == 0)
            return &types[i];
    return NULL;
}

static struct td_error *unknown_type(const char *path)
{
    char known[128];
    int length = 0;
    for (size_t i = 0; i < TD_COUNT(types); i++)
        length +=
            snprintf(known + length, sizeof known - length, "%s, ", types[i].public.extension);
    return td_error_create(TD_ERROR_INPUT, "unknown extension in '%.800s'; use %sor .html", path,
                           known);
}

static struct td_error *check_picture(const struct file_type *type, const struct td_source *source,
                                      const struct td_part *parts, uint32_t count,
                                      const struct td_picture_options *options)
{
    struct td_grid grid;
    struct td_style style;
    TD_TRY(td_grid_lay_out(parts, count, options->zoom, &grid));
    TD_TRY(td_style_parse(source->layout.format, options, &style));
    if (type->longest_side && td_max(grid.width, grid.height) > type->longest_side)
        return td_error_create(TD_ERROR_INPUT,
                               "%s cannot hold a side over %u, and this picture is %ux%u; write "
                               ".png",
                               type->public.extension, type->longest_side, grid.width, grid.height);
    if (type->opaque && style.alpha)
        return td_error_create(TD_ERROR_INPUT,
                               "%s cannot hold alpha; write .png, or leave it out of --channels",
                               type->public.extension);
    return NULL;
}

struct td_error *td_file_check(const char *path, struct td_source *source,
                               const struct td_part *parts, uint32_t count,
                               const struct td_picture_options *options)
{
    const struct file_type *type = type_of(path);
    if (!type)
        return unknown_type(path);
    TD_TRY(td_require_parts(parts, count));
    if (!type->public.stored)
        TD_TRY(td_require_numbers(source));
    if (count > 1 && !type->public.many_levels)
        return td_error_create(TD_ERROR_INPUT,
                               "%s holds one level; choose it with --level, or write .dds",
                               type->public.extension);
    return type->public.picture ? check_picture(type, source, parts, count, options) : NULL;
}

static struct td_error *write_whole_picture(const struct file_type *type, struct td_output *output,
                                            const struct td_contents *contents)
{
    struct td_picture *picture;
    TD_TRY(td_picture_create(contents->source, contents->parts, contents->count, contents->options,
                             contents->stats, &picture));
    *contents->mapping = picture->mapping;
    struct td_error *error = type->write_picture(output, picture);
    td_picture_destroy(picture);
    return error;
}

struct td_error *td_file_write(const char *path, struct td_source *source,
                               const struct td_part *parts, uint32_t count,
                               const struct td_picture_options *options, struct td_stats *stats,
                               struct td_mapping *mapping)
{
    const struct file_type *type = type_of(path);
    struct td_contents contents = {source, parts, count, stats, options, mapping};
    struct td_output *output;
    TD_TRY(td_file_check(path, source, parts, count, options));
    TD_TRY(td_output_create(path, &output));
    *mapping = (struct td_mapping){.scaling = TD_SCALING_EXACT};
    return td_output_finish(output, type->write ? type->write(output, &contents)
                                                : write_whole_picture(type, output, &contents));
}

struct td_error *td_file_write_bytes(const char *path, const void *bytes, uint64_t size)
{
    struct td_output *output;
    TD_TRY(td_output_create(path, &output));
    return td_output_finish(output, td_output_write(output, bytes, size));
}
