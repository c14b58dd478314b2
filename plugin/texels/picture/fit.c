/*
 * td_style_fit chooses the range and the fill value that suit the data. docs/pictures.md states the
 * rules, under "From values to levels" and "Marks".
 */
#include "style.h"

#include "arithmetic.h"
#include "texels/stats/sums.h"

#include <math.h>

/* These are tuning: how many times the other values' range the gap to a fill value must exceed. */
enum {
    COLOUR_GAP = 2,
    ONE_CHANNEL_GAP = 5,
    CT_AIR_GAP = 20,
};

enum {
    CT_AIR = -1000, /* in Hounsfield units */
    CT_OTHER_AIR = -1024,
    LARGEST_FLOAT16 = 65504,
    FEWEST_NINES = 999, /* the least value of all nines that counts as a marker */
};

#define BEYOND_ANY_BRIGHTNESS 1e9 /* tuning */

static unsigned colour_channels(const struct td_style *style)
{
    unsigned channels = 0;
    for (uint32_t i = 0; i < style->mapping.colours; i++)
        channels |= 1U << style->mapping.picks[i];
    return channels;
}

static struct td_value_range range_of(const struct td_stats *stats, uint32_t count,
                                      unsigned channels)
{
    struct td_value_range range = {INFINITY, -INFINITY};
    for (uint32_t part = 0; part < count; part++)
        for (uint32_t i = 0; i < stats[part].channels; i++)
            if (channels >> i & 1) {
                range.low = fmin(range.low, stats[part].channel[i].min);
                range.high = fmax(range.high, stats[part].channel[i].max);
            }
    return range;
}

static bool has_non_numbers(const struct td_stats *stats, uint32_t count, unsigned channels)
{
    for (uint32_t part = 0; part < count; part++)
        for (uint32_t i = 0; i < stats[part].channels; i++) {
            const struct td_channel_stats *channel = &stats[part].channel[i];
            if (stats[part].holes || (channels >> i & 1 && (channel->nan || channel->inf)))
                return true;
        }
    return false;
}

bool td_style_is_unit(const struct td_style *style, struct td_value_range range)
{
    return td_type_info(style->format.type)->number == TD_NUMBER_FLOAT && range.low >= 0 &&
           range.high <= 1;
}

/*
 * Returns how many times wider than the other values' range the gap to a fill value must be. A
 * single channel often has a real background far from its subject. That is most true of a CT scan,
 * whose air is at -1000 or -1024 while soft tissue spans less than a hundred.
 */
static double least_gap_ratio(struct td_format format, double value)
{
    if (format.channels > 1)
        return COLOUR_GAP;
    return value == CT_AIR || value == CT_OTHER_AIR ? CT_AIR_GAP : ONE_CHANNEL_GAP;
}

/* Says whether some channel holds no finite value but this one. */
static bool fills_a_channel(const struct td_ends *ends, enum td_side side, unsigned channels,
                            double value)
{
    for (unsigned bit = 1; bit <= channels; bit <<= 1) {
        struct td_end end = td_ends_get(ends, side, channels & bit);
        if (end.value == value && isinf(end.next))
            return true;
    }
    return false;
}

/*
 * A highlight or a light source is also flat and far above the rest. So a high fill value must look
 * like a marker: all nines, the limit of a type of number, or more than any brightness.
 */
static bool looks_like_marker(double value)
{
    static const double limits[] = {INT16_MAX, UINT16_MAX, LARGEST_FLOAT16};
    for (size_t i = 0; i < TD_COUNT(limits); i++)
        if (value == limits[i])
            return true;
    double digits = log10(value + 1);
    return value >= BEYOND_ANY_BRIGHTNESS ||
           (value >= FEWEST_NINES && pow(10, round(digits)) == value + 1);
}

static void find_fill(struct td_style *style, const struct td_ends *ends, enum td_side side)
{
    unsigned channels = colour_channels(style);
    struct td_end end = td_ends_get(ends, side, channels);
    double value = side == TD_SIDE_LOW ? end.value : -end.value;
    /* A mask has only two values, so its spread is 0 and neither is taken for a fill. */
    double spread = -td_ends_get(ends, !side, channels).value - end.next;
    bool is_limit =
        td_type_info(style->format.type)->bytes == 1 && (value == INT8_MAX || value == UINT8_MAX);
    if (end.count > 1 && spread > 0 &&
        (side == TD_SIDE_LOW || is_limit || looks_like_marker(value)) &&
        end.next - end.value > least_gap_ratio(style->format, value) * spread &&
        !fills_a_channel(ends, side, channels, end.value)) {
        style->mapping.has_fill = true;
        style->mapping.fill_value = value;
    }
}

static struct td_value_range range_without(double fill, const struct td_ends *ends,
                                           unsigned channels)
{
    struct td_end low = td_ends_get(ends, TD_SIDE_LOW, channels);
    struct td_end high = td_ends_get(ends, TD_SIDE_HIGH, channels);
    return (struct td_value_range){low.value == fill ? low.next : low.value,
                                   -high.value == fill ? -high.next : -high.value};
}

