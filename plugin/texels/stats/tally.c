#include "tally.h"

#include "arithmetic.h"
#include "sums.h"

#include <math.h>

/* Zeros are skipped in groups of this many bytes, the four words that is_zero_group tests. */
#define GROUP_BYTES 32
#define CACHE_LINE_BYTES 64

/* Bounds are inclusive, and relative to the part's box. While they are empty, low is above high. */
struct bounds {
    uint32_t low[3], high[3];
};

/* Each slot has totals of its own, aligned so that no two threads share a cache line. */
struct slot {
    _Alignas(CACHE_LINE_BYTES) struct td_sums sums[TD_MOST_CHANNELS];
    uint64_t holes;
    uint64_t first_non_finite; /* a texel's index in the part, or UINT64_MAX */
    struct bounds used;
};

struct stats_pass {
    const struct td_pass *pass;
    struct slot slots[TD_SLOTS];
};

static void include(struct bounds *bounds, const struct bounds *more)
{
    for (size_t axis = 0; axis < 3; axis++) {
        bounds->low[axis] = td_min(bounds->low[axis], more->low[axis]);
        bounds->high[axis] = td_max(bounds->high[axis], more->high[axis]);
    }
}

static bool is_zero_group(const uint8_t *bytes)
{
    uint64_t words[4];
    memcpy(words, bytes, sizeof words);
    return !(words[0] | words[1] | words[2] | words[3]);
}

static size_t leading_zeros(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    while (size - count >= GROUP_BYTES && is_zero_group(bytes + count))
        count += GROUP_BYTES;
    while (count < size && !bytes[count])
        count++;
    return count;
}

/* Returns the index of the last byte that is not zero. There must be one. */
static size_t last_set_byte(const uint8_t *bytes, size_t size)
{
    while (size > GROUP_BYTES && is_zero_group(bytes + size - GROUP_BYTES))
        size -= GROUP_BYTES;
    while (!bytes[size - 1])
        size--;
    return size - 1;
}

static void extend_used(struct bounds *used, const struct td_box *box, const struct td_run *run)
{
    size_t size = td_format_bytes(run->format);
    for (size_t at = 0; at < run->count;) {
        at += leading_zeros(run->texels + at * size, (run->count - at) * size) / size;
        if (at == run->count)
            return;
        uint64_t row = (run->first + at) / box->width;
        uint32_t x = (run->first + at) % box->width;
        uint32_t y = row % box->height;
        uint32_t z = row / box->height % box->depth;
        size_t count = td_min(box->width - x, run->count - at);
        uint32_t last = x + last_set_byte(run->texels + at * size, count * size) / size;
        include(used, &(struct bounds){{x, y, z}, {last, y, z}});
        at += count;
    }
}

static uint64_t find_non_finite(const struct td_run *run)
{
    double values[TD_CHUNK_TEXELS * TD_MOST_CHANNELS];
    for (size_t at = 0; at < run->count; at += TD_CHUNK_TEXELS) {
        size_t count = td_run_widen(run, at, values) * run->format.channels;
        for (size_t i = 0; i < count; i++)
            if (!isfinite(values[i]))
                return run->first + at + i / run->format.channels;
    }
    return UINT64_MAX;
}

static void add_mapped(struct slot *slot, const struct td_box *box, const struct td_run *run)
{
    td_sums_add(slot->sums, run->format, run->texels, run->count);
    extend_used(&slot->used, box, run);
    for (size_t i = 0; i < run->format.channels; i++)
        if (slot->first_non_finite == UINT64_MAX && (slot->sums[i].nan || slot->sums[i].inf))
            slot->first_non_finite = find_non_finite(run);
}

/* Returns the end of the segment that begins at `start`. A segment is all holes, or has none. */
static size_t segment_end(const struct td_run *run, size_t start)
{
    const uint8_t *other =
        run->holes ? memchr(run->holes + start, !run->holes[start], run->count - start) : NULL;
    return other ? (size_t)(other - run->holes) : run->count;
}

