/* This file writes .dds files, which hold the stored bytes of every level, face and layer. */
#include "dds.h"

#include "arithmetic.h"
#include "td_sampler.h"
#include "td_target.h"
#include "texels/picture/grid.h"
#include "writers.h"

/* These are the DDS format's bits for `flags` and `caps`. */
enum {
    FLAGS_REQUIRED = 0x1007, /* caps, height, width and pixel format */
    FLAGS_PITCH = 0x8,
    FLAGS_LEVELS = 0x20000,
    FLAGS_LINEAR_SIZE = 0x80000,
    FLAGS_DEPTH = 0x800000,
    CAPS_COMPLEX = 0x8,
    CAPS_TEXTURE = 0x1000,
    CAPS_MIPMAP = 0x400000,
    DXGI_RGBA8_SRGB = 29, /* not a bit, but DXGI_FORMAT_R8G8B8A8_UNORM_SRGB */
};

/*
 * Each row gives the DXGI_FORMAT for 1 to 4 channels, or 0 where there is none. An encoded type has
 * a single entry. CUDA's uint8 serves as both UINT and UNORM, and viewers open only the latter.
 */
static const uint8_t dxgi_formats[TD_TYPE_COUNT][4] = {
    [TD_TYPE_UINT8] = {61, 49, 0, 28},   [TD_TYPE_INT8] = {64, 52, 0, 32},
    [TD_TYPE_UINT16] = {57, 36, 0, 12},  [TD_TYPE_INT16] = {59, 38, 0, 14},
    [TD_TYPE_UINT32] = {42, 17, 7, 3},   [TD_TYPE_INT32] = {43, 18, 8, 4},
    [TD_TYPE_FLOAT16] = {54, 34, 0, 10}, [TD_TYPE_FLOAT32] = {41, 16, 6, 2},
    [TD_TYPE_UNORM8] = {61, 49, 0, 28},  [TD_TYPE_SNORM8] = {63, 51, 0, 31},
    [TD_TYPE_UNORM16] = {56, 35, 0, 11}, [TD_TYPE_SNORM16] = {58, 37, 0, 13},
    [TD_TYPE_UNORM_1010102] = {24},      [TD_TYPE_BC1_UNORM] = {71},
    [TD_TYPE_BC1_SRGB] = {72},           [TD_TYPE_BC2_UNORM] = {74},
    [TD_TYPE_BC2_SRGB] = {75},           [TD_TYPE_BC3_UNORM] = {77},
    [TD_TYPE_BC3_SRGB] = {78},           [TD_TYPE_BC4_UNORM] = {80},
    [TD_TYPE_BC4_SNORM] = {81},          [TD_TYPE_BC5_UNORM] = {83},
    [TD_TYPE_BC5_SNORM] = {84},          [TD_TYPE_BC6H_UF16] = {95},
    [TD_TYPE_BC6H_SF16] = {96},          [TD_TYPE_BC7_UNORM] = {98},
    [TD_TYPE_BC7_SRGB] = {99},           [TD_TYPE_BOOL] = {62, 50, 0, 30},
};

struct td_format td_dds_format(uint32_t dxgi_format)
{
    if (dxgi_format == DXGI_RGBA8_SRGB)
        return (struct td_format){TD_TYPE_UINT8, 4};
    for (uint32_t type = 0; dxgi_format && type < TD_TYPE_COUNT; type++)
        for (uint32_t i = 0; i < 4; i++)
            if (dxgi_formats[type][i] == dxgi_format)
                return (struct td_format){type == TD_TYPE_BOOL ? TD_TYPE_UINT8 : type, i + 1};
    return (struct td_format){0};
}

/*
 * Chooses a format that says how the texture's sampler reads the bytes, where DXGI has one. It
 * returns 0 if no format holds the texels.
 */
static uint32_t dxgi_format_for(const struct td_source *source)
{
    static const uint8_t promoted[TD_TYPE_COUNT] = {[TD_TYPE_INT8] = TD_TYPE_SNORM8,
                                                    [TD_TYPE_UINT16] = TD_TYPE_UNORM16,
                                                    [TD_TYPE_INT16] = TD_TYPE_SNORM16};
    const struct td_description *texture = td_stored_description(source);
    uint32_t type = source->layout.format.type % TD_TYPE_COUNT;
    uint32_t channels = source->layout.format.channels;
    if (texture && texture->has_sampler && td_is_promoted(texture)) {
        bool srgb = texture->sampler.srgb;
        if (srgb && channels == 4 && (type == TD_TYPE_UINT8 || type == TD_TYPE_UNORM8))
            return DXGI_RGBA8_SRGB;
        /* In enum td_type, an sRGB type comes just after its linear type. */
        type = promoted[type] ? promoted[type] : type + (srgb && td_type_info(type + 1)->srgb);
    }
    if (td_is_encoded(type))
        return dxgi_formats[type][0];
    return channels <= 4 ? dxgi_formats[type][channels - 1] : 0;
}

/* An x or y slice of a volume is a 2D image, unless it is made of blocks. */
static struct td_box extent_of(struct td_format format, const struct td_part *part)
{
    struct td_images images = td_part_images(part);
    if (images.count > 1 || td_type_info(format.type)->block > 1)
        return part->box;
    return (struct td_box){0, 0, 0, images.width, images.height, 1};
}

