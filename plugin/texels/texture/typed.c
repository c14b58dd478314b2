/*
 * This file works out what a pointer's type makes of its bytes, wherever the options do not say
 * otherwise. A type gives its size either by indices, as a C array or an mdspan does, or by
 * members, as an image class does.
 */
#include "arithmetic.h"
#include "reshape.h"
#include "video.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* The last of three indices is taken for the channels if it alone is no longer than this. */
#define MOST_COLOUR_CHANNELS 4

static void drop_letter(char *letters, char letter)
{
    char *at = strchr(letters, letter);
    if (at)
        memmove(at, at + 1, strlen(at));
}

/* Gives each index a letter of "nhwc". It returns false if the order does not fit the indices. */
static bool name_indices(const struct td_typed *typed, const char *order, char letters[8])
{
    const uint64_t *extents = typed->extents;
    uint32_t rank = typed->rank;
    if (rank < 2 || !*order) {
        bool coloured = rank == 3 && typed->format.channels == 1 &&
                        extents[2] <= MOST_COLOUR_CHANNELS &&
                        td_min(extents[0], extents[1]) > MOST_COLOUR_CHANNELS;
        const char *const usual[] = {"", "w", "hw", coloured ? "hwc" : "nhw", "nhwc"};
        snprintf(letters, 8, "%s", usual[rank]);
        return true;
    }
    bool lacks_n = strlen(order) < rank && !strchr(order, 'n');
    snprintf(letters, 8, "%s%s%s", lacks_n ? "n" : "", order,
             strlen(order) + lacks_n < rank ? "c" : "");
    if (strlen(letters) > rank)
        drop_letter(letters, 'n');
    return strlen(letters) == rank;
}

/* Sets the texture's size, channels and strides from the indices of its type. */
static struct td_error *follow_indices(struct td_texture *texture, struct td_format format)
{
    const struct td_typed *typed = &texture->typed;
    const char *name = texture->name;
    char letters[8];
    if (typed->rank > TD_MOST_INDICES)
        return td_error_create(TD_ERROR_INPUT,
                               "%s has %u indices; name a part of it, or give --size", name,
                               typed->rank);
    const char *order = *texture->selection.order ? texture->selection.order : typed->order;
    if (!name_indices(typed, order, letters))
        return td_error_create(TD_ERROR_INPUT,
                               "%s has %u indices; give --layout a letter for each, or give --size",
                               name, typed->rank);
    uint64_t size[] = {1, 1, 1};
    struct td_strides strides = {typed->offset, .channel = td_type_info(format.type)->bytes};
    uint64_t *const steps[] = {&strides.x, &strides.y, &strides.image};
    for (uint32_t i = 0; i < typed->rank; i++) {
        size_t axis = strcspn("whn", (char[]){letters[i], '\0'});
        if (axis < TD_COUNT(size)) {
            size[axis] = typed->extents[i];
            *steps[axis] = typed->strides[i];
            continue;
        }
        uint64_t channels = td_multiply(typed->extents[i], format.channels);
        if (channels > TD_MOST_CHANNELS ||
            (format.channels > 1 && typed->strides[i] != td_format_bytes(format)))
            return td_error_create(
                TD_ERROR_INPUT,
                "read as %s, %s would have %" PRIu64 " channels of %s; say which "
                "index is which with --layout, such as nchw, or name a part of it",
                letters, name, typed->extents[i], td_format_name(format));
        strides.channel = format.channels > 1 ? strides.channel : typed->strides[i];
        format.channels = channels;
    }
    texture->layout.format = format;
    texture->strides = strides;
    return td_set_size(&texture->layout, strchr(letters, 'n') ? 3 : td_min(typed->rank, 2), size);
}

/* A class's members stand in for the options that the user has left out. */
static struct td_selection with_members(struct td_selection how, const struct td_typed *typed)
{
    if (!how.size_axes && typed->size_axes) {
        how.size_axes = typed->size_axes;
        memcpy(how.size, typed->size, sizeof how.size);
        if (typed->format.channels && !typed->offset && !td_is_video(typed->format.type) &&
            typed->element <= td_format_bytes(typed->format) && how.format.channels) {
            uint64_t row = td_row_bytes(typed->format, typed->size[0]);
            td_size_from_rows(how.format, row, how.size);
        }
    }
    if (!how.pitch && !how.unpadded)
        how.pitch = typed->pitch;
    if (!*how.order)
        memcpy(how.order, typed->order, sizeof how.order);
    if (!how.format.channels)
        how.format = typed->format;
    return how;
}

