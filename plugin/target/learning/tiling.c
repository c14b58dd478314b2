/*
 * This file learns how arrays are tiled (records/tiling.h), from their bytes as they lie in device
 * memory. It first finds the swizzle of each size of texel. With that it can recognise any group of
 * bytes, and so measure each array's blocks. Those measures are the clues for the array's record.
 */
#include "arithmetic.h"
#include "learner.h"

#define FEWEST_ARRAYS 5 /* With fewer, a byte might be found in the wrong place by chance. */

static uint8_t byte_of(const struct td_array_specimen *array, uint32_t x, uint32_t y, uint32_t z)
{
    return td_specimen_byte(array, ((uint64_t)z * array->rows + y) * array->row_bytes + x);
}

static enum td_profile_part part_of(const struct td_learner *learner,
                                    const struct td_array_specimen *array)
{
    return td_tiling_part(td_describe_specimen(learner->set, array).stored.format);
}

static const uint8_t *read_raw(const struct td_learner *learner, struct td_allocation allocation)
{
    const struct td_laboratory *laboratory = learner->laboratory;
    return allocation.size < TD_GROUP_BYTES
               ? NULL
               : laboratory->read_raw(laboratory->context, learner->set, allocation);
}

/* Only an array with at least two whole groups side by side can be measured. */
static bool is_measurable(const struct td_array_specimen *array)
{
    return array->row_bytes >= 2 * TD_GROUP_WIDTH && array->rows >= TD_GROUP_HEIGHT;
}

/* An array's first group is at the start of its memory. */
static bool learn_swizzle(struct td_learner *learner, enum td_profile_part part, uint32_t *swizzle)
{
    const struct td_specimens *set = learner->set;
    bool is_ruled_out[TD_GROUP_BITS][TD_GROUP_BYTES] = {{false}};
    uint32_t seen = 0;
    for (const struct td_array_specimen *array = set->arrays;
         array < set->arrays + set->array_count; array++) {
        if (array->level || array->whole || !is_measurable(array) ||
            part_of(learner, array) != part)
            continue;
        const uint8_t *group = read_raw(learner, td_allocation_of(learner, array));
        if (!group)
            continue;
        seen++;
        for (uint32_t bit = 0; bit < TD_GROUP_BITS; bit++) {
            uint8_t wanted =
                byte_of(array, (1U << bit) % TD_GROUP_WIDTH, (1U << bit) / TD_GROUP_WIDTH, 0);
            for (size_t offset = 0; offset < TD_GROUP_BYTES; offset++)
                is_ruled_out[bit][offset] |= group[offset] != wanted;
        }
    }
    for (uint32_t bit = 0; bit < TD_GROUP_BITS; bit++)
        for (swizzle[bit] = 0; is_ruled_out[bit][swizzle[bit]];)
            if (++swizzle[bit] == TD_GROUP_BYTES)
                return false;
    return seen >= FEWEST_ARRAYS;
}

/* An array's allocation, as it lies in device memory. */
struct memory {
    const struct td_array_specimen *array;
    const uint32_t *swizzle;
    const uint8_t *bytes;
    uint64_t size;
};

/* Returns the offset of the group that starts at this position in the top row, or else the size. */
static uint64_t find_group(const struct memory *memory, uint32_t x, uint32_t z)
{
    uint8_t group[TD_GROUP_BYTES] = {0};
    for (uint32_t row = 0; row < TD_GROUP_HEIGHT; row++)
        for (uint32_t column = 0; column < TD_GROUP_WIDTH; column++)
            group[td_swizzled(memory->swizzle, column, row)] =
                byte_of(memory->array, x + column, row, z);
    for (uint64_t offset = 0; offset + sizeof group <= memory->size; offset += sizeof group)
        if (!memcmp(memory->bytes + offset, group, sizeof group))
            return offset;
    return memory->size;
}

static uint32_t groups_log2(uint64_t bytes)
{
    uint32_t log2 = 0;
    while (log2 < 2 * TD_LARGEST_BLOCK_LOG2 && (uint64_t)TD_GROUP_BYTES << log2 < bytes)
        log2++;
    return log2;
}

/* The group to the right starts the next block, and the one behind starts the next slice or layer.
 */
