#include "fit.h"

#include "arithmetic.h"
#include "derived.h"
#include "pair.h"

static struct td_layout layout_of(const struct td_part *size, uint32_t channels)
{
    return (struct td_layout){size->faces > 1 ? TD_SHAPE_CUBE : TD_SHAPE_3D,
                              size->box.width,
                              size->box.height,
                              size->box.depth,
                              size->layers,
                              1,
                              {.channels = channels}};
}

/*
 * A reference that is a texture is read directly, so that it keeps its holes. It gives the same
 * level if that has a fitting size, or else its level 0.
 */
static void fit_texture(const struct td_sides *sides, struct td_comparison *comparison)
{
    const struct td_layout *layout = &sides->other->layout;
    const uint32_t levels[] = {sides->part.level < layout->levels ? sides->part.level : 0, 0};
    for (size_t i = 0; i < TD_COUNT(levels) && !comparison->expected; i++) {
        struct td_part whole = td_level_part(layout, levels[i]), part = sides->part;
        part.level = levels[i];
        if (td_same_size(&whole, &sides->whole) || td_same_size(&whole, &sides->part)) {
            comparison->expected = sides->other;
            comparison->expected_part = td_same_size(&whole, &sides->whole) ? part : whole;
        }
    }
}

/* Fits a reference with this many channels, first as the whole level and then as the part. */
static struct td_error *fit_channels(struct td_sides *sides, const char *order, uint32_t channels,
                                     struct td_fit *fit)
{
    struct td_comparison *comparison = &fit->comparison;
    if (sides->other && (!*order || !strcmp(order, "hwc")) &&
        sides->other->layout.format.channels == channels)
        fit_texture(sides, comparison);
    for (int own_size = 0; own_size < 2 && !comparison->expected; own_size++) {
        struct td_layout layout = layout_of(own_size ? &sides->part : &sides->whole, channels);
        TD_TRY(
            td_with_reference_name(sides, td_array_view(&sides->array, layout, order,
                                                        &comparison->by_columns, &fit->owned[0])));
        comparison->expected = fit->owned[0];
        comparison->expected_part = own_size ? td_level_part(&layout, 0) : sides->part;
        comparison->expected_part.level = 0;
    }
    return NULL;
}

/*
 * Applies --channels. Either the reference has just the channels that the letters name, or it has
 * more, and the letters pick from it as well.
 */
static struct td_error *fit_letters(struct td_sides *sides, struct td_fit_options how,
                                    struct td_fit *fit)
{
    struct td_comparison *comparison = &fit->comparison;
    uint32_t own = sides->actual->layout.format.channels;
    uint32_t picked = comparison->picked = strlen(how.channels), needed = picked + 1;
    for (uint32_t i = 0; i < picked; i++) {
        comparison->actual_channel[i] = td_channel_of(how.channels[i]);
        comparison->expected_channel[i] = i;
    }
    TD_TRY(fit_channels(sides, how.order, picked ? picked : own, fit));
    if (!picked || comparison->expected)
        return NULL;
    for (uint32_t channel = 0, at = 0; channel < 4; channel++)
        for (uint32_t i = 0; i < picked; i++)
            if (comparison->actual_channel[i] == channel) {
                comparison->expected_channel[at++] = channel;
                needed = td_max(needed, channel + 1);
            }
    /* Only a reference with axes can show that it has more channels than either four or `own`. */
    for (uint32_t count = TD_MOST_CHANNELS; count >= needed && !comparison->expected; count--)
        if (count == own || count <= 4 || !td_array_is_flat(&sides->array))
            TD_TRY(fit_channels(sides, how.order, count, fit));
    return NULL;
}

struct td_error *td_fit(struct td_sides *sides, struct td_fit_options how, struct td_fit *fit)
{
    struct td_comparison *comparison = &fit->comparison;
    *fit = (struct td_fit){.comparison = {sides->actual, sides->part,
                                          .tolerance = sides->request->tolerance,
                                          .relative = sides->request->relative}};
    TD_TRY(fit_letters(sides, how, fit));
    if (comparison->expected && how.texture_order) {
        TD_TRY(td_array_of_level(&fit->reread, sides->actual, sides->part.level));
        TD_TRY(td_array_view(&fit->reread, fit->reread.layout, how.texture_order,
                             &comparison->by_columns, &fit->owned[1]));
        comparison->actual = fit->owned[1];
        comparison->actual_part.level = 0;
    } else if (comparison->expected && sides->blocks) {
        TD_TRY(td_source_of_blocks(comparison->actual, &fit->owned[1]));
        TD_TRY(td_source_of_blocks(comparison->expected, &fit->owned[2]));
        comparison->actual = fit->owned[1];
        comparison->expected = fit->owned[2];
    }
    return NULL;
}

void td_fit_release(struct td_fit *fit)
{
    for (size_t i = TD_COUNT(fit->owned); i--;)
        td_source_destroy(fit->owned[i]);
    td_array_release(&fit->reread);
}
