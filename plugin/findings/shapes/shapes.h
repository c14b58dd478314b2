/*
 * The private half of td_shapes.h. decide.c asks these sources for a buffer's shape, in turn:
 *
 * 1. rows.c: a texture, a pitched allocation or a copy, which give rows but seldom a type.
 * 2. descriptors.c: extents and strides beside the pointer.
 * 3. threads.c: the addresses that neighbouring threads were observed to touch.
 * 4. stacks.c: the last launch's shape, with the slice that this one adds.
 * 5. arguments.c: integers and a grid that agree with each other and with the buffer.
 * 6. memory.c: the shape that the same bytes had at an earlier launch.
 * 7. count.c: a count of elements, with the rows of another image or those that the contents show.
 *
 * They share what clues.c finds in the launch, what contents.c finds in the bytes, and the formats
 * that formats.c offers.
 *
 * Where several readings are possible, each piece of evidence gives or takes "points". A point is
 * roughly a doubling of the odds. The figures are empirical: tests/library/test_shape_decision.py
 * has the launches that they were tuned on.
 */
#ifndef TD_SHAPES_PRIVATE_H
#define TD_SHAPES_PRIVATE_H

#include "arithmetic.h"
#include "td_shapes.h"

enum {
    TD_MOST_NUMBERS = 32,
    TD_MOST_SIBLINGS = 16,
    TD_MOST_FORMATS = 8,
    TD_SHORTEST_SIDE = 4,
    TD_COLOUR_PLANES = 3,
    TD_MOST_TEXEL_CHANNELS = 4,
    TD_PITCH_ALIGNMENT = 512, /* cudaMallocPitch rounds a row up to this many bytes. */
    TD_WIDEST_NUMBER = 8,     /* in bytes */
};

/* What a launch says, whichever buffer is asked about. */
struct td_clues {
    const struct td_launch_facts *launch;
    uint32_t number_count;
    uint64_t numbers[TD_MOST_NUMBERS]; /* the integers above 1 in its arguments, in their order */
    uint64_t threads[3];               /* along each axis of the grid */
    uint64_t all_threads;
    uint64_t arguments_hash;
    /* A buffer's "siblings" are the launch's textures, and its buffers that have a shape by now. */
    uint32_t sibling_count;
    struct td_buffer_shape siblings[TD_MOST_SIBLINGS];
};

/* All that is known of one buffer. */
struct td_study {
    const struct td_clues *clues;
    const struct td_buffer_facts *facts;
    struct td_format element; /* It has no channels if it is not known. */
    uint64_t role;
    uint64_t limit; /* the bytes up to the next argument, or else to the allocation's end */
    uint64_t most;  /* how many of those an inferred shape may take */
    bool is_pool;   /* Its allocation may hold other buffers after it. */
    /* The rest is what td_study_ends and td_study_numbers have seen in the contents, or 0. */
    uint64_t length;
    uint64_t changed_end; /* just past the last byte that the kernel changed */
    uint64_t data_end;    /* just past the last that is not zero, if zeros follow */
    /* These bound what the kernel changed or, if nothing, what it was observed to write. */
    uint64_t written_start;
    uint64_t written_end;
    bool has_seen_numbers;
    uint32_t seen_type;
    uint32_t seen_channels;
};

struct td_shape_answer {
    uint32_t source; /* enum td_shape_source */
    struct td_buffer_shape shape;
    bool is_inferred;
    bool is_confirmed; /* The buffer's end or its contents bear it out. */
    bool ends_right;   /* Its end does. */
    bool is_stack;     /* Its slices were written by one launch after another. */
};

static inline struct td_shape_answer
td_inferred_answer(uint32_t source, struct td_buffer_shape shape, bool is_confirmed)
{
    return (struct td_shape_answer){
        .source = source, .shape = shape, .is_inferred = true, .is_confirmed = is_confirmed};
}

static inline struct td_buffer_shape td_pitched_shape(struct td_format format, uint64_t width,
                                                      uint64_t height, uint64_t depth,
                                                      uint64_t pitch)
{
    struct td_strides strides = {.x = td_format_bytes(format),
                                 .y = pitch,
                                 .image = td_multiply(pitch, height),
                                 .channel = td_type_info(format.type)->bytes};
    return (struct td_buffer_shape){format, width, height, depth, strides};
}

/* Returns the offset just past a shape's last number. */
static inline uint64_t td_shape_reach(const struct td_buffer_shape *shape)
{
    const struct td_strides *strides = &shape->strides;
    uint64_t texel =
        td_span(strides->channel, td_type_info(shape->format.type)->bytes, shape->format.channels);
    uint64_t image = td_span(strides->y, td_span(strides->x, texel, shape->width), shape->height);
    return td_span(strides->image, image, shape->depth);
}

static inline uint64_t td_shape_numbers(const struct td_buffer_shape *shape)
{
    return td_multiply(td_multiply(shape->width, shape->height),
                       td_multiply(shape->depth, shape->format.channels));
}

/* Adds a word to a hash. The factor is 2^64 over the golden ratio, as in Fibonacci hashing. */
static inline uint64_t td_mix(uint64_t hash, uint64_t word)
{
    uint64_t product = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return product ^ product >> 32;
}

/* clues.c */

void td_find_clues(const struct td_launch_facts *launch, struct td_clues *clues);
void td_add_sibling(struct td_clues *clues, const struct td_buffer_shape *shape);
bool td_has_number(const struct td_clues *clues, uint64_t value);
/* These give points for how well one axis of the grid covers a side, or its x a whole count. */
int td_side_points(const struct td_clues *clues, uint32_t axis, uint64_t side);
int td_count_points(const struct td_clues *clues, uint64_t count);
/* Returns whether an argument gives this side, or the grid covers it closely. */
bool td_mentions_side(const struct td_clues *clues, uint64_t side);

