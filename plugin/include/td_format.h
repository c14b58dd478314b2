/*
 * This header gives access to the table of texel formats. A format (see description.h) is an enum
 * td_type and a count of channels. The functions here give its size and name, parse a name, and
 * convert its numbers to doubles. The table is constant, and callers free nothing but errors.
 */
#ifndef TD_FORMAT_H
#define TD_FORMAT_H

#include "description.h"
#include "td_base.h"

/* The kind of number that a type stores. */
enum td_number {
    TD_NUMBER_UNSIGNED, /* This includes unorm types, whose values are the stored integers. */
    TD_NUMBER_SIGNED,
    TD_NUMBER_FLOAT,
    /* The type is video; or it is block-compressed or packed, and only the texture unit decodes it.
     */
    TD_NUMBER_ENCODED,
};

struct td_type_traits {
    const char *name;
    uint32_t number;     /* enum td_number */
    uint32_t bytes;      /* of one channel; of a whole block or texel if encoded */
    uint32_t block;      /* texels along a block's side: 4 or 1 */
    uint32_t normalized; /* A fetch always returns floats. */
    uint32_t srgb;
};

/* Returns a type's row in the table, or that of TD_TYPE_UNKNOWN if it is out of range. */
TD_API const struct td_type_traits *td_type_info(uint32_t type);

bool td_is_encoded(uint32_t type);
bool td_is_video(uint32_t type);

/* Returns the bytes in one texel, or in one block of a block-compressed format. */
TD_API uint32_t td_format_bytes(struct td_format format);
/*
 * Returns a name such as "float32x2", "uint8" or "bc7_unorm". Each thread has four buffers that are
 * used in turn, so the text is valid until its fourth next call.
 */
TD_API const char *td_format_name(struct td_format format);
/* Accepts the names of the plain and video formats, and CUDA's own names, such as "uchar4". */
TD_API struct td_error *td_format_parse(const char *name, TD_OUT struct td_format *format);
/* Widens `count` numbers (not texels) of a type that is not encoded. */
void td_to_doubles(uint32_t type, const void *numbers, size_t count, double *values);
/*
 * Rounds values as storing them in a float type narrower than double would. For any other type it
 * leaves them alone.
 */
TD_API void td_round_to(uint32_t type, double *values, size_t count);

static inline bool td_is_array(const struct td_description *texture)
{
    return texture->resource == TD_RESOURCE_ARRAY ||
           texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
}

#endif
