#include "td_terminal.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void resizing_keeps_a_flat_colour_at_any_size(void **state)
{
    (void)state;
    uint8_t pixels[7 * 5];
    memset(pixels, 201, sizeof pixels);
    struct td_picture picture = {.width = 7, .height = 5, .channels = 1, .pixels = pixels};
    for (uint32_t width = 1; width < 16; width++) {
        for (uint32_t height = 1; height < 12; height++) {
            size_t size = (size_t)width * height * 3;
            uint8_t *rgb = calloc(size, 1);
            td_terminal_resize(&picture, width, height, 2, rgb);
            for (size_t i = 0; i < size; i++)
                assert_int_equal(rgb[i], 201);
            free(rgb);
        }
    }
}

static void transparent_pixels_show_the_checkerboard(void **state)
{
    (void)state;
    uint8_t pixels[] = {255, 0, 0, 0, 255, 0, 0, 0, 1, 2, 3, 255};
    struct td_picture picture = {.width = 3, .height = 1, .channels = 4, .pixels = pixels};
    uint8_t rgb[9];
    td_terminal_resize(&picture, 3, 1, 1, rgb);
    assert_memory_equal(rgb, ((uint8_t[]){136, 136, 136, 85, 85, 85, 1, 2, 3}), sizeof rgb);
}

static void the_longest_text_fits_its_stated_size(void **state)
{
    (void)state;
    enum {
        WIDTH = 20
    };
    uint8_t rgb[WIDTH * 2 * 3];
    for (size_t i = 0; i < sizeof rgb; i++)
        rgb[i] = (uint8_t)(100 + i);
    char text[(WIDTH + 1) * TD_TERMINAL_CELL_BYTES];
    size_t length = td_terminal_blocks(rgb, WIDTH, 2, text);
    const char cell[] = "\033[38;2;100;101;102m\033[48;2;160;161;162m\xe2\x96\x80";
    assert_memory_equal(text, cell, strlen(cell));
    assert_int_equal(length, WIDTH * strlen(cell) + strlen("\033[0m\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(resizing_keeps_a_flat_colour_at_any_size),
        cmocka_unit_test(transparent_pixels_show_the_checkerboard),
        cmocka_unit_test(the_longest_text_fits_its_stated_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
