/* Says which formats a buffer's texels may have, where its pointer's type leaves that open. */
#include "shapes.h"

enum {
    /* These are the points for a format. */
    EXTRA_CHANNELS = -4, /* The pointer's type is one number, but a texel has several. */
    CHANNELS_ARE_GIVEN = 3,
    CHANNELS_ARE_SEEN = 5,
    OTHER_CHANNELS_ARE_SEEN = -3,
    TYPE_IS_SEEN = 3,
    OTHER_TYPE_IS_SEEN = -8,
    SIZE_IS_SUGGESTED = 2, /* by a sibling or by the kernel's symbol */
    /* A count of elements gets these for their size. */
    ELEMENTS_ARE_SEEN = 4,
};

/* These are the sizes of texels, each with the format and the points that it has by itself. */
static const struct td_format_choice usual[TD_MOST_FORMATS] = {
    {{TD_TYPE_FLOAT32, 1}, 1},  {{TD_TYPE_UINT8, 1}, 0},   {{TD_TYPE_UINT8, 3}, -1},
    {{TD_TYPE_FLOAT32, 4}, -1}, {{TD_TYPE_UINT16, 1}, -1}, {{TD_TYPE_FLOAT32, 3}, -1},
    {{TD_TYPE_FLOAT32, 2}, -1}, {{TD_TYPE_UINT16, 3}, -3}};

static uint32_t bytes_of(uint32_t type)
{
    return type ? td_type_info(type)->bytes : 0;
}

/* Returns the bits of the types of this size that the kernel's symbol names. */
static uint32_t named_of_size(const struct td_study *study, uint64_t bytes)
{
    uint32_t named = 0;
    for (uint32_t type = TD_TYPE_UINT8; type <= TD_TYPE_BFLOAT16; type++)
        named |= bytes_of(type) == bytes ? study->clues->launch->named_types & 1U << type : 0;
    return named;
}

bool td_is_only_named_type(const struct td_study *study, uint32_t type)
{
    return named_of_size(study, bytes_of(type)) == 1U << type;
}

static const struct td_format *sibling_of_size(const struct td_study *study, uint64_t bytes)
{
    for (uint32_t i = 0; i < study->clues->sibling_count; i++)
        if (td_format_bytes(study->clues->siblings[i].format) == bytes)
            return &study->clues->siblings[i].format;
    return NULL;
}

uint32_t td_type_of_size(const struct td_study *study, uint64_t bytes)
{
    uint32_t named = named_of_size(study, bytes), seen = study->seen_type;
    bool is_seen = bytes_of(seen) == bytes;
    /* The bits tell floats from integers well only in four bytes or more. */
    if (is_seen && (bytes >= sizeof(float) || named & 1U << seen))
        return seen;
    if (named)
        return __builtin_ctz(named);
    for (uint32_t i = 0; i < study->clues->sibling_count; i++)
        if (bytes_of(study->clues->siblings[i].format.type) == bytes)
            return study->clues->siblings[i].format.type;
    if (is_seen)
        return seen;
    return bytes == sizeof(double)     ? TD_TYPE_FLOAT64
           : bytes == sizeof(float)    ? TD_TYPE_FLOAT32
           : bytes == sizeof(uint16_t) ? TD_TYPE_UINT16
                                       : TD_TYPE_UINT8;
}

static int channel_points(const struct td_study *study, uint32_t channels)
{
    int given = channels > 1 && td_has_number(study->clues, channels) ? CHANNELS_ARE_GIVEN : 0;
    if (!study->seen_channels)
        return given;
    return given + (study->seen_channels == channels ? CHANNELS_ARE_SEEN : OTHER_CHANNELS_ARE_SEEN);
}

static struct td_format_choice choice_of_size(const struct td_study *study,
                                              struct td_format_choice choice)
{
    uint32_t bytes = td_format_bytes(choice.format), seen = bytes_of(study->seen_type);
    const struct td_format *sibling = sibling_of_size(study, bytes);
    choice.points += sibling || named_of_size(study, bytes) ? SIZE_IS_SUGGESTED : 0;
    /* Bytes are what is seen where the bits show nothing, so a type in the symbol outweighs that.
     */
    if (seen == 1 && !named_of_size(study, 1) && named_of_size(study, bytes))
        seen = bytes;
    if (seen && bytes % seen == 0 && bytes / seen <= TD_MOST_TEXEL_CHANNELS) {
        choice.format = (struct td_format){td_type_of_size(study, seen), bytes / seen};
        choice.points += TYPE_IS_SEEN + channel_points(study, bytes / seen);
        return choice;
    }
    choice.points += seen ? OTHER_TYPE_IS_SEEN : 0;
    if (named_of_size(study, bytes))
        choice.format = (struct td_format){td_type_of_size(study, bytes), 1};
    else if (sibling)
        choice.format = *sibling;
    return choice;
}

uint32_t td_format_choices(const struct td_study *study,
                           struct td_format_choice choices[TD_MOST_FORMATS])
{
    struct td_format element = study->element;
    if (element.channels > 1) {
        choices[0] = (struct td_format_choice){element, 0};
        return 1;
    }
    for (uint32_t channels = 1; element.channels && channels <= TD_MOST_TEXEL_CHANNELS; channels++)
        choices[channels - 1] = (struct td_format_choice){{element.type, channels},
                                                          (channels > 1 ? EXTRA_CHANNELS : 0) +
                                                              channel_points(study, channels)};
    if (element.channels)
        return TD_MOST_TEXEL_CHANNELS;
    for (size_t i = 0; i < TD_COUNT(usual); i++)
        choices[i] = choice_of_size(study, usual[i]);
    return TD_COUNT(usual);
}

struct td_format td_element_for_count(const struct td_study *study, uint64_t count)
{
    struct td_format_choice best = {{TD_TYPE_UINT8, 1}, INT32_MIN};
    uint32_t seen = bytes_of(study->seen_type);
    if (study->element.channels)
        return study->element;
    for (size_t i = 0; i < TD_COUNT(usual); i++) {
        uint64_t bytes = td_format_bytes(usual[i].format);
        struct td_format_choice choice = choice_of_size(study, usual[i]);
        struct td_buffer_shape row =
            td_pitched_shape(choice.format, count, 1, 1, td_multiply(count, bytes));
        /* Libraries count numbers, however many of them make a texel. */
        if (bytes == seen)
            choice.points = usual[i].points + TYPE_IS_SEEN + CHANNELS_ARE_SEEN + ELEMENTS_ARE_SEEN;
        choice.points += td_end_points(study, &row);
        if (td_shape_reach(&row) <= study->most && choice.points > best.points)
            best = choice;
    }
    return best.format;
}
