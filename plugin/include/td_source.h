/* Sources of texels. Whatever reads from one knows nothing about CUDA or gdb. */
#ifndef TD_SOURCE_H
#define TD_SOURCE_H

#include "td_format.h"

struct td_source;
struct td_memory;
struct td_kept;

typedef struct td_error *(*td_source_reader)(struct td_source *source, const struct td_plane *plane,
                                             const struct td_box *box, void *buffer);
typedef void (*td_source_destructor)(struct td_source *source);

/* Implementations embed this as their first member. Only the debugger's thread may read. */
struct td_source {
    struct td_layout layout;
    td_source_reader read;
    /* NULL unless the texture is sparse. Gives one byte a texel, 1 where no memory is mapped. */
    td_source_reader read_holes;
    td_source_destructor destroy;          /* NULL if something else owns it */
    TD_OR_NULL const struct td_kept *kept; /* read in place of it, where they have the box */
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

/* A copy of a part, as one volume in the order layer, face, z. */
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

struct td_extent {
    uint32_t *start;
    uint32_t *length;
};

/* Axis 0 is x. */
struct td_extent td_box_side(struct td_box *box, uint32_t axis);

/* All of one level. */
TD_API struct td_part td_level_part(const struct td_layout *layout, uint32_t level);
/* Tightly packed sizes. They saturate at UINT64_MAX. */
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
/* The same for a whole part, in the order layer, face, z, y, x. */
TD_API struct td_error *td_source_read_part(struct td_source *source, const struct td_part *part,
                                            void *buffer);
/* One byte a texel of a part, 1 where no memory is mapped. The source must have `read_holes`. */
TD_API struct td_error *td_source_read_holes(struct td_source *source, const struct td_part *part,
                                             uint8_t *holes);
TD_API void td_source_destroy(struct td_source *source);

typedef struct td_error *(*td_memory_reader)(struct td_memory *memory, uint64_t offset,
                                             uint64_t pitch, uint64_t row_bytes, uint64_t rows,
                                             void *buffer);
typedef void (*td_memory_destructor)(struct td_memory *memory);

/* A run of bytes: device or host memory, a file, or an array taken as tightly packed. */
struct td_memory {
    uint64_t size;
    td_memory_reader read;
    td_memory_destructor destroy; /* NULL if something else owns it */
};

/* Refuses texels that reach byte `end` of a memory that is shorter. */
struct td_error *td_memory_require(const struct td_memory *memory, uint64_t end);
/* Gathers `rows` rows that lie `pitch` bytes apart. Refuses to go past the end. */
struct td_error *td_memory_read(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                uint64_t row_bytes, uint64_t rows, void *buffer);
TD_API void td_memory_destroy(struct td_memory *memory);

/* Where the numbers of one level lie in a run of bytes. A block counts as one texel. */
struct td_strides {
    uint64_t offset; /* of the first */
    uint64_t x;
    uint64_t y;
    uint64_t image; /* to the next slice, face or layer */
    uint64_t channel;
};

/*
 * `order` has h and w, and may have n (images; else the slowest) and c (else the fastest), slowest
 * first; "" is "nhwc". Of h and w, the faster steps by at least `element` bytes, and the slower by
 * `pitch`. All is otherwise tightly packed.
 */
TD_API struct td_strides td_strides_of(const struct td_layout *layout, const char *order,
                                       uint64_t pitch, uint64_t element);
/* The offset just past the last number of level 0. */
uint64_t td_strides_reach(const struct td_layout *layout, const struct td_strides *strides);

/* Each of these borrows its input, which must outlive the result. */
TD_API struct td_error *td_memory_over_buffer(const void *bytes, uint64_t size,
                                              TD_OUT struct td_memory **memory);
/* One level of a source, tightly packed. */
struct td_error *td_memory_over_source(struct td_source *source, uint32_t level,
                                       struct td_memory **memory);
/* Tightly packed texels: one slice, face, layer and level after another. */
TD_API struct td_error *td_source_over_memory(struct td_memory *memory,
                                              const struct td_layout *layout,
                                              TD_OUT struct td_source **source);
TD_API struct td_error *td_source_strided(struct td_memory *memory, const struct td_layout *layout,
                                          const struct td_strides *strides,
                                          TD_OUT struct td_source **source);
/* bfloat16 as float32. Statistics, pictures and files of values take only the latter. */
struct td_error *td_source_widened(struct td_source *input, struct td_source **source);

#endif