/* contents.c */

void td_study_ends(struct td_study *study);
/*
 * Finds the type of the numbers and how many channels they seem to be in. If `rows` is not NULL,
 * their padding is left out.
 */
void td_study_numbers(struct td_study *study, const struct td_known_rows *rows);
/* Gives points for how well a shape ends where the buffer, its changes or its data do. */
int td_end_points(const struct td_study *study, const struct td_buffer_shape *shape);
/* Gives points for padding that the kernel has left alone, beside a column that it has not. */
int td_padding_points(const struct td_study *study, const struct td_buffer_shape *shape);
/* Returns nearly 1 if each row is much like the next, and 0 if it is no more so than by chance. */
double td_row_likeness(const struct td_study *study, const struct td_buffer_shape *shape);
/* Returns how many images a tall one consists of, by the jumps between them. */
uint64_t td_count_images(const struct td_study *study, const struct td_buffer_shape *shape);
/* Returns a hash of some of the first `size` bytes, or 0 if those tell nothing. */
uint64_t td_fingerprint(const void *bytes, uint64_t size);

/* formats.c */

struct td_format_choice {
    struct td_format format;
    int points;
};

/* Lists the formats that the buffer's texels may have, and returns how many there are. */
uint32_t td_format_choices(const struct td_study *study,
                           struct td_format_choice choices[TD_MOST_FORMATS]);
/* Returns the likeliest type for numbers of this many bytes. */
uint32_t td_type_of_size(const struct td_study *study, uint64_t bytes);
/* Returns the likeliest format for `count` elements, where only their number is known. */
struct td_format td_element_for_count(const struct td_study *study, uint64_t count);
/* Returns whether the kernel's symbol names this type, and no other of its size. */
bool td_is_only_named_type(const struct td_study *study, uint32_t type);

/* The sources. Each returns whether it has an answer. */

/* Gives the rows that a recorded call or a texture has given to the buffer. */
bool td_shape_from_record(struct td_study *study, struct td_shape_answer *answer,
                          bool *is_mentioned);
/* Gives texels to known rows. If `may_count_texels`, their length may be in texels, not bytes. */
bool td_shape_rows(struct td_study *study, const struct td_known_rows *rows, bool may_count_texels,
                   struct td_shape_answer *answer);
/* The answer may have one row. `bound` gets the most that it could reach with any type. */
bool td_shape_from_descriptor(struct td_study *study, struct td_shape_answer *answer,
                              uint64_t *bound);
/* `given` and `earlier` are the shapes from the arguments and from an earlier launch, or NULL. */
bool td_shape_from_threads(struct td_study *study, const struct td_buffer_shape *given,
                           const struct td_buffer_shape *earlier, struct td_shape_answer *answer);
/* `bound` gets the reach of the largest shape that contents could yet bear out, or 0. */
bool td_shape_from_arguments(struct td_study *study, struct td_shape_answer *answer,
                             uint64_t *bound);

/* stacks.c */

bool td_shape_from_stack(const struct td_shape_memory *memory, const struct td_study *study,
                         struct td_shape_answer *answer);
/* Returns how far the launch writes if it adds to a stack, or 0 if it is not expected to. */
uint64_t td_stack_bound(const struct td_shape_memory *memory, const struct td_study *study);
/* Returns whether the launch may have written a slice that is too far on to be kept. */
bool td_stack_is_unfollowed(const struct td_shape_memory *memory, const struct td_study *study);
/* `is_launch_idle` says that the launch has written none of its buffers, as far as was seen. */
struct td_stack_progress td_follow_stack(const struct td_shape_memory *memory,
                                         const struct td_study *study,
                                         const struct td_shape_answer *answer, bool is_launch_idle);

/* count.c */

/* Gives one row of as many elements as an argument counts. `bound` is as for a descriptor. */
bool td_row_from_count(struct td_study *study, struct td_buffer_shape *row, uint64_t *bound);
/* Folds a row as another shape is folded, if that is packed and has as many numbers. */
bool td_fold_like(const struct td_buffer_shape *row, const struct td_buffer_shape *other,
                  struct td_buffer_shape *folded);
bool td_fold_by_contents(const struct td_study *study, const struct td_buffer_shape *row,
                         struct td_buffer_shape *folded);
/* Returns false if the contents show other rows than those of this packed shape. */
bool td_rows_still_line_up(const struct td_study *study, const struct td_buffer_shape *shape);

/* memory.c */

/* Returns the shape that this kernel's argument had before, if the launch still bears it out. */
const struct td_remembered_shape *td_recall_role(const struct td_shape_memory *memory,
                                                 const struct td_study *study);
/* Returns the last shape at the buffer's address, in the same allocation. */
const struct td_remembered_shape *td_recall_address(const struct td_shape_memory *memory,
                                                    const struct td_study *study);
/* Returns the shape that this kernel's argument had before, if it was this same buffer. */
const struct td_remembered_shape *td_recall_same_use(const struct td_shape_memory *memory,
                                                     const struct td_study *study);
/* Returns whether the launch has found the bytes as the remembered one left them. */
bool td_has_same_bytes(const struct td_remembered_shape *earlier, const struct td_study *study);
/* Returns how far this kernel may write to this argument, going by its last launch; or 0. */
uint64_t td_recall_written(const struct td_shape_memory *memory, const struct td_study *study);
void td_remember(struct td_shape_memory *memory, const struct td_study *study,
                 const struct td_shape_answer *answer, uint64_t written,
                 struct td_stack_progress progress);

#endif
