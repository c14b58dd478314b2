/*
 * Finds a launch whose threads fetch texels that other blocks of the same launch write.
 *
 * Ranges that overlap do not show that: a point operation, a red-black sweep and a kernel that
 * fills a border all have them. So this needs a site that writes every texel of a box, one for each
 * thread, and a probe that fetches a texel in that box which it does not write itself. A probe
 * tells only of its first visit, so a loop that starts at the thread's own texel is known by its
 * range.
 */
#include "observed.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A texel, by enum td_noted_axis. Linear memory has the writer's own rows, and no other axes. */
struct texel_place {
    int64_t at[TD_NOTED_LEVEL];
};

/* A trail that writes the memory which the texture in question reads. */
struct writing_site {
    const struct td_description *texture;
    const struct td_reached *through;
    const struct td_trail *trail;
    int64_t texel_bytes;
    int64_t pitch; /* of linear memory; it is 0 if that has one row */
    struct texel_place first, last;
    /* For each axis, the axis of the grid whose threads go along it, or -1. */
    int along[3];
};

static struct texel_place texel_at_offset(const struct writing_site *writer, int64_t offset)
{
    /* Linear memory's rows are only the writer's, so they begin where it does. */
    if (writer->texture->resource == TD_RESOURCE_LINEAR)
        offset -= (int64_t)(writer->trail->reach.first - writer->texture->address);
    int64_t row = writer->pitch && offset > 0 ? offset / writer->pitch : 0;
    int64_t across = offset - row * writer->pitch;
    return (struct texel_place){{across < 0 ? -1 : across / writer->texel_bytes, row}};
}

static struct texel_place written_texel(const struct writing_site *writer, const double at[],
                                        uint64_t address)
{
    if (!td_site_has_handle(&writer->trail->site))
        return texel_at_offset(writer, (int64_t)(address - writer->texture->address));
    return (struct texel_place){{(int64_t)at[TD_NOTED_X] / writer->texel_bytes,
                                 (int64_t)at[TD_NOTED_Y], (int64_t)at[TD_NOTED_Z],
                                 (int64_t)at[TD_NOTED_LAYER]}};
}

/* Returns the length of a texture in linear memory. */
static uint64_t bytes_of(const struct td_description *texture)
{
    const struct td_layout *layout = &texture->layout;
    return td_span(texture->pitch, td_row_bytes(layout->format, layout->width), layout->height);
}

static bool shares_memory(const struct td_description *texture, const struct td_reached *other,
                          const struct td_trail *trail)
{
    if (!td_site_writes(&trail->site) || trail->site.kind == TD_SITE_ATOMIC ||
        trail->site.flags & (TD_SITE_FORMATTED | TD_SITE_SYNCHRONISES))
        return false;
    if (td_site_has_handle(&trail->site))
        return texture->first_array && texture->first_array == other->description.first_array &&
               !texture->view.first_level && td_suits(other, trail);
    return !td_is_array(texture) && trail->reach.first >= texture->address &&
           trail->reach.last - texture->address < bytes_of(texture);
}

/* Returns whether the next thread along an axis of the grid writes the next texel along `axis`. */
static bool steps_along(const struct writing_site *writer, uint32_t along, uint32_t axis)
{
    bool has_handle = td_site_has_handle(&writer->trail->site);
    int64_t wanted = axis == 0 ? writer->texel_bytes : has_handle ? 1 : writer->pitch;
    double step;
    return (has_handle || axis < 2) && wanted &&
           td_step_of(writer->trail, TD_NEIGHBOUR_X + along, axis, &step) &&
           fabs(step) == (double)wanted;
}

/* Works out the writer's box, and returns whether its threads fill that. */
static bool fills_box(struct writing_site *writer)
{
    const struct td_trail *trail = writer->trail;
    double step;
    writer->pitch =
        writer->texture->resource == TD_RESOURCE_PITCH2D ? (int64_t)writer->texture->pitch : 0;
    if (writer->texture->resource == TD_RESOURCE_LINEAR &&
        td_step_of(trail, TD_NEIGHBOUR_Y, 0, &step) && step > (double)writer->texel_bytes &&
        step <= (double)(trail->reach.last - trail->reach.first))
        writer->pitch = (int64_t)step;
    writer->first = written_texel(writer, trail->use.least, trail->reach.first);
    writer->last = written_texel(writer, trail->use.greatest, trail->reach.last);
    for (uint32_t axis = 0; axis < TD_COUNT(writer->along); axis++) {
        writer->along[axis] = -1;
        for (uint32_t along = 0; along < 3; along++)
            if (steps_along(writer, along, axis))
                writer->along[axis] = (int)along;
        if (writer->along[axis] < 0 && writer->first.at[axis] != writer->last.at[axis])
            return false;
    }
    return true;
}

