/*
 * An elementwise kernel is told only how many elements there are. This file finds that count, and
 * folds such a row of elements into an image.
 */
#include "shapes.h"

#include "findings/layout/flat.h"

enum {
    ENOUGH = 6, /* the points that a count needs, from the grid and from the buffer's end */
    FEWEST_BLOCKS =
        2, /* A loop over the grid is likely for a count of more than this many grids. */
};

/* The rows that the contents show must be at least this much alike. */
#define LEAST_LIKENESS 0.2

bool td_row_from_count(struct td_study *study, struct td_buffer_shape *row, uint64_t *bound)
{
    const struct td_clues *clues = study->clues;
    uint64_t widest = study->element.channels ? td_format_bytes(study->element) : TD_WIDEST_NUMBER;
    int most = INT32_MIN;
    *bound = 0;
    td_study_numbers(study, NULL);
    for (uint32_t i = 0; i < clues->number_count; i++) {
        uint64_t count = clues->numbers[i];
        struct td_format format = td_element_for_count(study, count);
        struct td_buffer_shape each =
            td_pitched_shape(format, count, 1, 1, count * td_format_bytes(format));
        if (td_shape_reach(&each) > study->most)
            continue;
        int covered = clues->threads[1] > 1 ? 0 : td_count_points(clues, count);
        /* In one block or a few, an argument that they cover is all there is to go by. */
        int points = (covered && study->is_pool ? covered + ENOUGH / 2 : covered) +
                     td_end_points(study, &each);
        if (covered || count > FEWEST_BLOCKS * clues->all_threads)
            *bound = td_max(*bound, count * widest);
        if (points > most)
            *row = each;
        most = points > most ? points : most;
    }
    return most >= ENOUGH;
}

bool td_fold_like(const struct td_buffer_shape *row, const struct td_buffer_shape *other,
                  struct td_buffer_shape *folded)
{
    uint64_t from = td_type_info(other->format.type)->bytes;
    uint64_t to = td_type_info(row->format.type)->bytes, numbers = td_shape_numbers(other);
    if (td_shape_reach(row) != td_shape_numbers(row) * to)
        return false;
    if (td_shape_numbers(row) == numbers && td_shape_reach(other) == numbers * from &&
        (row->format.channels == 1 || row->format.channels == other->format.channels)) {
        const struct td_strides *old = &other->strides;
        *folded = *other;
        folded->format.type = row->format.type;
        folded->strides = (struct td_strides){0, old->x / from * to, old->y / from * to,
                                              old->image / from * to, old->channel / from * to};
        return true;
    }
    /* A kernel may also turn each texel into one of another format. */
    if (row->width != other->width * other->height * other->depth)
        return false;
    *folded = td_pitched_shape(row->format, other->width, other->height, other->depth,
                               other->width * row->strides.x);
    return true;
}

bool td_fold_by_contents(const struct td_study *study, const struct td_buffer_shape *row,
                         struct td_buffer_shape *folded)
{
    struct td_format format = row->format;
    uint64_t numbers = td_shape_numbers(row), size = td_type_info(format.type)->bytes;
    if (td_shape_reach(row) != numbers * size || format.channels > TD_MOST_TEXEL_CHANNELS)
        return false;
    if (format.channels == 1 && study->seen_channels && numbers % study->seen_channels == 0 &&
        td_type_info(study->seen_type)->bytes == size)
        format.channels = study->seen_channels;
    uint64_t texels = numbers / format.channels;
    uint64_t width = td_find_row_length(study->facts->now, study->length, format, texels);
    if (!width)
        return false;
    uint64_t pitch = width * td_format_bytes(format), rows = texels / width;
    *folded = td_pitched_shape(format, width, rows, 1, pitch);
    uint64_t images = td_count_images(study, folded);
    *folded = td_pitched_shape(format, width, rows / images, images, pitch);
    return td_row_likeness(study, folded) >= LEAST_LIKENESS;
}

bool td_rows_still_line_up(const struct td_study *study, const struct td_buffer_shape *shape)
{
    struct td_format number = {shape->format.type, 1};
    struct td_buffer_shape row = td_pitched_shape(number, td_shape_numbers(shape), 1, 1, 0), other;
    bool has_plain_rows = shape->strides.x == td_format_bytes(shape->format);
    return !study->length || !has_plain_rows || td_row_likeness(study, shape) >= LEAST_LIKENESS ||
           !td_fold_by_contents(study, &row, &other);
}
