/*
 * A td_texture is one texture at one stop of the program, as the user asks to see it. It joins a
 * description, which says what the program made, to a selection, which says what to read and how.
 *
 * The caller provides the struct, fills it with td_texture_find or td_texture_init, and calls
 * td_texture_select. It can then ask for sources of texels and for the parts to read from them. The
 * texture opens each source on first use and owns it until td_texture_release.
 */
#ifndef TD_TEXTURE_H
#define TD_TEXTURE_H

#include "td_target.h"

/* How a video frame's Y, U and V become colours. */
enum td_matrix {
    TD_MATRIX_UNSAID, /* not given, and treated as BT601 */
    TD_MATRIX_BT601,
    TD_MATRIX_BT601_FULL,
    TD_MATRIX_BT709,
    TD_MATRIX_BT709_FULL,
    TD_MATRIX_BT2020,
    TD_MATRIX_BT2020_FULL,
};

/*
 * A selection says which part of a texture to read, and how. One that is all zero reads the whole
 * of level 0, as it is stored.
 */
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

    /*
     * Setting any of these reshapes the texture: the bytes of `level` are read with another format,
     * size or layout. The result has only a level 0.
     */
    struct td_format format; /* with no channels, the stored format is kept */
    uint32_t size_axes;
    uint32_t size[3];
    uint64_t pitch;
    /* This replaces a pitch: rows follow one another, and stored padding is skipped. */
    bool unpadded;
    char order[5]; /* the order of the axes, as td_strides_of takes it */

    uint32_t matrix; /* enum td_matrix */
    bool sampled;    /* read the values that a fetch through the sampler gives */
};

TD_API bool td_selection_reshapes(const struct td_selection *selection);

struct td_frame;

struct td_texture {
    struct td_description description;
    struct td_selection selection;
    struct td_layout layout;   /* after any view or reshaping; its format may be encoded */
    struct td_strides strides; /* where the texels lie in td_texture_memory */
    /*
     * For a video frame, its enum td_type; the layout's channels are then Y, U and V. Otherwise 0.
     */
    uint32_t video;
    bool reshaped;
    bool unpadded;         /* offsets count the stored rows without their padding */
    uint64_t known_bytes;  /* the size of a pointer's data, where its type tells */
    struct td_typed typed; /* what a pointer's type says of its texels */
    const char *name;      /* the reference's name, for messages */

    struct td_target *target;
    /* These are opened on first use. */
    struct td_source *original;    /* the stored bytes, before any reshaping */
    struct td_source *decoded;     /* an encoded or sparse texture's values, from a fetch kernel */
    struct td_source *sampled;     /* the values that the sampler gives, from a fetch kernel */
    struct td_source *sampler;     /* opened and used by td_explain */
    struct td_source *reshaping;   /* the bytes, read with `layout` and `strides` */
    struct td_source *widened;     /* bfloat16 values as float32 */
    struct td_memory *allocation;  /* linear or pitched memory, with any padding */
    struct td_memory *level_bytes; /* one level, tightly packed */
    struct td_frame *array_frame;  /* the planes of a video array */
    struct td_frame *memory_frame; /* the planes of a frame that lies in plain bytes */
};

/*
 * Both of these give a texture with nothing selected. It borrows the target, and the reference's
 * name and memory.
 */
TD_API void td_texture_init(struct td_target *target, const struct td_description *description,
                            TD_OUT struct td_texture *texture);
TD_API struct td_error *td_texture_find(struct td_target *target,
                                        const struct td_reference *reference,
                                        TD_OUT struct td_texture *texture);
/* Call this once, before any texel is read. */
TD_API struct td_error *td_texture_select(struct td_texture *texture,
                                          const struct td_selection *selection);
TD_API void td_texture_release(struct td_texture *texture);

/* Returns the offset just past the last byte of level 0, in td_texture_memory. */
uint64_t td_texture_reach(const struct td_texture *texture);

/* The texture owns the source or memory that each of the following gives. */

/*
 * Gives the stored bytes in the texture's layout. A video frame's planes come as one row of bytes.
 */
TD_API struct td_error *td_texture_stored(struct td_texture *texture,
                                          TD_OUT struct td_source **source);
/* Gives the texels as numbers: decoded or widened if need be, and sampled if that is selected. */
TD_API struct td_error *td_texture_values(struct td_texture *texture,
                                          TD_OUT struct td_source **source);
/* Gives what a picture shows, which is those numbers or a video frame's colours. */
TD_API struct td_error *td_texture_shown(struct td_texture *texture,
                                         TD_OUT struct td_source **source);
/* Gives the numbers as td_texture_values does, but never through the sampler. */
struct td_error *td_texture_unsampled(struct td_texture *texture, struct td_source **source);
/* Gives the bytes up to the allocation's end, or one level of an array, tightly packed. */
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
 * Gives what is selected, as one part for each level. With several levels, a region or slice is
 * given in level 0 and shrinks with the others. `all_by_default` takes every level unless the
 * selection names a level, a region or a slice.
 */
TD_API struct td_error *td_texture_parts(const struct td_texture *texture, bool all_by_default,
                                         TD_OUT struct td_parts *parts);
/* Gives the selected part, for work that takes one level. It refuses a selection of all levels. */
TD_API struct td_error *td_texture_part(const struct td_texture *texture,
                                        TD_OUT struct td_part *part);

/* The lengths of a part's axes, slowest first, as an .npy file has them. */
struct td_axes {
    uint32_t count;
    uint64_t items[TD_MOST_AXES];
};

TD_API struct td_axes td_part_axes(const struct td_part *part, uint32_t channels);
/*
 * Returns a text such as "300x200" or "16x16 by 6 faces by 2 layers". It is valid until this
 * thread's next call.
 */
TD_API const char *td_part_size_name(const struct td_part *part);

#endif