static bool is_in_box(const struct writing_site *writer, const struct texel_place *texel)
{
    for (size_t axis = 0; axis < TD_COUNT(texel->at); axis++)
        if (texel->at[axis] < writer->first.at[axis] || texel->at[axis] > writer->last.at[axis])
            return false;
    return true;
}

/* Returns whether a probe writes the texel at any site. */
static bool is_own(const struct writing_site *writer, uint32_t anchor, uint32_t neighbour,
                   const struct texel_place *texel)
{
    for (uint32_t i = 0; i < writer->through->trail_count; i++) {
        const struct td_trail *trail = &writer->through->trails[i];
        const struct td_probe *probe = &trail->probes[anchor][neighbour];
        if (!td_site_writes(&trail->site) || !probe->visits)
            continue;
        struct texel_place own = written_texel(writer, probe->at, probe->subject);
        if (!memcmp(&own, texel, sizeof own))
            return true;
    }
    return false;
}

/*
 * Returns whether some thread's fetch crosses into another block's texels, as a block that
 * exchanges texels among its own threads does not. It does if this probe's is a block away. It also
 * does if the fetches keep in step with the writes, since the same offset then leaves the block at
 * its edge.
 * A thread that `loops` may write a far texel itself, at a later visit.
 */
static bool leaves_block(const struct td_judging *judging, const struct writing_site *writer,
                         const struct td_trail *fetching, const struct texel_place *fetched,
                         const struct texel_place *own, bool loops)
{
    const struct td_effects *effects = judging->effects;
    for (uint32_t axis = 0; axis < TD_COUNT(writer->along); axis++) {
        int along = writer->along[axis];
        int64_t distance = llabs(fetched->at[axis] - own->at[axis]);
        if (along < 0 || !distance || effects->grid[along] < 2)
            continue;
        double step, next_block = 0;
        bool is_linear = writer->texture->resource == TD_RESOURCE_LINEAR;
        uint32_t coordinate = is_linear ? 0 : axis;
        bool keeps_step = td_step_of(fetching, TD_NEIGHBOUR_X + along, coordinate, &step) && step;
        if (along < 2 && keeps_step &&
            td_step_of(fetching, TD_NEIGHBOUR_BLOCK_X + along, coordinate, &next_block))
            keeps_step = lround(next_block / step) == effects->block[along];
        if (distance >= effects->block[along] ? !loops : keeps_step)
            return true;
    }
    return false;
}

/* Lists the texels of level 0 that one probe reads at a site, and returns how many there are. */
static uint32_t read_texels(const struct writing_site *writer, const struct td_trail *trail,
                            const struct td_probe *probe, struct texel_place texels[TD_MOST_TAPS])
{
    const struct td_description *texture = writer->texture;
    if (td_site_takes_surface(&trail->site)) {
        texels[0] = written_texel(writer, probe->at, 0);
        return 1;
    }
    struct td_description sampled = *texture;
    struct td_query query = td_query_of(trail, probe->at);
    struct td_footprint footprint;
    uint32_t count = 0;
    sampled.sampler.filter = td_filters(texture) ? TD_FILTER_LINEAR : TD_FILTER_POINT;
    td_footprint_locate(&sampled, &query, &footprint);
    for (const struct td_tap *tap = footprint.tap; tap < footprint.tap + footprint.taps; tap++) {
        /* A normalised centre is rounded, and may take the least weight from a neighbour. */
        if (tap->border || tap->level || tap->weight <= 2.0 / TD_WEIGHT_STEPS)
            continue;
        int64_t offset = tap->texel[0] * writer->texel_bytes + tap->texel[1] * writer->pitch;
        texels[count++] = td_is_array(texture)
                              ? (struct texel_place){{tap->texel[0], tap->texel[1], tap->texel[2],
                                                      footprint.layer + texture->view.first_layer}}
                              : texel_at_offset(writer, offset);
    }
    return count;
}

/* Returns how many texels lie between the ends of a site's range, also outside the texture. */
static double span_of(const struct writing_site *writer, const struct td_trail *trail,
                      uint32_t axis)
{
    const struct td_description *texture = writer->texture;
    double scale = td_is_normalized(texture) ? td_side_of(texture, axis) : 1;
    if (td_site_takes_surface(&trail->site))
        scale = axis == TD_NOTED_X ? 1.0 / (double)writer->texel_bytes : 1;
    return round((trail->use.greatest[axis] - trail->use.least[axis]) * scale) + 1;
}

