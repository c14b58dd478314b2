/*
 * This module reads video frames, whose Y, U and V lie in planes, either in plain memory or in a
 * CUDA video array. A `type` is the frame's enum td_type, such as TD_TYPE_NV12.
 *
 * A td_frame shows the planes as three sources: values, colours and bytes. Those are part of the
 * frame, and last until td_frame_destroy.
 */
#ifndef TD_VIDEO_H
#define TD_VIDEO_H

#include "td_texture.h"

/* Returns the format in which a frame's Y, U and V are given. */
struct td_format td_video_values(uint32_t type);
/* Returns the bytes in a tightly packed row of the first plane. */
uint64_t td_video_row_bytes(uint32_t type, uint32_t width);
/* Returns the height of a frame whose planes take this many rows of the first one's pitch. */
uint32_t td_video_height(uint32_t type, uint32_t rows);
/* Returns the bytes from a frame's start to its end, in memory. */
uint64_t td_video_reach(const struct td_texture *texture);

struct td_frame {
    struct td_source values;  /* Y, U and V at each texel */
    struct td_source colours; /* uint8x3 */
    struct td_source bytes;   /* one row: the planes one after another, without padding */
    uint32_t type, matrix;
    struct td_source *planes[TD_MOST_PLANES];
    struct td_memory *packed[TD_MOST_PLANES]; /* each plane's bytes, without padding */
    struct td_source *components[3];          /* Y, U and V, each at its own resolution */
};

/* Both of these replace `*frame`, which the caller destroys even after a failure. */

/* Opens the planes of a video array. */
struct td_error *td_frame_of_array(struct td_target *target, const struct td_description *array,
                                   uint32_t matrix, struct td_frame **frame);
/* Opens a frame that lies in `memory`, as the texture's `video`, layout and strides describe it. */
struct td_error *td_frame_in_memory(struct td_memory *memory, const struct td_texture *texture,
                                    struct td_frame **frame);
void td_frame_destroy(struct td_frame *frame);

#endif
