/* The readers of references on texdump's own files: whole, cut short and damaged. */
#include "cases.h"
#include "td_files.h"
#include "texels/files/array.h"

#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

struct file {
    const char *extension;
    struct texture texture;
    uint8_t *bytes;
    size_t size;
};

static struct file random_file(const char *extension)
{
    static const struct td_format formats[] = {{TD_TYPE_UINT8, 1},   {TD_TYPE_UINT8, 3},
                                               {TD_TYPE_FLOAT16, 4}, {TD_TYPE_FLOAT32, 3},
                                               {TD_TYPE_UINT32, 2},  {TD_TYPE_BC1_UNORM, 4}};
    struct td_layout layout = random_layout(TD_TYPE_UINT8, 12);
    bool dds = !strcmp(extension, ".dds"), hdr = !strcmp(extension, ".hdr");
    bool exact = dds || strstr(".exr .tif", extension);
    if (!exact)
        layout = (struct td_layout){TD_SHAPE_2D, layout.width, layout.height, 1, 0, 1, {0}};
    layout.format = formats[exact ? between(2, 4 + dds) : hdr ? 1 : between(0, 1)];
    struct file file = {extension, .texture = texture_create(&layout)};
    struct td_part parts[3];
    struct td_stats stats[3];
    struct td_mapping mapping;
    for (uint32_t level = 0; level < layout.levels; level++)
        parts[level] = td_level_part(&layout, level);

    char path[64];
    struct td_memory *memory;
    snprintf(path, sizeof path, P_tmpdir "/texdump-XXXXXX%s", extension);
    assert_int_equal(close(mkstemps(path, (int)strlen(extension))), 0);
    assert_ok(td_file_write(path, file.texture.source, parts, dds ? layout.levels : 1,
                            &(struct td_picture_options){0}, stats, &mapping));
    assert_ok(td_memory_over_file(path, &memory));
    file.size = memory->size;
    file.bytes = malloc(file.size);
    assert_ok(td_memory_read(memory, 0, 0, file.size, 1, file.bytes));
    td_memory_destroy(memory);
    unlink(path);
    return file;
}

/* Reads level 0 at whatever size the file claims, if that is small. */
static struct td_error *read_file(const struct file *file, const uint8_t *bytes, size_t size,
                                  bool check)
{
    uint8_t *copy = memcpy(malloc(size + !size), bytes, size);
    struct td_memory *memory;
    struct td_source *source = NULL;
    bool by_columns = false;
    assert_ok(td_memory_over_buffer(copy, size, &memory));
    struct td_array array = {.memory = memory};
    struct td_error *error = !strcmp(file->extension, ".dds")   ? td_read_dds(&array)
                             : !strcmp(file->extension, ".exr") ? td_read_exr(&array)
                             : !strcmp(file->extension, ".tif") ? td_read_tiff(&array)
                                                                : td_read_picture(&array);
    struct td_part part = td_level_part(&array.layout, 0);
    uint64_t length = td_part_bytes(array.layout.format, &part);
    if (!error && length < 1 << 20)
        error = td_array_view(&array, array.layout, "", &by_columns, &source);
    uint8_t *numbers = source ? malloc(length) : NULL;
    if (source)
        error = td_source_read_part(source, &part, numbers);
    /* The other types are lossy, or hold grey as colour. */
    if (check && !strstr(".bmp .jpg .hdr", file->extension)) {
        assert_int_equal(length, bytes_before(&file->texture.source->layout, 1));
        assert_memory_equal(numbers, file->texture.bytes, length);
    }
    free(numbers);
    td_source_destroy(source);
    td_array_release(&array);
    td_memory_destroy(memory);
    free(copy);
    return error;
}

/* So that the damage reaches the decoder. `original` gives the chunks' places. */
static void mend_checksums(const uint8_t *original, uint8_t *bytes, size_t size)
{
    for (size_t at = 8, length; at < size; at += length + 12) {
        length = original[at + 2] << 8 | original[at + 3];
        uint32_t sum = __builtin_bswap32(crc32(0, bytes + at + 4, length + 4));
        memcpy(bytes + at + 8 + length, &sum, sizeof sum);
    }
}

static void damage_is_refused_or_read_within_bounds(void **state)
{
    const char *extension = *state;
    bool png = !strcmp(extension, ".png");
    int refused = 0;
    for (int round = 0; round < 60; round++) {
        struct file file = random_file(extension);
        uint8_t *bytes = malloc(file.size);
        assert_ok(read_file(&file, file.bytes, file.size, true));
        for (int trial = 0; trial < 100; trial++) {
            /* Nothing reads the end of these. */
            if (trial < 10 && !strstr(".bmp .tga .tif .hdr", extension))
                assert_refused(read_file(&file, file.bytes, between(0, file.size - 1), false));
            memcpy(bytes, file.bytes, file.size);
            for (int changes = between(1, 3); changes--;)
                bytes[between(0, td_min(file.size, trial % 2 ? 148 : 500) - 1)] =
                    between(0, 1) ? between(0, 9) : random_bits();
            if (png)
                mend_checksums(file.bytes, bytes, file.size);
            struct td_error *error = read_file(&file, bytes, file.size, false);
            refused += error != NULL;
            if (error)
                assert_refused(error);
        }
        free(bytes);
        free(file.bytes);
        texture_destroy(&file.texture);
    }
    assert_in_range(refused, 100, 5999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".png"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".dds"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".exr"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".tif"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".bmp"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".tga"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".jpg"),
        cmocka_unit_test_prestate(damage_is_refused_or_read_within_bounds, ".hdr"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