static struct td_error *check_contents(const struct td_contents *contents)
{
    struct td_format format = contents->source->layout.format;
    if (!dxgi_format_for(contents->source))
        return td_error_create(TD_ERROR_INPUT, ".dds has no format for %s; write .npy or .raw",
                               td_format_name(format));
    const struct td_part *parts = contents->parts;
    struct td_box top = extent_of(format, parts);
    for (uint32_t i = 1; i < contents->count; i++) {
        struct td_box box = extent_of(format, &parts[i]);
        if (box.width != td_level_size(top.width, i) ||
            box.height != td_level_size(top.height, i) ||
            box.depth != td_level_size(top.depth, i) || parts[i].layers != parts->layers ||
            parts[i].faces != parts->faces)
            return td_error_create(TD_ERROR_INPUT,
                                   "each level in a .dds is half the one before, and these parts "
                                   "are not; choose one with --level");
    }
    return NULL;
}

static void describe_shape(const struct td_contents *contents, struct td_dds_header *header)
{
    const struct td_part *part = contents->parts;
    const uint32_t volume = TD_AXIS_X | TD_AXIS_Y | TD_AXIS_Z;
    if (header->depth > 1 || (part->axes & volume) == volume) {
        header->dimension = TD_DDS_3D;
        header->flags |= FLAGS_DEPTH;
        header->caps2 = TD_DDS_VOLUME;
    } else if (part->faces == 6 && header->width == header->height) {
        header->misc_flags = TD_DDS_CUBE;
        header->caps2 = TD_DDS_WHOLE_CUBE;
        header->array_size = part->layers;
    } else if (contents->source->layout.shape == TD_SHAPE_1D) {
        header->dimension = TD_DDS_1D;
    }
    if (contents->count > 1)
        header->caps |= CAPS_MIPMAP;
    if (contents->count > 1 || header->caps2)
        header->caps |= CAPS_COMPLEX;
}

static struct td_dds_header header_for(const struct td_contents *contents)
{
    struct td_format format = contents->source->layout.format;
    struct td_box top = extent_of(format, contents->parts);
    bool blocks = td_type_info(format.type)->block > 1;
    struct td_box pitched = {0, 0, 0, top.width, blocks ? top.height : 1, 1};
    struct td_dds_header header = {
        .magic = {'D', 'D', 'S', ' '},
        .size = TD_DDS_SIZE,
        .flags = FLAGS_REQUIRED | FLAGS_LEVELS | (blocks ? FLAGS_LINEAR_SIZE : FLAGS_PITCH),
        .height = top.height,
        .width = top.width,
        .pitch = td_min(td_box_bytes(format, &pitched), UINT32_MAX),
        .depth = top.depth,
        .levels = contents->count,
        .format_size = TD_DDS_PIXEL_FORMAT_SIZE,
        .format_flags = TD_DDS_HAS_CODE,
        .format_code = {'D', 'X', '1', '0'},
        .caps = CAPS_TEXTURE,
        .dxgi_format = dxgi_format_for(contents->source),
        .dimension = TD_DDS_2D,
        .array_size = contents->parts->layers * contents->parts->faces,
    };
    describe_shape(contents, &header);
    return header;
}

/* The file has each face's levels together, whereas a part has each level's faces together. */
struct level_writer {
    struct td_output *output;
    uint64_t start;       /* the offset of this level in the first face */
    uint64_t level_bytes; /* the size of this level in one face */
    uint64_t chain_bytes; /* the size of all the levels of one face */
};

static struct td_error *write_band(void *context, const struct td_band *band, const void *bytes)
{
    const struct level_writer *self = context;
    uint64_t face = band->offset / self->level_bytes;
    TD_TRY(td_output_seek(self->output, self->start + face * self->chain_bytes +
                                            band->offset % self->level_bytes));
    return td_output_write(self->output, bytes, band->bytes);
}

struct td_error *td_write_dds(struct td_output *output, const struct td_contents *contents)
{
    TD_TRY(check_contents(contents));
    struct td_format format = contents->source->layout.format;
    const struct td_part *parts = contents->parts;
    struct td_dds_header header = header_for(contents);
    struct level_writer writer = {.output = output, .start = sizeof header};
    for (uint32_t i = 0; i < contents->count; i++)
        writer.chain_bytes = td_add(writer.chain_bytes, td_box_bytes(format, &parts[i].box));
    TD_TRY(td_output_expect(
        output, td_multiply(writer.chain_bytes, (uint64_t)parts->layers * parts->faces)));
    TD_TRY(td_output_write(output, &header, sizeof header));
    for (uint32_t i = 0; i < contents->count; i++) {
        writer.level_bytes = td_box_bytes(format, &parts[i].box);
        struct td_pass pass = {.source = contents->source,
                               .part = &parts[i],
                               .drain = write_band,
                               .drain_context = &writer};
        TD_TRY(td_pass_run_with_stats(&pass, &contents->stats[i]));
        writer.start += writer.level_bytes;
    }
    return NULL;
}
