/* This file checks the picture options and starts a style from them. fit.c completes it. */
#include "style.h"

#include "arithmetic.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define MOST_STOPS 100 /* the limit of --exposure, either way */

static const char letters[] = "rgba";

/* Each of these returns how many channels the text names, or 0 if it has another form. */
static size_t read_letters(const char *text, uint8_t picks[4])
{
    size_t count = strlen(text);
    if (count > 4 || strspn(text, "rgbaRGBA") != count)
        return 0;
    for (size_t i = 0; i < count; i++)
        picks[i] = strchr(letters, tolower(text[i])) - letters;
    return count;
}

static size_t read_numbers(const char *text, uint8_t picks[4])
{
    for (size_t count = 0; count < 4 && isdigit((unsigned char)*text);) {
        char *end;
        unsigned long number = strtoul(text, &end, 10);
        if (number >= TD_MOST_CHANNELS || (*end && *end != ','))
            break;
        picks[count++] = number;
        if (!*end)
            return count;
        text = end + 1;
    }
    return 0;
}

static struct td_error *no_such_channel(struct td_format format, uint8_t pick, bool numbered)
{
    if (numbered)
        return td_error_create(TD_ERROR_INPUT,
                               "%s has no channel %u; give --channels numbers from 0 to %u",
                               td_format_name(format), pick, format.channels - 1);
    return td_error_create(TD_ERROR_INPUT,
                           "%s has no channel %c; give --channels letters from '%.*s'",
                           td_format_name(format), letters[pick], (int)format.channels, letters);
}

static struct td_error *pick_channels(struct td_style *style, const char *text)
{
    struct td_mapping *mapping = &style->mapping;
    bool numbered = isdigit((unsigned char)*text);
    size_t count = (numbered ? read_numbers : read_letters)(text, mapping->picks);
    if (!count)
        return td_error_create(TD_ERROR_INPUT,
                               "--channels takes one to four of the letters r, g, b and a, such as "
                               "bgr, or of the numbers 0 to %d, such as 4,5,6; not '%.40s'",
                               TD_MOST_CHANNELS - 1, text);
    char *name = mapping->channels;
    for (size_t i = 0; i < count; i++) {
        uint8_t pick = mapping->picks[i];
        if (pick >= style->format.channels)
            return no_such_channel(style->format, pick, numbered);
        if (numbered)
            name += snprintf(name, sizeof ",15", i ? ",%u" : "%u", pick % TD_MOST_CHANNELS);
        else
            *name++ = letters[pick];
    }
    style->alpha = count == 4 || (name[-1] == 'a' && strspn(mapping->channels, "a") < count);
    mapping->picked = count;
    mapping->colours = count - style->alpha;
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
    if (style->mapping.colours > 1)
        return td_error_create(TD_ERROR_INPUT,
                               "a colour map shows one channel; choose it, as in --channels r");
    return NULL;
}

static struct td_error *check_numbers(struct td_picture_options *options)
{
    /* The range of a constant picture says nothing about the next one, so it is not kept. */
    if (options->keep_range && options->low == options->high)
        options->has_range = options->keep_range = false;
    if (options->has_range &&
        (!isfinite(options->low) || !isfinite(options->high) || options->low == options->high))
        return td_error_create(TD_ERROR_INPUT,
                               "--range needs two different finite numbers, such as 0,1");
    if (!(options->percent >= 0 && options->percent <= 100))
        return td_error_create(TD_ERROR_INPUT, "--range needs a share from 0%% to 100%%");
    if (!(fabs(options->exposure) <= MOST_STOPS))
        return td_error_create(TD_ERROR_INPUT, "--exposure needs from -%d to %d stops", MOST_STOPS,
                               MOST_STOPS);
    if (options->fill == TD_FILL_VALUE && !isfinite(options->fill_value))
        return td_error_create(TD_ERROR_INPUT, "--fill needs a finite number, auto or none; NaN "
                                               "and infinity always have their own colours");
    return NULL;
}

struct td_error *td_style_parse(struct td_format format, const struct td_picture_options *options,
                                struct td_style *style)
{
    /* The index is the number of channels, and the last entry serves for five or more. */
    static const char *const defaults[] = {"r", "r", "rg", "rgb", "rgb", "0,1,2"};
    *style = (struct td_style){.format = format,
                               .options = *options,
                               .mapping = {.exposure = options->exposure, .log = options->log}};
    const char *given = options->channels;
    TD_TRY(pick_channels(style, given ? given : defaults[td_min(format.channels, 5)]));
    TD_TRY(pick_palette(style, options->colormap));
    return check_numbers(&style->options);
}

double td_style_white(const struct td_style *style)
{
    const struct td_type_traits *info = td_type_info(style->format.type);
    if (style->format.type == TD_TYPE_BOOL)
        return 1;
    return info->number == TD_NUMBER_UNSIGNED && info->bytes == 1 ? 255 : 0;
}

bool td_style_is_fixed(const struct td_style *style)
{
    return td_style_white(style) && style->options.stretch != TD_STRETCH_PERCENT;
}
