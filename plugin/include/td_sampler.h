/*
 * These functions say which of a sampler's settings take effect. A program may ask for things that
 * the hardware ignores or overrides, so everything that reasons about a fetch asks here first. They
 * look only at a description.
 */
#ifndef TD_SAMPLER_H
#define TD_SAMPLER_H

#include "td_format.h"

enum td_sampler_limit {
    TD_WEIGHT_STEPS = 256, /* Filter weights have 8 fractional bits. */
};

/* Whether a fetch turns the stored integers into floats of 0..1 or -1..1. */
TD_API bool td_is_promoted(const struct td_description *texture);
/* Whether coordinates run from 0 to 1, as a mipmapped texture's do whatever its sampler says. */
TD_API bool td_is_normalized(const struct td_description *texture);
/* Returns the level that a fetch reads, after the bias and clamps. A fraction blends two levels. */
TD_API double td_reached_level(const struct td_description *texture, double lod);
/* Returns a mask with a bit for each level that the clamps let a fetch reach. */
uint32_t td_reachable_levels(const struct td_description *texture);

/* Returns the format of the values that a fetch gives. */
struct td_format td_fetched_format(const struct td_description *texture);
/* Returns the enum td_fetch_shape of the fetch that suits the texture. */
uint32_t td_fitting_shape(const struct td_description *texture);
/* Whether a fetch blends texels, as one that gives integers does not, whatever its sampler says. */
bool td_filters(const struct td_description *texture);
/* Whether the texture wraps or mirrors along an axis, from 0 for x. */
bool td_repeats_on(const struct td_description *texture, uint32_t axis);
/* Whether the last of so many axes wraps, and those before it all clamp or all have a border. */
bool td_wraps_only_last(const struct td_description *texture, uint32_t axes);
/* Whether a fetch may meet the border, and its colour is not known. */
bool td_lacks_border(const struct td_description *texture);

#endif
