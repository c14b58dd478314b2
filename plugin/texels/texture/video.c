#include "video.h"

#include "arithmetic.h"
#include "cleanup.h"

#include <inttypes.h>

/* ITU-R BT.601 and its successors define these levels for 8-bit video of limited range. */
enum {
    LUMA_BLACK = 16,
    LUMA_SPAN = 219,
    CHROMA_ZERO = 128,
    CHROMA_SPAN = 224,
};

/* A 16-bit value is this many times the 8-bit one. */
enum {
    WIDE_LIMITED_SCALE = 256, /* a shift by 8 bits */
    WIDE_FULL_SCALE = 257,    /* 65535 / 255 */
};

/*
 * This says where Y, U or V lies. The offset and the step count numbers within a row of the plane.
 */
struct component {
    uint8_t plane, offset, step;
};

struct packing {
    uint8_t planes;
    struct component y_u_v[3];
};

static const struct packing planar = {3, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}};
static const struct packing semi_planar = {2, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}};
static const struct packing yuyv = {1, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}};
static const struct packing uyvy = {1, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}};

/* One U and V serve `across` by `down` texels. */
static const struct video {
    const struct packing *packing;
    uint8_t across, down;
} videos[TD_TYPE_COUNT] = {
    [TD_TYPE_NV12] = {&semi_planar, 2, 2}, [TD_TYPE_P010] = {&semi_planar, 2, 2},
    [TD_TYPE_P016] = {&semi_planar, 2, 2}, [TD_TYPE_NV16] = {&semi_planar, 2, 1},
    [TD_TYPE_P210] = {&semi_planar, 2, 1}, [TD_TYPE_P216] = {&semi_planar, 2, 1},
    [TD_TYPE_NV24] = {&semi_planar, 1, 1}, [TD_TYPE_P416] = {&semi_planar, 1, 1},
    [TD_TYPE_I420] = {&planar, 2, 2},      [TD_TYPE_I444] = {&planar, 1, 1},
    [TD_TYPE_S416] = {&planar, 1, 1},      [TD_TYPE_YUYV] = {&yuyv, 2, 1},
    [TD_TYPE_UYVY] = {&uyvy, 2, 1},
};

struct td_format td_video_values(uint32_t type)
{
    return (struct td_format){td_type_info(type)->bytes == 1 ? TD_TYPE_UINT8 : TD_TYPE_UINT16, 3};
}

/* Component 0, Y, is at full size. */
static struct td_layout component_layout(uint32_t type, struct td_layout frame, uint32_t component)
{
    frame.format = (struct td_format){td_video_values(type).type, 1};
    frame.width = td_divide_up(frame.width, component ? videos[type].across : 1);
    frame.height = td_divide_up(frame.height, component ? videos[type].down : 1);
    return frame;
}

/* A plane's texel is one step of the last component that lies in it. */
static struct td_layout plane_layout(uint32_t type, struct td_layout frame, uint32_t plane)
{
    const struct component *components = videos[type].packing->y_u_v;
    uint32_t last = 2;
    while (last && components[last].plane != plane)
        last--;
    frame = component_layout(type, frame, last);
    frame.format.channels = components[last].step;
    return frame;
}

uint64_t td_video_row_bytes(uint32_t type, uint32_t width)
{
    struct td_layout plane = plane_layout(type, (struct td_layout){.width = width}, 0);
    return td_row_bytes(plane.format, plane.width);
}

uint32_t td_video_height(uint32_t type, uint32_t rows)
{
    uint64_t shared = (uint64_t)videos[type].across * videos[type].down;
    return videos[type].packing->planes == 1 ? rows : rows * shared / (shared + 2);
}

/* Each plane follows the last row of the one before, with rows in proportion to the first's. */
static struct td_strides plane_strides(const struct td_texture *texture, uint32_t plane)
{
    struct td_strides strides = {0};
    bool tight = texture->strides.y == td_video_row_bytes(texture->video, texture->layout.width);
    for (uint32_t i = 0; i <= plane; i++) {
        struct td_layout layout = plane_layout(texture->video, texture->layout, i);
        uint64_t offset = td_add(strides.offset, strides.image), pitch = texture->strides.y;
        if (i)
            pitch = td_multiply(pitch, layout.format.channels) / videos[texture->video].across;
        strides = td_strides_of(&layout, "", tight ? 0 : pitch, 0);
        strides.offset = offset;
    }
    return strides;
}

