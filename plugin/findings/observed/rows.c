/*
 * Finds the rows in which a kernel goes through linear memory: to give a buffer its shape, and to
 * compare them with the rows that the memory was given.
 */
#include "observed.h"

#include <math.h>

/* With fewer rows than this, a length may equal that of packed rows by chance. */
#define FEWEST_ROWS 4
/* A stencil leaves out rows at the edges, but not more than one in this many. */
#define ROWS_FOR_ONE_LEFT_OUT 8

static uint64_t span_of(struct td_address_use reach)
{
    return reach.last - reach.first + 1;
}

static void widen(struct td_address_use *range, struct td_address_use reach)
{
    range->first = range->last ? td_min(range->first, reach.first) : reach.first;
    range->last = td_max(range->last, reach.last);
}

/* Returns the length of a trail's step in bytes, or 0 if it has none. */
static uint64_t stride_of(const struct td_trail *trail, uint32_t neighbour)
{
    double step;
    return td_step_of(trail, neighbour, 0, &step) && fabs(step) < (double)span_of(trail->reach)
               ? (uint64_t)fabs(step)
               : 0;
}

static bool visits_once(const struct td_trail *trail)
{
    for (uint32_t anchor = 0; anchor < TD_ANCHORS; anchor++)
        if (trail->probes[anchor][TD_NEIGHBOUR_SELF].visits > 1)
            return false;
    return true;
}

/* A thread's flat index in its block also steps by x and by y, but each block then jumps ahead. */
static bool blocks_keep_step(const struct td_effects *effects, const struct td_trail *trail)
{
    for (uint32_t axis = 0; axis < 2; axis++) {
        uint64_t next_block = stride_of(trail, TD_NEIGHBOUR_BLOCK_X + axis);
        if (next_block &&
            next_block != stride_of(trail, TD_NEIGHBOUR_X + axis) * effects->block[axis])
            return false;
    }
    return true;
}

uint64_t td_pitch_of(const struct td_effects *effects, const struct td_trail *trail)
{
    uint64_t x = stride_of(trail, TD_NEIGHBOUR_X), y = stride_of(trail, TD_NEIGHBOUR_Y);
    return x && y && x != y && blocks_keep_step(effects, trail) ? td_max(x, y) : 0;
}

/* Returns the rows of the memory in `all`, if this trail has one thread for each of their texels.
 */
static struct td_known_rows rows_of(const struct td_effects *effects, const struct td_trail *trail,
                                    struct td_address_use all)
{
    uint64_t x = stride_of(trail, TD_NEIGHBOUR_X), y = stride_of(trail, TD_NEIGHBOUR_Y);
    uint64_t texel = td_min(x, y), z = stride_of(trail, TD_NEIGHBOUR_Z);
    uint64_t pitch = td_pitch_of(effects, trail);
    if (!pitch || !texel || (z && z < 2 * pitch) || !visits_once(trail))
        return (struct td_known_rows){0};
    uint64_t own = span_of(trail->reach), whole = span_of(all);
    uint64_t image = z ? (own - 1) % z + 1 : own;
    struct td_known_rows rows = {.row_bytes = (whole - 1) % pitch + 1,
                                 .pitch = pitch,
                                 .rows = (image - 1) / pitch + 1,
                                 .slice_pitch = z};
    /* Other sites may go through further planes. */
    if (!z)
        rows.slice_pitch = rows.rows * pitch;
    rows.slices = (whole - 1) / rows.slice_pitch + 1;
    uint64_t reach =
        td_span(rows.slice_pitch, td_span(pitch, rows.row_bytes, rows.rows), rows.slices);
    /* A thread that has two rows, or leaves out every second texel, does not fill the rows. */
    bool fills = rows.row_bytes % texel == 0 && (image - 1) % pitch + texel >= rows.row_bytes;
    return fills && reach == whole && rows.rows > 1 ? rows : (struct td_known_rows){0};
}

static bool lies_in(const struct td_trail *trail, uint64_t address, uint64_t end)
{
    return trail->reach.first < end && trail->reach.last >= address;
}

static void add_touches(struct td_touch *touch, const struct td_reached *memory, uint64_t address,
                        uint64_t end)
{
    for (const struct td_trail *trail = memory->trails;
         trail < memory->trails + memory->trail_count; trail++) {
        if (!lies_in(trail, address, end))
            continue;
        /* Only a site's two ends are sure to have been reached. */
        touch->is_unsure |= trail->reach.first < address && trail->reach.last >= end;
        struct td_address_use inside = {td_max(trail->reach.first, address),
                                        td_min(trail->reach.last, end - 1)};
        if (td_site_reads(&trail->site))
            widen(&touch->read, inside);
        if (td_site_writes(&trail->site))
            widen(&touch->written, inside);
    }
}

