/* One function for each file type; files.c has the table. */
#ifndef TD_WRITERS_H
#define TD_WRITERS_H

#include "output.h"
#include "td_picture.h"
#include "texels/stats/tally.h"

/* What a file is to hold. There is one part, unless the type holds many levels. */
struct td_contents {
    struct td_source *source;
    const struct td_part *parts;
    uint32_t count;
    struct td_stats *stats; /* receives one entry a part */
    const struct td_picture_options *options;
    struct td_mapping *mapping; /* receives a picture's */
};

/* These need the whole picture. */
struct td_error *td_write_bmp(struct td_output *output, const struct td_picture *picture);
struct td_error *td_write_tga(struct td_output *output, const struct td_picture *picture);
struct td_error *td_write_jpg(struct td_output *output, const struct td_picture *picture);

struct td_error *td_write_png(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_raw(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_npy(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_dds(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_exr(struct td_output *output, const struct td_contents *contents);
struct td_error *td_write_hdr(struct td_output *output, const struct td_contents *contents);

#endif
