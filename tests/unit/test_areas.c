/* Compares the geometry of areas with sets of bytes that are counted out one by one. */
#include "cases.h"

#include "journal.h"

#define PITCH 24
#define ROWS 10
#define BASE 0x7000100
#define ROUNDS 20000
#define SIDE 8

struct rectangle {
    struct td_area area;
    bool bytes[PITCH * ROWS];
};

static struct rectangle random_rectangle(void)
{
    struct rectangle made = {0};
    uint32_t left = between(0, PITCH - 1), width = between(1, PITCH - left);
    uint32_t top = between(0, ROWS - 1), height = between(1, ROWS - top);
    made.area = td_area_of_rows(BASE + top * PITCH + left, width, PITCH, height);
    for (uint32_t y = top; y < top + height; y++)
        memset(&made.bytes[y * PITCH + left], true, width);
    return made;
}

static void rectangles_meet_and_hold_as_their_bytes_do(void **state)
{
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        struct rectangle a = random_rectangle(), b = random_rectangle();
        struct td_area both = td_area_around(&a.area, &b.area), ends = b.area;
        bool meet = false, holds = true;
        uint64_t count = 0;
        for (uint32_t i = 0; i < PITCH * ROWS; i++) {
            struct td_area byte = td_area_of_bytes(BASE + i, 1);
            meet |= a.bytes[i] && b.bytes[i];
            holds &= a.bytes[i] || !b.bytes[i];
            count += a.bytes[i];
            assert_true(td_area_holds(&both, &byte) || !(a.bytes[i] || b.bytes[i]));
        }
        assert_int_equal(td_areas_meet(&a.area, &b.area), meet);
        assert_int_equal(td_area_holds(&a.area, &b.area), holds);
        assert_int_equal(td_area_bytes(&a.area), count);
        ends.pitch = ends.row_bytes = 0;
        ends.fit = TD_FIT_ENDS;
        if (a.area.pitch)
            assert_int_equal(td_areas_meet(&a.area, &ends), meet);
    }
}

/* Gives the texels of a row of floats that fetches between these two coordinates reach. */
static void expect_columns(CUDA_TEXTURE_DESC sampler, double least, double greatest, uint64_t first,
                           uint64_t end)
{
    struct td_entry array = {.object = TD_OBJECT_ARRAY}, texture = {.object = TD_OBJECT_TEXTURE};
    array.arguments.array = (CUDA_ARRAY3D_DESCRIPTOR){SIDE, 0, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    texture.arguments.sampler = sampler;
    struct td_site site = {.kind = TD_SITE_FETCH, .coordinate_type = TD_TYPE_FLOAT32, .axes = 1};
    struct td_handle_use use = {.least = {least}, .greatest = {greatest}};
    struct td_area area = td_area_of_use(&texture, &array, &site, &use);
    assert_int_equal(area.start[0], first * sizeof(float));
    assert_int_equal(area.end[0], end * sizeof(float));
}

/* The expected texels follow from "Texture Fetching" in the CUDA C++ Programming Guide. */
static void a_fetch_reaches_the_texels_that_have_weight(void **state)
{
    (void)state;
    CUDA_TEXTURE_DESC point = {.addressMode = {CU_TR_ADDRESS_MODE_CLAMP}}, linear = point,
                      scaled = point;
    CUDA_TEXTURE_DESC border = {.addressMode = {CU_TR_ADDRESS_MODE_BORDER}};
    linear.filterMode = CU_TR_FILTER_MODE_LINEAR;
    scaled.flags = CU_TRSF_NORMALIZED_COORDINATES;
    expect_columns(point, 2, 3.9, 2, 4);
    expect_columns(linear, 2.5, 3.5, 2, 4);
    expect_columns(linear, 2, 4, 1, 5);
    expect_columns(scaled, 0.25, 0.49, 2, 4);
    expect_columns(point, -5, -1, 0, 1);
    expect_columns(point, 1e30, 1e38, SIDE - 1, SIDE);
    expect_columns(border, -5, -1, 0, 0);
    expect_columns(border, 6, 20, 6, SIDE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rectangles_meet_and_hold_as_their_bytes_do),
        cmocka_unit_test(a_fetch_reaches_the_texels_that_have_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
