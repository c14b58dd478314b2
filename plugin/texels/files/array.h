/*
 * A td_array is the reference of a comparison, as numbers in a run of bytes. It is an array in
 * NumPy's sense, not CUDA's. It may come from a file, a pointer or another texture.
 *
 * A td_read_ function or td_array_of_level describes it. td_array_view then reads it with a
 * texture's size and an order of axes, if its shape allows. The array borrows the memory that it
 * starts with, and td_array_release frees whatever it has made since.
 */
#ifndef TD_ARRAY_H
#define TD_ARRAY_H

#include "td_files.h"

enum {
    TD_ARRAY_AXES = 9 /* eight from an .npy file, and one for the parts of a complex number */
};

/* This limits a picture's numbers, which are decoded whole, and also the size of its file. */
#define TD_MOST_PICTURE_BYTES ((uint64_t)1 << 30)

enum td_array_kind {
    TD_ARRAY_UNSIZED, /* bytes behind a pointer, of unknown length */
    TD_ARRAY_BYTES,   /* bytes of known length, with no shape */
    TD_ARRAY_NUMPY,
    TD_ARRAY_PICTURE, /* its rows may be those of several images, one below another */
    TD_ARRAY_TEXTURE,
};

/* A file that can be read in several ways is read to suit the texture, of which this tells. */
struct td_wanted {
    uint32_t level; /* A file that lacks this level gives its first. */
    uint32_t type;  /* the type that the texture stores */
    uint32_t channels;
    bool has_order; /* The user has named the file's axes. */
};

struct td_array {
    enum td_array_kind kind;
    struct td_memory *memory;
    uint64_t offset;
    struct td_layout layout; /* only the type is set, except for a picture or a texture */
    uint64_t bytes;          /* the length, for TD_ARRAY_BYTES */
    uint64_t shape[TD_ARRAY_AXES];
    uint32_t axes;
    bool big_endian;
    bool fortran_order;
    bool is_complex;     /* the last axis is a complex number's parts, which always lie together */
    bool is_shown;       /* It holds pixels to look at, so a video frame's are compared as RGB. */
    bool grey_as_colour; /* Its type of file may hold grey as three equal channels. */
    const char *path;    /* the file's, or NULL */
    struct td_wanted wanted;
    /*
     * If this is not NULL, the file is yet to be decoded. That is left until its shape is known to
     * fit. The function either makes `memory` ready to be read, or sets `numbers`.
     */
    struct td_error *(*decode)(struct td_array *array);

    /* The array owns these. Where they are set, `memory` is made from them. */
    struct td_source *source;
    void *numbers;
    struct td_memory *view;
};

/*
 * Opens the file at the array's `path`, and calls the reader for its extension. The caller destroys
 * `file` after the array, even after a failure.
 */
struct td_error *td_read_file(struct td_array *array, struct td_memory **file);
/*
 * Each of these describes the file in the array's `memory`, and checks what it can without
 * decoding.
 */
struct td_error *td_read_npy(struct td_array *npy);
struct td_error *td_read_npz(struct td_array *npz);
struct td_error *td_read_picture(struct td_array *picture);
struct td_error *td_read_tiff(struct td_array *tiff);
struct td_error *td_read_exr(struct td_array *exr);
struct td_error *td_read_dds(struct td_array *dds);

/* Refuses a file that is shorter than its header says. */
struct td_error *td_require_file_bytes(const struct td_memory *file, uint64_t needed);
/* Returns the error for a file that has `what`, such as "deep pixels". */
struct td_error *td_unsupported_file(const char *what);
/* Returns the error for a file that is no longer as its reader first found it. */
struct td_error *td_file_changed(void);
/* Gives the array the shape of a layout's first level. */
void td_array_take_layout(struct td_array *array, enum td_array_kind kind, struct td_layout layout);
/* Gives the array a picture's shape, unless that is over the limit. */
struct td_error *td_array_of_picture(struct td_array *array, uint64_t width, uint64_t height,
                                     struct td_format format);
/* Makes the array show one level of a source, which must outlive it. */
struct td_error *td_array_of_level(struct td_array *array, struct td_source *source,
                                   uint32_t level);
void td_array_release(struct td_array *array);

/* Says whether the array lacks axes that could confirm a size, as plain bytes and a vector do. */
bool td_array_is_flat(const struct td_array *array);
/*
 * Gives a source that reads the array with the size and channel count of `layout`, and with `order`
 * as td_strides_of takes it. The source is NULL if the array has no such shape; otherwise the
 * caller destroys it. `by_columns` is set where td_comparison needs it.
 */
struct td_error *td_array_view(struct td_array *array, struct td_layout layout, const char *order,
                               bool *by_columns, struct td_source **source);

#endif
