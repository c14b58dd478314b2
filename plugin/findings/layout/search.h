/*
 * The search for a better reading of a texture's bytes. A "reading" is one way to take bytes as
 * texels: a format, a size, a pitch and an order. The texture's own is the "declared" reading. When
 * a program gets one of these wrong, another reading makes neighbouring texels much more alike.
 *
 * The rest of the plugin uses only this header and flat.h. The search goes in these steps:
 *
 * 1. search.c chooses the bytes to look at, and sample.c reads a few windows of them (sample.h).
 * 2. types.c guesses the type of the numbers from their bits.
 * 3. series.c turns the sample into numbers of that type (series.h), and channels.c counts the
 *    channels that they are interleaved in.
 * 4. stride.c finds the distance at which rows line up (stride.h), by the measures in lineup.c and
 *    scan.c.
 * 5. stream.c finds the size and order that account for that distance (stream.h).
 *
 * The thresholds in this folder are empirical, unless their comments give another source: they were
 * tuned on the corpus in tests/support/corpus/. After changing one, run `./run bench --only
 * accuracy`. docs/performance.md has the results, and docs/findings.md what the search cannot tell.
 */
#ifndef TD_SEARCH_H
#define TD_SEARCH_H

#include "td_stats.h"
#include "td_texture.h"

/*
 * A reading has images that are made of "lines". A line is a run of texels that are adjacent in
 * memory: a row, or a column if `by_columns` is set.
 */
struct td_reading {
    struct td_format format;
    uint64_t size[3]; /* texels in a line, lines in an image, and images */
    uint64_t pitch;   /* bytes from one line to the next */
    bool unpadded;    /* the pitch counts stored rows without their padding */
    bool planar;      /* each channel has a plane of its own */
    bool by_columns;
};

struct td_layout_search {
    struct td_reading declared;
    bool found; /* `best` is clearly better */
    struct td_reading best;
    uint64_t old_pitch; /* the declared pitch, with padding only if best's counts it */
    bool ends_early;    /* the rest of the declared texels, past the best reading, is empty */
    bool reordered;     /* the best size is the declared one with its sides in another order */
    uint32_t packed;    /* how many channels the best reading's only one seems to hold, or 0 */
};

/*
 * Searches level 0 of a texture. `stats` must be the statistics of `part`. If the texture is not
 * plain lines of numbers, or holds only zeros, all of `search` is left 0.
 */
struct td_error *td_search_readings(struct td_texture *texture, const struct td_part *part,
                                    const struct td_stats *stats, struct td_layout_search *search);

#endif
