/*
 * Finds a launch that reads a part of an image that nothing wrote, though the rest was written.
 *
 * A site's box has texels that it never read, and the written areas have some that nothing wrote.
 * So this looks only at what the site surely reached, which is each face of its box, and needs one
 * of those to lie outside all that may have been written.
 */
#include "observed.h"

/* Texels from `first` up to, and without, `end`. The last axis has slices, layers or faces. */
struct box {
    int64_t first[TD_AREA_AXES], end[TD_AREA_AXES];
};

/* An image in an array or in linear memory, and the parts of it that may have been written. */
struct written_image {
    uint64_t address; /* 0 for an array */
    int64_t pitch, texel_bytes;
    uint32_t count;
    struct box written[2 * TD_MOST_FILLED];
};

static int64_t divide_up(int64_t bytes, int64_t unit)
{
    return (bytes + unit - 1) / unit;
}

/*
 * Gives boxes that hold all of an area's texels, and returns how many. A run of bytes has two,
 * since it may end in the middle of a row.
 */
static uint32_t boxes_of(const struct written_image *image, const struct td_area *area,
                         struct box boxes[2])
{
    int64_t texel = image->texel_bytes, pitch = image->pitch;
    if (!image->address) {
        boxes[0] = (struct box){
            {(int64_t)area->start[0] / texel, (int64_t)area->start[1], (int64_t)area->start[2]},
            {divide_up((int64_t)td_min(area->end[0], INT32_MAX), texel),
             (int64_t)td_min(area->end[1], INT32_MAX), (int64_t)td_min(area->end[2], INT32_MAX)}};
        return 1;
    }
    if (area->end[0] <= image->address)
        return 0;
    int64_t start = (int64_t)(td_max(area->start[0], image->address) - image->address);
    int64_t last = (int64_t)td_min(area->end[0] - image->address, INT64_MAX / 2) - 1;
    int64_t top = start / pitch, bottom = last / pitch, left = start % pitch;
    int64_t right = divide_up(last % pitch + 1, texel);
    bool has_rows = (int64_t)area->pitch == pitch && area->start[0] >= image->address &&
                    left + (int64_t)area->row_bytes <= pitch;
    if (has_rows)
        right = divide_up(left + (int64_t)area->row_bytes, texel);
    if (has_rows || top == bottom) {
        boxes[0] = (struct box){{left / texel, top, 0}, {right, bottom + 1, 1}};
        return 1;
    }
    boxes[0] = (struct box){{0, top, 0}, {divide_up(pitch, texel), bottom, 1}};
    boxes[1] = (struct box){{0, bottom, 0}, {right, bottom + 1, 1}};
    return 2;
}

static void add_written(struct written_image *image, const struct td_reached *reached,
                        uint32_t levels)
{
    for (uint32_t i = 0; i < reached->filled_count; i++)
        if (reached->filled[i].levels & levels)
            image->count += boxes_of(image, &reached->filled[i], &image->written[image->count]);
}

static bool meet(const struct box *a, const struct box *b)
{
    for (uint32_t axis = 0; axis < TD_AREA_AXES; axis++)
        if (a->first[axis] >= b->end[axis] || b->first[axis] >= a->end[axis])
            return false;
    return true;
}

static bool is_unwritten(const struct written_image *image, const struct box *box)
{
    for (uint32_t i = 0; i < image->count; i++)
        if (meet(&image->written[i], box))
            return false;
    return true;
}

/*
 * Returns whether a box is a part of the grid's last block along an axis, up to the grid's end. A
 * picture is often padded so, for a kernel that tests no bounds. A writer whose grid is rounded
 * down leaves a whole block to such a kernel.
 */
static bool pads_last_block(const struct td_effects *effects, const struct td_trail *trail,
                            const struct box *box, uint32_t axis)
{
    int64_t unit = axis || td_site_has_handle(&trail->site) ? 1 : trail->site.bytes;
    int64_t block = effects->block[axis] * unit;
    return box->end[axis] == effects->grid[axis] * block &&
           box->end[axis] - box->first[axis] < block;
}

/* Cuts a box back along one axis, from one of its ends, to the part that nothing has written. */
static struct box unwritten_end(const struct written_image *image, struct box box, uint32_t axis,
                                bool is_far_end)
{
    for (const struct box *each = image->written; each < image->written + image->count; each++) {
        if (!meet(each, &box))
            continue;
        if (is_far_end)
            box.first[axis] = each->end[axis];
        else
            box.end[axis] = each->first[axis];
    }
    return box;
}

/* Gives NULL if the box is no longer than the margin, or is padding. */
static struct td_observed_finding *report(struct td_judging *judging, const struct td_trail *trail,
                                          const struct box *box, uint32_t axis, int64_t margin)
{
    if (box->end[axis] - box->first[axis] <= margin ||
        pads_last_block(judging->effects, trail, box, axis))
        return NULL;
    struct td_observed_finding *found =
        td_add_observed(judging, trail, td_finding_of(TD_FINDING_READS_UNWRITTEN));
    found->finding.axes = 1U << axis;
    found->finding.cause = judging->reached->written;
    found->unwritten[0] = box->first[axis];
    found->unwritten[1] = box->end[axis] - 1;
    return found;
}

/* Returns whether x follows the grid's x alone and y its y, so that the box's corners are read. */
static bool is_upright(const struct td_trail *trail)
{
    double steps[2][2];
    for (uint32_t along = 0; along < 2; along++)
        for (uint32_t axis = 0; axis < 2; axis++)
            if (!td_step_of(trail, TD_NEIGHBOUR_X + along, axis, &steps[along][axis]))
                return false;
    return steps[0][0] > 0 && steps[1][1] > 0 && steps[0][1] == 0 && steps[1][0] == 0;
}

