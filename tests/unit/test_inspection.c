/* The findings' samples and the comparison on seeded random layouts. */
#include "cases.h"
#include "findings/measures.h"
#include "td_diff.h"

static void one_changed_texel_is_found_in_any_part(void **state)
{
    (void)state;
    for (int round = 0; round < 1000; round++) {
        struct td_layout layout = random_layout(TD_TYPE_INT32, round % 50 ? 20 : 300);
        layout.levels = 1;
        struct texture a = texture_create(&layout);
        struct texture b = texture_create(&layout);
        memcpy(b.bytes, a.bytes, a.memory->size);
        struct td_part part = random_part(&layout);
        struct td_position at = {part.box.x + between(0, part.box.width - 1),
                                 part.box.y + between(0, part.box.height - 1), part.box.z,
                                 part.first_layer + part.layers - 1, part.first_face};
        uint64_t image = at.layer * td_level_part(&layout, 0).faces + at.face;
        uint64_t row = (image * layout.depth + at.z) * layout.height + at.y;
        b.bytes[(row * layout.width + at.x) * td_format_bytes(layout.format)] ^= 1;

        struct td_comparison comparison = {a.source, part, b.source, part, .by_columns = round & 1};
        struct td_difference difference;
        assert_ok(td_compare(&comparison, &difference));
        assert_int_equal(difference.mismatches, 1);
        assert_true(difference.max_error == 1);
        assert_memory_equal(&difference.first.at, &at, sizeof at);
        assert_memory_equal(&difference.high, &at, sizeof at);
        texture_destroy(&a);
        texture_destroy(&b);
    }
}

static void strips_stay_inside_any_part(void **state)
{
    (void)state;
    for (int round = 0; round < 1000; round++) {
        struct td_layout layout = random_layout(TD_TYPE_BC7_SRGB, round % 50 ? 30 : 400);
        struct texture texture = texture_create(&layout);
        struct td_part part = random_part(&layout);
        bool zeroed = round & 1;
        bool empty;
        memset(texture.bytes, !zeroed, texture.memory->size);
        assert_ok(td_part_looks_empty(texture.source, &part, &empty));
        assert_int_equal(empty, zeroed);
        if (td_type_info(layout.format.type)->number != TD_NUMBER_ENCODED) {
            struct td_periods periods;
            assert_ok(td_periods_measure(texture.source, &part, &periods));
            assert_true(periods.difference[3] == 0);
        }
        texture_destroy(&texture);
    }
}

/* Bytes that repeat at a random distance, so that every stage of the search gets to run. */
static void the_stride_search_stays_inside_any_memory(void **state)
{
    (void)state;
    for (int round = 0; round < 3000; round++) {
        struct td_rows rows = {random_format(TD_TYPE_SNORM16), .low = -100, .high = 100};
        rows.width = between(1, 60);
        uint64_t number = td_type_info(rows.format.type)->bytes;
        rows.pitch =
            td_row_bytes(rows.format, rows.width) + number * between(0, 1) * between(0, 200);
        rows.first = between(0, 3);
        rows.count = between(1, 60);
        rows.used = between(1, rows.count);
        uint64_t size = rows.pitch * between(1, rows.first + rows.count);
        uint8_t *bytes = random_bytes(size);
        uint64_t period = number * between(1, 2 * rows.pitch / number);
        for (uint64_t at = period; at < size; at++)
            bytes[at] = bytes[at - period] + (at % number == 0);
        struct td_memory *memory;
        uint64_t stride;
        assert_ok(td_memory_over_buffer(bytes, size, &memory));
        assert_ok(td_stride_find(memory, &rows, &stride));
        assert_true(stride != rows.pitch && stride < size && stride % number == 0);
        td_memory_destroy(memory);
        free(bytes);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_changed_texel_is_found_in_any_part),
        cmocka_unit_test(strips_stay_inside_any_part),
        cmocka_unit_test(the_stride_search_stays_inside_any_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
