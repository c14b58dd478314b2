/* This file reads a .dds file as a reference, with the DX10 header or with only the older one. */
#include "arithmetic.h"
#include "array.h"
#include "cleanup.h"
#include "dds.h"
#include "td_texture.h"

#include <ctype.h>

/* These are bits of `format_flags`. */
enum {
    FORMAT_HAS_ALPHA = 0x1,
    FORMAT_ONLY_ALPHA = 0x2,
    FORMAT_RGB = 0x40,
    FORMAT_LUMINANCE = 0x20000,
    FORMAT_SIGNED = 0x80000,
};

#define OLD_HEADER_BYTES offsetof(struct td_dds_header, dxgi_format)
#define CODE(a, b, c, d) ((a) | (b) << 8 | (c) << 16 | (uint32_t)(d) << 24)

/* Each row has an old header's code, or its D3DFORMAT, and the DXGI_FORMAT with the same bytes. */
static const uint32_t old_codes[][2] = {
    {CODE('D', 'X', 'T', '1'), 70},
    {CODE('D', 'X', 'T', '2'), 73},
    {CODE('D', 'X', 'T', '3'), 73},
    {CODE('D', 'X', 'T', '4'), 76},
    {CODE('D', 'X', 'T', '5'), 76},
    {CODE('A', 'T', 'I', '1'), 80},
    {CODE('B', 'C', '4', 'U'), 80},
    {CODE('B', 'C', '4', 'S'), 81},
    {CODE('A', 'T', 'I', '2'), 83},
    {CODE('B', 'C', '5', 'U'), 83},
    {CODE('B', 'C', '5', 'S'), 84},
    {36, 11},
    {110, 13},
    {111, 54},
    {112, 34},
    {113, 10},
    {114, 41},
    {115, 16},
    {116, 2},
};

/*
 * Each row has a typeless DXGI_FORMAT, and the one that it is read as. A third is the signed form,
 * for a texture that has it. The last row is A8_UNORM.
 */
static const uint8_t typeless[][3] = {
    {1, 2, 4},    {5, 6, 8},    {9, 10, 14},  {15, 16, 18}, {23, 24}, {27, 28, 32}, {33, 34, 38},
    {39, 41, 43}, {48, 49, 52}, {53, 54, 59}, {60, 61, 64}, {70, 71}, {73, 74},     {76, 77},
    {79, 80, 81}, {82, 83, 84}, {94, 95, 96}, {97, 98},     {65, 61},
};

/* These DXGI_FORMATs are B8G8R8A8 and B8G8R8X8, each as UNORM, TYPELESS and UNORM_SRGB. */
static const uint8_t bgra_formats[] = {87, 90, 91}, bgrx_formats[] = {88, 92, 93};

/* A file's texels are `stored`. If `picked` is not 0, that many of their numbers are the channels.
 */
struct dds_texel {
    struct td_format stored;
    uint32_t picked;
    uint8_t from[4];
};

static struct td_error *describe_dxgi(uint32_t number, uint32_t wanted, struct dds_texel *texel)
{
    for (size_t i = 0; i < TD_COUNT(typeless); i++)
        if (number == typeless[i][0])
            number = typeless[i][wanted && td_dds_format(typeless[i][2]).type == wanted ? 2 : 1];
    *texel = (struct dds_texel){.stored = td_dds_format(number)};
    for (size_t i = 0; i < TD_COUNT(bgra_formats); i++)
        if (number == bgra_formats[i] || number == bgrx_formats[i])
            *texel = (struct dds_texel){
                {TD_TYPE_UINT8, 4}, number == bgra_formats[i] ? 4 : 3, {2, 1, 0, 3}};
    if (texel->stored.channels)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "no texture has DXGI format %u; compare with an .npy file", number);
}

