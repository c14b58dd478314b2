/* A texture's stored bytes, by whichever route works at this stop. */
#ifndef TD_READER_H
#define TD_READER_H

#include "target/target.h"
#include "tiling.h"

struct td_reader {
    const struct td_target *target;
    struct td_description texture;
    bool by_debugger;
    bool located;
    struct td_tiling tiling;
};

/* Refuses storage that cannot be copied. */
struct td_error *td_reader_init(const struct td_target *target,
                                const struct td_description *texture, struct td_reader *reader);
/* The transfer must fit the staging buffer. */
struct td_error *td_reader_read(struct td_reader *reader, const struct td_transfer *transfer,
                                void *buffer);

bool td_is_array(const struct td_description *texture);
/* Where a box of the stored layout lies. */
struct td_transfer td_box_transfer(const struct td_description *texture,
                                   const struct td_plane *plane, const struct td_box *box);

#endif
