/* Asks the sources in their order, for the windows of a launch's buffers and for their shapes. */
#include "shapes.h"

#include "cleanup.h"

#include <stdio.h>

enum {
    MEBIBYTE = 1 << 20,
    /* Pools grow in whole mebibytes. Memory that is larger than this is one, whatever its size. */
    LARGEST_SINGLE = 256 * MEBIBYTE,
    /* A buffer that nothing bounds is cut at this many bytes a thread, but at no less than this. */
    CAP_OF_A_THREAD = 64,
    LEAST_CAP = 16 * MEBIBYTE,
    GUARD_BYTES = 4096, /* are kept past a buffer's expected end, to see if the kernel goes on */
    GROWTH = 8,
    SAME_ELEMENT = 16, /* Another pointer that is closer than this is to the same elements. */
};

static struct td_study begin_study(const struct td_clues *clues,
                                   const struct td_buffer_facts buffers[], uint32_t count,
                                   uint32_t index)
{
    const struct td_buffer_facts *facts = &buffers[index];
    const struct td_launch_facts *launch = clues->launch;
    struct td_study study = {.clues = clues, .facts = facts, .limit = facts->room};
    uint32_t element = facts->element.channels ? td_format_bytes(facts->element) : 0;
    if (element > 1 && element <= facts->room && !td_is_encoded(facts->element.type))
        study.element = facts->element;
    for (const struct td_buffer_facts *other = buffers; other < buffers + count; other++)
        if (other->address >= td_add(facts->address, td_max(SAME_ELEMENT, element)))
            study.limit = td_min(study.limit, other->address - facts->address);
    study.most = study.limit;
    study.is_pool = facts->room > LARGEST_SINGLE || facts->room % MEBIBYTE == 0 ||
                    (facts->address + facts->room) % MEBIBYTE == 0;
    study.role = td_mix(td_mix(launch->kernel, index), count);
    for (size_t axis = 0; axis < TD_COUNT(launch->grid); axis++)
        study.role = td_mix(td_mix(study.role, launch->grid[axis]), launch->block[axis]);
    return study;
}

static uint64_t cap_of(const struct td_study *study)
{
    uint64_t cap = td_multiply(study->clues->all_threads, CAP_OF_A_THREAD);
    return study->is_pool ? td_min(td_max(cap, LEAST_CAP), LARGEST_SINGLE) : study->limit;
}

static struct td_window_of_buffer window_to(const struct td_study *study, uint64_t end,
                                            bool needs_contents)
{
    uint64_t guarded = td_min(td_add(end, GUARD_BYTES), study->limit);
    return (struct td_window_of_buffer){td_min(td_max(end, guarded), study->facts->room),
                                        needs_contents};
}

static struct td_window_of_buffer window_of(const struct td_shape_memory *memory,
                                            struct td_study *study)
{
    struct td_shape_answer answer;
    uint64_t recorded = 0, described, by_arguments, by_count;
    bool is_mentioned;
    if (td_shape_from_record(study, &answer, &is_mentioned)) {
        recorded = td_shape_reach(&answer.shape);
        if (is_mentioned)
            return window_to(study, recorded, answer.is_inferred);
    }
    if (td_shape_from_descriptor(study, &answer, &described))
        return window_to(study, described, answer.is_inferred || answer.shape.height == 1);
    /* A whole allocation is the buffer's own, but a gap before the next argument may not be. */
    if (!study->is_pool && study->limit == study->facts->room)
        return window_to(study, study->limit, true);
    const struct td_remembered_shape *same_role = td_recall_role(memory, study);
    const struct td_remembered_shape *earlier = td_recall_address(memory, study);
    uint64_t known = earlier ? td_shape_reach(&earlier->shape) : 0;
    uint64_t written = td_max(td_recall_written(memory, study), td_stack_bound(memory, study));
    known = td_max(known, td_min(written, study->limit));
    if (same_role)
        return window_to(study, td_max(td_shape_reach(&same_role->shape), known), true);
    td_shape_from_arguments(study, &answer, &by_arguments);
    td_row_from_count(study, &answer.shape, &by_count);
    uint64_t bound = td_max(by_arguments, by_count);
    if (!bound)
        bound = cap_of(study);
    return window_to(study, td_max(td_min(bound, study->limit), td_max(known, recorded)), true);
}

void td_shapes_windows(const struct td_shape_memory *memory, const struct td_launch_facts *launch,
                       const struct td_buffer_facts buffers[], uint32_t count,
                       struct td_window_of_buffer windows[])
{
    struct td_clues clues;
    td_find_clues(launch, &clues);
    for (uint32_t i = 0; i < count; i++) {
        struct td_study study = begin_study(&clues, buffers, count, i);
        windows[i] = buffers[i].typed_bytes || !buffers[i].room
                         ? (struct td_window_of_buffer){buffers[i].typed_bytes, false}
                         : window_of(memory, &study);
    }
}

