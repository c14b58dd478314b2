/*
 * Finds a "descriptor": extents and strides that lie beside a pointer in the arguments, and agree
 * with each other. No library is known by name. These are the layouts that it has to cover:
 *
 * - CuPy's CArray: the pointer, a count, the extents, and the strides in bytes.
 * - numba's arrays: a count, an element's size, the pointer, the extents, and the strides in bytes,
 *   each as an argument of its own.
 * - PyTorch's PackedTensorAccessor: the pointer, the extents, and the strides in elements, in words
 *   of four or eight bytes. Its TensorInfo has room for more of each, and then says how many it
 * uses.
 * - cudaPitchedPtr and OpenCV's PtrStepSz: the pointer, a pitch, a width and a height.
 */
#include "shapes.h"

#include <string.h>

enum {
    MOST_RANK = 5,
    MOST_WORDS = 64, /* after a pointer, that are looked at */
    LARGEST_ELEMENT = 16,
    COUNT_BEFORE_POINTER = 2, /* numba's count lies this many arguments back */
};

/* The words of one size that follow a pointer. */
struct following_words {
    uint32_t count;
    uint64_t items[MOST_WORDS];
    bool is_struct; /* They are the rest of the pointer's own argument. */
};

struct tensor_axis {
    uint64_t extent, stride;
};

/* Its axes are the slowest first, and lack those that are 1 long or are broadcast. */
struct tensor {
    uint32_t rank;
    struct tensor_axis axes[MOST_RANK];
    uint64_t count; /* of its elements, with all its axes */
    uint64_t span;  /* from its first element to its last, in the strides' unit */
    bool in_bytes;
    uint64_t element_bytes; /* 0 if the descriptor does not say */
};

static uint64_t word_at(const struct td_argument_bytes *argument, uint32_t at, uint32_t size)
{
    uint64_t word = 0;
    memcpy(&word, argument->bytes + at, size);
    return word;
}

static struct following_words words_after(const struct td_launch_facts *launch, uint32_t position,
                                          uint32_t at, uint32_t size)
{
    const struct td_argument_bytes *argument = &launch->arguments[position];
    struct following_words words = {.is_struct = argument->size > sizeof(uint64_t)};
    for (at += sizeof(uint64_t); at + size <= argument->size && words.count < MOST_WORDS;
         at += size)
        words.items[words.count++] = word_at(argument, at, size);
    while (!words.is_struct && ++position < launch->argument_count && words.count < MOST_WORDS &&
           launch->arguments[position].size == size)
        words.items[words.count++] = word_at(&launch->arguments[position], 0, size);
    return words;
}

/* Fills in a tensor, and returns whether each axis steps over all of the faster ones. */
static bool read_tensor(const uint64_t *extents, const uint64_t *strides, uint32_t rank,
                        struct tensor *tensor)
{
    *tensor = (struct tensor){.count = 1};
    for (uint32_t i = 0; i < rank; i++) {
        if (!extents[i] || extents[i] > UINT32_MAX)
            return false;
        tensor->count = td_multiply(tensor->count, extents[i]);
        if (extents[i] > 1 && strides[i])
            tensor->axes[tensor->rank++] = (struct tensor_axis){extents[i], strides[i]};
    }
    for (uint32_t i = 0; i < tensor->rank; i++) {
        struct tensor_axis axis = tensor->axes[i];
        uint64_t inner = 0;
        for (uint32_t other = 0; other < tensor->rank; other++)
            if (other != i && tensor->axes[other].stride <= axis.stride)
                inner = td_add(
                    inner, td_multiply(tensor->axes[other].stride, tensor->axes[other].extent - 1));
        if (inner >= axis.stride)
            return false;
        tensor->span = td_add(tensor->span, td_multiply(axis.stride, axis.extent - 1));
    }
    return tensor->rank;
}

static uint64_t least_stride(const struct tensor *tensor)
{
    uint64_t least = UINT64_MAX;
    for (uint32_t i = 0; i < tensor->rank; i++)
        least = td_min(least, tensor->axes[i].stride);
    return least;
}

/* Finds strides in bytes, whose extents make up a count. That starts the words unless it is given.
 */
static bool find_counted(const struct following_words *words, uint64_t count, struct tensor *tensor)
{
    uint32_t skipped = !count;
    const uint64_t *extents = words->items + skipped;
    for (uint32_t rank = MOST_RANK; rank; rank--)
        if (skipped + 2 * rank <= words->count &&
            read_tensor(extents, extents + rank, rank, tensor) &&
            tensor->count == (skipped ? words->items[0] : count) &&
            (rank > 1 || least_stride(tensor) <= LARGEST_ELEMENT))
            return tensor->in_bytes = true;
    return false;
}

/* With no count to check them by, extents and strides must fill their struct, and have a step of 1.
 */
