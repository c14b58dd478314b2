/* The picture options, checked. */
#include "style.h"

#include "arithmetic.h"

#include <ctype.h>
#include <math.h>

static struct td_error *pick_channels(struct td_style *style, const char *letters)
{
    static const char names[] = "rgba";
    size_t count = strlen(letters);
    if (count < 1 || count > 4 || strspn(letters, "rgbaRGBA") != count)
        return td_error_create(TD_ERROR_INPUT,
                               "--channels takes one to four of the letters r, g, b and a, such as "
                               "bgr; not '%.40s'",
                               letters);
    char *chosen = style->mapping.channels;
    for (size_t i = 0; i < count; i++) {
        chosen[i] = (char)tolower(letters[i]);
        style->picks[i] = strchr(names, chosen[i]) - names;
        if (style->picks[i] >= style->format.channels)
            return td_error_create(
                TD_ERROR_INPUT, "%s has no channel %c; give --channels letters from '%.*s'",
                td_format_name(style->format), chosen[i], (int)style->format.channels, names);
    }
    style->alpha = count == 4 || (chosen[count - 1] == 'a' && strspn(chosen, "a") < count);
    style->colours = count - style->alpha;
    return NULL;
}

static struct td_error *pick_palette(struct td_style *style, const char *name)
{
    if (!name) {
        for (int level = 0; level < 256; level++)
            memset(style->palette.colours[level], level, 3);
        return NULL;
    }
    TD_TRY(td_colormap_find(name, &style->palette));
    if (style->colours > 1)
        return td_error_create(TD_ERROR_INPUT,
                               "a colour map shows one channel; choose it, as in --channels r");
    return NULL;
}

static struct td_error *check_numbers(struct td_picture_options *options)
{
    /* The stretch of a constant picture says nothing about the next one. */
    if (options->keep_range && options->low == options->high)
        options->has_range = options->keep_range = false;
    if (options->has_range &&
        (!isfinite(options->low) || !isfinite(options->high) || options->low == options->high))
        return td_error_create(TD_ERROR_INPUT,
                               "--range needs two different finite numbers, such as 0,1");
    if (options->fill == TD_FILL_VALUE && !isfinite(options->fill_value))
        return td_error_create(TD_ERROR_INPUT, "--fill needs a finite number, auto or none; NaN "
                                               "and infinity always have their own colours");
    return NULL;
}

struct td_error *td_style_parse(struct td_format format, const struct td_picture_options *options,
                                struct td_style *style)
{
    static const char *const defaults[] = {"r", "r", "rg", "rgb"};
    *style = (struct td_style){.format = format, .options = *options};
    const char *letters = options->channels;
    TD_TRY(pick_channels(style, letters ? letters : defaults[td_min(format.channels, 3)]));
    TD_TRY(pick_palette(style, options->colormap));
    return check_numbers(&style->options);
}

bool td_style_has_bytes(const struct td_style *style)
{
    const struct td_type_traits *info = td_type_info(style->format.type);
    return info->number == TD_NUMBER_UNSIGNED && info->bytes == 1;
}