/*
 * Returns whether a loop that starts at a thread's own texel goes on to those of other blocks. Its
 * range then exceeds the writer's box by a window with one texel for each visit. A loop over planes
 * or halves exceeds it by far more, and one over layers, levels or textures not at all.
 */
static bool slides_window(const struct td_judging *judging, const struct writing_site *writer,
                          const struct td_trail *trail, uint32_t visits)
{
    const struct td_effects *effects = judging->effects;
    double window = 1;
    bool crosses_blocks = false;
    for (uint32_t axis = TD_NOTED_LAYER; axis < TD_NOTED_AXES; axis++)
        if (trail->use.least[axis] != trail->use.greatest[axis])
            return false;
    for (uint32_t axis = 0; axis < TD_COUNT(writer->along); axis++) {
        int along = writer->along[axis];
        double span = span_of(writer, trail, axis);
        double box = (double)(writer->last.at[axis] - writer->first.at[axis] + 1);
        if (span < box)
            return false;
        window *= span - box + 1;
        /* A range as long as the grid may be that of threads which fetch and do not write. */
        crosses_blocks |= span > box && along >= 0 && box > effects->block[along] &&
                          span != (double)effects->grid[along] * effects->block[along];
    }
    return crosses_blocks && visits < TD_MOST_VISITS && window == visits;
}

static bool reads_neighbours(const struct td_judging *judging, const struct writing_site *writer,
                             const struct td_trail *trail)
{
    for (uint32_t i = 0; i < TD_ANCHORS * TD_NEIGHBOURS; i++) {
        uint32_t anchor = i / TD_NEIGHBOURS, neighbour = i % TD_NEIGHBOURS;
        const struct td_probe *reading = &trail->probes[anchor][neighbour];
        const struct td_probe *writing = &writer->trail->probes[anchor][neighbour];
        if (!reading->visits || !writing->visits)
            continue;
        struct texel_place texels[TD_MOST_TAPS];
        struct texel_place own = written_texel(writer, writing->at, writing->subject);
        uint32_t taps = read_texels(writer, trail, reading, texels);
        if (taps == 1 && writing->visits == 1 && !memcmp(texels, &own, sizeof own) &&
            slides_window(judging, writer, trail, reading->visits))
            return true;
        for (uint32_t tap = taps; tap-- > 0;)
            if (texels[tap].at[TD_NOTED_LAYER] == own.at[TD_NOTED_LAYER] &&
                is_in_box(writer, &texels[tap]) &&
                !is_own(writer, anchor, neighbour, &texels[tap]) &&
                leaves_block(judging, writer, trail, &texels[tap], &own, writing->visits > 1))
                return true;
    }
    return false;
}

static bool judge_writer(struct td_judging *judging, const struct writing_site *writer)
{
    const struct td_reached *reached = judging->reached;
    for (const struct td_trail *trail = reached->trails;
         trail < reached->trails + reached->trail_count; trail++)
        if (td_site_reads(&trail->site) && !td_site_writes(&trail->site) &&
            !(trail->site.flags & (TD_SITE_HAS_OFFSET | TD_SITE_FORMATTED)) &&
            td_suits(reached, trail) && reads_neighbours(judging, writer, trail)) {
            struct td_observed_finding *found =
                td_add_observed(judging, trail, td_finding_of(TD_FINDING_IN_PLACE));
            found->sites[found->site_count++] = writer->trail->index;
            return true;
        }
    return false;
}

void td_judge_in_place(struct td_judging *judging)
{
    const struct td_effects *effects = judging->effects;
    const struct td_description *texture = &judging->reached->description;
    if (texture->layout.shape == TD_SHAPE_CUBE || td_is_encoded(texture->layout.format.type))
        return;
    for (const struct td_reached *other = effects->reached;
         other < effects->reached + effects->count; other++)
        for (uint32_t i = 0; i < other->trail_count; i++) {
            if (!shares_memory(texture, other, &other->trails[i]))
                continue;
            struct writing_site writer = {.texture = texture,
                                          .through = other,
                                          .trail = &other->trails[i],
                                          .texel_bytes = td_format_bytes(texture->layout.format)};
            if (fills_box(&writer) && judge_writer(judging, &writer))
                return;
        }
}

bool td_leaves_alone(const struct td_effects *effects, const struct td_reached *reached)
{
    const struct td_description *texture = &reached->description;
    if (!td_is_array(texture)) {
        struct td_touch touch =
            td_touch_of(effects, texture->address, texture->address + bytes_of(texture));
        return !touch.is_unsure && !touch.written.last;
    }
    for (uint32_t i = 0; i < effects->count; i++)
        if (effects->reached[i].description.first_array == texture->first_array &&
            td_region_of(&effects->reached[i], true).is_any)
            return false;
    return !effects->lacks_handles;
}
