/* Makes a shape of the rows in which an observed kernel's threads went through a buffer. */
#include "shapes.h"

/* Returns whether a shape has the same rows as another, and all of its texels. */
static bool extends(const struct td_buffer_shape *larger, const struct td_buffer_shape *shape)
{
    return larger->strides.y == shape->strides.y &&
           (shape->depth == 1 || larger->strides.image == shape->strides.image) &&
           larger->width * larger->strides.x >= shape->width * shape->strides.x &&
           larger->height >= shape->height && td_shape_reach(larger) > td_shape_reach(shape);
}

/* Returns whether an argument states each side that a shape has beyond what the threads reached. */
static bool is_stated(const struct td_clues *clues, const struct td_buffer_shape *larger,
                      const struct td_buffer_shape *shape)
{
    return (larger->width * larger->strides.x == shape->width * shape->strides.x ||
            td_has_number(clues, larger->width)) &&
           (larger->height == shape->height || td_has_number(clues, larger->height));
}

/* Unless an argument gives another width, the numbers of one thread are taken for one texel. */
static void join_channels(const struct td_study *study, struct td_shape_answer *answer)
{
    struct td_buffer_shape *shape = &answer->shape;
    uint64_t step = study->facts->touch.thread_bytes, number = shape->strides.channel;
    if (step == shape->strides.x || step % number || step / number > TD_MOST_TEXEL_CHANNELS ||
        study->element.channels > 1 || td_has_number(study->clues, shape->width))
        return;
    shape->width = shape->width * shape->strides.x / step;
    shape->format.channels = step / number;
    shape->strides.x = step;
    answer->is_inferred = true;
}

bool td_shape_from_threads(struct td_study *study, const struct td_buffer_shape *given,
                           const struct td_buffer_shape *earlier, struct td_shape_answer *answer)
{
    const struct td_known_rows *rows = &study->facts->touch.rows;
    struct td_shape_answer seen = {.source = TD_SHAPED_BY_THREADS, .is_confirmed = true};
    if (!rows->rows || !td_shape_rows(study, rows, false, &seen))
        return false;
    join_channels(study, &seen);
    /*
     * A kernel may reach only a part of an image, by design or because its grid is too small. The
     * rest is then what the user needs to see.
     */
    const struct td_buffer_shape *whole =
        given && extends(given, &seen.shape) && is_stated(study->clues, given, &seen.shape) ? given
        : earlier && extends(earlier, &seen.shape) && earlier->depth == seen.shape.depth ? earlier
                                                                                         : NULL;
    if (whole) {
        seen.shape = *whole;
        seen.is_inferred = true;
    }
    seen.ends_right =
        study->limit - td_min(td_shape_reach(&seen.shape), study->limit) < rows->pitch;
    seen.is_inferred |= !seen.ends_right && !study->is_pool;
    *answer = seen;
    return true;
}
