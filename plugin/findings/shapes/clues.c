/* Finds the integers in a launch's arguments, and measures how well its grid covers a size. */
#include "shapes.h"

#include <string.h>

/* From here up, four bytes are more likely a float: 2^29 has the bits of 1e-19. */
#define LEAST_FLOAT_BITS (1U << 29)
/* Linux on x86-64 puts the heap and the mappings where an address has such an upper half. */
#define LOWEST_ADDRESS_HALF 0x5500U
#define HIGHEST_ADDRESS_HALF 0x7fffU

enum {
    /* These are the points for a side that one axis covers. */
    SIDE_EXACTLY = 5,
    SIDE_CARELESSLY = 4, /* with a block too many, or one too few */
    SIDE_IN_ONE_BLOCK = 3,
    SIDE_IN_RUNS = 3,   /* Each thread takes several texels. */
    SIDE_IN_APRONS = 2, /* A block has more threads than its tile has texels. */
    TILE_STEP = 4,      /* Such a tile's side is a multiple of this. */
    /* These are the points for a count. */
    COUNT_EXACTLY = 9,
    COUNT_CARELESSLY = 8,
    COUNT_IN_RUNS = 6,
    COUNT_IN_FEW_BLOCKS = 3,
    FEW_BLOCKS = 4, /* Fewer than this cover almost any count, with some run. */
};

/* How many texels a thread commonly takes. */
static const uint64_t runs[] = {2, 3, 4, 8, 16, 32};

static void add_number(struct td_clues *clues, uint32_t value)
{
    /* Four bytes are taken for two sides of 16 bits only if the grid covers those. */
    uint16_t low = value, high = value >> 16;
    if (high && clues->number_count + 1 < TD_MOST_NUMBERS &&
        td_side_points(clues, 0, low) == SIDE_EXACTLY &&
        td_side_points(clues, 1, high) == SIDE_EXACTLY) {
        clues->numbers[clues->number_count++] = low;
        value = high;
    }
    if (value > 1 && value < LEAST_FLOAT_BITS && clues->number_count < TD_MOST_NUMBERS)
        clues->numbers[clues->number_count++] = value;
}

/* Takes eight bytes at a time as two integers, unless they are an address or a double. */
static void add_numbers(struct td_clues *clues, const struct td_argument_bytes *argument)
{
    for (uint32_t at = 0; at < argument->size; at += sizeof(uint64_t)) {
        uint32_t halves[2] = {0};
        memcpy(halves, argument->bytes + at, td_min(sizeof halves, argument->size - at));
        clues->arguments_hash = td_mix(td_mix(clues->arguments_hash, halves[0]), halves[1]);
        bool is_address = halves[1] >= LOWEST_ADDRESS_HALF && halves[1] <= HIGHEST_ADDRESS_HALF;
        bool is_double = argument->size == sizeof halves && halves[1] >= LEAST_FLOAT_BITS;
        if (is_address || is_double)
            continue;
        add_number(clues, halves[0]);
        add_number(clues, halves[1]);
    }
}

void td_add_sibling(struct td_clues *clues, const struct td_buffer_shape *shape)
{
    if (clues->sibling_count < TD_MOST_SIBLINGS && shape->height > 1)
        clues->siblings[clues->sibling_count++] = *shape;
}

void td_find_clues(const struct td_launch_facts *launch, struct td_clues *clues)
{
    *clues = (struct td_clues){.launch = launch, .all_threads = 1};
    for (size_t axis = 0; axis < TD_COUNT(clues->threads); axis++) {
        clues->threads[axis] = (uint64_t)launch->grid[axis] * launch->block[axis];
        clues->all_threads = td_multiply(clues->all_threads, clues->threads[axis]);
    }
    for (uint32_t i = 0; i < launch->argument_count; i++)
        add_numbers(clues, &launch->arguments[i]);
    for (uint32_t i = 0; i < td_min(launch->texture_count, TD_MOST_LAUNCH_TEXTURES); i++) {
        const struct td_layout *texture = &launch->textures[i];
        if (td_is_encoded(texture->format.type) || !td_format_bytes(texture->format))
            continue;
        struct td_buffer_shape shape = td_pitched_shape(
            texture->format, texture->width, texture->height,
            td_max(texture->depth, texture->layers), td_row_bytes(texture->format, texture->width));
        td_add_sibling(clues, &shape);
    }
}

bool td_has_number(const struct td_clues *clues, uint64_t value)
{
    for (uint32_t i = 0; i < clues->number_count; i++)
        if (clues->numbers[i] == value)
            return true;
    return false;
}

/* Returns whether `blocks` tiles cover a length, and one fewer would not. */
static bool covers(uint64_t blocks, uint64_t tile, uint64_t length)
{
    return length <= td_multiply(blocks, tile) && length > td_multiply(blocks - 1, tile);
}

static bool covers_carelessly(uint64_t blocks, uint64_t tile, uint64_t length)
{
    return length == (blocks - 1) * tile || covers(blocks + 1, tile, length);
}

static bool covers_in_runs(uint64_t blocks, uint64_t threads, uint64_t length)
{
    for (size_t i = 0; i < TD_COUNT(runs); i++)
        if (covers(blocks, threads * runs[i], length))
            return true;
    return false;
}

int td_side_points(const struct td_clues *clues, uint32_t axis, uint64_t side)
{
    uint64_t blocks = clues->launch->grid[axis], threads = clues->launch->block[axis];
    if (clues->threads[axis] <= 1)
        return 0;
    if (blocks == 1)
        return side == threads ? SIDE_EXACTLY
                               : SIDE_IN_ONE_BLOCK * (side < threads && 2 * side > threads);
    if (covers(blocks, threads, side) || side == blocks)
        return SIDE_EXACTLY;
    if (threads > 1 && covers_carelessly(blocks, threads, side))
        return SIDE_CARELESSLY;
    if (covers_in_runs(blocks, threads, side))
        return SIDE_IN_RUNS;
    uint64_t tile = td_divide_up(side, blocks * TILE_STEP) * TILE_STEP;
    return SIDE_IN_APRONS * (tile < threads && 2 * tile >= threads && covers(blocks, tile, side));
}

int td_count_points(const struct td_clues *clues, uint64_t count)
{
    uint64_t blocks = clues->launch->grid[0], threads = clues->launch->block[0];
    if (clues->threads[0] <= 1 || clues->launch->block[1] > 1)
        return 0;
    if (blocks < FEW_BLOCKS)
        return count == blocks * threads ? COUNT_IN_RUNS
               : covers(blocks, threads, count) || covers_in_runs(blocks, threads, count)
                   ? COUNT_IN_FEW_BLOCKS
                   : 0;
    if (covers(blocks, threads, count))
        return COUNT_EXACTLY;
    if (covers_carelessly(blocks, threads, count))
        return COUNT_CARELESSLY;
    return COUNT_IN_RUNS * covers_in_runs(blocks, threads, count);
}

bool td_mentions_side(const struct td_clues *clues, uint64_t side)
{
    for (uint32_t axis = 0; axis < TD_COUNT(clues->threads); axis++)
        if (side == clues->launch->block[axis] ||
            td_side_points(clues, axis, side) >= SIDE_CARELESSLY)
            return true;
    return td_has_number(clues, side);
}
