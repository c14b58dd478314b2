/*
 * Each file type has one writer, declared here and listed in the table in files.c. A writer borrows
 * an output that is already open, and its caller finishes that.
 */
#ifndef TD_WRITERS_H
#define TD_WRITERS_H

#include "output.h"
#include "td_picture.h"
#include "texels/stats/tally.h"

/* This is what a file is to hold. There is one part, unless the type holds many levels. */
struct td_contents {
    struct td_source *source;
    const struct td_part *parts;
    uint32_t count;
    struct td_stats *stats; /* receives one entry for each part */
    const struct td_picture_options *options;
    struct td_mapping *mapping; /* receives how a picture's values became pixels */
};

/* These writers need the whole picture, already painted. */
struct td_error *td_write_bmp(struct td_output *output, const struct td_picture *picture);
struct td_error *td_write_tga(struct td_output *output, const struct td_picture *picture);
struct td_error *td_write_jpg(struct td_output *output, const struct td_picture *picture);

/* These read the source themselves, and fill in the statistics as they go. */
struct td_error *td_write_png(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_raw(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_npy(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_tiff(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_dds(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_exr(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_hdr(struct td_output *output, const struct td_contents *contents);

#endif