/* Each channel must be one of the pixel's bytes, or each one of its 16-bit words. */
static struct td_error *describe_masks(const struct td_dds_header *header, struct dds_texel *texel)
{
    uint32_t flags = header->format_flags, bits = header->format_bits;
    uint32_t masks[4] = {header->masks[0], header->masks[1], header->masks[2],
                         flags & (FORMAT_HAS_ALPHA | FORMAT_SIGNED) ? header->masks[3] : 0};
    /* Grey comes before its alpha. Writers disagree about the masks for it, so they are not read.
     */
    bool grey = flags & (FORMAT_LUMINANCE | FORMAT_ONLY_ALPHA), known = grey;
    uint32_t size = !grey ? __builtin_popcount(*masks)
                    : flags & FORMAT_LUMINANCE && flags & FORMAT_HAS_ALPHA ? bits / 2
                                                                           : bits;
    *texel = (struct dds_texel){0};
    if ((size == 8 || size == 16) && bits && bits <= 32 && bits % size == 0) {
        uint32_t type = flags & FORMAT_SIGNED ? (size == 8 ? TD_TYPE_INT8 : TD_TYPE_INT16)
                                              : (size == 8 ? TD_TYPE_UINT8 : TD_TYPE_UINT16);
        texel->stored = (struct td_format){type, bits / size};
        known |= (flags & (FORMAT_RGB | FORMAT_SIGNED)) != 0;
    }
    for (size_t i = 0; !grey && texel->stored.channels && i < TD_COUNT(masks); i++)
        if (masks[i]) {
            uint32_t from = texel->from[texel->picked++] = __builtin_ctz(masks[i]) / size;
            known &= from < texel->stored.channels && masks[i] == ((1U << size) - 1) << from * size;
        }
    if (known && texel->stored.channels)
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "no texture has pixels of %u bits with the masks 0x%x, 0x%x, 0x%x and "
                           "0x%x; save the file with 8 bits a channel",
                           bits, masks[0], masks[1], masks[2], masks[3]);
}

static struct td_error *describe_code(const struct td_dds_header *header, uint32_t wanted,
                                      struct dds_texel *texel)
{
    uint32_t code;
    memcpy(&code, header->format_code, sizeof code);
    for (size_t i = 0; i < TD_COUNT(old_codes); i++)
        if (code == old_codes[i][0])
            return describe_dxgi(old_codes[i][1], wanted, texel);
    char name[5] = "";
    for (size_t i = 0; i < sizeof code; i++)
        name[i] = isalnum((uint8_t)header->format_code[i]) ? header->format_code[i] : '?';
    return td_error_create(
        TD_ERROR_INPUT, "no texture has the format %s (%u); compare with an .npy file", name, code);
}

/* Reads the header. For an old one, it fills in what the DX10 header would say of the shape. */
static struct td_error *read_header(const struct td_array *dds, struct td_dds_header *header,
                                    struct dds_texel *texel, uint64_t *size)
{
    struct td_memory *file = dds->memory;
    TD_TRY(td_memory_read(file, 0, 0, td_min(sizeof *header, file->size), 1, header));
    if (memcmp(header->magic, "DDS ", 4) != 0)
        return td_error_create(TD_ERROR_INPUT, "this is not a .dds file; name plain bytes .raw");
    bool has_code = header->format_flags & TD_DDS_HAS_CODE;
    bool dx10 = has_code && !memcmp(header->format_code, "DX10", 4);
    *size = dx10 ? sizeof *header : OLD_HEADER_BYTES;
    TD_TRY(td_require_file_bytes(file, *size));
    if (dx10) {
        header->array_size += !header->array_size; /* Pillow writes 0 for one image. */
        return describe_dxgi(header->dxgi_format, dds->wanted.type, texel);
    }
    uint32_t faces = header->caps2 & TD_DDS_WHOLE_CUBE;
    if (faces && faces != TD_DDS_WHOLE_CUBE)
        return td_unsupported_file("only some of a cubemap's faces");
    header->dimension = header->caps2 & TD_DDS_VOLUME ? TD_DDS_3D : TD_DDS_2D;
    header->misc_flags = faces ? TD_DDS_CUBE : 0;
    header->array_size = 1;
    return has_code ? describe_code(header, dds->wanted.type, texel)
                    : describe_masks(header, texel);
}

