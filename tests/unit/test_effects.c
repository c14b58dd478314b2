/* A kernel that writes wildly can put anything in its notes, and the rules have to bear that. */
#include "cases.h"
#include "td_effects.h"

#include <math.h>

enum {
    ROUNDS = 20000,
    THINGS = 3,
    TRAILS = 3,
    BASE = 0x10000,
};

static double any_coordinate(bool is_float)
{
    static const double odd[] = {0, 0.5, 1, -1, 1e30, -1e30, INFINITY, -INFINITY, NAN, 63, 64};
    if (!is_float)
        return between(0, 3) ? (double)between(0, 70) : (int32_t)random_bits();
    return between(0, 1) ? odd[between(0, TD_COUNT(odd) - 1)] : (double)between(0, 280) / 4;
}

static uint64_t any_address(void)
{
    return between(0, 7) ? BASE + between(0, 64) * 4 + between(0, 63) * 256 : random_bits();
}

static struct td_description any_description(void)
{
    struct td_description made = {.object = between(0, 2), .address = BASE, .has_sampler = true};
    if (made.object > TD_OBJECT_SURFACE)
        return (struct td_description){
            .object = TD_OBJECT_POINTER, .address = between(0, 1) * BASE, .capacity = BASE};
    made.resource = between(TD_RESOURCE_ARRAY, TD_RESOURCE_PITCH2D);
    made.first_array = td_is_array(&made) ? BASE : 0;
    made.pitch = between(0, 1) * 256;
    made.layout = made.stored =
        (struct td_layout){between(TD_SHAPE_1D, TD_SHAPE_CUBE),
                           between(1, 64),
                           between(1, 64),
                           between(1, 8),
                           between(0, 2),
                           between(1, 7),
                           {between(0, TD_TYPE_COUNT - 1), 1U << between(0, 2)}};
    made.sampler = (struct td_sampler){.address = {between(0, 3), between(0, 3), between(0, 3)},
                                       .filter = between(0, 1),
                                       .normalized_coords = between(0, 1),
                                       .mip_max = (float)between(0, 8)};
    return made;
}

static void make_trail(struct td_trail *trail, const struct td_description *thing)
{
    bool has_handle = thing->object != TD_OBJECT_POINTER;
    struct td_site *site = &trail->site;
    *site = (struct td_site){
        .kind = has_handle ? between(0, TD_SITE_LOAD - 1) : between(TD_SITE_LOAD, TD_SITE_ATOMIC),
        .shape = between(0, 3) ? td_fitting_shape(thing) : between(0, TD_FETCH_GATHER),
        .format = {TD_TYPE_FLOAT32, 4},
        .bytes = 1U << between(0, 4),
        .axes = between(1, 3),
        .level_mode = between(0, 2)};
    site->coordinate_type = td_site_takes_surface(site) ? TD_TYPE_INT32 : TD_TYPE_FLOAT32;
    uint64_t one = any_address(), other = any_address();
    trail->reach = (struct td_address_use){td_min(one, other), td_max(one, other)};
    trail->area = td_area_of_rows(BASE + between(0, 999), between(0, 300), 256, between(0, 64));
    for (uint32_t axis = 0; axis < TD_NOTED_AXES; axis++) {
        trail->use.seen[axis] = between(0, 63);
        trail->use.least[axis] = any_coordinate(td_axis_is_float(site, axis));
        trail->use.greatest[axis] = any_coordinate(td_axis_is_float(site, axis));
    }
    /* Most probes keep step, or no rule would get far. */
    for (uint32_t i = 0; i < TD_ANCHORS * TD_NEIGHBOURS; i++) {
        uint32_t neighbour = i % TD_NEIGHBOURS;
        struct td_probe *probe = &trail->probes[i / TD_NEIGHBOURS][neighbour];
        uint64_t x = neighbour == TD_NEIGHBOUR_X, y = neighbour == TD_NEIGHBOUR_Y;
        *probe = (struct td_probe){one + 4 * x + 256 * y, between(0, 2), {4. * x, (double)y}};
        if (!between(0, 7))
            probe->subject = any_address();
        if (!between(0, 3))
            probe->at[0] = any_coordinate(td_axis_is_float(site, 0));
    }
}

static void any_notes_give_regions_inside_the_texture(void **state)
{
    (void)state;
    static struct td_trail trails[THINGS][TRAILS];
    static struct td_observed_findings found;
    struct td_reached reached[THINGS];
    struct td_effects effects = {{4, 4, 1}, {16, 16, 1}, reached, THINGS, .trails = NULL};
    uint64_t findings = 0;
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t i = 0; i < THINGS; i++) {
            reached[i] = (struct td_reached){
                .description = any_description(),
                .recorded.allocation = {.row_bytes = between(0, 256),
                                        .pitch = between(0, 1) * 256,
                                        .rows = between(0, 64),
                                        .slices = 1},
                .filled = {td_area_of_bytes(any_address(), any_address() - BASE)},
                .filled_count = between(0, 1),
                .trails = trails[i],
                .trail_count = between(1, TRAILS)};
            for (size_t j = 0; j < TRAILS; j++)
                make_trail(&trails[i][j], &reached[i].description);
        }
        td_effects_judge(&effects, &found);
        findings += found.count;
        struct td_touch touch = td_touch_of(&effects, BASE, BASE + 4096);
        assert_true(touch.read.last < BASE + 4096 && touch.written.last < BASE + 4096);
        struct td_texel_region region = td_region_of(reached, false);
        const struct td_layout *layout = &reached->description.layout;
        if (region.is_any)
            assert_true(region.last[0] < layout->width && region.last[1] < layout->height);
    }
    assert_true(findings > ROUNDS / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_notes_give_regions_inside_the_texture)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