/* One buffer on its way to a shape. */
struct decision {
    struct td_study study;
    struct td_shape_answer answer; /* Until it has a source, its shape is one row, or nothing. */
    bool is_capped;
};

static bool ask_arguments(const struct td_shape_memory *memory, struct td_study *study,
                          struct td_shape_answer *answer)
{
    const struct td_remembered_shape *same_role = td_recall_role(memory, study);
    uint64_t bound;
    if (!same_role || same_role->source != TD_SHAPED_BY_ARGUMENTS ||
        study->changed_end > td_shape_reach(&same_role->shape))
        return td_shape_from_arguments(study, answer, &bound);
    /* A shape that was found in blank bytes gives way to one that the kernel's changes bear out. */
    if (!same_role->fingerprint && study->changed_end &&
        td_shape_from_arguments(study, answer, &bound) && answer->is_confirmed)
        return true;
    *answer = td_inferred_answer(TD_SHAPED_BY_ARGUMENTS, same_role->shape, true);
    answer->ends_right = true;
    return true;
}

/*
 * Chooses between a record that the launch does not mention, and what its arguments say. Those may
 * only name a part of a pitched allocation, in which case the whole of it is shown.
 */
static struct td_shape_answer record_or_arguments(const struct td_study *study,
                                                  struct td_shape_answer record,
                                                  const struct td_shape_answer *given)
{
    if (given && record.source == TD_SHAPED_BY_ALLOCATION && !study->facts->recorded.offset &&
        given->shape.strides.y == record.shape.strides.y && given->shape.depth == 1 &&
        given->shape.width == record.shape.width && record.shape.height % given->shape.height)
        return record;
    record.is_inferred = true;
    return given && (given->is_confirmed || given->shape.strides.y == record.shape.strides.y)
               ? *given
               : record;
}

/* Asks the sources that give rows by themselves. A descriptor may leave one row in the answer. */
static void ask_for_rows(const struct td_shape_memory *memory, struct decision *decision)
{
    struct td_study *study = &decision->study;
    struct td_shape_answer record, given, *answer = &decision->answer;
    uint64_t bound;
    bool is_mentioned, has_record = td_shape_from_record(study, &record, &is_mentioned);
    if (has_record && is_mentioned) {
        *answer = record;
        return;
    }
    if (td_shape_from_descriptor(study, &given, &bound)) {
        *answer = given;
        answer->source = given.shape.height > 1 ? given.source : TD_SHAPED_BY_NONE;
        return;
    }
    bool is_given = ask_arguments(memory, study, &given);
    const struct td_remembered_shape *earlier = td_recall_address(memory, study);
    bool is_unchanged = earlier && td_has_same_bytes(earlier, study);
    bool is_seen = td_shape_from_threads(study, is_given ? &given.shape : NULL,
                                         is_unchanged ? &earlier->shape : NULL, &given);
    if (!is_seen && td_shape_from_stack(memory, study, answer))
        return;
    is_given |= is_seen;
    /* The arguments may be about another buffer, if the kernel leaves this one as it was. */
    bool is_doubtful = is_given && !is_seen && !study->changed_end && is_unchanged &&
                       earlier->is_confirmed &&
                       (!given.ends_right || earlier->source != TD_SHAPED_BY_CONTENTS) &&
                       memcmp(&earlier->shape, &given.shape, sizeof given.shape) != 0;
    if (has_record && td_shape_reach(&record.shape) <= study->most)
        *answer = record_or_arguments(study, record, is_given ? &given : NULL);
    else if (is_doubtful)
        *answer = td_inferred_answer(TD_SHAPED_BY_EARLIER, earlier->shape, true);
    else if (is_given)
        *answer = given;
}

/* Returns the buffer as one row, where no argument counts its elements. */
static struct td_buffer_shape uncounted_row(const struct td_study *study, bool *is_capped)
{
    uint64_t copied = study->facts->recorded.copied_bytes, end = study->most;
    if (study->is_pool && study->changed_end)
        end = study->changed_end;
    else if (study->is_pool && copied && copied < study->limit)
        end = td_min(copied, end);
    else
        *is_capped = (end = td_min(end, cap_of(study))) < study->limit;
    struct td_format format = study->element;
    uint32_t seen = study->seen_type ? td_type_info(study->seen_type)->bytes : 1;
    if (!format.channels)
        format = (struct td_format){
            seen > 1 && study->most % seen == 0 ? td_type_of_size(study, seen) : TD_TYPE_UINT8, 1};
    if (td_format_bytes(format) > study->most)
        format = (struct td_format){TD_TYPE_UINT8, 1};
    uint64_t texel = td_format_bytes(format);
    uint64_t width = td_min(td_divide_up(end, texel), study->most / texel);
    return td_pitched_shape(format, width, 1, 1, width * texel);
}