static bool judge_handle(struct td_judging *judging, const struct td_trail *trail)
{
    const struct td_description *texture = &judging->reached->description;
    const struct td_layout *stored = &texture->stored;
    struct written_image image = {.address = td_is_array(texture) ? 0 : texture->address,
                                  .texel_bytes = td_format_bytes(stored->format)};
    image.pitch = texture->resource == TD_RESOURCE_PITCH2D
                      ? (int64_t)texture->pitch
                      : (int64_t)td_row_bytes(stored->format, stored->width);
    struct box read[2];
    struct box whole = {.end = {stored->width, stored->height, INT32_MAX}};
    if (!td_suits(judging->reached, trail) || trail->area.fit != TD_FIT_CLOSE ||
        !trail->area.levels || td_is_encoded(stored->format.type) || image.pitch <= 0)
        return false;
    add_written(&image, judging->reached, trail->area.levels);
    /* A texture or a level of which nothing at all was written has a finding of its own. */
    if (is_unwritten(&image, &whole))
        return false;
    uint32_t boxes = boxes_of(&image, &trail->area, read);
    if (!boxes)
        return false;
    if (boxes == 2)
        read[0].end[1] = read[1].end[1];
    /* At the edge of a picture that has been padded, a filter takes a little from the padding. */
    int64_t margin = td_filters(texture);
    for (uint32_t axis = TD_AREA_AXES; axis-- > 0;)
        for (uint32_t is_far_end = 2; is_far_end-- > 0;) {
            struct box part = unwritten_end(&image, read[0], axis, is_far_end);
            bool is_all = part.first[axis] == read[0].first[axis] &&
                          part.end[axis] == read[0].end[axis] && whole.end[axis] > 1;
            /* A box that lies wholly outside is named by the axis on which it does. */
            struct box slab = whole;
            slab.first[axis] = part.first[axis];
            slab.end[axis] = part.end[axis];
            if ((!is_all || !axis || is_unwritten(&image, &slab)) &&
                report(judging, trail, &part, axis, axis < 2 ? margin : 0))
                return true;
        }
    /* Of a kernel's stores only the ends are known, so short rows show only in the last one. */
    read[0].first[1] = read[0].end[1] - 1;
    struct box part = unwritten_end(&image, read[0], 0, true);
    return image.address && part.first[0] > read[0].first[0] && is_upright(trail) &&
           report(judging, trail, &part, 0, margin);
}

/*
 * Returns whether a site's bytes begin in what was written, or where that ends, as a further plane
 * does. Otherwise they may be another buffer in a pool.
 */
static bool follows_written(const struct td_reached *memory, struct td_address_use reach)
{
    for (uint32_t i = 0; i < memory->filled_count; i++)
        if (memory->filled[i].start[0] <= reach.first && reach.first <= memory->filled[i].end[0])
            return true;
    return false;
}

/*
 * A buffer counts as an image if a site loads it in rows. Many kernels load a row's padding and do
 * not use it, so short rows count only where the allocation tells their true length.
 */
static bool judge_buffer(struct td_judging *judging, const struct td_trail *trail)
{
    const struct td_reached *memory = judging->reached;
    const struct td_known_rows *allocated = &memory->recorded.allocation;
    uint64_t pitch = td_pitch_of(judging->effects, trail), start = memory->description.address;
    if (!pitch || (allocated->rows && allocated->pitch != pitch))
        return false;
    /* Rows are counted from the allocation's start, unless this is another buffer in a pool. */
    bool is_in_step = (trail->reach.first - start) % pitch == 0 || allocated->rows;
    struct written_image image = {.address = is_in_step ? start : trail->reach.first,
                                  .pitch = (int64_t)pitch,
                                  .texel_bytes = 1};
    int64_t first = (int64_t)(trail->reach.first - image.address);
    int64_t last = (int64_t)(trail->reach.last - image.address);
    add_written(&image, memory, 1);
    struct box read = {{0, first / image.pitch, 0}, {image.pitch, last / image.pitch + 1, 1}};
    struct box part = unwritten_end(&image, read, 1, true);
    if (!image.count || !follows_written(memory, trail->reach))
        return false;
    /* A stencil's last row may be a halo that is loaded and not used. */
    struct td_observed_finding *found = report(judging, trail, &part, 1, 1);
    if (found && !allocated->rows) {
        /* These rows are only the site's, and a thread may have several of the image's. */
        found->finding.axes = 0;
        found->unwritten[0] =
            td_max(image.address + part.first[1] * pitch, trail->reach.first) - start;
        found->unwritten[1] = trail->reach.last - start;
    }
    if (found)
        return true;
    read.first[1] = read.end[1] - 1;
    read.end[0] = (int64_t)td_min(last % image.pitch + 1, allocated->row_bytes);
    part = unwritten_end(&image, read, 0, true);
    return part.first[0] > 0 && report(judging, trail, &part, 0, trail->site.bytes);
}

void td_judge_unwritten(struct td_judging *judging)
{
    const struct td_reached *reached = judging->reached;
    for (uint32_t i = 0; i < reached->trail_count && reached->filled_count; i++) {
        const struct td_trail *trail = &reached->trails[i];
        if (td_site_reads(&trail->site) && !td_site_writes(&trail->site) &&
            (td_site_has_handle(&trail->site) ? judge_handle(judging, trail)
                                              : judge_buffer(judging, trail)))
            return;
    }
}
