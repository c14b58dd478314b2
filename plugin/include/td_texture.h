/* One texture at one stop, as the user asks to see it. */
#ifndef TD_TEXTURE_H
#define TD_TEXTURE_H

#include "td_target.h"

/* How a video frame's Y, U and V become colours. */
enum td_matrix {
    TD_MATRIX_UNSAID, /* as BT601 */
    TD_MATRIX_BT601,
    TD_MATRIX_BT601_FULL,
    TD_MATRIX_BT709,
    TD_MATRIX_BT709_FULL,
    TD_MATRIX_BT2020,
    TD_MATRIX_BT2020_FULL,
};

/* Which part, read how. All zero is the whole of level 0, as it is stored. */
struct td_selection {
    bool all_levels;
    bool has_level;
    uint32_t level;
    bool has_layer;
    uint32_t layer;
    bool has_face;
    uint32_t face;
    uint32_t slice_axis; /* TD_AXIS_X, Y or Z; 0 for no slice */
    uint32_t slice;
    uint32_t region_axes; /* how many of x, y and z the region gives */
    uint32_t corner[3];
    uint32_t extent[3];

    /* Any of these reshapes the bytes of `level`. The result has only a level 0. */
    struct td_format format; /* with no channels, the stored one */
    uint32_t size_axes;
    uint32_t size[3];
    uint64_t pitch;
    bool unpadded; /* in place of a pitch: rows follow one another, past any stored padding */
    char order[5]; /* td_strides_of's */

    uint32_t matrix; /* enum td_matrix */
    bool sampled;
};

TD_API bool td_selection_reshapes(const struct td_selection *selection);

struct td_frame;

struct td_texture {
    struct td_description description;
    struct td_selection selection;
    struct td_layout layout;   /* through any view or reshaping; its format may be encoded */
    struct td_strides strides; /* in td_texture_memory */
    uint32_t video; /* the enum td_type of a frame whose planes are the layout's channels; or 0 */
    bool reshaped;
    bool unpadded;        /* offsets count the stored rows without their padding */
    uint64_t known_bytes; /* of a pointer's data, where its type tells */
    struct td_typed typed;
    const char *name; /* its reference's */

    struct td_target *target;
    /* Opened on first use: */
    struct td_source *original;
    struct td_source *decoded;
    struct td_source *sampled;
    struct td_source *sampler; /* td_explain's */
    struct td_source *reshaping;
    struct td_source *widened;
    struct td_memory *allocation;
    struct td_memory *level_bytes;
    struct td_frame *array_frame;
    struct td_frame *memory_frame;
};

/* Both give a texture with nothing selected, which borrows the target, name and memory. */
TD_API void td_texture_init(struct td_target *target, const struct td_description *description,
                            TD_OUT struct td_texture *texture);
TD_API struct td_error *td_texture_find(struct td_target *target,
                                        const struct td_reference *reference,
                                        TD_OUT struct td_texture *texture);
/* Once, before any texel is read. */
TD_API struct td_error *td_texture_select(struct td_texture *texture,
                                          const struct td_selection *selection);
TD_API void td_texture_release(struct td_texture *texture);

/* The offset just past the last byte of level 0, in td_texture_memory. */
uint64_t td_texture_reach(const struct td_texture *texture);

/* The texture owns each of these. */

/* The stored bytes, in its layout; but a video frame's planes come as one row of bytes. */
TD_API struct td_error *td_texture_stored(struct td_texture *texture,
                                          TD_OUT struct td_source **source);
/* Numbers: decoded or widened if need be, and sampled if that is selected. */
TD_API struct td_error *td_texture_values(struct td_texture *texture,
                                          TD_OUT struct td_source **source);
/* What a picture shows: those numbers, or a video frame's colours. */
TD_API struct td_error *td_texture_shown(struct td_texture *texture,
                                         TD_OUT struct td_source **source);
struct td_error *td_texture_unsampled(struct td_texture *texture, struct td_source **source);
/* Up to the allocation's end, or one level of an array, tightly packed. */
struct td_error *td_texture_memory(struct td_texture *texture, struct td_memory **memory);

enum td_texture_limit {
    TD_MOST_LEVELS = 32,
    TD_MOST_AXES = 6,
};

struct td_parts {
    uint32_t count;
    struct td_part items[TD_MOST_LEVELS];
};

/*
 * What is selected, one part a level. With several levels, a region or slice is given in level 0
 * and shrinks with the others. `all_by_default` applies to whole images only.
 */
TD_API struct td_error *td_texture_parts(const struct td_texture *texture, bool all_by_default,
                                         TD_OUT struct td_parts *parts);
/* For work that takes one level. */
TD_API struct td_error *td_texture_part(const struct td_texture *texture,
                                        TD_OUT struct td_part *part);

/* A part's axes as an .npy file has them. */
struct td_axes {
    uint32_t count;
    uint64_t items[TD_MOST_AXES];
};

TD_API struct td_axes td_part_axes(const struct td_part *part, uint32_t channels);
/* "300x200", "16x16 by 6 faces by 2 layers". Valid until this thread's next call. */
TD_API const char *td_part_size_name(const struct td_part *part);

#endif
