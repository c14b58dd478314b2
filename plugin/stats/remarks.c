#include "td_remarks.h"

#include "history/history.h"
#include "td_sampling.h"

#include <math.h>
#include <string.h>

/* Of the full scale: 12 bits or fewer at the low end of 16. */
#define FAINT (1.0 / 16)

bool td_stats_constant(const struct td_stats *stats, const struct td_type_traits *type)
{
    for (uint32_t i = 0; i < stats->channels; i++) {
        const struct td_channel_stats *each = &stats->channel[i];
        /* Integers this large may differ and still be the same double. */
        bool rounded = type->number != TD_NUMBER_FLOAT && fabs(each->max) >= 0x1p53;
        if (each->nan != stats->texels &&
            (each->min != each->max || each->nan || each->inf || rounded))
            return false;
    }
    return stats->channels && stats->texels > 1;
}

static void judge_fetch(const struct td_texture *texture, const struct td_stats *stats,
                        struct td_remarks *remarks)
{
    const struct td_description *description = &texture->description;
    const struct td_type_traits *type = td_type_info(texture->layout.format.type);
    if (!description->has_sampler || texture->reshaped || texture->selection.sampled ||
        type->bytes != 2 || !td_is_promoted(description))
        return;
    struct td_stats colours = *stats;
    colours.channels -= colours.channels == 4; /* opacity may well be full */
    struct td_channel_stats all = td_stats_of_all_channels(&colours);
    double full = type->number == TD_NUMBER_SIGNED ? INT16_MAX : UINT16_MAX;
    remarks->fetched_low = all.min / full;
    remarks->fetched_high = all.max / full;
    remarks->faint = all.min < all.max && fmax(-all.min, all.max) / full < FAINT;
}

struct td_remarks td_remarks_of(const struct td_texture *texture, const struct td_part parts[],
                                const struct td_stats stats[], uint32_t count)
{
    const struct td_layout *layout = &texture->layout;
    struct td_stats all = td_stats_of_all_levels(stats, count);
    struct td_part level = td_level_part(layout, parts->level);
    struct td_remarks remarks = {
        .constant = td_part_texels(parts) == td_part_texels(&level) &&
                    td_stats_constant(&all, td_type_info(layout->format.type)) &&
                    !td_writes_of(texture->target, &texture->description).copies,
        .channels_first = !strcmp(texture->selection.order, "cnhw") &&
                          layout->format.channels > 1 &&
                          td_part_texels(&level) > (uint64_t)level.box.width * level.box.height,
        .unshaped = layout->shape == TD_SHAPE_1D && !texture->selection.size_axes &&
                    texture->description.resource == TD_RESOURCE_LINEAR && layout->width > 1,
    };
    judge_fetch(texture, &all, &remarks);
    return remarks;
}