static void visit(void *context, const struct td_run *run)
{
    struct stats_pass *self = context;
    struct slot *slot = &self->slots[run->slot];
    for (size_t at = 0, end; at < run->count; at = end) {
        end = segment_end(run, at);
        struct td_run segment = {
            .format = run->format,
            .texels = run->texels + at * td_format_bytes(run->format),
            .first = run->first + at,
            .count = end - at,
        };
        if (run->holes && run->holes[at])
            slot->holes += segment.count;
        else
            add_mapped(slot, &self->pass->part->box, &segment);
    }
    struct td_run counted = *run;
    counted.sums = slot->sums;
    if (self->pass->visit)
        self->pass->visit(self->pass->visit_context, &counted);
}

static struct slot empty_slot(void)
{
    struct slot slot = {.first_non_finite = UINT64_MAX,
                        .used.low = {UINT32_MAX, UINT32_MAX, UINT32_MAX}};
    for (size_t i = 0; i < TD_COUNT(slot.sums); i++)
        slot.sums[i] = td_sums_empty();
    return slot;
}

static void merge(struct slot *total, const struct slot *slot)
{
    for (size_t i = 0; i < TD_COUNT(total->sums); i++)
        td_sums_merge(&total->sums[i], &slot->sums[i]);
    total->holes += slot->holes;
    total->first_non_finite = td_min(total->first_non_finite, slot->first_non_finite);
    include(&total->used, &slot->used);
}

struct td_position td_part_position(const struct td_part *part, uint64_t texel)
{
    const struct td_box *box = &part->box;
    uint64_t row = texel / box->width;
    uint64_t slice = row / box->height;
    uint64_t image = slice / box->depth;
    return (struct td_position){
        box->x + texel % box->width, box->y + row % box->height, box->z + slice % box->depth,
        part->first_layer + image / part->faces, part->first_face + image % part->faces};
}

static struct td_channel_stats channel_stats(const struct td_sums *sums, uint64_t texels)
{
    struct td_channel_stats stats = {NAN, NAN, NAN, sums->nan, sums->inf, sums->zero};
    uint64_t finite = texels - sums->nan - sums->inf;
    if (finite) {
        stats.min = sums->min;
        stats.max = sums->max;
        stats.mean = (double)(sums->sum / finite);
    }
    return stats;
}

static void report(const struct slot *total, const struct td_part *part, struct td_stats *stats)
{
    stats->holes = total->holes;
    stats->texels -= total->holes;
    for (size_t i = 0; i < stats->channels; i++)
        stats->channel[i] = channel_stats(&total->sums[i], stats->texels);
    if (total->first_non_finite != UINT64_MAX)
        stats->first_non_finite = td_part_position(part, total->first_non_finite);
    const uint32_t *low = total->used.low, *high = total->used.high;
    if (low[0] <= high[0])
        stats->used =
            (struct td_box){part->box.x + low[0], part->box.y + low[1], part->box.z + low[2],
                            high[0] - low[0] + 1, high[1] - low[1] + 1, high[2] - low[2] + 1};
}

static bool encoded(const struct td_source *source)
{
    return td_is_encoded(source->layout.format.type);
}

struct td_error *td_pass_run_with_stats(const struct td_pass *pass, struct td_stats *stats)
{
    struct slot total = empty_slot();
    struct stats_pass self = {.pass = pass};
    for (size_t i = 0; i < TD_SLOTS; i++)
        self.slots[i] = total;
    struct td_pass counting = *pass;
    counting.visit = visit;
    counting.visit_context = &self;
    TD_TRY(td_pass_run(&counting));

    for (size_t i = 0; i < TD_SLOTS; i++)
        merge(&total, &self.slots[i]);
    *stats = (struct td_stats){
        .texels = td_part_texels(pass->part),
        .channels = encoded(pass->source) ? 0 : pass->source->layout.format.channels,
    };
    report(&total, pass->part, stats);
    return NULL;
}

struct td_error *td_require_numbers(const struct td_source *source)
{
    if (!encoded(source))
        return NULL;
    return td_error_create(TD_ERROR_INPUT,
                           "%s texels have no values until they are decoded; .dds and .raw hold "
                           "the stored bytes",
                           td_format_name(source->layout.format));
}

struct td_error *td_stats_compute(struct td_source *source, const struct td_part *part,
                                  struct td_stats *stats)
{
    TD_TRY(td_require_numbers(source));
    return td_pass_run_with_stats(&(struct td_pass){.source = source, .part = part}, stats);
}
