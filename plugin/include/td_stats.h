/*
 * This module computes the statistics of a part of a texture: each channel's range, mean and counts
 * of special values. It streams the texels once, on several threads and in bounded memory. The
 * results are plain data in the caller's storage.
 */
#ifndef TD_STATS_H
#define TD_STATS_H

#include "td_source.h"

/* Minimum, maximum and mean are over the finite values, and NaN if there are none. */
struct td_channel_stats {
    double min;
    double max;
    double mean;
    uint64_t nan;
    uint64_t inf;
    uint64_t zero;
};

struct td_stats {
    /* Holes (unmapped texels) count in no field but their own, not even this one. */
    uint64_t texels;
    uint64_t holes;
    uint32_t channels;
    struct td_channel_stats channel[TD_MOST_CHANNELS];
    struct td_position first_non_finite;
    /*
     * The smallest box around all the texels that have a non-zero bit, over every layer and face,
     * in the level's coordinates. Its width is 0 if there are none.
     */
    struct td_box used;
};

/* The source's format must not be encoded. */
TD_API struct td_error *td_stats_compute(struct td_source *source, const struct td_part *part,
                                         TD_OUT struct td_stats *stats);
/* Merges the statistics of several levels. `first_non_finite` and `used` are left zero. */
TD_API struct td_stats td_stats_of_all_levels(const struct td_stats levels[], uint32_t count);
TD_API struct td_channel_stats td_stats_of_all_channels(const struct td_stats *stats);
/* Says whether there are several texels, and all are known to be equal. */
bool td_stats_constant(const struct td_stats *stats, const struct td_type_traits *type);
/* Counts one channel's values in `bins` equal steps from `low` to `high`, both included. */
TD_API struct td_error *td_histogram(struct td_source *source, const struct td_part *part,
                                     uint32_t channel, double low, double high, uint32_t bins,
                                     uint64_t *counts);

#endif
