/*
 * A td_source reads boxes of texels, and a td_memory reads plain bytes. They are the interface
 * between whatever holds texels (the program, a file or a buffer) and whatever uses them, which
 * thus knows nothing about CUDA or gdb.
 *
 * Each is a struct of function pointers. Call the td_source_ and td_memory_ functions and not the
 * pointers, since those check the bounds. Whoever opens a source or a memory destroys it.
 */
#ifndef TD_SOURCE_H
#define TD_SOURCE_H

#include "td_format.h"

struct td_source;
struct td_memory;
struct td_kept;

typedef struct td_error *(*td_source_reader)(struct td_source *source, const struct td_plane *plane,
                                             const struct td_box *box, void *buffer);
typedef struct td_error *(*td_source_lender)(struct td_source *source, const struct td_plane *plane,
                                             const struct td_box *box, void *buffer,
                                             struct td_memory **loan);
typedef void (*td_source_destructor)(struct td_source *source);

/* Implementations embed this as their first member. Only the debugger's thread may read. */
struct td_source {
    struct td_layout layout;
    td_source_reader read;
    /*
     * This is NULL unless the texture is sparse. It gives a byte a texel, 1 where none is mapped.
     */
    td_source_reader read_holes;
    td_source_destructor destroy; /* NULL if something else owns it */
    /* A box that lies inside one of these copies is read from there, and not through `read`. */
    TD_OR_NULL const struct td_kept *kept;
    td_source_lender lend; /* NULL if it never makes a loan; see td_source_lend */
};

/* What a command works on: the same box in a range of layers and faces of one level. */
struct td_part {
    uint32_t level;
    uint32_t first_layer;
    uint32_t layers; /* at least 1 */
    uint32_t first_face;
    uint32_t faces; /* at least 1 */
    struct td_box box;
    uint32_t axes; /* enum td_axis bits: those that the texture has and the user did not pick */
};

/* A saved copy of a part, as one volume in the order layer, face, z. The copies form a list. */
struct td_kept {
    struct td_part part;
    struct td_source *volume;
    TD_OR_NULL const struct td_kept *next;
};

enum td_axis {
    TD_AXIS_X = 1,
    TD_AXIS_Y = 2,
    TD_AXIS_Z = 4,
    TD_AXIS_FACE = 8,
    TD_AXIS_LAYER = 16,
};

/* A texel's place in its level. */
struct td_position {
    uint32_t x;
    uint32_t y;
    uint32_t z;
    uint32_t layer;
    uint32_t face;
};

/* Pointers to the two fields of a box that describe one axis. */
struct td_extent {
    uint32_t *start;
    uint32_t *length;
};

/* Gives access to a box by the number of an axis: 0 for x, 1 for y and 2 for z. */
struct td_extent td_box_side(struct td_box *box, uint32_t axis);

/* Returns the part that covers all of one level. */
TD_API struct td_part td_level_part(const struct td_layout *layout, uint32_t level);
/* These give the sizes of tightly packed texels. They saturate at UINT64_MAX. */
TD_API uint64_t td_row_bytes(struct td_format format, uint32_t width);
uint64_t td_box_bytes(struct td_format format, const struct td_box *box);
TD_API uint64_t td_part_bytes(struct td_format format, const struct td_part *part);
TD_API uint64_t td_part_texels(const struct td_part *part);

/*
 * Fills `buffer` with the box, tightly packed. Refuses a box outside the level, or one that
 * splits a block of a block-compressed format.
 */
struct td_error *td_source_read(struct td_source *source, const struct td_plane *plane,
                                const struct td_box *box, void *buffer);
/*
 * Either does that, and sets `loan` to NULL; or leaves the box where the GPU has copied it, and
 * lends that memory. Any thread may read a loan, also while the debugger's thread asks the source
 * for the next box. There may be two loans at a time, and that thread ends each with
 * td_memory_destroy, before it uses the program in any other way.
 */
