/* Rules about data that lies in memory otherwise than the texture says. */
#include "arithmetic.h"
#include "measures.h"
#include "rules.h"

#include <math.h>

/* The shares of a texture that a wrong channel count or element size fills. */
static const uint32_t shares[][2] = {{3, 4}, {2, 3}, {1, 2}, {1, 3}, {1, 4}, {1, 8}, {1, 16}};

/* Whether the statistics are of whole images of level 0, as they lie in memory, and not blank. */
static bool shows_stored_rows(const struct td_evidence *evidence)
{
    const struct td_selection *selection = &evidence->texture->selection;
    const struct td_layout *layout = evidence->layout;
    const struct td_part *part = evidence->part;
    return !part->level && part->box.width == layout->width && part->box.height == layout->height &&
           td_type_info(layout->format.type)->number != TD_NUMBER_ENCODED && !selection->sampled &&
           !*selection->order && !evidence->stats->holes && evidence->stats->used.width;
}

static void offer_size(const struct td_layout *layout, uint32_t width, uint32_t height,
                       struct td_selection *remedy)
{
    remedy->size_axes = layout->shape == TD_SHAPE_1D ? 1 : layout->shape == TD_SHAPE_3D ? 3 : 2;
    remedy->size[0] = width ? width : layout->width;
    remedy->size[1] = height ? height : layout->height;
    remedy->size[2] = layout->depth;
}

/* How many channels the numbers in the used texels look interleaved in, or 0 if none shows. */
static uint32_t evident_channels(struct td_evidence *evidence)
{
    struct td_part part = *evidence->part;
    struct td_source *source;
    struct td_periods periods;
    part.box = evidence->stats->used;
    if ((uint64_t)part.box.width * evidence->layout->format.channels < 12 ||
        (evidence->error = td_texture_stored(evidence->texture, &source)) ||
        (evidence->error = td_periods_measure(source, &part, &periods)))
        return 0;
    for (uint32_t best = 0; best < TD_COUNT(periods.difference); best++) {
        bool clear = true;
        for (uint32_t other = 0; other < TD_COUNT(periods.difference); other++)
            clear &= other == best || periods.difference[best] < 0.8 * periods.difference[other];
        if (clear)
            return best + 1;
    }
    return 0;
}

/* Whether `filled` is one of the shares of `size` times `over / under`, rounded up. */
static bool fills_a_share(uint32_t filled, uint32_t size, uint64_t over, uint64_t under,
                          struct td_finding *finding)
{
    for (size_t i = 0; size >= 4 && filled < size && i < TD_COUNT(shares); i++) {
        __uint128_t top = (__uint128_t)size * shares[i][0] * over;
        __uint128_t bottom = (__uint128_t)under * shares[i][1];
        finding->filled[0] = shares[i][0];
        finding->filled[1] = shares[i][1];
        if (top >= bottom && (top + bottom - 1) / bottom == filled)
            return true;
    }
    return false;
}

/*
 * A margin has any width, and other sides. The finding's axis is the one that ends early, or none
 * for the end of padded memory. `flat` tells that the data was copied as one run, not row by row.
 */
static bool find_tail(const struct td_evidence *evidence, struct td_finding *finding, bool *flat)
{
    const struct td_layout *layout = evidence->layout;
    const struct td_box *used = &evidence->stats->used, *box = &evidence->part->box;
    uint64_t row = td_row_bytes(layout->format, layout->width);
    uint64_t pitch = td_max(evidence->texture->strides.y, 1);
    bool full_rows = layout->height > 1 && used->width == layout->width;
    if (used->x || used->y || used->z != box->z)
        return false;
    *flat = row == pitch;
    if (full_rows && layout->depth == 1) {
        finding->axes = TD_AXIS_Y;
        if (fills_a_share(used->height, layout->height, 1, 1, finding))
            return true;
        finding->axes = 0;
        *flat = true;
        return fills_a_share(used->height, layout->height, row, pitch, finding);
    }
    if (full_rows && box->depth == layout->depth) {
        finding->axes = TD_AXIS_Z;
        return fills_a_share(used->depth, layout->depth, 1, 1, finding);
    }
    finding->axes = TD_AXIS_X;
    *flat = false;
    return fills_a_share(used->width, layout->width, 1, 1, finding);
}

