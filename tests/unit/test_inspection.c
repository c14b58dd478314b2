/* The findings' samples and the comparison on seeded random layouts. */
#include "cases.h"
#include "findings/texture/strips.h"
#include "td_diff.h"
#include "td_findings.h"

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
        texture_destroy(&texture);
    }
}

static struct td_texture over(struct texture *texture, const struct td_layout *layout,
                              uint64_t pitch)
{
    struct td_description description = {.layout = *layout, .pitch = pitch};
    struct td_texture opened;
    description.resource = pitch ? TD_RESOURCE_PITCH2D : TD_RESOURCE_ARRAY;
    td_texture_init(NULL, &description, &opened);
    opened.original = texture->source;
    opened.allocation = texture->memory;
    return opened;
}

/* Bytes that drift at a random distance, so that every stage of the search gets to run. */
static void every_reading_that_is_offered_can_be_read(void **state)
{
    (void)state;
    uint32_t offered = 0;
    for (int round = 0; round < 2000; round++) {
        struct td_layout layout = random_layout(TD_TYPE_BFLOAT16 - 1, round % 40 ? 60 : 300);
        uint64_t row = td_row_bytes(layout.format, layout.width), pitch = 0;
        layout.levels = 1;
        if (layout.shape == TD_SHAPE_2D && !layout.layers)
            pitch = row + 8 * (uint64_t)between(0, 40);
        uint64_t size = pitch ? pitch * (layout.height - 1) + row
                              : td_min(bytes_before(&layout, 1), UINT32_MAX);
        struct texture texture = texture_over(&layout, size, pitch, false);
        uint64_t period = 1 + random_bits() % (2 * td_max(row, pitch) + 1),
                 end = size / between(1, 2);
        for (uint64_t at = period; at < size; at++)
            texture.bytes[at] =
                at < end ? texture.bytes[at - period] + texture.bytes[at] % 5 - 2 : 0;

        struct td_texture opened = over(&texture, &layout, pitch);
        struct td_part part = td_level_part(&layout, 0);
        struct td_stats stats;
        struct td_findings found;
        assert_ok(td_stats_compute(texture.source, &part, &stats));
        assert_ok(td_findings_of_parts(&opened, &part, &stats, 1, true, &found));
        td_memory_destroy(opened.level_bytes);
        for (const struct td_finding *f = found.items; f < found.items + found.count; f++) {
            struct td_source *source;
            if (!f->has_reading)
                continue;
            opened = over(&texture, &layout, pitch);
            assert_ok(td_texture_select(&opened, &f->reading));
            assert_ok(td_texture_stored(&opened, &source));
            part = td_level_part(&opened.layout, 0);
            free(read_part(source, &part));
            td_source_destroy(opened.reshaping);
            td_memory_destroy(opened.level_bytes);
            offered++;
        }
        texture_destroy(&texture);
    }
    assert_true(offered > 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_changed_texel_is_found_in_any_part),
        cmocka_unit_test(strips_stay_inside_any_part),
        cmocka_unit_test(every_reading_that_is_offered_can_be_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
