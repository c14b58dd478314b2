/* Comparing texels with reference data, in bounded memory. */
#ifndef TD_DIFF_H
#define TD_DIFF_H

#include "td_texture.h"

/* The two parts have the same size and channel count. The types may differ; none is encoded. */
struct td_comparison {
    struct td_source *actual;
    struct td_part actual_part;
    struct td_source *expected;
    struct td_part expected_part;
    double tolerance;
    bool round_expected; /* to the actual type first, if that is a narrower float */
    bool stop_early;     /* after the band that holds the first mismatch */
    bool by_columns;     /* a volume's reference lies z first, so whole slices are slow to read */
};

struct td_mismatch {
    struct td_position at; /* in the actual source */
    double actual[4];
    double expected[4];
};

/*
 * A texel's error is the largest over its channels. NaN equals NaN, and is infinitely far from
 * everything else. Holes in either source are not compared.
 */
struct td_difference {
    uint64_t mismatches;
    uint64_t holes;
    double max_error; /* also of the texels within the tolerance */
    double max_finite_error;
    struct td_mismatch first;
    struct td_mismatch worst;
    struct td_position low; /* the corners of the box around the mismatches */
    struct td_position high;
};

TD_API struct td_error *td_compare(const struct td_comparison *comparison,
                                   TD_OUT struct td_difference *difference);

/* Each source below borrows its input, which must outlive it. */

/* The actual part's errors as float32: 0 for a match, and at least `least` for a mismatch. */
struct td_error *td_source_of_errors(const struct td_comparison *comparison, double least,
                                     struct td_source **source);

/* Channel c of the result is channel `channel[c]` of the input. Flips come before the transpose. */
struct td_rearrangement {
    bool flip[3];
    bool transpose; /* x and y */
    uint8_t channel[4];
};

struct td_error *td_source_rearranged(struct td_source *input, const struct td_rearrangement *how,
                                      struct td_source **source);
/* Gives each texel of an encoded source the 32-bit words of the block that it lies in. */
struct td_error *td_source_of_blocks(struct td_source *input, struct td_source **source);

/* A regular file's bytes. */
TD_API struct td_error *td_memory_over_file(const char *path, TD_OUT struct td_memory **memory);

enum {
    TD_NPY_MAX_AXES = 8
};

struct td_npy {
    uint64_t offset; /* of the data */
    uint64_t shape[TD_NPY_MAX_AXES];
    uint32_t axes;
    uint32_t item_bytes;
    char kind; /* NumPy's: b, i, u or f */
    bool big_endian;
    bool fortran_order;
};

/* Also checks that the data is all there. */
struct td_error *td_npy_parse(struct td_memory *memory, struct td_npy *npy);
/*
 * The array as one level with the axes layer, face, z, y, x and channel, whose sizes `layout`
 * gives; its type is ignored. Booleans become uint8, and 64-bit integers float64.
 */
struct td_error *td_source_over_npy(struct td_memory *memory, const struct td_npy *npy,
                                    const struct td_layout *layout, struct td_source **source);

struct td_diff_request {
    const char *name;           /* the texture's, for messages */
    const char *reference_name; /* without `other`, the path of an .npy or .raw file */
    /* A pointer's data is tightly packed, in the texture's format. */
    TD_OR_NULL struct td_texture *other;
    double tolerance;
    TD_OR_NULL const char *out; /* a file for the errors, or NULL */
    bool out_is_picture;
};

enum td_hint {
    TD_HINT_NONE,
    TD_HINT_ROUNDED,
    TD_HINT_SWAPPED,
    TD_HINT_FLIPPED,
    TD_HINT_TRANSPOSED,
};

struct td_verdict {
    struct td_difference difference;
    struct td_part part;
    struct td_format actual;
    struct td_format expected;
    bool blocks;                    /* encoded blocks were compared, not values */
    uint32_t hint;                  /* enum td_hint: what would leave no mismatch */
    struct td_rearrangement change; /* the swap or flip of the reference */
};

/* Compares the selected part. The reference has the size of that, or of the whole level. */
TD_API struct td_error *td_diff(struct td_texture *texture, const struct td_diff_request *request,
                                TD_OUT struct td_verdict *verdict);

#endif
