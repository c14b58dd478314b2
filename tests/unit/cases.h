/* Seeded random layouts and parts, and a texture held in memory, for property tests. */
#ifndef TD_TEST_CASES_H
#define TD_TEST_CASES_H

#include "arithmetic.h"
#include "td_source.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static uint64_t random_state = 1;

/* SplitMix64. */
static inline uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static inline uint32_t between(uint32_t low, uint32_t high)
{
    return low + random_bits() % ((uint64_t)high - low + 1);
}

static inline void assert_ok(struct td_error *error)
{
    if (error)
        fail_msg("%s", error->message);
}

static inline void assert_refused(struct td_error *error)
{
    assert_non_null(error);
    assert_int_equal(error->code, TD_ERROR_INPUT);
    td_error_destroy(error);
}

static inline struct td_format random_format(uint32_t last_type)
{
    return (struct td_format){between(TD_TYPE_UINT8, last_type), between(1, 4)};
}

static inline struct td_layout random_layout(uint32_t last_type, uint32_t longest)
{
    struct td_layout layout = {
        .shape = between(TD_SHAPE_1D, TD_SHAPE_CUBE), .height = 1, .depth = 1};
    layout.format = random_format(last_type);
    layout.width = between(1, longest);
    layout.levels = between(1, 3);
    if (layout.shape != TD_SHAPE_1D)
        layout.height = layout.shape == TD_SHAPE_CUBE ? layout.width : between(1, longest);
    if (layout.shape == TD_SHAPE_3D)
        layout.depth = between(1, 6);
    else
        layout.layers = between(0, 3);
    return layout;
}

/* Shrinks a span to a random one inside it that keeps to whole blocks. */
static inline void narrow(uint32_t *start, uint32_t *length, uint32_t block)
{
    uint32_t blocks = td_divide_up(*length, block);
    uint32_t first = between(0, blocks - 1);
    uint32_t count = between(1, blocks - first);
    *start = first * block;
    *length = td_min((uint64_t)count * block, *length - *start);
}

static inline struct td_part random_part(const struct td_layout *layout)
{
    struct td_part part = td_level_part(layout, between(0, layout->levels - 1));
    uint32_t block = td_type_info(layout->format.type)->block;
    if (between(0, 1))
        narrow(&part.box.x, &part.box.width, block);
    if (between(0, 1))
        narrow(&part.box.y, &part.box.height, block);
    narrow(&part.box.z, &part.box.depth, 1);
    narrow(&part.first_layer, &part.layers, 1);
    narrow(&part.first_face, &part.faces, 1);
    return part;
}

static inline uint8_t *random_bytes(size_t size)
{
    uint8_t *bytes = malloc(size);
    assert_non_null(bytes);
    for (size_t at = 0; at < size; at += 8) {
        uint64_t bits = random_bits();
        memcpy(bytes + at, &bits, td_min(8, size - at));
    }
    return bytes;
}

/* Of the levels before `level`, tightly packed. */
static inline uint64_t bytes_before(const struct td_layout *layout, uint32_t level)
{
    uint64_t bytes = 0;
    while (level--) {
        struct td_part whole = td_level_part(layout, level);
        bytes += td_part_bytes(layout->format, &whole);
    }
    return bytes;
}

struct texture {
    uint8_t *bytes;
    struct td_memory *memory;
    struct td_source *source;
};

/* Over `size` random bytes. */
static inline struct texture texture_over(const struct td_layout *layout, uint64_t size,
                                          uint64_t pitch, bool planar)
{
    struct texture texture = {.bytes = random_bytes(size)};
    assert_ok(td_memory_over_buffer(texture.bytes, size, &texture.memory));
    struct td_strides strides = td_strides_of(layout, planar ? "cnhw" : "", pitch, 0);
    assert_ok(td_source_strided(texture.memory, layout, &strides, &texture.source));
    return texture;
}

static inline struct texture texture_create(const struct td_layout *layout)
{
    return texture_over(layout, bytes_before(layout, layout->levels), 0, false);
}

static inline void texture_destroy(struct texture *texture)
{
    td_source_destroy(texture->source);
    td_memory_destroy(texture->memory);
    free(texture->bytes);
}

/* The caller frees the result. */
static inline uint8_t *read_part(struct td_source *source, const struct td_part *part)
{
    uint8_t *bytes = malloc(td_part_bytes(source->layout.format, part));
    assert_non_null(bytes);
    assert_ok(td_source_read_part(source, part, bytes));
    return bytes;
}

#endif
