/* This file narrows down the offsets at which a field can lie, one clue at a time. */
#include "arithmetic.h"
#include "learner.h"

/* glibc keeps a block's size before the block, with these flags in its lowest bits. */
#define BLOCK_ALIGNMENT 16
#define PREVIOUS_IS_IN_USE 1
#define IS_MAPPED 2
#define BLOCK_FLAGS 7
#define LARGEST_BLOCK ((uint64_t)1 << 26)

#define UNBOUNDED_BYTES 2048 /* the length assumed of a record that is no block of its own */
#define LONGEST_VALUE 64
#define LOWEST_ADDRESS ((uint64_t)1 << 32)

uint64_t td_value_at(const struct td_learner *learner, uint64_t address, size_t bytes)
{
    return td_peek(&learner->memory, address, bytes);
}

uint64_t td_link_at(const struct td_learner *learner, uint64_t address)
{
    uint64_t word = td_value_at(learner, address, TD_POINTER_BYTES);
    const struct td_region *region =
        !word || word % TD_POINTER_BYTES ? NULL : td_region_at(learner->laboratory->helper, word);
    return region && region->writable && region->owner != TD_OWNER_GPU ? word : 0;
}

/*
 * The helper makes its specimens in the same order each time, so a record's neighbour in the heap
 * can fit every clue, and then be somewhere else in the program.
 */
uint32_t td_record_bytes(const struct td_learner *learner, uint64_t record)
{
    uint64_t before = record - TD_POINTER_BYTES;
    uint64_t header = td_value_at(learner, before, TD_POINTER_BYTES), size = header & ~BLOCK_FLAGS;
    if (record % BLOCK_ALIGNMENT || size % BLOCK_ALIGNMENT || size <= BLOCK_ALIGNMENT ||
        size > LARGEST_BLOCK)
        return UNBOUNDED_BYTES;
    bool is_block =
        header & IS_MAPPED || td_value_at(learner, before + size, 1) & PREVIOUS_IS_IN_USE;
    return is_block ? td_min(size - TD_POINTER_BYTES, TD_LONGEST_RECORD) : UNBOUNDED_BYTES;
}

struct clue {
    bool (*fits)(const struct td_learner *learner, const struct clue *clue, uint32_t offset);
    uint64_t record;
    size_t bytes, alignment;
    const void *value;
    uint64_t other_record;
    uint8_t mask;
    bool is_alike;
};

static struct td_open_field *find_open(struct td_learner *learner, const uint32_t *field)
{
    for (uint32_t i = 0; i < learner->open_count; i++)
        if (learner->open[i].offset == field)
            return &learner->open[i];
    return NULL;
}

static void narrow(struct td_learner *learner, uint32_t *field, const struct clue *clue)
{
    struct td_open_field *open = find_open(learner, field);
    uint32_t length = clue->record ? td_record_bytes(learner, clue->record) : 0, kept = 0;
    if (open) {
        for (uint32_t i = 0; i < open->count; i++)
            if (open->candidates[i] + clue->bytes <= length &&
                clue->fits(learner, clue, open->candidates[i]))
                open->candidates[kept++] = open->candidates[i];
        open->count = kept;
    } else if (learner->open_count < TD_COUNT(learner->open)) {
        open = &learner->open[learner->open_count++];
        for (uint32_t offset = 0;
             offset + clue->bytes <= length && kept < TD_COUNT(open->candidates);
             offset += clue->alignment)
            if (clue->fits(learner, clue, offset))
                open->candidates[kept++] = offset;
        open->offset = field;
        open->bytes = clue->bytes;
        open->prefers_last = false;
        open->count = kept;
    }
}

static bool holds_value(const struct td_learner *learner, const struct clue *clue, uint32_t offset)
{
    unsigned char found[LONGEST_VALUE];
    return clue->bytes <= sizeof found &&
           td_succeeded(td_read(&learner->memory, clue->record + offset, found, clue->bytes)) &&
           !memcmp(found, clue->value, clue->bytes);
}

void td_expect_bytes(struct td_learner *learner, uint32_t *field, uint64_t record,
                     const void *value, size_t bytes, size_t alignment)
{
    narrow(learner, field, &(struct clue){holds_value, record, bytes, alignment, .value = value});
}

void td_expect(struct td_learner *learner, uint32_t *field, uint64_t record, uint64_t value,
               size_t bytes)
{
    td_expect_bytes(learner, field, record, &value, bytes, bytes);
}

static bool holds_link(const struct td_learner *learner, const struct clue *clue, uint32_t offset)
{
    return td_link_at(learner, clue->record + offset);
}

void td_expect_link(struct td_learner *learner, uint32_t *field, uint64_t record)
{
    narrow(learner, field,
           &(struct clue){holds_link, record, TD_POINTER_BYTES, .alignment = TD_POINTER_BYTES});
}

bool td_is_in_address(const struct td_learner *learner, uint64_t address)
{
    uint64_t word = td_value_at(learner, address - address % TD_POINTER_BYTES, TD_POINTER_BYTES);
    return word >= LOWEST_ADDRESS && td_region_at(learner->laboratory->helper, word);
}

/* The bytes of addresses are alike or not by chance. */
static bool holds_likeness(const struct td_learner *learner, const struct clue *clue,
                           uint32_t offset)
{
    uint64_t one = clue->record + offset, other = clue->other_record + offset;
    uint8_t difference = td_value_at(learner, one, 1) ^ td_value_at(learner, other, 1);
    return !(difference & clue->mask) == clue->is_alike && !td_is_in_address(learner, one) &&
           !td_is_in_address(learner, other);
}

void td_expect_alike(struct td_learner *learner, uint32_t *field, uint64_t one, uint64_t other,
                     uint8_t mask, bool is_alike)
{
    narrow(learner, field,
           &(struct clue){holds_likeness, other ? one : 0, 1, 1, NULL, other, mask, is_alike});
}

void td_prefer_last(struct td_learner *learner, uint32_t *field)
{
    struct td_open_field *open = find_open(learner, field);
    if (open)
        open->prefers_last = true;
}

bool td_settle(struct td_learner *learner, uint32_t *size)
{
    bool has_all = learner->open_count;
    uint32_t needed = size ? *size : 0;
    for (uint32_t i = 0; i < learner->open_count; i++) {
        const struct td_open_field *open = &learner->open[i];
        has_all &= open->count > 0;
        *open->offset =
            open->count ? open->candidates[open->prefers_last ? open->count - 1 : 0] : 0;
        /* The reader takes even a single byte as part of a 32-bit number. */
        needed = td_max(needed, *open->offset + td_max(open->bytes, sizeof(uint32_t)));
    }
    learner->open_count = 0;
    has_all &= !size || needed <= TD_RECORD_BYTES;
    if (has_all && size)
        *size = needed;
    return has_all;
}
