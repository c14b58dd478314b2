/* Properties of the layout arithmetic: sizes, bands, and sources and memories over each other. */
#include "bands.h"
#include "cases.h"

__extension__ typedef unsigned __int128 wide;

static uint64_t saturated(wide value)
{
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

/* Zero, small, or close to a power of two up to 2^bits. */
static uint64_t awkward(unsigned bits)
{
    if (between(0, 2) == 0)
        return between(0, 5);
    return (UINT64_MAX >> (64 - (between(0, 1) ? bits : between(2, bits)))) - between(0, 2);
}

static wide blocks(uint32_t texels, struct td_format format)
{
    uint32_t block = td_type_info(format.type)->block;
    return ((wide)texels + block - 1) / block;
}

static void sizes_saturate(void **state)
{
    (void)state;
    for (int round = 0; round < 100000; round++) {
        struct td_format format = random_format(TD_TYPE_COUNT - 1);
        struct td_part part = {.layers = awkward(32), .faces = between(1, 6)};
        part.box.width = awkward(32);
        part.box.height = awkward(32);
        part.box.depth = awkward(32);
        wide box = blocks(part.box.width, format) * blocks(part.box.height, format) *
                   part.box.depth * td_format_bytes(format);
        assert_int_equal(td_box_bytes(format, &part.box), saturated(box));
        assert_int_equal(td_part_bytes(format, &part),
                         saturated((wide)saturated(box) * part.layers * part.faces));
    }
}

static void bands_make_up_the_part_in_order(void **state)
{
    (void)state;
    for (int round = 0; round < 1500; round++) {
        struct td_layout layout = random_layout(TD_TYPE_COUNT - 1, 24);
        struct td_part part = random_part(&layout);
        struct texture texture = texture_create(&layout);
        uint8_t *expected = read_part(texture.source, &part);
        uint8_t buffer[4096];
        uint64_t limit = between(td_format_bytes(layout.format), between(0, 1) ? 64 : 4096);
        uint64_t offset = 0;
        struct td_bands bands = td_bands_begin(layout.format, &part, limit);
        for (struct td_band band; td_bands_next(&bands, &band); offset += band.bytes) {
            assert_int_equal(band.offset, offset);
            assert_in_range(band.bytes, 1, limit);
            assert_ok(td_source_read(texture.source, &band.plane, &band.box, buffer));
            assert_memory_equal(buffer, expected + offset, band.bytes);
        }
        assert_int_equal(offset, td_part_bytes(layout.format, &part));
        free(expected);
        texture_destroy(&texture);
    }
}

static void bands_of_empty_and_huge_parts_stay_bounded(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        struct td_format format = random_format(TD_TYPE_COUNT - 1);
        struct td_part part = {.layers = awkward(32), .faces = between(0, 6)};
        part.box.width = awkward(32);
        part.box.height = awkward(32);
        part.box.depth = awkward(32);
        struct td_bands bands = td_bands_begin(format, &part, TD_BAND_BYTES);
        struct td_band band;
        int count = 0;
        for (; count < 4 && td_bands_next(&bands, &band); count++) {
            assert_in_range(band.bytes, 1, TD_BAND_BYTES);
            assert_true((uint64_t)band.box.x + band.box.width <= part.box.width);
            assert_true((uint64_t)band.box.y + band.box.height <= part.box.height);
            assert_true((uint64_t)band.box.z + band.box.depth <= part.box.depth);
        }
        assert_int_equal(count == 0, td_part_texels(&part) == 0);
    }
}

struct arrangement {
    struct td_layout layout;
    uint64_t pitch;
    bool planar;
};

/* Where byte `index` of the tightly packed part lies in memory, worked out the slow way. */
static wide place_of(const struct arrangement *how, const struct td_part *part, uint64_t index)
{
    struct td_format format = how->layout.format;
    struct td_part whole = td_level_part(&how->layout, part->level);
    uint64_t texel_bytes = td_format_bytes(format);
    uint64_t unit = how->planar ? texel_bytes / format.channels : texel_bytes;
    const wide counts[] = {blocks(part->box.width, format), blocks(part->box.height, format),
                           part->box.depth, part->faces, part->layers};
    wide at[] = {blocks(part->box.x, format), blocks(part->box.y, format), part->box.z,
                 part->first_face, part->first_layer};
    wide rest = index / texel_bytes;
    for (size_t axis = 0; axis < TD_COUNT(at); rest /= counts[axis++])
        at[axis] += rest % counts[axis];
    wide image = ((wide)(index % texel_bytes / unit) * whole.layers + at[4]) * whole.faces + at[3];
    wide row = (image * whole.box.depth + at[2]) * blocks(whole.box.height, format) + at[1];
    wide pitch = how->pitch ? how->pitch : blocks(whole.box.width, format) * unit;
    return bytes_before(&how->layout, part->level) + saturated(row) * pitch + at[0] * unit +
           index % unit;
}

