/* The .npy reader on seeded random files: whole, cut short and damaged. */
#include "cases.h"
#include "texels/files/array.h"

#include <stdio.h>

enum {
    AXES = 6,
    HEADER = 256
};

struct file {
    struct td_layout layout;
    uint64_t shape[AXES]; /* layer, face, z, y, x, channel */
    uint32_t item_bytes;
    bool big_endian;
    bool fortran_order;
    uint8_t *bytes;
    size_t size;
};

static struct file random_file(void)
{
    static const char *const types[] = {"b1", "u1", "i1", "u2", "i2", "f2",
                                        "u4", "i4", "f4", "u8", "i8", "f8"};
    const char *type = types[between(0, TD_COUNT(types) - 1)];
    struct td_layout layout = random_layout(TD_TYPE_UINT8, 9);
    layout.levels = 1;
    struct td_part whole = td_level_part(&layout, 0);
    struct file file = {.layout = layout,
                        .shape = {whole.layers, whole.faces, layout.depth, layout.height,
                                  layout.width, layout.format.channels},
                        .item_bytes = type[1] - '0'};
    file.big_endian = between(0, 1);
    file.fortran_order = between(0, 1);
    file.size = HEADER + td_part_bytes(layout.format, &whole) * file.item_bytes;
    file.bytes = random_bytes(file.size);

    uint8_t version = between(1, 3);
    size_t start = version == 1 ? 10 : 12;
    const uint8_t prefix[12] = {0x93, 'N', 'U', 'M', 'P', 'Y', version, 0, HEADER - start};
    char *text = (char *)file.bytes;
    memcpy(text, prefix, start);
    size_t end =
        start + sprintf(text + start, "{'descr': '%c%s', 'fortran_order': %s, 'shape': (",
                        file.big_endian ? '>' : '<', type, file.fortran_order ? "True" : "False");
    for (int axis = 0; axis < AXES; axis++)
        end += sprintf(text + end, "%u, ", (unsigned)file.shape[axis]);
    end += sprintf(text + end, "), }");
    memset(text + end, ' ', HEADER - end);
    return file;
}

static void check_number(const struct file *file, const uint64_t *index, const uint8_t *number)
{
    uint64_t position = 0;
    for (int i = 0; i < AXES; i++) {
        int axis = file->fortran_order ? AXES - 1 - i : i;
        position = position * file->shape[axis] + index[axis];
    }
    const uint8_t *stored = file->bytes + HEADER + position * file->item_bytes;
    for (uint32_t i = 0; i < file->item_bytes; i++)
        assert_int_equal(number[i], stored[file->big_endian ? file->item_bytes - 1 - i : i]);
}

static void check_part(const struct file *file, const struct td_part *part, const uint8_t *numbers)
{
    const struct td_box *box = &part->box;
    const uint64_t first[AXES] = {part->first_layer, part->first_face, box->z, box->y, box->x, 0};
    const uint64_t count[AXES] = {part->layers, part->faces, box->depth,
                                  box->height,  box->width,  file->shape[AXES - 1]};
    for (uint64_t n = 0; n < td_part_texels(part) * count[AXES - 1]; n++) {
        uint64_t index[AXES];
        uint64_t rest = n;
        for (int axis = AXES; axis--; rest /= count[axis])
            index[axis] = first[axis] + rest % count[axis];
        check_number(file, index, numbers + n * file->item_bytes);
    }
}

/* Reads a random part from a copy of exactly `size` bytes, so that the sanitizer sees overruns. */
static struct td_error *read_file(const struct file *file, size_t size, bool check)
{
    uint8_t *copy = memcpy(malloc(size + !size), file->bytes, size);
    struct td_memory *memory;
    struct td_source *source = NULL;
    bool by_columns = false;
    assert_ok(td_memory_over_buffer(copy, size, &memory));
    struct td_array npy = {.memory = memory};
    struct td_error *error = td_read_npy(&npy);
    if (!error)
        error = td_array_view(&npy, file->layout, "", &by_columns, &source);
    if (!error && !source)
        error = td_error_create(TD_ERROR_INPUT, "another shape");
    if (!error) {
        struct td_part part = random_part(&file->layout);
        uint8_t *numbers = read_part(source, &part);
        if (check)
            check_part(file, &part, numbers);
        free(numbers);
    }
    td_source_destroy(source);
    td_memory_destroy(memory);
    free(copy);
    return error;
}

static void any_part_reads_as_stored(void **state)
{
    (void)state;
    for (int round = 0; round < 3000; round++) {
        struct file file = random_file();
        assert_ok(read_file(&file, file.size, true));
        free(file.bytes);
    }
}

static void a_file_cut_short_is_refused(void **state)
{
    (void)state;
    for (int round = 0; round < 3000; round++) {
        struct file file = random_file();
        assert_refused(read_file(&file, between(0, round % 2 ? HEADER : file.size - 1), false));
        free(file.bytes);
    }
}

static void a_damaged_header_is_refused_or_read_within_the_file(void **state)
{
    static const char likely[] = "0123456789(){}[],:'\" <>|LTFfiub\n";
    (void)state;
    int refused = 0;
    for (int round = 0; round < 20000; round++) {
        struct file file = random_file();
        for (int changes = between(1, 3); changes--;)
            file.bytes[between(0, 100)] =
                between(0, 3) ? likely[between(0, sizeof likely - 1)] : (char)random_bits();
        struct td_error *error = read_file(&file, file.size, false);
        if (error) {
            assert_null(strchr(error->message, '\n'));
            assert_refused(error);
            refused++;
        }
        free(file.bytes);
    }
    assert_in_range(refused, 10000, 19999);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_part_reads_as_stored),
        cmocka_unit_test(a_file_cut_short_is_refused),
        cmocka_unit_test(a_damaged_header_is_refused_or_read_within_the_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