/* The format whose texels are that share of this one's. It has no channels if there is none. */
static struct td_format smaller_format(struct td_format format, const uint32_t share[2],
                                       uint32_t evident)
{
    uint32_t channels = format.channels * share[0];
    uint32_t bytes = td_type_info(format.type)->bytes * share[0];
    uint32_t half = format.type == TD_TYPE_FLOAT32 ? TD_TYPE_FLOAT16 : TD_TYPE_UINT16;
    if (channels % share[1] == 0 && (evident != format.channels || evident == 1))
        return (struct td_format){format.type, channels / share[1]};
    if (evident != format.channels && (bytes == share[1] || bytes == 2 * share[1]))
        return (struct td_format){bytes == share[1] ? TD_TYPE_UINT8 : half, format.channels};
    return (struct td_format){0};
}

bool td_sees_empty_tail(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout *layout = evidence->layout;
    bool flat;
    if (!shows_stored_rows(evidence) || !find_tail(evidence, finding, &flat))
        return false;
    struct td_format smaller =
        smaller_format(layout->format, finding->filled, evident_channels(evidence));
    if (!smaller.channels)
        return 2 * finding->filled[0] <= finding->filled[1];
    finding->has_remedy = true;
    finding->remedy.format = smaller;
    offer_size(layout, 0, 0, &finding->remedy);
    if (flat)
        finding->remedy.pitch = td_row_bytes(smaller, layout->width);
    return true;
}

bool td_sees_row_stride(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout *layout = evidence->layout;
    const struct td_part *part = evidence->part, whole = td_level_part(layout, 0);
    const struct td_box *used = &evidence->stats->used;
    struct td_channel_stats all = td_stats_of_all_channels(evidence->stats);
    if (!shows_stored_rows(evidence) || isnan(all.min))
        return false;
    uint64_t image = (uint64_t)part->first_layer * whole.faces + part->first_face;
    uint64_t slices_before = used->z + used->depth - 1 - part->box.z, stride = 0;
    struct td_rows rows = {.format = layout->format,
                           .width = layout->width,
                           .pitch = evidence->texture->strides.y,
                           .first = (image * layout->depth + part->box.z) * layout->height,
                           .count = (uint64_t)layout->height * part->box.depth,
                           .used = slices_before * layout->height + used->y + used->height,
                           .low = all.min,
                           .high = all.max};
    struct td_memory *memory;
    if ((evidence->error = td_texture_memory(evidence->texture, &memory)) ||
        (evidence->error = td_stride_find(memory, &rows, &stride)) || !stride)
        return false;
    uint64_t texel = td_format_bytes(layout->format), width = td_min(layout->width, stride / texel);
    uint64_t fitting = (memory->size - td_min(memory->size, width * texel)) / stride + 1;
    uint64_t height = td_min(layout->height, fitting / layout->depth / whole.layers / whole.faces);
    finding->has_remedy = true;
    finding->remedy.pitch = stride;
    if (width != layout->width || height != layout->height)
        offer_size(layout, width, height, &finding->remedy);
    return true;
}

bool td_sees_packed_rgb(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout *layout = evidence->layout;
    if (layout->format.channels != 1 || !shows_stored_rows(evidence))
        return false;
    uint32_t channels = evident_channels(evidence);
    if (channels < 3)
        return false;
    finding->has_remedy = true;
    finding->remedy.format = (struct td_format){layout->format.type, channels};
    if (layout->width % channels || finding->remedy.size_axes)
        offer_size(layout, layout->width / channels, 0, &finding->remedy);
    return true;
}
