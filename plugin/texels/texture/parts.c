/*
 * This file applies --level, --layer, --face, --region and --slice to a texture's layout, to give
 * the parts that a command reads.
 */
#include "td_texture.h"

#include "arithmetic.h"

#include <inttypes.h>
#include <stdio.h>

static struct td_error *check_index(const char *name, uint32_t index, uint32_t count,
                                    const char *lacking)
{
    if (index < count)
        return NULL;
    if (count > 1)
        return td_error_create(TD_ERROR_INPUT,
                               "--%s %u is out of range: the texture has %ss 0 to %u", name, index,
                               name, count - 1);
    return td_error_create(TD_ERROR_INPUT, "--%s %u is out of range: the texture %s", name, index,
                           lacking);
}

static struct td_error *region_error(const struct td_selection *selection, uint32_t axis,
                                     const char *whole, uint32_t size)
{
    char region[80];
    uint32_t axes = td_min(selection->region_axes, 3);
    int length = 0;
    for (uint32_t i = 0; i < 2 * axes; i++)
        length += snprintf(region + length, sizeof region - length, i ? ",%u" : "%u",
                           i < axes ? selection->corner[i] : selection->extent[i - axes]);
    return td_error_create(
        TD_ERROR_INPUT,
        "--region %s is out of range: it reaches %c = %" PRIu64 ", but %s has %c from 0 to %u",
        region, "xyz"[axis], (uint64_t)selection -> corner[axis] + selection -> extent[axis] - 1,
        whole, "xyz"[axis], size - 1);
}

static struct td_error *crop(const struct td_selection *selection, const char *whole,
                             struct td_box *box)
{
    for (uint32_t axis = 0; axis < td_min(selection->region_axes, 3); axis++) {
        struct td_extent side = td_box_side(box, axis);
        if ((uint64_t)selection->corner[axis] + selection->extent[axis] > *side.length)
            return region_error(selection, axis, whole, *side.length);
        *side.start = selection->corner[axis];
        *side.length = selection->extent[axis];
    }
    return NULL;
}

static struct td_error *slice(const struct td_selection *selection, const char *whole,
                              struct td_part *part)
{
    /* Halving turns the bits TD_AXIS_X, Y and Z (1, 2 and 4) into the indices 0, 1 and 2. */
    uint32_t axis = td_min(selection->slice_axis / 2, 2), index = selection->slice;
    struct td_extent side = td_box_side(&part->box, axis);
    char name = "xyz"[axis];
    if (index >= *side.start && index - *side.start < *side.length) {
        *side.start = index;
        *side.length = 1;
        part->axes &= ~selection->slice_axis;
        return NULL;
    }
    if (!(part->axes & selection->slice_axis))
        return td_error_create(
            TD_ERROR_INPUT, "--slice %c=%u is out of range: the texture has no %c axis%s", name,
            index, name, part->axes & TD_AXIS_LAYER ? "; --layer picks a layer" : "");
    return td_error_create(TD_ERROR_INPUT, "--slice %c=%u is out of range: %s has %c from %u to %u",
                           name, index, whole, name, *side.start, *side.start + *side.length - 1);
}

static struct td_error *pick(const struct td_texture *texture, uint32_t level, struct td_part *part)
{
    const struct td_selection *selection = &texture->selection;
    const struct td_layout *layout = &texture->layout;
    TD_TRY(check_index("level", level, layout->levels, "is not mipmapped"));
    *part = td_level_part(layout, level);
    if (selection->has_layer) {
        TD_TRY(check_index("layer", selection->layer, part->layers,
                           layout->layers ? "has only layer 0" : "is not layered"));
        part->first_layer = selection->layer;
        part->layers = 1;
        part->axes &= ~TD_AXIS_LAYER;
    }
    if (selection->has_face) {
        TD_TRY(check_index("face", selection->face, part->faces, "is not a cubemap"));
        part->first_face = selection->face;
        part->faces = 1;
        part->axes &= ~TD_AXIS_FACE;
    }
    char whole[24] = "the texture";
    if (layout->levels > 1)
        snprintf(whole, sizeof whole, "level %u", level);
    TD_TRY(crop(selection, whole, &part->box));
    if (!selection->slice_axis)
        return NULL;
    return slice(selection, selection->region_axes ? "the region" : whole, part);
}

static struct td_part shrink_to_level(struct td_part part, const struct td_layout *layout,
                                      uint32_t level)
{
    struct td_box whole = td_level_part(layout, level).box;
    part.level = level;
    for (uint32_t axis = 0; axis < 3; axis++) {
        struct td_extent side = td_box_side(&part.box, axis);
        *side.length = td_level_size(*side.length, level);
        *side.start =
            td_min(*side.start >> level, *td_box_side(&whole, axis).length - *side.length);
    }
    return part;
}

struct td_error *td_texture_parts(const struct td_texture *texture, bool all_by_default,
                                  struct td_parts *parts)
{
    const struct td_selection *selection = &texture->selection;
    bool narrowed = selection->has_level || selection->region_axes || selection->slice_axis;
    bool all = selection->all_levels || (all_by_default && !narrowed);
    /* Reshaping has picked the level already. */
    bool at_top = all || td_selection_reshapes(selection);
    TD_TRY(pick(texture, at_top ? 0 : selection->level, parts->items));
    parts->count = all ? td_min(texture->layout.levels, TD_MOST_LEVELS) : 1;
    for (uint32_t level = 1; level < parts->count; level++)
        parts->items[level] = shrink_to_level(parts->items[0], &texture->layout, level);
    return NULL;
}

struct td_error *td_texture_part(const struct td_texture *texture, struct td_part *part)
{
    struct td_parts parts;
    if (texture->selection.all_levels)
        return td_error_create(TD_ERROR_INPUT,
                               "this takes one level at a time; give --level a number");
    TD_TRY(td_texture_parts(texture, false, &parts));
    *part = parts.items[0];
    return NULL;
}

struct td_axes td_part_axes(const struct td_part *part, uint32_t channels)
{
    const uint32_t sizes[] = {part->box.width, part->box.height, part->box.depth, part->faces,
                              part->layers};
    struct td_axes axes = {0};
    for (size_t axis = TD_COUNT(sizes); axis--;)
        if (part->axes & 1U << axis || sizes[axis] > 1)
            axes.items[axes.count++] = sizes[axis];
    if (channels > 1)
        axes.items[axes.count++] = channels;
    return axes;
}

const char *td_part_size_name(const struct td_part *part)
{
    static _Thread_local char name[96];
    const struct td_box *box = &part->box;
    int length = snprintf(name, sizeof name, "%u", box->width);
    if (box->depth > 1 || box->height > 1 || part->axes & TD_AXIS_Y)
        length += snprintf(name + length, sizeof name - length, "x%u", box->height);
    if (box->depth > 1)
        length += snprintf(name + length, sizeof name - length, "x%u", box->depth);
    if (part->faces > 1)
        length += snprintf(name + length, sizeof name - length, " by %u faces", part->faces);
    if (part->layers > 1)
        snprintf(name + length, sizeof name - length, " by %u layers", part->layers);
    return name;
}