static bool find_uncounted(const struct following_words *words, struct tensor *tensor)
{
    for (uint32_t room = words->count / 2; room && room + 1 >= words->count / 2; room--) {
        uint64_t rank = 2 * room < words->count ? (uint32_t)words->items[2 * room] : room;
        if (room > 1 && rank <= td_min(room, MOST_RANK) &&
            read_tensor(words->items, words->items + room, rank, tensor) &&
            least_stride(tensor) == 1)
            return true;
    }
    return false;
}

static bool find_tensor(const struct td_launch_facts *launch, uint32_t position, uint32_t at,
                        struct tensor *tensor)
{
    struct following_words wide = words_after(launch, position, at, sizeof(uint64_t));
    if (wide.is_struct) {
        struct following_words narrow = words_after(launch, position, at, sizeof(uint32_t));
        return find_counted(&wide, 0, tensor) || find_uncounted(&wide, tensor) ||
               find_uncounted(&narrow, tensor);
    }
    if (position < COUNT_BEFORE_POINTER)
        return false;
    const struct td_argument_bytes *count = &launch->arguments[position - COUNT_BEFORE_POINTER];
    if (count[0].size != sizeof(uint64_t) || count[1].size != sizeof(uint64_t))
        return false;
    uint64_t elements = word_at(count, 0, count->size), size = word_at(count + 1, 0, count->size);
    if (!elements || !size || size > LARGEST_ELEMENT || !find_counted(&wide, elements, tensor))
        return false;
    tensor->element_bytes = size;
    return least_stride(tensor) % size == 0;
}

/* Returns one number's format. A view that skips elements has a least stride of several. */
static struct td_format element_of(const struct td_study *study, const struct tensor *tensor)
{
    if (!tensor->in_bytes)
        return td_element_for_count(study, tensor->span + 1);
    uint64_t step = least_stride(tensor), bytes = tensor->element_bytes;
    if (study->element.channels && td_format_bytes(study->element) <= step)
        return study->element;
    for (uint64_t size = TD_WIDEST_NUMBER; size && !bytes; size /= 2)
        if (step % size == 0 && td_is_only_named_type(study, td_type_of_size(study, size)))
            bytes = size;
    uint64_t seen = study->seen_type ? td_type_info(study->seen_type)->bytes : 0;
    if (!bytes)
        bytes = seen > 1 && step % seen == 0 ? seen : step & -step;
    uint32_t channels = td_divide_up(td_min(bytes, LARGEST_ELEMENT), TD_WIDEST_NUMBER);
    uint32_t type = td_type_of_size(study, td_min(bytes, TD_WIDEST_NUMBER));
    return (struct td_format){type, tensor->element_bytes ? channels : 1};
}

/* Takes the channels out of a tensor: a short last axis, or three planes just before the rows. */
static struct tensor_axis take_channels(struct tensor *tensor)
{
    struct tensor_axis *last = &tensor->axes[tensor->rank - 1], taken = {1, 0};
    if (tensor->rank > 1 && last->extent <= TD_MOST_TEXEL_CHANNELS) {
        taken = *last;
        tensor->rank--;
    } else if (tensor->rank > 2 && last[-2].extent == TD_COLOUR_PLANES) {
        taken = last[-2];
        memmove(last - 2, last - 1, 2 * sizeof *last);
        tensor->rank--;
    }
    return taken;
}

static bool shape_tensor(struct tensor tensor, struct td_format element,
                         struct td_buffer_shape *shape)
{
    uint64_t unit = tensor.in_bytes ? 1 : td_format_bytes(element);
    *shape = td_pitched_shape(element, 1, 1, 1, 0);
    struct tensor_axis channels =
        element.channels == 1 ? take_channels(&tensor) : (struct tensor_axis){1, 0};
    if (channels.extent > 1) {
        shape->format.channels = channels.extent;
        shape->strides.channel = td_multiply(channels.stride, unit);
    }
    uint64_t *const sides[] = {&shape->width, &shape->height, &shape->depth};
    uint64_t *const steps[] = {&shape->strides.x, &shape->strides.y, &shape->strides.image};
    for (uint32_t i = 0; i < tensor.rank; i++) {
        struct tensor_axis axis = tensor.axes[tensor.rank - 1 - i];
        uint64_t step = td_multiply(axis.stride, unit);
        if (i < TD_COUNT(sides)) {
            *sides[i] = axis.extent;
            *steps[i] = step;
        } else if (step == td_multiply(shape->strides.image, shape->depth)) {
            shape->depth = td_multiply(shape->depth, axis.extent);
        } else {
            return false;
        }
    }
    return shape->depth <= UINT32_MAX;
}