static void set_scaling(struct td_mapping *mapping, enum td_scaling scaling,
                        struct td_value_range range)
{
    mapping->scaling = scaling;
    mapping->low = range.low;
    mapping->high = range.high;
}

static void stretch(struct td_style *style, struct td_value_range range, const struct td_ends *ends,
                    unsigned channels)
{
    struct td_mapping *mapping = &style->mapping;
    const struct td_picture_options *options = &style->options;
    if (options->fill == TD_FILL_AUTO && td_style_needs_ends(style) &&
        !td_style_is_unit(style, range)) {
        find_fill(style, ends, TD_SIDE_LOW);
        find_fill(style, ends, TD_SIDE_HIGH);
    }
    if (options->has_range)
        range = (struct td_value_range){options->low, options->high};
    else if (mapping->has_fill)
        range = range_without(mapping->fill_value, ends, channels);
    if (isinf(range.low))
        range = (struct td_value_range){0, 0};
    set_scaling(mapping, TD_SCALING_STRETCHED, range);
}

bool td_style_needs_ends(const struct td_style *style)
{
    const struct td_picture_options *options = &style->options;
    return !td_style_is_fixed(style) && options->fill != TD_FILL_NONE &&
           (!options->has_range || options->keep_range);
}

static enum td_scaling fixed_scaling(const struct td_style *style)
{
    if (style->options.exposure || style->options.log)
        return TD_SCALING_GIVEN;
    return style->format.type == TD_TYPE_BOOL ? TD_SCALING_TRUTH : TD_SCALING_AS_IS;
}

void td_style_fit(struct td_style *style, const struct td_stats *stats, uint32_t count,
                  const struct td_ends *ends)
{
    const struct td_picture_options *options = &style->options;
    struct td_mapping *mapping = &style->mapping;
    unsigned alpha = style->alpha ? 1U << mapping->picks[mapping->colours] : 0;
    style->alpha_high =
        td_style_is_unit(style, range_of(stats, count, alpha)) ? 1 : td_style_white(style);
    style->scaled = colour_channels(style) | (style->alpha_high ? 0 : alpha);
    struct td_value_range range = range_of(stats, count, style->scaled);
    bool by_format = !options->has_range && options->stretch != TD_STRETCH_PERCENT;

    if (options->fill == TD_FILL_VALUE) {
        mapping->has_fill = true;
        mapping->fill_value = options->fill_value;
        /* The user types 0.1, and the texture holds the nearest float or half. */
        td_round_to(style->format.type, &mapping->fill_value, 1);
    }
    if (options->has_range && !options->keep_range)
        set_scaling(mapping, TD_SCALING_GIVEN,
                    (struct td_value_range){options->low, options->high});
    else if (by_format && td_style_white(style))
        set_scaling(mapping, fixed_scaling(style),
                    (struct td_value_range){0, td_style_white(style)});
    else if (by_format && td_style_is_unit(style, range))
        set_scaling(mapping, TD_SCALING_UNIT, (struct td_value_range){0, 1});
    else
        stretch(style, range, ends, style->scaled);

    style->marks = mapping->has_fill || has_non_numbers(stats, count, style->scaled | alpha);
    bool grey = mapping->colours == 1 && !options->colormap && !style->marks;
    style->pixel_bytes = style->alpha ? 4 : grey ? 1 : 3;
}

bool td_style_guess(struct td_style *style)
{
    if (td_type_info(style->format.type)->number != TD_NUMBER_FLOAT ||
        style->options.stretch == TD_STRETCH_PERCENT)
        return false;
    struct td_stats unit = {.channels = style->format.channels};
    for (uint32_t i = 0; i < unit.channels; i++)
        unit.channel[i].max = 1;
    /* A range that is kept then counts as given, so that the ends are not needed. */
    style->options.keep_range = false;
    td_style_fit(style, &unit, 1, NULL);
    return true;
}

bool td_style_may_fit(const struct td_style *guess, const struct td_sums *sums)
{
    for (uint32_t i = 0; i < guess->mapping.picked; i++) {
        const struct td_sums *channel = &sums[guess->mapping.picks[i]];
        bool is_unit = td_style_is_unit(guess, (struct td_value_range){channel->min, channel->max});
        if (channel->nan || channel->inf || !(is_unit || guess->options.has_range))
            return false;
    }
    return true;
}

bool td_style_paints_alike(const struct td_style *a, const struct td_style *b)
{
    const struct td_mapping *first = &a->mapping, *second = &b->mapping;
    return first->low == second->low && first->high == second->high &&
           first->has_fill == second->has_fill && first->fill_value == second->fill_value &&
           a->alpha_high == b->alpha_high && a->marks == b->marks;
}

void td_style_note_if_dim(struct td_style *style, const struct td_stats *stats, uint32_t count)
{
    struct td_mapping *mapping = &style->mapping;
    struct td_value_range range = range_of(stats, count, style->scaled);
    bool plain = mapping->scaling == TD_SCALING_AS_IS ||
                 (mapping->scaling == TD_SCALING_UNIT && !mapping->exposure && !mapping->log);
    if (plain && range.low < range.high && range.high < TD_DIM_SHARE * mapping->high)
        mapping->dim_top = range.high;
}