/* The read gives the right bytes if all of them exist, and is refused otherwise. */
static bool check_read(const struct arrangement *how, const struct td_part *part, uint64_t size)
{
    struct texture texture = texture_over(&how->layout, size, how->pitch, how->planar);
    uint64_t bytes = td_part_bytes(how->layout.format, part);
    uint8_t *found = malloc(bytes);
    bool exists = place_of(how, part, bytes - 1) < size;
    struct td_error *error = td_source_read_part(texture.source, part, found);
    if (exists)
        assert_ok(error);
    else
        assert_refused(error);
    for (uint64_t i = 0; exists && i < bytes; i++)
        assert_int_equal(found[i], texture.bytes[(size_t)place_of(how, part, i)]);
    free(found);
    texture_destroy(&texture);
    return exists;
}

static void sources_find_each_byte_or_refuse(void **state)
{
    (void)state;
    int read = 0;
    for (int round = 0; round < 3000; round++) {
        struct arrangement how = {.planar = between(0, 3) == 0};
        how.layout = random_layout(how.planar ? TD_TYPE_FLOAT64 : TD_TYPE_COUNT - 1, 11);
        if (between(0, 1))
            how.pitch = between(0, 3) ? between(1, 400) : awkward(64);
        if (how.pitch || how.planar)
            how.layout.levels = 1;
        struct td_part part = random_part(&how.layout);
        wide last = place_of(&how, &part, td_part_bytes(how.layout.format, &part) - 1);
        read += check_read(&how, &part, td_min(saturated(last), 1 << 19) + (between(0, 3) != 0));
    }
    assert_in_range(read, 1500, 2500);
}

static void far_corners_of_huge_layouts_do_not_wrap_round(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        struct arrangement how = {.layout = {.shape = TD_SHAPE_3D, .levels = 1}};
        struct td_layout *layout = &how.layout;
        layout->format = random_format(TD_TYPE_FLOAT64);
        layout->width = td_max(awkward(32), 1);
        layout->height = td_max(awkward(32), 1);
        layout->depth = td_max(awkward(32), 1);
        how.pitch = between(0, 1) ? awkward(64) + between(0, 1) : 0;
        how.planar = between(0, 1);
        struct td_part part = td_level_part(layout, 0);
        part.box = (struct td_box){0, 0, 0, 1, 1, 1};
        part.box.x = between(0, 1) * (layout->width - 1);
        part.box.y = between(0, 1) * (layout->height - 1);
        part.box.z = between(0, 1) * (layout->depth - 1);
        check_read(&how, &part, 512);
    }
}

static void zero_sizes_and_boxes_outside_are_refused(void **state)
{
    (void)state;
    const struct td_layout layout = {TD_SHAPE_2D, 8, 8, 1, 0, 1, {TD_TYPE_UINT8, 1}};
    struct texture texture = texture_create(&layout);
    const struct td_box boxes[] = {{0, 0, 0, 0, 1, 1},          {0, 0, 0, 1, 0, 1},
                                   {0, 0, 0, 1, 1, 0},          {7, 0, 0, 2, 1, 1},
                                   {UINT32_MAX, 0, 0, 2, 1, 1}, {0, 2, 0, 1, UINT32_MAX, 1},
                                   {0, 0, 1, 1, 1, 1}};
    uint8_t byte;
    for (size_t i = 0; i < TD_COUNT(boxes); i++)
        assert_refused(td_source_read(texture.source, &(struct td_plane){0}, &boxes[i], &byte));
    const struct td_plane planes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {UINT32_MAX, 0, 0}};
    const struct td_box texel = {0, 0, 0, 1, 1, 1};
    for (size_t i = 0; i < TD_COUNT(planes); i++)
        assert_refused(td_source_read(texture.source, &planes[i], &texel, &byte));
    for (size_t i = 0; i < 5; i++) {
        struct td_layout empty = layout;
        uint32_t *sizes[] = {&empty.width, &empty.height, &empty.depth, &empty.levels,
                             &empty.format.channels};
        *sizes[i] = 0;
        struct td_source *source;
        assert_refused(td_source_over_memory(texture.memory, &empty, &source));
    }
    texture_destroy(&texture);
}