static bool measure(const struct memory *memory, struct td_tiling *tiling)
{
    bool has_slices = memory->array->slices > 1;
    uint64_t first = find_group(memory, 0, 0), right = find_group(memory, TD_GROUP_WIDTH, 0);
    uint64_t behind = has_slices ? find_group(memory, 0, 1) : right;
    if (right == memory->size || behind == memory->size || right <= first || behind <= first)
        return false;
    bool is_volume = tiling->layout.shape == TD_SHAPE_3D;
    tiling->address = first;
    tiling->height_log2 = groups_log2((is_volume ? td_min(right, behind) : right) - first);
    tiling->depth_log2 = groups_log2(right - first) - tiling->height_log2;
    tiling->layer_stride = has_slices && !is_volume ? behind - first : 0;
    return true;
}

/* An array that cannot be measured gives no clue. The proof will find it out. */
static void expect_placement(struct td_learner *learner, const struct td_array_specimen *array,
                             const uint32_t *swizzle)
{
    struct td_profile *at = learner->profile;
    struct td_allocation allocation = td_allocation_of(learner, array);
    struct td_tiling tiling = {.layout = td_describe_specimen(learner->set, array).stored};
    const uint8_t *bytes = read_raw(learner, allocation);
    if (!bytes || !measure(&(struct memory){array, swizzle, bytes, allocation.size}, &tiling))
        return;
    struct td_blocks blocks = td_tiling_blocks(&tiling);
    uint64_t record = array->handle;
    td_expect(learner, &at->array.offset, record, tiling.address, sizeof(uint64_t));
    td_expect(learner, &at->array.height_log2, record, tiling.height_log2, sizeof(uint32_t));
    td_expect(learner, &at->array.depth_log2, record, tiling.depth_log2, sizeof(uint32_t));
    td_expect(learner, &at->array.across, record, blocks.across, sizeof(uint32_t));
    td_expect(learner, &at->array.down, record, blocks.down, sizeof(uint32_t));
    td_expect(learner, &at->array.image_bytes, record,
              blocks.across * blocks.down * blocks.deep * blocks.bytes, sizeof(uint64_t));
    if (tiling.layer_stride)
        td_expect(learner, &at->array.layer_stride, record, tiling.layer_stride, sizeof(uint64_t));
}

/* Learns where a texture or a surface over a plain array has the address of that array's texels. */
static bool learn_memory_of(struct td_learner *learner, uint32_t object)
{
    struct td_object_layout *at = &learner->profile->objects[object];
    const struct td_specimens *set = learner->set;
    for (uint32_t i = 0; i < set->object_count; i++)
        for (const struct td_array_specimen *array = set->arrays;
             array < set->arrays + set->array_count; array++) {
            const struct td_object_specimen *specimen = &set->objects[i];
            if (specimen->object != object || array->whole ||
                (uintptr_t)specimen->resource.res.array.hArray != array->handle)
                continue;
            uint64_t address = td_allocation_of(learner, array).start;
            td_expect_bytes(learner, &at->memory, learner->objects[i], &address, TD_ADDRESS_BYTES,
                            sizeof(uint32_t));
        }
    return td_settle(learner, &at->size);
}

/* Returns the bits of the parts for those sizes of texel whose tiling it has found. */
static uint32_t learn_every_size(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    uint32_t parts = 0;
    for (uint32_t size = 0; size < TD_TEXEL_SIZES; size++) {
        enum td_profile_part part = TD_PROFILE_TILING_1 + size;
        if (!learn_swizzle(learner, part, at->swizzles[size]))
            continue;
        parts |= 1U << part;
        for (uint32_t i = 0; i < set->array_count; i++)
            if (is_measurable(&set->arrays[i]) && part_of(learner, &set->arrays[i]) == part)
                expect_placement(learner, &set->arrays[i], at->swizzles[size]);
    }
    /*
     * The record has a level's offset twice. The two differ only in OpenGL's arrays, where the
     * later one also counts the layers before it, which td_records_face relies on.
     */
    td_prefer_last(learner, &at->array.offset);
    return td_settle(learner, &at->array.size) && learn_memory_of(learner, TD_OBJECT_TEXTURE) &&
                   learn_memory_of(learner, TD_OBJECT_SURFACE)
               ? parts
               : 0;
}

/* The arrays of all sizes have one kind of record, so the first call learns for all of them. */
bool td_learn_tiling(struct td_learner *learner)
{
    if (learner->part == TD_PROFILE_TILING_1)
        learner->tilings = learn_every_size(learner);
    return learner->tilings >> learner->part & 1;
}
