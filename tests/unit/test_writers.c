/* Pictures and files of random shapes, formats and options, mainly for the sanitizers to watch. */
#include "cases.h"
#include "cleanup.h"
#include "td_files.h"
#include "texels/picture/grid.h"

#include <stdio.h>

static uint32_t random_parts(const struct td_layout *layout, bool many, struct td_part *parts)
{
    parts[0] = random_part(layout);
    if (!many || between(0, 1))
        return 1;
    for (uint32_t level = 0; level < layout->levels; level++)
        parts[level] = td_level_part(layout, level);
    return layout->levels;
}

static struct td_picture_options random_options(struct td_format format)
{
    static const char *const letters[][2] = {
        {"r", "rrr"}, {"gr", "g"}, {"bgr", "b"}, {"bgra", "ga"}};
    struct td_picture_options options = {.low = -3, .high = 100};
    if (between(0, 1))
        options.channels = letters[between(0, format.channels - 1)][between(0, 1)];
    if (options.channels && !options.channels[1])
        options.colormap = td_colormap_name(between(0, 12));
    options.has_range = between(0, 3) == 0;
    options.keep_range = options.has_range && between(0, 1);
    options.fill = between(TD_FILL_AUTO, TD_FILL_VALUE);
    options.stretch = between(TD_STRETCH_AUTO, TD_STRETCH_PERCENT);
    options.percent = between(0, 100);
    options.exposure = between(0, 2);
    options.log = between(0, 3) == 0;
    options.srgb = between(0, 1);
    options.flip = between(0, 1);
    options.zoom = between(0, 3);
    return options;
}

/* Texels are white and gaps are not, so a lost or overlapped texel changes the count. */
static void each_texel_gets_pixels_of_its_own(void **state)
{
    (void)state;
    for (int round = 0; round < 1000; round++) {
        struct td_layout layout = random_layout(TD_TYPE_UINT8, 20);
        struct texture texture = texture_create(&layout);
        memset(texture.bytes, 255, texture.memory->size);
        struct td_part parts[3];
        struct td_stats stats[3];
        uint32_t count = random_parts(&layout, true, parts);
        struct td_picture_options options = {.flip = round % 2, .zoom = between(1, 3)};
        struct td_picture *picture;
        assert_ok(td_picture_create(texture.source, parts, count, &options, stats, &picture));
        uint64_t white = 0, texels = 0;
        size_t size = (size_t)picture->width * picture->height * picture->channels;
        for (size_t at = 0; at < size; at += picture->channels)
            white += picture->pixels[at] == 255;
        for (uint32_t i = 0; i < count; i++)
            texels += td_part_texels(&parts[i]);
        assert_int_equal(white, texels * options.zoom * options.zoom);
        memset(picture->pixels, 0, size);
        td_picture_destroy(picture);
        texture_destroy(&texture);
    }
}

static void grids_are_within_the_limit_or_refused(void **state)
{
    (void)state;
    for (int round = 0; round < 20000; round++) {
        uint32_t sizes[5];
        for (size_t i = 0; i < TD_COUNT(sizes); i++)
            sizes[i] = between(0, 1) ? between(0, 3) : 1U << between(0, 31);
        struct td_part part = {
            .layers = sizes[0], .faces = 1, .box = {0, 0, 0, sizes[1], sizes[2], sizes[3]}};
        double zoom = sizes[4] ? sizes[4] : 1;
        double pixels = zoom * zoom * sizes[0] * sizes[1] * sizes[2] * sizes[3];
        struct td_grid grid;
        struct td_error *error = td_grid_lay_out(&part, 1, sizes[4], &grid);
        if (error) {
            assert_true(pixels == 0 || pixels * 2 > TD_MAX_PIXELS);
            assert_refused(error);
        } else {
            assert_in_range((uint64_t)grid.width * grid.height, (uint64_t)pixels, TD_MAX_PIXELS);
        }
    }
}

/* Returns whether the file was written. */
static bool write_random_file(const char *path, const struct td_file_type *type, uint32_t longest)
{
    struct td_layout layout =
        random_layout(type->stored ? TD_TYPE_COUNT - 1 : TD_TYPE_FLOAT64, longest);
    struct texture texture = texture_create(&layout);
    struct td_part parts[3];
    struct td_stats stats[3];
    struct td_mapping mapping;
    uint32_t count = random_parts(&layout, type->many_levels, parts);
    struct td_picture_options options = random_options(layout.format);
    struct td_error *error =
        td_file_write(path, texture.source, parts, count, &options, stats, &mapping);
    texture_destroy(&texture);
    if (error) {
        assert_non_null(strstr(error->message, "; write ."));
        assert_refused(error);
        return false;
    }
    assert_int_equal(stats[0].texels, td_part_texels(parts));
    assert_int_equal(mapping.scaling != TD_SCALING_EXACT, type->picture);
    return true;
}

static void each_type_is_written_or_names_another(void **state)
{
    (void)state;
    const struct td_file_type *type;
    for (uint32_t index = 0; (type = td_file_type_at(index)); index++) {
        char folder[] = P_tmpdir "/texdump-XXXXXX", path[64];
        assert_non_null(mkdtemp(folder));
        snprintf(path, sizeof path, "%s/a%s", folder, type->extension);
        int files = 0;
        for (int round = 0; round < 120; round++) {
            bool written = write_random_file(path, type, round % 30 ? 16 : 150);
            assert_int_equal(unlink(path) == 0, written);
            files += written;
        }
        assert_true(files > 20);
        assert_int_equal(rmdir(folder), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_texel_gets_pixels_of_its_own),
        cmocka_unit_test(grids_are_within_the_limit_or_refused),
        cmocka_unit_test(each_type_is_written_or_names_another),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