/*
 * Refuses a size that the pitch or the memory cannot hold. This nearly always catches members that
 * were never set.
 */
static struct td_error *check_members(const struct td_texture *texture, uint64_t pitch,
                                      const char *order)
{
    const struct td_layout *layout = &texture->layout;
    struct td_strides tight = td_strides_of(layout, order, 0, 0);
    struct td_part whole = td_level_part(layout, 0);
    uint64_t reach = td_texture_reach(texture), capacity = texture->description.capacity;
    uint64_t row = texture->video ? td_video_row_bytes(texture->video, layout->width)
                                  : td_max(tight.x, tight.y);
    char problem[128];
    if (pitch && pitch < row && layout->height > 1)
        snprintf(problem, sizeof problem, "rows only %" PRIu64 " bytes apart", pitch);
    else if (reach > capacity)
        snprintf(problem, sizeof problem,
                 "an end %" PRIu64 " bytes on, though its memory ends after %" PRIu64, reach,
                 capacity);
    else
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "%s claims %s %s texels, with %s: it may be uninitialised or "
                           "overwritten; --size and --pitch read it anyway",
                           texture->name, td_part_size_name(&whole),
                           td_format_name(texture->description.stored.format), problem);
}

/* Says whether the indices are those of a C array, whose bytes can be cut into any other rows. */
static bool is_dense(const struct td_typed *typed, struct td_format format)
{
    uint64_t step = td_max(typed->element, td_format_bytes(format));
    for (uint32_t i = td_min(typed->rank, TD_MOST_INDICES); i--;) {
        if (typed->extents[i] > 1 && typed->strides[i] != step)
            return false;
        step = td_multiply(step, typed->extents[i]);
    }
    return true;
}

/* --size keeps the strides of the indices, as it keeps a class's pitch. */
static struct td_error *crop(struct td_texture *texture)
{
    const struct td_selection *how = &texture->selection;
    struct td_part whole = td_level_part(&texture->layout, 0);
    const uint64_t size[] = {how->size[0], how->size[1], how->size[2]};
    for (uint32_t axis = 0; axis < TD_COUNT(size); axis++)
        if (axis < how->size_axes && size[axis] > *td_box_side(&whole.box, axis).length)
            return td_error_create(TD_ERROR_INPUT,
                                   "%s is %s with strides of its own, so --size can only shorten "
                                   "it; add --pitch or --layout to read its bytes otherwise",
                                   texture->name, td_part_size_name(&whole));
    return td_set_size(&texture->layout, how->size_axes, size);
}

struct td_error *td_reshape_typed(struct td_texture *texture)
{
    const struct td_typed *typed = &texture->typed;
    const struct td_selection *given = &texture->selection;
    struct td_selection how = with_members(*given, typed);
    bool has_indices =
        typed->rank && how.format.channels && !td_is_video(how.format.type) &&
        (!typed->format.channels || td_format_bytes(how.format) == td_format_bytes(typed->format));
    bool unsized = !given->size_axes && !given->pitch;
    if (has_indices && unsized) {
        TD_TRY(follow_indices(texture, how.format));
    } else if (has_indices && !given->pitch && !given->unpadded && !*given->order &&
               !is_dense(typed, how.format)) {
        TD_TRY(follow_indices(texture, how.format));
        return crop(texture);
    } else {
        /* An index of channels makes part of the format, whatever the size. */
        if (has_indices && !given->format.channels && typed->rank > 2 &&
            td_succeeded(follow_indices(texture, how.format)))
            how.format = texture->layout.format;
        TD_TRY(td_reshape(texture, &how));
        if (!unsized || !typed->size_axes)
            return NULL;
    }
    /* The type has given the size, so it describes the memory as a texture's descriptor does. */
    struct td_description *description = &texture->description;
    description->stored = description->layout = texture->layout;
    if (texture->video)
        description->stored.format = how.format;
    description->pitch = texture->strides.y;
    texture->reshaped = td_selection_reshapes(given);
    return check_members(texture, how.pitch, how.order);
}
