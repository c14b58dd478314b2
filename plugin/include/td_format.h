/* The table of texel formats. */
#ifndef TD_FORMAT_H
#define TD_FORMAT_H

#include "description.h"
#include "td_base.h"

enum td_number {
    TD_NUMBER_UNSIGNED, /* unorm types too: their values are the stored integers */
    TD_NUMBER_SIGNED,
    TD_NUMBER_FLOAT,
    TD_NUMBER_ENCODED, /* block-compressed or packed, which only the texture unit decodes; or video
                        */
};

struct td_type_traits {
    const char *name;
    uint32_t number;     /* enum td_number */
    uint32_t bytes;      /* of one channel; of a whole block or texel if encoded */
    uint32_t block;      /* texels along a block's side: 4 or 1 */
    uint32_t normalized; /* a fetch always returns floats */
    uint32_t srgb;
};

TD_API const struct td_type_traits *td_type_info(uint32_t type);

bool td_is_encoded(uint32_t type);
bool td_is_video(uint32_t type);

/* Bytes in one texel, or in one block of a block-compressed format. */
TD_API uint32_t td_format_bytes(struct td_format format);
/* "float32x2", "uint8", "bc7_unorm". Valid until this thread's fourth next call. */
TD_API const char *td_format_name(struct td_format format);
/* Takes the plain and video formats' names, and CUDA's ("uchar4"). */
TD_API struct td_error *td_format_parse(const char *name, TD_OUT struct td_format *format);
/* Widens `count` numbers (not texels) of a type that is not encoded. */
void td_to_doubles(uint32_t type, const void *numbers, size_t count, double *values);
/* Rounds values as storing them in a float type narrower than double would. Other types leave them
 * alone. */
TD_API void td_round_to(uint32_t type, double *values, size_t count);

static inline bool td_is_array(const struct td_description *texture)
{
    return texture->resource == TD_RESOURCE_ARRAY ||
           texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
}

#endif
