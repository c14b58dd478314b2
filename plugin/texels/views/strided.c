/*
 * A strided source reads texels out of a run of bytes, with a stride for each axis. It serves
 * linear and pitched memory, files, and every reshaping.
 *
 * A read first reduces its box to a copy plan with as few axes as possible. It then fetches the
 * bytes in as few reads of memory as it can, and rearranges them if their order is not the
 * output's.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "td_source.h"

/* This bounds the bytes that are rearranged at a time. It is tuning, as is the next. */
#define SCRATCH_BYTES ((uint64_t)4 << 20)
/* Pieces and gaps shorter than this are cheaper to read together than one by one. */
#define SHORT_BYTES 256

/* Writes all four letters, slowest axis first, adding n and c if `order` leaves them out. */
static void complete_order(const char *order, char full[5])
{
    size_t at = 0;
    order = *order ? order : "hw";
    if (!strchr(order, 'n'))
        full[at++] = 'n';
    for (; *order && at < 4; order++)
        full[at++] = *order;
    if (at < 4)
        full[at++] = 'c';
    full[at] = '\0';
}

struct td_strides td_strides_of(const struct td_layout *layout, const char *order, uint64_t pitch,
                                uint64_t element)
{
    const struct td_type_traits *info = td_type_info(layout->format.type);
    const struct td_part whole = td_level_part(layout, 0);
    struct td_strides strides = {0};
    char full[5];
    complete_order(order, full);
    uint64_t step = info->bytes;
    bool has_row = false;
    for (size_t i = strlen(full); i--;) {
        bool in_image = full[i] == 'w' || full[i] == 'h';
        if (in_image)
            step = !has_row ? td_max(step, element) : pitch ? pitch : step;
        has_row |= in_image;
        uint64_t *stride = &strides.channel;
        uint64_t count = td_format_bytes(layout->format) / info->bytes;
        if (in_image) {
            stride = full[i] == 'w' ? &strides.x : &strides.y;
            count = td_divide_up(full[i] == 'w' ? layout->width : layout->height, info->block);
        } else if (full[i] == 'n') {
            stride = &strides.image;
            count = td_multiply((uint64_t)whole.layers * whole.faces, layout->depth);
        }
        *stride = step;
        step = td_multiply(step, count);
    }
    return strides;
}

struct axis {
    uint64_t count;
    uint64_t from, to; /* the axis's stride in memory, and in the output */
};

/* A plan copies pieces of `unit` bytes along some axes, sorted with the fastest in memory first. */
struct copy_plan {
    uint64_t offset, unit;
    uint32_t rank;
    struct axis axes[4];
};

/*
 * Plans the copy of a box, and merges axes that are contiguous in memory. The box begins at image
 * `first`, and its depth is the number of images.
 */
static struct copy_plan plan_copy(struct td_format format, const struct td_strides *strides,
                                  uint64_t first, const struct td_box *box)
{
    const struct td_type_traits *info = td_type_info(format.type);
    const uint64_t starts[] = {0, box->x / info->block, box->y / info->block, first};
    const struct axis given[] = {{td_format_bytes(format) / info->bytes, strides->channel, 0},
                                 {td_divide_up(box->width, info->block), strides->x, 0},
                                 {td_divide_up(box->height, info->block), strides->y, 0},
                                 {box->depth, strides->image, 0}};
    struct copy_plan plan = {.offset = strides->offset, .unit = info->bytes};
    uint64_t to = info->bytes;
    for (size_t i = 0; i < TD_COUNT(given); to = td_multiply(to, given[i++].count)) {
        struct axis axis = {given[i].count, given[i].from, to};
        struct axis *last = plan.rank ? &plan.axes[plan.rank - 1] : NULL;
        plan.offset = td_add(plan.offset, td_multiply(starts[i], axis.from));
        if (!last && axis.from == plan.unit)
            plan.unit = td_multiply(plan.unit, axis.count);
        else if (last && axis.from == td_multiply(last->from, last->count))
            last->count = td_multiply(last->count, axis.count);
        else if (axis.count > 1)
            plan.axes[plan.rank++] = axis;
    }
    for (uint32_t i = 1; i < plan.rank; i++)
        for (struct axis *at = &plan.axes[i]; at > plan.axes && at[-1].from > at->from; at--) {
            struct axis faster = *at;
            *at = at[-1];
            at[-1] = faster;
        }
    return plan;
}

static uint64_t end_of(const struct copy_plan *plan)
{
    uint64_t end = td_add(plan->offset, plan->unit);
    for (const struct axis *axis = plan->axes; axis < plan->axes + plan->rank; axis++)
        end = td_span(axis->from, end, axis->count);
    return end;
}

uint64_t td_strides_reach(const struct td_layout *layout, const struct td_strides *strides)
{
    struct td_part whole = td_level_part(layout, 0);
    struct copy_plan image = plan_copy(layout->format, strides, 0, &whole.box);
    return td_span(td_multiply(strides->image, layout->depth), end_of(&image),
                   (uint64_t)whole.layers * whole.faces);
}

