/* Texels out of bytes: linear and pitched memory, files, and every reinterpretation. */
#include "arithmetic.h"
#include "cleanup.h"
#include "td_source.h"

#define SCRATCH_BYTES ((uint64_t)4 << 20)
/* Pieces and gaps shorter than this are cheaper to read together than one by one. */
#define SHORT_BYTES 256

/* The slowest axis first, with n and c put in if `order` leaves them out. */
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
    uint64_t from, to; /* its stride in memory, and in the output */
};

/* Pieces of `unit` bytes along some axes, the fastest in memory first. */
struct lattice {
    uint64_t offset, unit;
    uint32_t rank;
    struct axis axes[4];
};

/* `first` counts images, and `box` says how many follow it. */
static struct lattice lattice_of(struct td_format format, const struct td_strides *strides,
                                 uint64_t first, const struct td_box *box)
{
    const struct td_type_traits *info = td_type_info(format.type);
    const uint64_t starts[] = {0, box->x / info->block, box->y / info->block, first};
    const struct axis given[] = {{td_format_bytes(format) / info->bytes, strides->channel, 0},
                                 {td_divide_up(box->width, info->block), strides->x, 0},
                                 {td_divide_up(box->height, info->block), strides->y, 0},
                                 {box->depth, strides->image, 0}};
    struct lattice lattice = {.offset = strides->offset, .unit = info->bytes};
    uint64_t to = info->bytes;
    for (size_t i = 0; i < TD_COUNT(given); to = td_multiply(to, given[i++].count)) {
        struct axis axis = {given[i].count, given[i].from, to};
        struct axis *last = lattice.rank ? &lattice.axes[lattice.rank - 1] : NULL;
        lattice.offset = td_add(lattice.offset, td_multiply(starts[i], axis.from));
        if (!last && axis.from == lattice.unit)
            lattice.unit = td_multiply(lattice.unit, axis.count);
        else if (last && axis.from == td_multiply(last->from, last->count))
            last->count = td_multiply(last->count, axis.count);
        else if (axis.count > 1)
            lattice.axes[lattice.rank++] = axis;
    }
    for (uint32_t i = 1; i < lattice.rank; i++)
        for (struct axis *at = &lattice.axes[i]; at > lattice.axes && at[-1].from > at->from;
             at--) {
            struct axis faster = *at;
            *at = at[-1];
            at[-1] = faster;
        }
    return lattice;
}

static uint64_t end_of(const struct lattice *lattice)
{
    uint64_t end = td_add(lattice->offset, lattice->unit);
    for (const struct axis *axis = lattice->axes; axis < lattice->axes + lattice->rank; axis++)
        end = td_span(axis->from, end, axis->count);
    return end;
}

uint64_t td_strides_reach(const struct td_layout *layout, const struct td_strides *strides)
{
    struct td_part whole = td_level_part(layout, 0);
    struct lattice image = lattice_of(layout->format, strides, 0, &whole.box);
    return td_span(td_multiply(strides->image, layout->depth), end_of(&image),
                   (uint64_t)whole.layers * whole.faces);
}

static inline void copy_along(struct axis axis, size_t unit, const char *in, char *out)
{
    for (uint64_t i = 0; i < axis.count; i++)
        memcpy(out + i * axis.to, in + i * axis.from, unit);
}

/* NOLINTBEGIN(misc-no-recursion) */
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

/* One read of memory gives evenly spaced runs. What needs more than that is cut in two. */
static struct td_error *gather(struct td_memory *memory, struct lattice lattice, char *out)
{
    struct axis *axes = lattice.axes;
    uint64_t run = lattice.unit;
    uint32_t inner = 0;
    for (; inner < lattice.rank && axes[inner].from <= run + (run < SHORT_BYTES) * SHORT_BYTES;
         inner++)
        run = td_span(axes[inner].from, run, axes[inner].count);
    struct axis rows = inner < lattice.rank ? axes[inner] : (struct axis){1, run, run};
    if (!inner && lattice.rank <= 1 && rows.to == run)
        return td_memory_read(memory, lattice.offset, rows.from, run, rows.count, out);

    struct axis *slowest = &axes[lattice.rank - 1];
    if (lattice.rank > inner + 1 || run * rows.count > SCRATCH_BYTES) {
        uint64_t count = slowest->count, half = count / 2;
        struct lattice rest = lattice;
        rest.offset += half * slowest->from;
        rest.axes[rest.rank - 1].count = count - half;
        rest.rank -= count - half == 1;
        slowest->count = half;
        lattice.rank -= half == 1;
        TD_TRY(gather(memory, lattice, out));
        return gather(memory, rest, out + half * slowest->to);
    }
    TD_AUTO_FREE char *scratch = malloc(td_max(run * rows.count, 1));
    if (!scratch)
        return td_error_no_memory();
    TD_TRY(td_memory_read(memory, lattice.offset, rows.from, run, rows.count, scratch));
    if (inner < lattice.rank)
        slowest->from = run;
    scatter(axes, lattice.rank, lattice.unit, scratch, out);
    return NULL;
}
/* NOLINTEND(misc-no-recursion) */

struct strided {
    struct td_source base;
    struct td_memory *memory;
    struct td_strides strides; /* of level 0. Any others follow it, tightly packed */
};

static struct td_error *read_texels(struct td_source *source, const struct td_plane *plane,
                                    const struct td_box *box, void *buffer)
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
    struct lattice lattice =
        lattice_of(level.format, &strides, td_add(td_multiply(image, level.depth), box->z), box);
    TD_TRY(td_memory_require(self->memory, end_of(&lattice)));
    return gather(self->memory, lattice, buffer);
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
    *self = (struct strided){{*layout, read_texels, .destroy = destroy}, memory, *strides};
    *source = &self->base;
    return NULL;
}

struct td_error *td_source_over_memory(struct td_memory *memory, const struct td_layout *layout,
                                       struct td_source **source)
{
    struct td_strides tight = td_strides_of(layout, "", 0, 0);
    return td_source_strided(memory, layout, &tight, source);
}
