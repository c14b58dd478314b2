/* This file scales a picture to the size of a terminal's window. */
#include "td_terminal.h"

#include "arithmetic.h"

/* These are the greys of the checkerboard behind a transparent picture. */
enum {
    DARK_SQUARE = 85,
    LIGHT_SQUARE = 136
};

struct span {
    uint64_t first;
    uint64_t end;
};

/*
 * Returns which of `from` input pixels fall into output pixel `index` of `to`. There is always at
 * least one.
 */
static struct span covered(uint64_t index, uint64_t to, uint64_t from)
{
    uint64_t first = index * from / to;
    return (struct span){first, td_max(first + 1, (index + 1) * from / to)};
}

static void average(const struct td_picture *picture, struct span columns, struct span rows,
                    unsigned background, uint8_t *rgb)
{
    size_t channels = picture->channels;
    size_t next = channels > 1;
    uint64_t sums[3] = {0};
    for (uint64_t y = rows.first; y < rows.end; y++) {
        const uint8_t *pixel = picture->pixels + (y * picture->width + columns.first) * channels;
        for (uint64_t x = columns.first; x < columns.end; x++, pixel += channels) {
            unsigned alpha = channels == 4 ? pixel[3] : 255;
            for (size_t c = 0; c < 3; c++)
                sums[c] += pixel[c * next] * alpha + background * (255 - alpha);
        }
    }
    uint64_t weight = 255 * (columns.end - columns.first) * (rows.end - rows.first);
    for (size_t c = 0; c < 3; c++)
        rgb[c] = (uint8_t)((sums[c] + weight / 2) / weight);
}

void td_terminal_resize(const struct td_picture *picture, uint32_t width, uint32_t height,
                        uint32_t square, uint8_t *rgb)
{
    for (uint32_t y = 0; y < height; y++) {
        struct span rows = covered(y, height, picture->height);
        for (uint32_t x = 0; x < width; x++, rgb += 3) {
            unsigned background = (x / square + y / square) % 2 ? DARK_SQUARE : LIGHT_SQUARE;
            average(picture, covered(x, width, picture->width), rows, background, rgb);
        }
    }
}