struct td_touch td_touch_of(const struct td_effects *effects, uint64_t address, uint64_t end)
{
    const struct td_reached *last = effects->reached + effects->count, *own = NULL;
    struct td_touch touch = {.is_unsure = effects->unnoted};
    for (const struct td_reached *each = effects->reached; each < last; each++) {
        const struct td_description *memory = &each->description;
        if (memory->object == TD_OBJECT_POINTER && address - memory->address < memory->capacity) {
            own = each;
            end = td_min(end, memory->address + memory->capacity);
        }
    }
    if (own)
        add_touches(&touch, own, address, end);
    for (uint32_t i = 0; i < effects->count; i++) {
        const struct td_description *memory = &effects->reached[i].description;
        if (memory->object == TD_OBJECT_POINTER && !memory->address)
            add_touches(&touch, &effects->reached[i], address, end);
    }
    bool by_writes = touch.written.last;
    struct td_address_use all = by_writes ? touch.written : touch.read;
    for (uint32_t i = 0; own && all.first == address && i < own->trail_count && !touch.rows.rows;
         i++) {
        const struct td_trail *trail = &own->trails[i];
        if (trail->reach.first >= address && trail->reach.last < end &&
            (!by_writes || td_site_writes(&trail->site))) {
            touch.rows = rows_of(effects, trail, all);
            touch.thread_bytes =
                td_min(stride_of(trail, TD_NEIGHBOUR_X), stride_of(trail, TD_NEIGHBOUR_Y));
        }
    }
    return touch;
}

/*
 * Returns the distance between the rows of a trail that goes through a whole image of this size,
 * or 0 if it does not. Memory with a pitch is often used as plain room for other things, so it
 * takes the image's own width and height to show a mistake.
 */
static uint64_t distance_of_rows(const struct td_trail *trail, const struct td_known_rows *rows,
                                 uint64_t start, struct td_address_use all)
{
    uint64_t packed = rows->row_bytes * rows->rows, span = span_of(all);
    bool is_whole = all.first == start;
    for (uint32_t neighbour = TD_NEIGHBOUR_X; neighbour < TD_NEIGHBOURS; neighbour++) {
        uint64_t stride = stride_of(trail, neighbour);
        /* Many threads together may make up the pitch by chance, but one does not. */
        if (stride && stride % rows->pitch == 0 && neighbour < TD_NEIGHBOUR_BLOCK_X)
            return 0;
        if (stride % rows->pitch == 0)
            continue;
        if (stride == rows->row_bytes && all.last < start + packed &&
            span >= packed - packed / ROWS_FOR_ONE_LEFT_OUT)
            return stride;
        if (is_whole && span == td_span(stride, rows->row_bytes, rows->rows))
            return stride;
    }
    /* One run of threads has no step from row to row. Fewer rows at the pitch may end there too. */
    bool ends_a_row = (span - rows->row_bytes) % rows->pitch == 0;
    return is_whole && span == packed && !ends_a_row && stride_of(trail, TD_NEIGHBOUR_X)
               ? rows->row_bytes
               : 0;
}

static void judge_direction(struct td_judging *judging, const struct td_known_rows *rows,
                            bool written)
{
    const struct td_reached *memory = judging->reached;
    const struct td_recorded_memory *recorded = &memory->recorded;
    const struct td_trail *end = memory->trails + memory->trail_count;
    struct td_address_use all = {0};
    for (const struct td_trail *trail = memory->trails; trail < end; trail++)
        if (td_site_writes(&trail->site) == written)
            widen(&all, trail->reach);
    for (const struct td_trail *trail = memory->trails; trail < end; trail++) {
        uint64_t stride = td_site_writes(&trail->site) == written
                              ? distance_of_rows(trail, rows, memory->description.address, all)
                              : 0;
        /* A program that copies its rows at the kernel's distance only wastes the padding. */
        bool copies_agree = recorded->copied.rows ? recorded->copied.pitch == stride
                                                  : recorded->copied_bytes == stride * rows->rows;
        if (!stride || (copies_agree && !recorded->texture.rows))
            continue;
        struct td_finding *finding =
            &td_add_observed(judging, trail, td_finding_of(TD_FINDING_KERNEL_STRIDE))->finding;
        finding->pitches[0] = rows->pitch;
        finding->pitches[1] = stride;
        finding->reach = rows->row_bytes;
        return;
    }
}

void td_judge_rows(struct td_judging *judging)
{
    const struct td_recorded_memory *recorded = &judging->reached->recorded;
    const struct td_known_rows *rows =
        recorded->texture.rows ? &recorded->texture : &recorded->allocation;
    if (rows->rows < FEWEST_ROWS || !rows->row_bytes || !rows->pitch)
        return;
    judge_direction(judging, rows, true);
    judge_direction(judging, rows, false);
}
