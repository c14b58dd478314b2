/*
 * This file draws pixels as text. Each cell is an upper half block, whose foreground colour is one
 * pixel and whose background colour is the pixel below.
 */
#include "td_terminal.h"

#include <stdio.h>
#include <string.h>

#define UPPER_HALF_BLOCK "\xe2\x96\x80"

/* These are the parameters of the ANSI escape sequence (SGR) that set each colour. */
enum {
    FOREGROUND = 38,
    BACKGROUND = 48
};

/* A colour stays set until the end of the line, so a run of equal pixels needs it once. */
static char *set_colour(char *text, int ground, const uint8_t *row, size_t x)
{
    const uint8_t *pixel = row + 3 * x;
    if (x && memcmp(pixel, pixel - 3, 3) == 0)
        return text;
    return text + snprintf(text, TD_TERMINAL_CELL_BYTES, "\033[%d;2;%d;%d;%dm", ground, pixel[0],
                           pixel[1], pixel[2]);
}

size_t td_terminal_blocks(const uint8_t *rgb, uint32_t width, uint32_t height, char *text)
{
    size_t row_bytes = (size_t)width * 3;
    char *end = text;
    for (size_t y = 0; y < height; y += 2) {
        for (size_t x = 0; x < width; x++) {
            end = set_colour(end, FOREGROUND, rgb + y * row_bytes, x);
            if (y + 1 < height)
                end = set_colour(end, BACKGROUND, rgb + (y + 1) * row_bytes, x);
            end = stpcpy(end, UPPER_HALF_BLOCK);
        }
        end = stpcpy(end, "\033[0m\n");
    }
    return (size_t)(end - text);
}