uint64_t td_video_reach(const struct td_texture *texture)
{
    uint32_t last = videos[texture->video].packing->planes - 1;
    struct td_layout layout = plane_layout(texture->video, texture->layout, last);
    struct td_strides strides = plane_strides(texture, last);
    return td_strides_reach(&layout, &strides);
}

#define FRAME_OF(source, member)                                                                   \
    ((struct td_frame *)((char *)(source)-offsetof(struct td_frame, member)))

static struct td_error *read_values(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    const struct td_frame *self = FRAME_OF(source, values);
    size_t size = td_type_info(self->type)->bytes;
    TD_AUTO_FREE char *numbers = malloc(td_box_bytes(source->layout.format, box) / 3);
    if (!numbers)
        return td_error_no_memory();
    for (size_t c = 0; c < 3; c++) {
        uint32_t across = c ? videos[self->type].across : 1, down = c ? videos[self->type].down : 1;
        struct td_box part = {box->x / across, box->y / down, 0, 0, 0, 1};
        part.width = (box->x + box->width - 1) / across + 1 - part.x;
        part.height = (box->y + box->height - 1) / down + 1 - part.y;
        TD_TRY(td_source_read(self->components[c], plane, &part, numbers));
        char *out = (char *)buffer + c * size;
        for (size_t y = box->y; y - box->y < box->height; y++) {
            const char *row = numbers + (y / down - part.y) * part.width * size;
            for (size_t x = box->x; x - box->x < box->width; x++, out += 3 * size) {
                const char *number = row + ((x >> (across - 1)) - part.x) * size;
                out[0] = number[0];
                out[size - 1] = number[size - 1];
            }
        }
    }
    return NULL;
}

static uint8_t to_level(float value)
{
    return (uint8_t)(value < 0 ? 0 : value > 255 ? 255 : value + 0.5F);
}

static struct td_error *read_colours(struct td_source *source, const struct td_plane *plane,
                                     const struct td_box *box, void *buffer)
{
    /* These are the shares of red and blue in Y, in ITU-R BT.601, BT.709 and BT.2020. */
    static const float shares[][2] = {{0.299F, 0.114F}, {0.2126F, 0.0722F}, {0.2627F, 0.0593F}};
    struct td_frame *self = FRAME_OF(source, colours);
    /* enum td_matrix lists each standard twice: with limited range, and then with full range. */
    uint32_t matrix = td_max(self->matrix, TD_MATRIX_BT601) - TD_MATRIX_BT601;
    float red = shares[matrix / 2 % 3][0], blue = shares[matrix / 2 % 3][1];
    bool full = matrix % 2, wide = td_type_info(self->type)->bytes == 2;
    float unit = wide ? WIDE_LIMITED_SCALE : 1, top = wide ? WIDE_FULL_SCALE : 1;
    float luma = full ? 1 / top : 255 / (LUMA_SPAN * unit),
          chroma = full ? 1 / top : 255 / (CHROMA_SPAN * unit);
    float black = full ? 0 : LUMA_BLACK * unit;

    TD_AUTO_FREE void *values = malloc(td_box_bytes(self->values.layout.format, box));
    if (!values)
        return td_error_no_memory();
    TD_TRY(td_source_read(&self->values, plane, box, values));
    uint8_t *out = buffer;
    for (size_t i = 0, count = td_box_bytes(source->layout.format, box); i < count; i += 3) {
        float yuv[3];
        for (size_t c = 0; c < 3; c++)
            yuv[c] = (float)(wide ? ((uint16_t *)values)[i + c] : ((uint8_t *)values)[i + c]);
        float y = yuv[0] > black ? (yuv[0] - black) * luma : 0;
        float b = (yuv[1] - CHROMA_ZERO * unit) * chroma * 2 * (1 - blue);
        float r = (yuv[2] - CHROMA_ZERO * unit) * chroma * 2 * (1 - red);
        out[i] = to_level(y + r);
        out[i + 1] = to_level(y - (red * r + blue * b) / (1 - red - blue));
        out[i + 2] = to_level(y + b);
    }
    return NULL;
}

static struct td_error *read_bytes(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    const struct td_frame *self = FRAME_OF(source, bytes);
    uint64_t at = box->x, left = box->width;
    (void)plane;
    for (struct td_memory *const *memory = self->packed; left; memory++) {
        uint64_t skipped = td_min(at, (*memory)->size);
        uint64_t length = td_min(left, (*memory)->size - skipped);
        TD_TRY(td_memory_read(*memory, skipped, 0, length, 1, (char *)buffer + box->width - left));
        at -= skipped;
        left -= length;
    }
    return NULL;
}

