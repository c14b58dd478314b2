/* This file reads a .dds file as a reference. It takes the shapes and formats that dds.c writes. */
#include "arithmetic.h"
#include "array.h"
#include "dds.h"
#include "td_texture.h"

#include <string.h>

static struct td_error *describe(const struct td_dds_header *header, struct td_layout *layout)
{
    bool cube = header->misc_flags & TD_DDS_CUBE, volume = header->dimension == TD_DDS_3D;
    *layout = (struct td_layout){cube     ? TD_SHAPE_CUBE
                                 : volume ? TD_SHAPE_3D
                                          : TD_SHAPE_2D,
                                 header->width,
                                 header->height,
                                 volume ? header->depth : 1,
                                 header->array_size,
                                 td_max(header->levels, 1),
                                 td_dds_format(header->dxgi_format)};
    if (!layout->format.channels)
        return td_error_create(TD_ERROR_INPUT,
                               "no texture has DXGI format %u; compare with an .npy file",
                               header->dxgi_format);
    if (header->size != TD_DDS_SIZE || header->dimension < TD_DDS_1D ||
        header->dimension > TD_DDS_3D || !layout->width || !layout->height || !layout->depth ||
        !layout->layers || layout->levels > TD_MOST_LEVELS ||
        (volume && (cube || layout->layers > 1)))
        return td_error_create(TD_ERROR_INPUT, "the .dds header is damaged; write the file again");
    return NULL;
}

struct td_error *td_read_dds(struct td_array *dds, uint32_t level)
{
    struct td_memory *file = dds->memory;
    struct td_dds_header header = {0};
    struct td_layout layout;
    TD_TRY(td_memory_read(file, 0, 0, td_min(sizeof header, file->size), 1, &header));
    if (memcmp(header.magic, "DDS ", 4) != 0)
        return td_error_create(TD_ERROR_INPUT, "this is not a .dds file; name plain bytes .raw");
    TD_TRY(td_require_file_bytes(file, offsetof(struct td_dds_header, dxgi_format)));
    if (memcmp(header.format_code, "DX10", 4) != 0)
        return td_error_create(TD_ERROR_INPUT, "the file has no DX10 header; save it with one");
    TD_TRY(td_require_file_bytes(file, sizeof header));
    TD_TRY(describe(&header, &layout));

    /* The file keeps each face's levels together, so faces lie a whole mip chain apart. */
    level = level < layout.levels ? level : 0;
    uint64_t start = 0, chain = 0;
    for (uint32_t i = 0; i < layout.levels; i++) {
        struct td_box box = td_level_part(&layout, i).box;
        start = i == level ? chain : start;
        chain = td_add(chain, td_box_bytes(layout.format, &box));
    }
    struct td_part part = td_level_part(&layout, level);
    TD_TRY(td_require_file_bytes(
        file, td_add(sizeof header, td_multiply(chain, (uint64_t)part.layers * part.faces))));
    layout = (struct td_layout){layout.shape,   part.box.width, part.box.height,
                                part.box.depth, layout.layers,  1,
                                layout.format};
    struct td_strides strides = td_strides_of(&layout, "", 0, 0);
    strides.offset = sizeof header + start;
    strides.image = layout.shape == TD_SHAPE_3D ? strides.image : chain;
    TD_TRY(td_source_strided(file, &layout, &strides, &dds->source));
    return td_array_of_level(dds, dds->source, 0);
}
