/*
 * This module compares a texture's texels with reference data, as `texdiff` does. The texture is
 * called the actual side, and the reference the expected side.
 *
 * td_diff does the whole job: it opens the reference, fits it to the texture, compares the two, and
 * looks for a simple change that would explain the mismatches. td_compare is the comparison alone,
 * for two sources that are already open. Both borrow their arguments, and their results are plain
 * data with nothing to free.
 */
#ifndef TD_DIFF_H
#define TD_DIFF_H

#include "td_texture.h"

enum td_curve {
    TD_CURVE_NONE,
    TD_CURVE_DECODED, /* from sRGB to linear */
    TD_CURVE_ENCODED, /* from linear to sRGB */
};

enum td_rounding {
    TD_ROUNDING_NONE,
    /* to an integer; the value is left alone, and the tolerance allows for it */
    TD_ROUNDING_NEAREST,
    TD_ROUNDING_DOWN,
};

/*
 * A conversion changes one side's values before they are compared. Each value is divided by
 * `before`, put through the curve, multiplied by `after`, and rounded. A conversion that is all
 * zero changes nothing.
 */
struct td_conversion {
    double before;     /* the value that stands for 1 in the input, such as 255 */
    double after;      /* the value that stands for 1 in the output */
    uint32_t curve;    /* enum td_curve */
    uint32_t rounding; /* enum td_rounding */
    uint32_t type;     /* a float type to round to, or 0 */
    bool of_actual;    /* the actual side is converted, not the expected one */
    bool linear_alpha; /* the curve leaves the last channel alone */
};

/* The two parts must have the same size. Their types may differ, but neither may be encoded. */
struct td_comparison {
    struct td_source *actual;
    struct td_part actual_part;
    struct td_source *expected;
    struct td_part expected_part;
    double tolerance;
    double relative; /* This times the expected value's magnitude is added to the tolerance. */
    /*
     * The number of channels in the two lists below. If it is 0, all channels are compared in
     * order, and both sides must have as many.
     */
    uint32_t picked;
    uint8_t actual_channel[TD_MOST_CHANNELS];
    uint8_t expected_channel[TD_MOST_CHANNELS];
    struct td_conversion conversion;
    bool stop_early; /* stop after the band that holds the first mismatch */
    /*
     * One side is stored with y or z varying fastest, so its whole rows or slices are slow to read.
     * The comparison then goes column by column.
     */
    bool by_columns;
};

struct td_texel {
    double value[TD_MOST_CHANNELS];
    /* A 64-bit integer that no double holds is exactly `value` plus `rest`. */
    uint16_t rest[TD_MOST_CHANNELS];
};

struct td_mismatch {
    struct td_position at; /* in the actual source */
    struct td_texel actual;
    struct td_texel expected;
};

/*
 * The result of a comparison. A texel's error is the largest over its channels. NaN equals NaN, and
 * is infinitely far from everything else. Holes, the unmapped texels of a sparse texture, are not
 * compared.
 */
struct td_difference {
    uint64_t mismatches;
    uint64_t holes;
    uint64_t visited;        /* texels read, including holes */
    double max_error;        /* over all texels, including those within the tolerance */
    double max_finite_error; /* over the mismatches only */
    struct td_mismatch first;
    struct td_mismatch worst;
    struct td_position low; /* the corners of the box around the mismatches */
    struct td_position high;
};

TD_API struct td_error *td_compare(const struct td_comparison *comparison,
                                   TD_OUT struct td_difference *difference);

struct td_diff_request {
    const char *name;           /* the texture's, for messages */
    const char *reference_name; /* for messages; also the file's path, if `other` is NULL */
    /*
     * The reference, unless that is a file. A pointer with no layout of its own is taken to hold
     * tightly packed texels in the texture's format.
     */
    TD_OR_NULL struct td_texture *other;
    double tolerance;
    double relative;
    char order[5];              /* the reference's axes, as td_strides_of takes them */
    char channels[5];           /* letters of "rgba": those of the texture that the reference has */
    TD_OR_NULL const char *out; /* a file for the errors, or NULL */
    bool out_is_picture;
};

/* The kinds of simple mistake that can explain the mismatches; see docs/comparing.md. */
enum td_hint {
    TD_HINT_NONE,
    TD_HINT_ROUNDED,
    TD_HINT_SWAPPED,
    TD_HINT_FLIPPED,
    TD_HINT_TRANSPOSED,
    TD_HINT_LAYOUT,
    TD_HINT_CHANNELS,
    TD_HINT_SCALED,
    TD_HINT_SRGB,
    TD_HINT_SHIFTED,
};

/* A remedy is a change that leaves no mismatch. Only the fields that concern its hint are set. */
struct td_remedy {
    uint32_t hint; /* enum td_hint */
    struct td_conversion conversion;
    uint8_t channel[4]; /* the reference's channel for each of the texture's */
    bool flip[3];       /* along x, y and z */
    int32_t shift[3];   /* how far the reference has to move along x, y and z */
    char order[5];
    bool of_texture;  /* the order is that of the texture's bytes, not the reference's */
    char options[48]; /* the command's options that make the change, or "" */
};

struct td_verdict {
    struct td_difference difference;
    struct td_part part;
    struct td_format actual; /* the format of the values in the mismatches */
    struct td_format expected;
    bool blocks; /* encoded blocks were compared, not values */
    struct td_remedy remedy;
};

/*
 * Compares the texture's selected part with the reference, which must have the size of that part or
 * of the whole level.
 */
TD_API struct td_error *td_diff(struct td_texture *texture, const struct td_diff_request *request,
                                TD_OUT struct td_verdict *verdict);

#endif