static void ask_for_count(const struct td_shape_memory *memory, struct decision *decision)
{
    struct td_study *study = &decision->study;
    struct td_shape_answer *answer = &decision->answer;
    struct td_buffer_shape row = answer->shape;
    uint64_t bound;
    bool is_counted = row.width;
    if (!is_counted) {
        /* A count that leaves out some of an allocation must not hide the rest. */
        is_counted = td_row_from_count(study, &row, &bound) &&
                     (study->is_pool || study->limit < study->facts->room ||
                      td_shape_reach(&row) == study->limit) &&
                     study->changed_end <= td_shape_reach(&row);
        row = is_counted ? row : uncounted_row(study, &decision->is_capped);
        *answer = (struct td_shape_answer){.shape = row,
                                           .is_inferred = !study->element.channels &&
                                                          row.format.type != TD_TYPE_UINT8};
    }
    const struct td_remembered_shape *earlier = td_recall_address(memory, study);
    if (!earlier)
        return;
    struct td_buffer_shape folded = earlier->shape;
    bool is_same =
        td_has_same_bytes(earlier, study) && study->changed_end <= td_shape_reach(&earlier->shape);
    /* With other bytes, a pool may have given the address to another image of the same size. */
    if (is_same
            ? !is_counted || td_fold_like(&row, &earlier->shape, &folded)
            : td_fold_like(&row, &earlier->shape, &folded) && td_rows_still_line_up(study, &folded))
        *answer = td_inferred_answer(TD_SHAPED_BY_EARLIER, folded, earlier->is_confirmed);
}

static bool fold_like_sibling(struct decision *decision)
{
    const struct td_clues *clues = decision->study.clues;
    struct td_buffer_shape folded;
    for (uint32_t i = 0; i < clues->sibling_count && !decision->is_capped; i++)
        if (td_fold_like(&decision->answer.shape, &clues->siblings[i], &folded) &&
            td_rows_still_line_up(&decision->study, &folded)) {
            decision->answer = td_inferred_answer(TD_SHAPED_BY_SIBLING, folded,
                                                  decision->study.seen_type != TD_TYPE_UNKNOWN);
            return true;
        }
    return false;
}

static bool fold_by_contents(struct decision *decision)
{
    const struct td_study *study = &decision->study;
    struct td_buffer_shape row = decision->answer.shape, folded;
    if (decision->is_capped && !study->data_end)
        return false;
    if (decision->is_capped)
        row.width = td_min(row.width, td_divide_up(study->data_end, row.strides.x));
    if (!study->length || !td_fold_by_contents(study, &row, &folded))
        return false;
    decision->answer = td_inferred_answer(TD_SHAPED_BY_CONTENTS, folded, true);
    return true;
}

/* Three slices are a picture's colours, unless a copy has called them slices or more may follow. */
static bool has_colour_planes(const struct decision *decision)
{
    const struct td_shape_answer *answer = &decision->answer;
    const struct td_buffer_shape *shape = &answer->shape;
    bool may_grow = answer->is_stack &&
                    td_add(td_shape_reach(shape), shape->strides.image) <= decision->study.limit;
    return shape->depth == TD_COLOUR_PLANES && shape->format.channels == 1 &&
           answer->source != TD_SHAPED_BY_COPY && !may_grow;
}

/* Gives a shape as an image class would, since options change that most freely; or else by indices.
 */
