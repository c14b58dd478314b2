/*
 * Follows a kernel that fills a stack of slices, one or a few at each launch. Its first launch
 * looks like that of a kernel that makes one picture. The two are told apart by where a later
 * launch writes, when it has the same buffer but other arguments. A launch that writes a blank
 * slice changes nothing, so the next one is looked for a slice further on.
 */
#include "shapes.h"

/* Each launch copies the blank slices so far, so they are followed for only this many bytes. */
enum {
    MOST_BLANK_BYTES = 256 << 20,
};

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
    return last->progress.step &&
           (last->is_stack || last->arguments_hash != study->clues->arguments_hash);
}

static bool is_too_far(const struct td_remembered_shape *last, const struct td_study *study)
{
    uint64_t end = last->progress.blank_end;
    return end < study->limit && end >= td_add(td_shape_reach(&last->shape), MOST_BLANK_BYTES);
}

/* Returns whether the launch has changed nothing here, and was not observed to only read. */
static bool may_be_blank_slice(const struct td_study *study)
{
    const struct td_touch *touch = &study->facts->touch;
    return study->facts->before && !study->written_end &&
           (!touch->read.last || touch->written.last || touch->is_unsure);
}

uint64_t td_stack_bound(const struct td_shape_memory *memory, const struct td_study *study)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    if (!last || !may_move(last, study) || is_too_far(last, study))
        return 0;
    uint64_t end = td_max(td_shape_reach(&last->shape), last->written);
    return td_add(td_max(end, last->progress.blank_end), last->progress.step);
}

bool td_stack_is_unfollowed(const struct td_shape_memory *memory, const struct td_study *study)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    return last && may_be_blank_slice(study) && is_too_far(last, study);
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

static struct td_stack_progress after_writes(const struct td_remembered_shape *last,
                                             const struct td_study *study,
                                             const struct td_shape_answer *answer)
{
    /* A kernel that has stayed in place when it could have moved is taken to make one picture. */
    bool has_stayed = last && last->progress.is_output && !answer->is_stack &&
                      td_shape_reach(&answer->shape) == td_shape_reach(&last->shape) &&
                      (!last->progress.step || may_move(last, study));
    uint64_t slice = answer->shape.strides.image;
    uint64_t slices = td_divide_up(study->written_end, slice) - study->written_start / slice;
    return (struct td_stack_progress){.step = has_stayed ? 0 : td_multiply(slices, slice),
                                      .is_output = true};
}

struct td_stack_progress td_follow_stack(const struct td_shape_memory *memory,
                                         const struct td_study *study,
                                         const struct td_shape_answer *answer, bool is_launch_idle)
{
    const struct td_remembered_shape *last = last_picture(memory, study);
    uint64_t slice = answer->shape.strides.image;
    if (study->written_end && slice)
        return after_writes(last, study, answer);
    struct td_stack_progress progress = last ? last->progress : (struct td_stack_progress){0};
    if (!may_be_blank_slice(study))
        return progress;
    /* Until the kernel writes a buffer, that is taken for an input as soon as it writes another. */
    if (!progress.is_output && !is_launch_idle)
        return (struct td_stack_progress){0};
    if (!progress.is_output)
        progress.step = td_multiply(slice, td_max(study->clues->threads[2], 1));
    progress.blank_end = td_max(progress.blank_end, td_stack_bound(memory, study));
    return progress;
}