/* Builds the frame's sources, once its planes are open. */
static struct td_error *assemble(struct td_frame *self, struct td_layout layout)
{
    const struct packing *packing = videos[self->type].packing;
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < packing->planes; i++) {
        struct td_layout expected = plane_layout(self->type, layout, i);
        if (memcmp(&expected, &self->planes[i]->layout, sizeof expected) != 0)
            return td_error_create(TD_ERROR_DRIVER,
                                   "plane %u is not what %s should have; give the plane itself "
                                   "(cuArrayGetPlane)",
                                   i, td_type_info(self->type)->name);
        TD_TRY(td_memory_over_source(self->planes[i], 0, &self->packed[i]));
        bytes = td_add(bytes, self->packed[i]->size);
    }
    if (bytes > UINT32_MAX)
        return td_error_create(TD_ERROR_INPUT, "a video frame must be smaller than 4 GiB");
    for (uint32_t c = 0; c < 3; c++) {
        struct component where = packing->y_u_v[c];
        struct td_layout numbers = component_layout(self->type, layout, c);
        struct td_strides strides = td_strides_of(&self->planes[where.plane]->layout, "", 0, 0);
        strides.offset = where.offset * strides.channel;
        strides.x = where.step * strides.channel;
        TD_TRY(
            td_source_strided(self->packed[where.plane], &numbers, &strides, &self->components[c]));
    }
    self->values = self->colours = (struct td_source){.layout = layout, .read = read_values};
    self->values.layout.format = td_video_values(self->type);
    self->colours.layout.format = (struct td_format){TD_TYPE_UINT8, 3};
    self->colours.read = read_colours;
    self->bytes = (struct td_source){.layout = {TD_SHAPE_1D, bytes, 1, 1, 0, 1, {TD_TYPE_UINT8, 1}},
                                     .read = read_bytes};
    return NULL;
}

/* Replaces `*frame` with an empty one. It returns false if there is no memory for that. */
static bool replace_frame(uint32_t type, uint32_t matrix, struct td_frame **frame)
{
    td_frame_destroy(*frame);
    if ((*frame = malloc(sizeof **frame)))
        **frame = (struct td_frame){.type = type, .matrix = matrix};
    return *frame;
}

struct td_error *td_frame_of_array(struct td_target *target, const struct td_description *array,
                                   uint32_t matrix, struct td_frame **frame)
{
    if (!replace_frame(array->stored.format.type, matrix, frame))
        return td_error_no_memory();
    for (uint32_t i = 0; i < videos[(*frame)->type].packing->planes; i++) {
        struct td_description plane = {
            .handle = array->planes[i], .context = array->context, .object = TD_OBJECT_ARRAY};
        if (!plane.handle)
            return td_error_create(TD_ERROR_DRIVER, "the driver gives no plane %u of this array",
                                   i);
        TD_TRY(td_target_describe(target, &plane));
        TD_TRY(td_open_stored(target, &plane, &(*frame)->planes[i]));
    }
    return assemble(*frame, array->stored);
}

struct td_error *td_frame_in_memory(struct td_memory *memory, const struct td_texture *texture,
                                    struct td_frame **frame)
{
    uint64_t reach = td_video_reach(texture);
    if (reach > memory->size) /* No --region would help, as the planes are opened whole. */
        return td_error_create(TD_ERROR_INPUT,
                               "the frame's planes reach byte %" PRIu64
                               ", but the memory ends at %" PRIu64 "; correct --size or --pitch",
                               reach, memory->size);
    if (!replace_frame(texture->video, texture->selection.matrix, frame))
        return td_error_no_memory();
    for (uint32_t i = 0; i < videos[texture->video].packing->planes; i++) {
        struct td_layout layout = plane_layout(texture->video, texture->layout, i);
        struct td_strides strides = plane_strides(texture, i);
        TD_TRY(td_source_strided(memory, &layout, &strides, &(*frame)->planes[i]));
    }
    return assemble(*frame, texture->layout);
}

void td_frame_destroy(struct td_frame *frame)
{
    for (size_t i = 0; frame && i < TD_MOST_PLANES; i++) {
        td_source_destroy(frame->components[i]);
        td_memory_destroy(frame->packed[i]);
        td_source_destroy(frame->planes[i]);
    }
    free(frame);
}