static struct td_typed typed_of(const struct decision *decision)
{
    struct td_buffer_shape shape = decision->answer.shape;
    struct td_strides *steps = &shape.strides;
    if (has_colour_planes(decision)) {
        shape.format.channels = shape.depth;
        steps->channel = steps->image;
        shape.depth = 1;
    }
    uint32_t axes = shape.depth > 1 ? 3 : shape.height > 1 ? 2 : 1;
    uint32_t channels = shape.format.channels, number = td_type_info(shape.format.type)->bytes;
    bool is_planar = channels > 1 && steps->channel != number;
    uint64_t plane = td_multiply(steps->y, shape.height);
    struct td_typed typed = {.format = shape.format};
    if (axes > 1 && steps->x == (is_planar ? number : number * channels) &&
        steps->y >= steps->x * shape.width && (!is_planar || steps->channel == plane) &&
        (axes == 2 || steps->image == plane * (is_planar ? channels : 1))) {
        typed.size_axes = axes;
        memcpy(typed.size, (uint32_t[]){shape.width, shape.height, shape.depth}, sizeof typed.size);
        typed.pitch = steps->y == steps->x * shape.width ? 0 : steps->y;
        snprintf(typed.order, sizeof typed.order, "%s",
                 !is_planar ? ""
                 : axes > 2 ? "nchw"
                            : "chw");
        return typed;
    }
    const uint64_t extents[] = {shape.depth, shape.height, td_min(shape.width, UINT32_MAX),
                                channels};
    const uint64_t strides[] = {steps->image, steps->y, steps->x, steps->channel};
    typed.rank = axes + (is_planar && axes > 1);
    typed.format.channels = is_planar ? 1 : channels;
    memcpy(typed.extents, extents + 3 - axes, typed.rank * sizeof *extents);
    memcpy(typed.strides, strides + 3 - axes, typed.rank * sizeof *strides);
    snprintf(typed.order, sizeof typed.order, "%.*s", axes > 1 ? (int)typed.rank : 0,
             &"nhwc"[3 - axes]);
    return typed;
}

static struct td_shaped_buffer conclude(struct td_shape_memory *memory, struct decision *decision,
                                        bool is_launch_idle)
{
    struct td_shape_answer *answer = &decision->answer;
    struct td_shaped_buffer shaped = {.source = answer->source,
                                      .typed = typed_of(decision),
                                      .size = td_shape_reach(&answer->shape)};
    const struct td_study *study = &decision->study;
    shaped.typed.is_inferred = answer->is_inferred;
    /* A window has a guard past each end that was expected, so changes up to its own end go on. */
    bool may_go_on = study->changed_end && study->length < study->limit &&
                     study->length - study->changed_end < GUARD_BYTES / 2;
    if (study->written_end > shaped.size || may_go_on)
        shaped.shortfall = TD_SHORTFALL_CHANGED;
    else if (decision->is_capped && !answer->source)
        shaped.shortfall = TD_SHORTFALL_CAPPED;
    answer->is_confirmed &= !shaped.shortfall;
    if (!shaped.shortfall && td_stack_is_unfollowed(memory, study))
        shaped.shortfall = TD_SHORTFALL_UNFOLLOWED;
    /* The next window of a buffer that has outgrown this one is much longer. */
    uint64_t written = study->written_end * (may_go_on ? GROWTH : 1);
    td_remember(memory, study, answer, written,
                td_follow_stack(memory, study, answer, is_launch_idle));
    return shaped;
}

struct td_error *td_shapes_decide(struct td_shape_memory *memory,
                                  const struct td_launch_facts *launch,
                                  const struct td_buffer_facts buffers[], uint32_t count,
                                  struct td_shaped_buffer shaped[])
{
    TD_AUTO_FREE struct decision *decisions = calloc(count + 1, sizeof *decisions);
    if (!decisions)
        return td_error_no_memory();
    struct td_clues alone, together;
    td_find_clues(launch, &alone);
    together = alone;
    bool is_launch_idle = true;
    for (uint32_t i = 0; i < count; i++) {
        struct decision *each = &decisions[i];
        each->study = begin_study(&alone, buffers, count, i);
        if (buffers[i].typed_bytes || !buffers[i].room) {
            each->answer.source = TD_SHAPED_BY_TYPE;
            continue;
        }
        TD_TRY(td_work_check());
        td_study_ends(&each->study);
        is_launch_idle &= !each->study.written_end;
        if (buffers[i].before && buffers[i].length)
            each->study.most = each->study.length;
        ask_for_rows(memory, each);
        if (!each->answer.source)
            ask_for_count(memory, each);
        if (each->answer.source)
            td_add_sibling(&together, &each->answer.shape);
    }
    /* The first buffer whose contents show rows may be the last, so the others are asked twice. */
    for (uint32_t i = 0; i < 2 * count; i++) {
        struct decision *each = &decisions[i % count];
        each->study.clues = &together;
        if (!each->answer.source && !fold_like_sibling(each) && i < count && fold_by_contents(each))
            td_add_sibling(&together, &each->answer.shape);
    }
    for (uint32_t i = 0; i < count; i++)
        shaped[i] = decisions[i].answer.source == TD_SHAPED_BY_TYPE
                        ? (struct td_shaped_buffer){.source = TD_SHAPED_BY_TYPE,
                                                    .size = buffers[i].typed_bytes}
                        : conclude(memory, &decisions[i], is_launch_idle);
    return NULL;
}
