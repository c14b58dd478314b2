/*
 * This file merges finished statistics over several levels or channels, and tells from them whether
 * a texture is constant.
 */
#include "td_stats.h"

#include <math.h>

/* From here up, a double cannot hold every integer. */
#define EXACT_INTEGER_LIMIT 0x1p53

struct total {
    struct td_channel_stats stats;
    uint64_t finite;
    long double sum;
};

static void add(struct total *total, const struct td_channel_stats *each, uint64_t texels)
{
    struct td_channel_stats *all = &total->stats;
    uint64_t finite = texels - each->nan - each->inf;
    all->nan += each->nan;
    all->inf += each->inf;
    all->zero += each->zero;
    if (!finite)
        return;
    all->min = fmin(all->min, each->min);
    all->max = fmax(all->max, each->max);
    total->sum += (long double)each->mean * finite;
    total->finite += finite;
    all->mean = total->finite == finite ? each->mean : (double)(total->sum / total->finite);
}

static const struct total nothing = {.stats = {.min = NAN, .max = NAN, .mean = NAN}};

struct td_stats td_stats_of_all_levels(const struct td_stats levels[], uint32_t count)
{
    struct td_stats all = {.channels = count ? levels->channels : 0};
    for (uint32_t i = 0; i < count; i++) {
        all.texels += levels[i].texels;
        all.holes += levels[i].holes;
    }
    for (uint32_t channel = 0; channel < all.channels; channel++) {
        struct total total = nothing;
        for (uint32_t i = 0; i < count; i++)
            add(&total, &levels[i].channel[channel], levels[i].texels);
        all.channel[channel] = total.stats;
    }
    return all;
}

struct td_channel_stats td_stats_of_all_channels(const struct td_stats *stats)
{
    struct total total = nothing;
    for (uint32_t channel = 0; channel < stats->channels; channel++)
        add(&total, &stats->channel[channel], stats->texels);
    return total.stats;
}

bool td_stats_constant(const struct td_stats *stats, const struct td_type_traits *type)
{
    for (uint32_t i = 0; i < stats->channels; i++) {
        const struct td_channel_stats *each = &stats->channel[i];
        /* Integers this large may differ and still be the same double. */
        bool rounded = type->number != TD_NUMBER_FLOAT && fabs(each->max) >= EXACT_INTEGER_LIMIT;
        if (each->nan != stats->texels &&
            (each->min != each->max || each->nan || each->inf || rounded))
            return false;
    }
    return stats->channels && stats->texels > 1;
}