struct td_error *td_source_lend(struct td_source *source, const struct td_plane *plane,
                                const struct td_box *box, void *buffer, struct td_memory **loan);
/* Does as td_source_read for a whole part, in the order layer, face, z, y, x. */
TD_API struct td_error *td_source_read_part(struct td_source *source, const struct td_part *part,
                                            void *buffer);
/*
 * Gives one byte for each texel of a part, which is 1 where no memory is mapped. The source must
 * have `read_holes`.
 */
TD_API struct td_error *td_source_read_holes(struct td_source *source, const struct td_part *part,
                                             uint8_t *holes);
TD_API void td_source_destroy(struct td_source *source);

typedef struct td_error *(*td_memory_reader)(struct td_memory *memory, uint64_t offset,
                                             uint64_t pitch, uint64_t row_bytes, uint64_t rows,
                                             void *buffer);
typedef struct td_error *(*td_memory_lender)(struct td_memory *memory, uint64_t offset,
                                             uint64_t pitch, uint64_t row_bytes, uint64_t rows,
                                             void *buffer, struct td_memory **loan);
typedef void (*td_memory_destructor)(struct td_memory *memory);

/* A run of bytes: device or host memory, a file, or an array taken as tightly packed. */
struct td_memory {
    uint64_t size;
    td_memory_reader read;
    td_memory_destructor destroy; /* NULL if something else owns it */
    td_memory_lender lend;        /* NULL if it never makes a loan */
};

/* Fails if texels that end at byte `end` do not fit in the memory. */
struct td_error *td_memory_require(const struct td_memory *memory, uint64_t end);
/* Gathers `rows` rows that lie `pitch` bytes apart. Refuses to go past the end. */
struct td_error *td_memory_read(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                uint64_t row_bytes, uint64_t rows, void *buffer);
/* Does the same, or lends the rows as td_source_lend does. With a NULL `loan`, it only reads. */
struct td_error *td_memory_lend(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                uint64_t row_bytes, uint64_t rows, void *buffer,
                                struct td_memory **loan);
TD_API void td_memory_destroy(struct td_memory *memory);

/* Where the numbers of one level lie in a run of bytes. A block counts as one texel. */
struct td_strides {
    uint64_t offset; /* of the first number */
    uint64_t x;
    uint64_t y;
    uint64_t image; /* to the next slice, face or layer */
    uint64_t channel;
};

/*
 * Computes strides from the order of the axes, which is written slowest first. `order` must have h
 * and w. It may have n, for the images, which are otherwise the slowest, and c, for the channels,
 * which are otherwise the fastest. So "" means "nhwc".
 *
 * Of h and w, the faster steps by at least `element` bytes, and the slower by `pitch`. Everything
 * else is tightly packed.
 */
TD_API struct td_strides td_strides_of(const struct td_layout *layout, const char *order,
                                       uint64_t pitch, uint64_t element);
/* Returns the offset just past the last number of level 0. */
uint64_t td_strides_reach(const struct td_layout *layout, const struct td_strides *strides);

/* Each of these borrows its input, which must outlive the result. */
TD_API struct td_error *td_memory_over_buffer(const void *bytes, uint64_t size,
                                              TD_OUT struct td_memory **memory);
/* Presents one level of a source as tightly packed bytes. */
struct td_error *td_memory_over_source(struct td_source *source, uint32_t level,
                                       struct td_memory **memory);
/* Reads the memory as tightly packed texels: one slice, face, layer and level after another. */
TD_API struct td_error *td_source_over_memory(struct td_memory *memory,
                                              const struct td_layout *layout,
                                              TD_OUT struct td_source **source);
TD_API struct td_error *td_source_strided(struct td_memory *memory, const struct td_layout *layout,
                                          const struct td_strides *strides,
                                          TD_OUT struct td_source **source);
/* Presents bfloat16 as float32, since statistics, pictures and files of values take only that. */
struct td_error *td_source_widened(struct td_source *input, struct td_source **source);

#endif
