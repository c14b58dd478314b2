/* Comparing texels with reference data. */
#ifndef TD_DIFF_H
#define TD_DIFF_H

#include "td_texture.h"

enum td_curve {
    TD_CURVE_NONE,
    TD_CURVE_DECODED, /* from sRGB */
    TD_CURVE_ENCODED,
};

enum td_rounding {
    TD_ROUNDING_NONE,
    TD_ROUNDING_NEAREST, /* to an integer; the tolerance is to allow for it */
    TD_ROUNDING_DOWN,
};

/* What is done to one side's values before they are compared. All zero is nothing. */
struct td_conversion {
    double before; /* the value that stands for 1 */
    double after;
    uint32_t curve;    /* enum td_curve */
    uint32_t rounding; /* enum td_rounding */
    uint32_t type;     /* a float type to round to */
    bool of_actual;
    bool linear_alpha; /* the curve leaves the last channel alone */
};

/* The two parts have the same size. The types may differ; none is encoded. */
struct td_comparison {
    struct td_source *actual;
    struct td_part actual_part;
    struct td_source *expected;
    struct td_part expected_part;
    double tolerance;
    double relative; /* times the expected magnitude, added to the tolerance */
    uint32_t picked; /* the channels listed below; with 0, both sides have the same ones */
    uint8_t actual_channel[TD_MOST_CHANNELS];
    uint8_t expected_channel[TD_MOST_CHANNELS];
    struct td_conversion conversion;
    bool stop_early; /* after the band that holds the first mismatch */
    bool by_columns; /* a side lies y or z first, so whole rows or slices are slow to read */
};

struct td_texel {
    double value[TD_MOST_CHANNELS];
    uint16_t rest[TD_MOST_CHANNELS]; /* to add, for a 64-bit integer that no double holds */
};

struct td_mismatch {
    struct td_position at; /* in the actual source */
    struct td_texel actual;
    struct td_texel expected;
};

/*
 * A texel's error is the largest over its channels. NaN equals NaN, and is infinitely far from
 * everything else. Holes in either source are not compared.
 */
struct td_difference {
    uint64_t mismatches;
    uint64_t holes;
    uint64_t visited;        /* texels */
    double max_error;        /* also of the texels within the tolerance */
    double max_finite_error; /* of the mismatches */
    struct td_mismatch first;
    struct td_mismatch worst;
    struct td_position low; /* the corners of the box around the mismatches */
    struct td_position high;
};

TD_API struct td_error *td_compare(const struct td_comparison *comparison,
                                   TD_OUT struct td_difference *difference);

struct td_diff_request {
    const char *name;           /* the texture's, for messages */
    const char *reference_name; /* without `other`, the path of a file */
    /* A pointer with no layout of its own holds tightly packed texels in the texture's format. */
    TD_OR_NULL struct td_texture *other;
    double tolerance;
    double relative;
    char order[5];              /* the reference's, as td_strides_of takes it */
    char channels[5];           /* letters of "rgba": those of the texture that the reference has */
    TD_OR_NULL const char *out; /* a file for the errors, or NULL */
    bool out_is_picture;
};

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
};

/* A change that leaves no mismatch. Each hint sets the fields that concern it. */
struct td_remedy {
    uint32_t hint; /* enum td_hint */
    struct td_conversion conversion;
    uint8_t channel[4]; /* the reference's, for each of the texture's */
    bool flip[3];
    char order[5];
    bool of_texture;  /* the order is that of the texture's bytes, not the reference's */
    char options[48]; /* that make the change, or "" */
};

struct td_verdict {
    struct td_difference difference;
    struct td_part part;
    struct td_format actual; /* of the values in the mismatches */
    struct td_format expected;
    bool blocks; /* encoded blocks were compared, not values */
    struct td_remedy remedy;
};

/* Compares the selected part. The reference has the size of that, or of the whole level. */
TD_API struct td_error *td_diff(struct td_texture *texture, const struct td_diff_request *request,
                                TD_OUT struct td_verdict *verdict);

#endif
