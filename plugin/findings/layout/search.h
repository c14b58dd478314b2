/* The search for a better reading of a texture's bytes. */
#ifndef TD_SEARCH_H
#define TD_SEARCH_H

#include "td_stats.h"
#include "td_texture.h"

/* Images as lines in memory, which are rows unless `by_columns`. */
struct td_reading {
    struct td_format format;
    uint64_t size[3]; /* texels in a line, lines in an image, and images */
    uint64_t pitch;   /* from one line to the next */
    bool unpadded;    /* the pitch counts stored rows without their padding */
    bool planar;
    bool by_columns;
};

struct td_layout_search {
    struct td_reading declared;
    bool found; /* `best` is clearly better */
    struct td_reading best;
    uint64_t old_pitch; /* the declared one, counted as the best one's is */
    bool ends_early;    /* the rest of the declared texels, past the best reading, is empty */
    bool reordered;     /* the best size is the declared one with its sides in another order */
    uint32_t packed;    /* how many channels the best reading's only one seems to hold, or 0 */
};

/* The statistics are those of `part`. A texture that is not plain rows of numbers finds nothing. */
struct td_error *td_search_readings(struct td_texture *texture, const struct td_part *part,
                                    const struct td_stats *stats, struct td_layout_search *search);

#endif
