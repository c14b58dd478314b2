/*
 * A kernel is given a buffer as a bare address. This header gives each of a launch's buffers a
 * format, a shape and an end, and says where they came from. docs/shapes.md lists the sources.
 *
 * Only td_shapes_gather and td_shapes_peek look at the program. The other two functions are pure:
 * they work from the plain facts in these structs. The caller owns all of the structs, and all
 * that they point to.
 */
#ifndef TD_SHAPES_H
#define TD_SHAPES_H

#include "observation.h"
#include "td_history.h"

/* These say where a shape came from. In lower case, they are the words that users see. */
enum td_shape_source {
    TD_SHAPED_BY_NONE, /* The buffer is flat. */
    TD_SHAPED_BY_TYPE,
    TD_SHAPED_BY_TEXTURE,
    TD_SHAPED_BY_ALLOCATION,
    TD_SHAPED_BY_COPY,
    TD_SHAPED_BY_DESCRIPTOR,
    TD_SHAPED_BY_THREADS,
    /* A shape from any of the rest is always inferred. */
    TD_SHAPED_BY_ARGUMENTS,
    TD_SHAPED_BY_EARLIER,
    TD_SHAPED_BY_SIBLING,
    TD_SHAPED_BY_CONTENTS,
};

enum td_shapes_limit {
    TD_MOST_LAUNCH_TEXTURES = 8, /* that have a say in the shapes of its buffers */
    TD_SHAPES_REMEMBERED = 256,
};

struct td_argument_bytes {
    const char *bytes;
    uint32_t size;
};

struct td_launch_facts {
    uint64_t kernel;  /* any number that is the same for each launch of one kernel */
    uint32_t grid[3]; /* These two are zeros where they are not known. */
    uint32_t block[3];
    const struct td_argument_bytes *arguments;
    uint32_t argument_count;
    uint32_t named_types; /* a bit for each enum td_type that the kernel's symbol mentions */
    uint32_t texture_count;
    struct td_layout textures[TD_MOST_LAUNCH_TEXTURES];
};

/* What an observed launch did to a buffer. A range that it did not reach is all 0. */
struct td_touch {
    struct td_address_use read;
    struct td_address_use written;
    /* These are the rows in which neighbouring threads went through it, if they did. */
    struct td_known_rows rows;
    uint64_t thread_bytes; /* from one thread to the next in a row */
    bool is_unsure;        /* It may have done more, or less. */
};

/* What is known of one buffer. */
struct td_buffer_facts {
    uint64_t address;
    uint64_t room; /* the bytes up to its allocation's end */
    /* What its pointer points to. A single byte counts as not known, since it is used for all. */
    struct td_format element;
    uint64_t typed_bytes; /* its length if its type gives all of its shape, and otherwise 0 */
    struct td_recorded_memory recorded;
    struct td_touch touch; /* This is all 0 unless the launch was observed. */
    /* Its first `length` bytes as they are now, and as they were before the kernel ran. */
    TD_OR_NULL const void *now;
    TD_OR_NULL const void *before;
    uint64_t length;
};

struct td_window_of_buffer {
    uint64_t bytes;      /* how many the buffer can have at most */
    bool needs_contents; /* They would have a say in its shape. */
};

/* These say why a buffer may have more bytes than its shape has. */
enum td_shortfall {
    TD_SHORTFALL_NONE,
    TD_SHORTFALL_CAPPED,  /* Nothing told its end, so it stops at a cap. */
    TD_SHORTFALL_CHANGED, /* The kernel has changed bytes past its end. */
    /* The kernel has changed nothing for so long that it may be filling slices further on. */
    TD_SHORTFALL_UNFOLLOWED,
};

struct td_shaped_buffer {
    uint32_t source;       /* enum td_shape_source */
    struct td_typed typed; /* This is all 0 for TD_SHAPED_BY_TYPE. */
    uint64_t size;
    uint32_t shortfall; /* enum td_shortfall */
};

/* Texels in linear memory. A side that it lacks is 1, and the strides count bytes. */
struct td_buffer_shape {
    struct td_format format;
    uint64_t width;
    uint64_t height;
    uint64_t depth;
    struct td_strides strides;
};

/* How far a kernel has come in a buffer, should it be filling that a few slices at a time. */
struct td_stack_progress {
    uint64_t step;      /* how many bytes the next launch may add, as further slices */
    uint64_t blank_end; /* where the slices of the launches that changed nothing would end, or 0 */
    bool is_output;     /* The kernel has been seen to write it. */
};

struct td_remembered_shape {
    uint64_t address;
    uint64_t room;
    uint64_t serial;
    uint64_t role;        /* a hash of the kernel, its grid, and the buffer's place in the launch */
    uint64_t givens;      /* a hash of the arguments that were its sizes */
    uint64_t fingerprint; /* of some of its bytes after that launch, or 0 */
    uint64_t written;     /* how far that launch may have written */
    uint64_t arguments_hash;
    uint64_t age;
    uint32_t source;
    bool is_latest;    /* No later launch has changed or shaped the bytes at its address. */
    bool is_confirmed; /* Its end or its contents bore it out. */
    bool is_stack;     /* Its slices were written by one launch after another. */
    struct td_stack_progress progress;
    struct td_buffer_shape shape;
};

/* The shapes of the latest buffers of a watch. It starts as all zeros. */
struct td_shape_memory {
    uint64_t clock;
    struct td_remembered_shape items[TD_SHAPES_REMEMBERED];
};

/*
 * Fills in the launch's textures, and the facts but for the contents, from the program. `buffers`
 * needs room for each reference that is a pointer, and gets them in their order. What cannot be
 * found out is left 0.
 */
TD_API struct td_error *td_shapes_gather(struct td_target *target,
                                         const struct td_reference references[], uint32_t count,
                                         struct td_launch_facts *launch,
                                         struct td_buffer_facts buffers[]);
/* Reads the start of a buffer, but not past its end, which the description gives. */
TD_API struct td_error *td_shapes_peek(struct td_target *target, uint64_t address, void *bytes,
                                       uint64_t length, TD_OUT struct td_description *description);

/* Says how much of each buffer to keep, before the kernel runs. It looks at no contents. */
TD_API void td_shapes_windows(const struct td_shape_memory *memory,
                              const struct td_launch_facts *launch,
                              const struct td_buffer_facts buffers[], uint32_t count,
                              struct td_window_of_buffer windows[]);
/* Decides each buffer's shape, and remembers it for later launches. */
TD_API struct td_error *td_shapes_decide(struct td_shape_memory *memory,
                                         const struct td_launch_facts *launch,
                                         const struct td_buffer_facts buffers[], uint32_t count,
                                         struct td_shaped_buffer shaped[]);

#endif
