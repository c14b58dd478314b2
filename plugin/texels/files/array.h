/* Reference data as numbers in a run of bytes, before a size and an order are put on them. */
#ifndef TD_ARRAY_H
#define TD_ARRAY_H

#include "td_files.h"

enum {
    TD_ARRAY_AXES = 9
};

/* Of a picture's numbers, which are decoded whole, and of a PNG file. */
#define TD_MOST_PICTURE_BYTES ((uint64_t)1 << 30)

enum td_array_kind {
    TD_ARRAY_UNSIZED, /* behind a pointer */
    TD_ARRAY_BYTES,
    TD_ARRAY_NUMPY,
    TD_ARRAY_PICTURE, /* its rows may be those of several images, one below another */
    TD_ARRAY_TEXTURE,
};

struct td_array {
    enum td_array_kind kind;
    struct td_memory *memory;
    uint64_t offset;
    struct td_layout layout; /* the type; for a picture or a texture, the rest too */
    uint64_t bytes;          /* of TD_ARRAY_BYTES */
    uint64_t shape[TD_ARRAY_AXES];
    uint32_t axes;
    bool big_endian;
    bool fortran_order;
    bool paired; /* the last axis is a complex number's parts, which always lie together */
    /* If not NULL, `memory` is a file from which this makes the numbers, with malloc. */
    struct td_error *(*decode)(const struct td_array *array, void **numbers);

    /* What `memory` is made from, if the array owns that: */
    struct td_source *source;
    void *numbers;
    struct td_memory *view;
};

/* Each describes the file in `memory`, and checks what it can without decoding. */
struct td_error *td_read_npy(struct td_array *npy);
struct td_error *td_read_png(struct td_array *png);
struct td_error *td_read_exr(struct td_array *exr);
/* That level, or else the first. */
struct td_error *td_read_dds(struct td_array *dds, uint32_t level);

struct td_error *td_require_file_bytes(const struct td_memory *file, uint64_t needed);
/* Gives the array a picture's shape, unless that is over the limit. */
struct td_error *td_array_of_picture(struct td_array *array, uint64_t width, uint64_t height,
                                     struct td_format format);
/* Makes it one level of a source, which must outlive it. */
struct td_error *td_array_of_level(struct td_array *array, struct td_source *source,
                                   uint32_t level);
void td_array_release(struct td_array *array);

/* Has no axes that could confirm a size. */
bool td_array_is_flat(const struct td_array *array);
/*
 * The array as one level of that size and channel count, in td_strides_of's order; NULL if it does
 * not have such a shape. Sets `by_columns` as td_comparison takes it.
 */
struct td_error *td_array_view(struct td_array *array, struct td_layout layout, const char *order,
                               bool *by_columns, struct td_source **source);

#endif