static inline void copy_along(struct axis axis, size_t unit, const char *in, char *out)
{
    for (uint64_t i = 0; i < axis.count; i++)
        memcpy(out + i * axis.to, in + i * axis.from, unit);
}

/* NOLINTBEGIN(misc-no-recursion) */
/* Copies the pieces to their places. Common sizes are passed as constants, for memcpy to inline. */
static void scatter(const struct axis *axes, uint32_t rank, size_t unit, const char *in, char *out)
{
    for (uint64_t i = 0; rank > 1 && i < axes[rank - 1].count; i++)
        scatter(axes, rank - 1, unit, in + i * axes[rank - 1].from, out + i * axes[rank - 1].to);
    if (rank > 1)
        return;
    if (unit == 1)
        copy_along(*axes, 1, in, out);
    else if (unit == 2)
        copy_along(*axes, 2, in, out);
    else if (unit == 4)
        copy_along(*axes, 4, in, out);
    else
        copy_along(*axes, unit, in, out);
}

/*
 * Carries out a plan. One read of memory gives evenly spaced runs of bytes, so a plan that needs
 * more than that, or too much scratch space, is halved along its slowest axis. Only
 * bytes that need no rearranging can be lent.
 */
static struct td_error *gather(struct td_memory *memory, struct copy_plan plan, char *out,
                               struct td_memory **loan)
{
    struct axis *axes = plan.axes;
    uint64_t run = plan.unit;
    uint32_t inner = 0;
    for (; inner < plan.rank && axes[inner].from <= run + (run < SHORT_BYTES) * SHORT_BYTES;
         inner++)
        run = td_span(axes[inner].from, run, axes[inner].count);
    struct axis rows = inner < plan.rank ? axes[inner] : (struct axis){1, run, run};
    if (!inner && plan.rank <= 1 && rows.to == run)
        return td_memory_lend(memory, plan.offset, rows.from, run, rows.count, out, loan);

    struct axis *slowest = &axes[plan.rank - 1];
    if (plan.rank > inner + 1 || run * rows.count > SCRATCH_BYTES) {
        uint64_t count = slowest->count, half = count / 2;
        struct copy_plan rest = plan;
        rest.offset += half * slowest->from;
        rest.axes[rest.rank - 1].count = count - half;
        rest.rank -= count - half == 1;
        slowest->count = half;
        plan.rank -= half == 1;
        TD_TRY(gather(memory, plan, out, NULL));
        return gather(memory, rest, out + half * slowest->to, NULL);
    }
    TD_AUTO_FREE char *scratch = malloc(td_max(run * rows.count, 1));
    if (!scratch)
        return td_error_no_memory();
    TD_TRY(td_memory_read(memory, plan.offset, rows.from, run, rows.count, scratch));
    if (inner < plan.rank)
        slowest->from = run;
    scatter(axes, plan.rank, plan.unit, scratch, out);
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */

struct strided {
    struct td_source base;
    struct td_memory *memory;
    struct td_strides strides; /* for level 0; any other levels follow it, tightly packed */
};

static struct td_error *lend_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer, struct td_memory **loan)
{
    const struct strided *self = (struct strided *)source;
    struct td_layout level = source->layout;
    struct td_strides strides = self->strides;
    for (uint32_t i = 0; i < plane->level; i++) {
        uint64_t end = td_strides_reach(&level, &strides);
        level.width = td_level_size(level.width, 1);
        level.height = td_level_size(level.height, 1);
        level.depth = td_level_size(level.depth, 1);
        strides = td_strides_of(&level, "", 0, 0);
        strides.offset = end;
    }
    uint64_t image = (uint64_t)plane->layer * td_level_part(&level, 0).faces + plane->face;
    struct copy_plan plan =
        plan_copy(level.format, &strides, td_add(td_multiply(image, level.depth), box->z), box);
    TD_TRY(td_memory_require(self->memory, end_of(&plan)));
    return gather(self->memory, plan, buffer, loan);
}

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
{
    return lend_texels(source, plane, box, buffer, NULL);
}

static void destroy(struct td_source *source)
{
    free(source);
}

struct td_error *td_source_strided(struct td_memory *memory, const struct td_layout *layout,
                                   const struct td_strides *strides, struct td_source **source)
{
    if (!layout->width || !layout->height || !layout->depth || !layout->levels ||
        !layout->format.channels)
        return td_error_create(TD_ERROR_INPUT, "a texture's size cannot be 0");
    struct strided *self = malloc(sizeof *self);
    if (!self)
        return td_error_no_memory();
    *self = (struct strided){
        {*layout, read_texels, .destroy = destroy, .lend = lend_texels}, memory, *strides};
    *source = &self->base;
    return NULL;
}

struct td_error *td_source_over_memory(struct td_memory *memory, const struct td_layout *layout,
                                       struct td_source **source)
{
    struct td_strides tight = td_strides_of(layout, "", 0, 0);
    return td_source_strided(memory, layout, &tight, source);
}