/* CuPy merges the axes that follow one another in memory, so its rows may be of colours. */
static void split_colours(const struct td_study *study, struct td_buffer_shape *shape)
{
    uint32_t channels = study->seen_channels, number = td_format_bytes(shape->format);
    bool are_colours =
        channels == TD_COLOUR_PLANES || (channels == TD_MOST_TEXEL_CHANNELS && number == 1);
    if (!are_colours || shape->width % channels || td_type_info(study->seen_type)->bytes != number)
        return;
    shape->format.channels = channels;
    shape->width /= channels;
    shape->strides.x *= channels;
}

static bool answer_tensor(struct td_study *study, const struct tensor *tensor,
                          struct td_shape_answer *answer, uint64_t *bound)
{
    td_study_numbers(study, NULL);
    struct td_format element = element_of(study, tensor);
    if (!shape_tensor(*tensor, element, &answer->shape) ||
        td_shape_reach(&answer->shape) > study->facts->room)
        return false;
    bool is_named = tensor->in_bytes && td_is_only_named_type(study, element.type) &&
                    (!tensor->element_bytes || element.channels == 1);
    answer->is_inferred = !study->element.channels && !is_named;
    /* A cudaPitchedPtr with no padding and a few rows reads as one row that skips elements. */
    if (answer->is_inferred && tensor->rank == 1 && tensor->in_bytes && !tensor->element_bytes &&
        answer->shape.strides.x != td_format_bytes(element))
        return false;
    const struct td_buffer_shape *shape = &answer->shape;
    bool may_be_merged = tensor->in_bytes && !tensor->element_bytes && shape->height > 1 &&
                         shape->format.channels == 1 &&
                         shape->strides.x == td_format_bytes(element);
    answer->is_inferred |= may_be_merged;
    if (may_be_merged)
        split_colours(study, &answer->shape);
    *bound = tensor->in_bytes ? tensor->span + td_min(least_stride(tensor), LARGEST_ELEMENT)
             : study->element.channels
                 ? td_shape_reach(&answer->shape)
                 : td_min(td_multiply(tensor->span + 1, TD_WIDEST_NUMBER),
                          td_max(study->limit, td_shape_reach(&answer->shape)));
    return true;
}

/* Finds a pitch of eight bytes, and then a width and a height of `size` bytes each. */
static bool answer_pitched(struct td_study *study, const struct td_argument_bytes *argument,
                           uint32_t at, uint32_t size, struct td_shape_answer *answer,
                           uint64_t *bound)
{
    uint32_t sides = at + 2 * sizeof(uint64_t);
    if (sides + 2 * size > argument->size)
        return false;
    struct td_known_rows rows = {.row_bytes = word_at(argument, sides, size),
                                 .pitch =
                                     word_at(argument, sides - sizeof(uint64_t), sizeof(uint64_t)),
                                 .rows = word_at(argument, sides + size, size),
                                 .slices = 1};
    rows.slice_pitch = td_multiply(rows.pitch, rows.rows);
    if (rows.row_bytes < TD_SHORTEST_SIDE || rows.rows < TD_SHORTEST_SIDE ||
        rows.row_bytes > rows.pitch || rows.pitch > UINT32_MAX || rows.rows > UINT32_MAX)
        return false;
    /* Neither struct has a depth, which only the allocation or another argument can give. */
    uint64_t slices = study->limit / rows.slice_pitch;
    if (slices && study->limit % rows.slice_pitch == 0 &&
        (!study->is_pool || study->facts->recorded.allocation.pitch == rows.pitch ||
         td_mentions_side(study->clues, slices)))
        rows.slices = slices;
    *bound = td_multiply(rows.slice_pitch, rows.slices);
    const struct td_known_rows *allocation = &study->facts->recorded.allocation;
    bool is_in_bytes = allocation->pitch == rows.pitch && allocation->row_bytes == rows.row_bytes;
    return td_shape_rows(study, &rows, !is_in_bytes, answer);
}

bool td_shape_from_descriptor(struct td_study *study, struct td_shape_answer *answer,
                              uint64_t *bound)
{
    const struct td_launch_facts *launch = study->clues->launch;
    *answer = (struct td_shape_answer){.source = TD_SHAPED_BY_DESCRIPTOR, .is_confirmed = true};
    for (uint32_t position = 0; position < launch->argument_count; position++) {
        const struct td_argument_bytes *argument = &launch->arguments[position];
        for (uint32_t at = 0; at + sizeof(uint64_t) <= argument->size; at += sizeof(uint64_t)) {
            struct tensor tensor;
            if (word_at(argument, at, sizeof(uint64_t)) == study->facts->address &&
                ((find_tensor(launch, position, at, &tensor) &&
                  answer_tensor(study, &tensor, answer, bound)) ||
                 answer_pitched(study, argument, at, sizeof(uint32_t), answer, bound) ||
                 answer_pitched(study, argument, at, sizeof(uint64_t), answer, bound)))
                return true;
        }
    }
    *bound = 0;
    return false;
}