static struct td_error *describe(const struct td_dds_header *header, struct td_format format,
                                 struct td_layout *layout)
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
                                 format};
    if (header->size != TD_DDS_SIZE || header->dimension < TD_DDS_1D ||
        header->dimension > TD_DDS_3D || !layout->width || !layout->height || !layout->depth ||
        layout->levels > TD_MOST_LEVELS || (volume && (cube || layout->layers > 1)))
        return td_error_create(TD_ERROR_INPUT, "the .dds header is damaged; write the file again");
    return NULL;
}

/* This source gives the channels in the order red, green, blue and alpha. */
struct picking_source {
    struct td_source base;
    struct td_source *input;
    struct dds_texel texel;
};

static struct td_error *read_picked(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    const struct picking_source *self = (struct picking_source *)source;
    const struct dds_texel *texel = &self->texel;
    uint64_t bytes = td_box_bytes(texel->stored, box);
    TD_AUTO_FREE char *stored = malloc(bytes);
    if (!stored)
        return td_error_no_memory();
    TD_TRY(td_source_read(self->input, plane, box, stored));
    size_t size = td_type_info(texel->stored.type)->bytes;
    char *out = buffer;
    for (uint64_t at = 0; at < bytes; at += size * texel->stored.channels)
        for (size_t i = 0; i < texel->picked; i++, out += size)
            memcpy(out, stored + at + texel->from[i] * size, size);
    return NULL;
}

static void destroy_picking(struct td_source *source)
{
    td_source_destroy(((struct picking_source *)source)->input);
    free(source);
}

/* Puts a picking source in the place of `*source`, which it then owns. */
static struct td_error *pick_channels(struct dds_texel texel, struct td_source **source)
{
    struct picking_source *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = (struct picking_source){
        {(*source)->layout, read_picked, .destroy = destroy_picking}, *source, texel};
    self->base.layout.format.channels = texel.picked;
    *source = &self->base;
    return NULL;
}

struct td_error *td_read_dds(struct td_array *dds)
{
    struct td_memory *file = dds->memory;
    struct td_dds_header header = {0};
    struct dds_texel texel = {0};
    struct td_layout layout;
    uint64_t header_bytes = 0;
    TD_TRY(read_header(dds, &header, &texel, &header_bytes));
    TD_TRY(describe(&header, texel.stored, &layout));

    /* The file keeps each face's levels together, so faces lie a whole mip chain apart. */
    uint32_t level = dds->wanted.level < layout.levels ? dds->wanted.level : 0;
    uint64_t start = 0, chain = 0;
    for (uint32_t i = 0; i < layout.levels; i++) {
        struct td_box box = td_level_part(&layout, i).box;
        start = i == level ? chain : start;
        chain = td_add(chain, td_box_bytes(layout.format, &box));
    }
    struct td_part part = td_level_part(&layout, level);
    TD_TRY(td_require_file_bytes(
        file, td_add(header_bytes, td_multiply(chain, (uint64_t)part.layers * part.faces))));
    layout = (struct td_layout){layout.shape,   part.box.width, part.box.height,
                                part.box.depth, layout.layers,  1,
                                layout.format};
    struct td_strides strides = td_strides_of(&layout, "", 0, 0);
    strides.offset = header_bytes + start;
    strides.image = layout.shape == TD_SHAPE_3D ? strides.image : chain;
    TD_TRY(td_source_strided(file, &layout, &strides, &dds->source));
    if (texel.picked)
        TD_TRY(pick_channels(texel, &dds->source));
    return td_array_of_level(dds, dds->source, 0);
}
