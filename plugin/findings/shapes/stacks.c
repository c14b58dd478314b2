/*
 * Follows a kernel that fills a stack of slices, one or a few at each launch. Its first launch
 * looks like that of a kernel that makes one picture. The two are told apart by where a later
 * launch writes, when it has the same buffer but other arguments.
 */
#include "shapes.h"

/* Returns the last launch's shape, if that had this same buffer and gave it rows. */
static const struct td_remembered_shape *last_picture(const struct td_shape_memory *memory,
                                                      const struct td_study *study)
{
    const struct td_remembered_shape *last = td_recall_same_use(memory, study);
    return last && last->shape.height > 1 && last->shape.strides.image ? last : NULL;
}

/* Returns whether this launch may be for another slice than the last one was. */
static bool may_move(const struct td_remembered_shape *last, const struct td_study *study)
{
    return last->step && (last->is_stack || last->arguments_hash != study->clues->arguments_hash);
}

uint64_t td_stack_bound(const struct td_shape_memory *memory, const struct td_study *study)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    if (!last || !may_move(last, study))
        return 0;
    return td_add(td_max(td_shape_reach(&last->shape), last->written), last->step);
}

bool td_shape_from_stack(const struct td_shape_memory *memory, const struct td_study *study,
                         struct td_shape_answer *answer)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    if (!last)
        return false;
    struct td_buffer_shape shape = last->shape;
    uint64_t slice = shape.strides.image, reach = td_shape_reach(&shape);
    bool goes_on = last->is_confirmed && study->written_end > reach;
    if (reach > study->most || !(goes_on || last->is_stack) ||
        (study->written_end && study->written_start < slice))
        return false;
    uint64_t most_slices = shape.depth + (study->most - reach) / slice;
    shape.depth = td_min(td_max(shape.depth, td_divide_up(study->written_end, slice)), most_slices);
    *answer = td_inferred_answer(TD_SHAPED_BY_EARLIER, shape, true);
    answer->is_stack = true;
    return true;
}

uint64_t td_stack_step(const struct td_shape_memory *memory, const struct td_study *study,
                       const struct td_shape_answer *answer)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    uint64_t slice = answer->shape.strides.image;
    if (!study->written_end || !slice)
        return last ? last->step : 0;
    /* A kernel that has stayed in place when it could have moved is taken to make one picture. */
    bool has_stayed = last && !answer->is_stack &&
                      td_shape_reach(&answer->shape) == td_shape_reach(&last->shape) &&
                      (!last->step || may_move(last, study));
    uint64_t slices = td_divide_up(study->written_end, slice) - study->written_start / slice;
    return has_stayed ? 0 : td_multiply(slices, slice);
}