static void check_gather(struct td_memory *memory, const uint8_t *expected)
{
    uint8_t found[5 * 300];
    uint64_t offset = between(0, 7) ? between(0, memory->size) : awkward(64);
    uint64_t pitch = between(0, 7) ? between(0, memory->size / 4) : awkward(64);
    uint64_t row_bytes = between(0, td_min(memory->size, 300)), rows = between(0, 5);
    struct td_error *error = td_memory_read(memory, offset, pitch, row_bytes, rows, found);
    if (offset + (rows ? (wide)pitch * (rows - 1) + row_bytes : 0) > memory->size) {
        assert_refused(error);
        return;
    }
    assert_ok(error);
    for (uint64_t row = 0; row < rows; row++)
        assert_memory_equal(found + row * row_bytes, expected + offset + row * pitch, row_bytes);
}

static void memory_over_a_source_gives_its_level_back(void **state)
{
    (void)state;
    /* Rows and slices larger than the window that such a memory reads through. */
    const struct td_layout large[] = {
        {TD_SHAPE_2D, 400001, 3, 1, 0, 1, {TD_TYPE_UINT8, 3}},
        {TD_SHAPE_2D, 300001, 6, 1, 0, 1, {TD_TYPE_BC7_UNORM, 4}},
        {TD_SHAPE_3D, 700, 701, 2, 0, 1, {TD_TYPE_UINT16, 3}},
    };
    for (size_t round = 0; round < 400; round++) {
        struct td_layout layout =
            round < TD_COUNT(large) ? large[round] : random_layout(TD_TYPE_COUNT - 1, 30);
        struct texture texture = texture_create(&layout);
        uint32_t level = between(0, layout.levels - 1);
        const uint8_t *expected = texture.bytes + bytes_before(&layout, level);
        struct td_memory *memory;
        assert_ok(td_memory_over_source(texture.source, level, &memory));
        assert_int_equal(expected + memory->size, texture.bytes + bytes_before(&layout, level + 1));
        check_gather(memory, expected);
        uint8_t *found = malloc(memory->size);
        assert_ok(td_memory_read(memory, 0, 0, memory->size, 1, found));
        assert_memory_equal(found, expected, memory->size);
        for (int read = 0; read < 40; read++)
            check_gather(memory, expected);
        free(found);
        td_memory_destroy(memory);
        texture_destroy(&texture);
    }
}

struct counting {
    struct td_source base;
    uint64_t reads, bytes;
};

static struct td_error *count_read(struct td_source *source, const struct td_plane *plane,
                                   const struct td_box *box, void *buffer)
{
    struct counting *self = (struct counting *)source;
    (void)plane;
    memset(buffer, 0, td_box_bytes(source->layout.format, box));
    self->reads++;
    self->bytes += td_box_bytes(source->layout.format, box);
    return NULL;
}

static void a_sample_reads_little_and_a_stream_seldom(void **state)
{
    (void)state;
    struct counting source = {
        .base = {.layout = {TD_SHAPE_2D, 4096, 4096, 1, 0, 1, {TD_TYPE_UINT8, 1}},
                 .read = count_read}};
    struct td_memory *memory;
    uint8_t buffer[8192];
    assert_ok(td_memory_over_source(&source.base, 0, &memory));
    for (uint64_t quarter = 0; quarter < 4; quarter++)
        assert_ok(td_memory_read(memory, (quarter << 22) + 100, 0, sizeof buffer, 1, buffer));
    assert_int_equal(source.bytes, 4 * 3 * 4096);
    for (uint64_t at = 0; at < memory->size; at += sizeof buffer)
        assert_ok(td_memory_read(memory, at, 0, sizeof buffer, 1, buffer));
    assert_in_range(source.reads, 16, 32);
    td_memory_destroy(memory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_saturate),
        cmocka_unit_test(bands_make_up_the_part_in_order),
        cmocka_unit_test(bands_of_empty_and_huge_parts_stay_bounded),
        cmocka_unit_test(sources_find_each_byte_or_refuse),
        cmocka_unit_test(far_corners_of_huge_layouts_do_not_wrap_round),
        cmocka_unit_test(zero_sizes_and_boxes_outside_are_refused),
        cmocka_unit_test(memory_over_a_source_gives_its_level_back),
        cmocka_unit_test(a_sample_reads_little_and_a_stream_seldom),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
