/* Video frames: planes of Y, U and V, in memory or in a video array. */
#ifndef TD_VIDEO_H
#define TD_VIDEO_H

#include "td_texture.h"

/* The format in which a frame's Y, U and V come. */
struct td_format td_video_values(uint32_t type);
/* Of the first plane, tightly packed. */
uint64_t td_video_row_bytes(uint32_t type, uint32_t width);
/* The height of a frame whose planes take this many rows of the first one's pitch. */
uint32_t td_video_height(uint32_t type, uint32_t rows);
/* The bytes from a frame's start to its end, in memory. */
uint64_t td_video_reach(const struct td_texture *texture);

struct td_frame {
    struct td_source values;  /* Y, U and V at each texel */
    struct td_source colours; /* uint8x3 */
    struct td_source bytes;   /* one row: the planes one after another, without padding */
    uint32_t type, matrix;
    struct td_source *planes[TD_MOST_PLANES];
    struct td_memory *packed[TD_MOST_PLANES];
    struct td_source *components[3];
};

/* Both replace `*frame`, which the caller destroys even after a failure. */

/* The planes of a video array. */
struct td_error *td_frame_of_array(struct td_target *target, const struct td_description *array,
                                   uint32_t matrix, struct td_frame **frame);
/* The texture's `video`, as its layout and strides say that it lies in `memory`. */
struct td_error *td_frame_in_memory(struct td_memory *memory, const struct td_texture *texture,
                                    struct td_frame **frame);
void td_frame_destroy(struct td_frame *frame);

#endif
