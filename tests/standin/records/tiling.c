/*
 * Tiles arrays in ways that no GPU does. It goes through the blocks in the order in which they lie,
 * and asks which byte of the array belongs at each place.
 */
#include "records.h"

#define GROUP_WIDTH 64
#define GROUP_HEIGHT 8
#define GROUP_BYTES 512

/*
 * A pattern says whether each bit of a place, from the lowest, is the next bit of x or of y. There
 * is one for each size of texel. Before that, architectures from 10.0 on mix y into x.
 */
unsigned place_in_group(size_t texel_bytes, unsigned x, unsigned y)
{
    static const char *const patterns[] = {"yxxyxyxxx", "xyxxyxyxx", "xxyyxxxyx", "xxxyxyyxx",
                                           "xxxxxyyyx"};
    static unsigned own_architecture;
    if (!own_architecture)
        own_architecture = architecture();
    unsigned size = __builtin_ctzl(texel_bytes), place = 0;
    if (own_architecture >= 100) {
        x ^= y << (size % 3 + 1);
        size = (size + 2) % 5;
    }
    for (unsigned bit = 0; patterns[size][bit]; bit++) {
        unsigned *source = patterns[size][bit] == 'x' ? &x : &y;
        place |= (*source & 1) << bit;
        *source >>= 1;
    }
    return place;
}

static size_t depth_of(CUarray array)
{
    bool has_layers = array->descriptor.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    return has_layers ? 1 : array->slices;
}

static size_t units(size_t size, size_t unit)
{
    return (size + unit - 1) / unit;
}

static unsigned log2_to_hold(size_t count, unsigned most)
{
    unsigned log2 = 0;
    while (log2 < most && (size_t)1 << log2 < count)
        log2++;
    return log2;
}

void choose_blocks(CUarray array)
{
    unsigned depth_log2 = log2_to_hold(depth_of(array), 2);
    unsigned height_log2 = log2_to_hold(units(array->rows, GROUP_HEIGHT), depth_log2 ? 1 : 3);
    size_t across = units(array->row_bytes, GROUP_WIDTH);
    size_t down = units(array->rows, GROUP_HEIGHT << height_log2);
    size_t blocks = across * down * units(depth_of(array), 1 << depth_log2);
    PUT(array, ARRAY_HEIGHT_LOG2, height_log2);
    PUT(array, ARRAY_DEPTH_LOG2, depth_log2);
    PUT(array, ARRAY_ACROSS, across);
    PUT(array, ARRAY_DOWN, down);
    PUT(array, ARRAY_IMAGE_BYTES, blocks * GROUP_BYTES << (height_log2 + depth_log2));
}

struct position {
    size_t x, y, z;
};

/* Takes the lowest digit off a number, in this base. */
static size_t take(size_t *number, size_t base)
{
    size_t digit = *number % base;
    *number /= base;
    return digit;
}

/* Returns where in its layer the group with this index starts. */
static struct position corner_of_group(CUarray array, size_t texel_bytes, size_t index)
{
    size_t high = (size_t)1 << get(array, ARRAY_HEIGHT_LOG2), down = get(array, ARRAY_DOWN);
    size_t deep = (size_t)1 << get(array, ARRAY_DEPTH_LOG2);
    size_t y = take(&index, high), z = take(&index, deep);
    size_t column = take(&index, get(array, ARRAY_ACROSS)), row = take(&index, down);
    /* Both tricks leave the first row of blocks alone, which is where the learner measures. */
    if (row && texel_bytes == 8 && misleads("texels_of_8"))
        y = high - 1 - y;
    if (row && misleads("volumes"))
        z = deep - 1 - z;
    return (struct position){column * GROUP_WIDTH, (row * high + y) * GROUP_HEIGHT,
                             index * deep + z};
}

void tile_array(CUarray array)
{
    size_t texel_bytes = element_bytes(array->descriptor.Format, array->descriptor.NumChannels);
    unsigned short places[GROUP_HEIGHT][GROUP_WIDTH];
    for (unsigned y = 0; y < GROUP_HEIGHT; y++)
        for (unsigned x = 0; x < GROUP_WIDTH; x++)
            places[y][x] = place_in_group(texel_bytes, x, y);
    unsigned char *start = find_allocation(array_address(array))->bytes + get(array, ARRAY_OFFSET);
    for (size_t layer = 0; layer < array->slices / depth_of(array); layer++)
        for (size_t index = 0; index < get(array, ARRAY_IMAGE_BYTES) / GROUP_BYTES; index++) {
            struct position at = corner_of_group(array, texel_bytes, index);
            unsigned char *group =
                start + layer * get(array, ARRAY_LAYER_STRIDE) + index * GROUP_BYTES;
            size_t top = (layer + at.z) * array->rows + at.y;
            for (size_t y = 0; at.z < depth_of(array) && y < GROUP_HEIGHT && at.y + y < array->rows;
                 y++)
                for (size_t x = 0; x < GROUP_WIDTH && at.x + x < array->row_bytes; x++)
                    group[places[y][x]] = array->bytes[(top + y) * array->row_bytes + at.x + x];
        }
}
