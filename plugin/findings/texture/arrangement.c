/*
 * These rules are about data that lies in memory otherwise than the texture says. They share one
 * layout search (layout/search.h), name the mistake that it has found, and turn its reading into
 * options.
 */
#include "arithmetic.h"
#include "rules.h"

#include <stdio.h>
#include <string.h>

enum {
    SHORTEST_SIDE = 4,        /* a shorter side is not checked for an empty end */
    FEWEST_PACKED = 3,        /* only RGB and RGBA get the note on packed channels */
    SHORTEST_PACKED_ROW = 12, /* numbers in a row, for that note */
};

/* The shares of a texture that a wrong channel count or element size fills. */
static const uint32_t shares[][2] = {{3, 4}, {2, 3}, {1, 2}, {1, 3}, {1, 4}, {1, 8}, {1, 16}};

/* Returns the result of the layout search, which runs on first use. */
static const struct td_layout_search *search_result(struct td_evidence *evidence)
{
    if (!evidence->has_searched)
        evidence->error = td_search_readings(evidence->texture, evidence->part, evidence->stats,
                                             &evidence->search);
    evidence->has_searched = true;
    return &evidence->search;
}

/* Returns whether two selections take the same bytes as the same texels. */
static bool reads_alike(const struct td_texture *texture, const struct td_selection *a,
                        const struct td_selection *b)
{
    struct td_texture first, second;
    td_texture_init(NULL, &texture->description, &first);
    first.known_bytes = texture->known_bytes;
    second = first;
    if (!td_succeeded(td_texture_select(&first, a)) || !td_succeeded(td_texture_select(&second, b)))
        return false;
    struct td_part one = td_level_part(&first.layout, 0), other = td_level_part(&second.layout, 0);
    return one.box.width == other.box.width && one.box.height == other.box.height &&
           td_part_texels(&one) == td_part_texels(&other) && first.unpadded == second.unpadded &&
           !memcmp(&first.layout.format, &second.layout.format, sizeof first.layout.format) &&
           !memcmp(&first.strides, &second.strides, sizeof first.strides);
}

/*
 * Makes the remedy from the reading, by dropping the format, the size and the pitch where the
 * texture gives the same by itself. A pointer keeps them all.
 */
static void set_shortest_remedy(const struct td_texture *texture, struct td_finding *finding)
{
    finding->has_remedy = true;
    finding->remedy = finding->reading;
    for (uint32_t option = 0; option < 3 && texture->description.object != TD_OBJECT_POINTER;
         option++) {
        struct td_selection shorter = finding->remedy;
        if (option == 0)
            shorter.format = (struct td_format){0};
        else if (option == 1)
            shorter.size_axes = 0;
        else if (shorter.pitch == texture->strides.y || texture->layout.shape == TD_SHAPE_1D)
            shorter.pitch = 0;
        if (reads_alike(texture, &shorter, &finding->reading))
            finding->remedy = shorter;
    }
}

/* Gives a finding the reading and its remedy. It returns true, so that a rule can end with it. */
static bool offer_reading(const struct td_evidence *evidence, const struct td_reading *reading,
                          struct td_finding *finding)
{
    const struct td_layout_search *search = &evidence->search;
    bool ordered = *evidence->texture->selection.order || *evidence->texture->typed.order;
    const uint64_t *size = reading->size;
    bool is_line = evidence->layout->shape == TD_SHAPE_1D && size[2] == 1;
    struct td_selection *how = &finding->reading;
    *how = (struct td_selection){
        .has_level = finding->remedy.has_level,
        .level = finding->remedy.level,
        .format = reading->format,
        .size_axes = size[2] > 1 ? 3 : 2 - is_line,
        .size = {size[reading->by_columns], size[!reading->by_columns], size[2]},
        .pitch = reading->unpadded || is_line ? 0 : reading->pitch,
        .unpadded = reading->unpadded};
    /* The planes of a volume are whole volumes; those of layers follow each layer. */
    bool planes_first = search->declared.planar
                            ? evidence->texture->strides.channel > evidence->texture->strides.image
                            : evidence->layout->shape == TD_SHAPE_3D;
    const char *lines = reading->by_columns ? "wh" : "hw";
    if (reading->planar)
        snprintf(how->order, sizeof how->order, "%s%s",
                 size[2] == 1   ? "c"
                 : planes_first ? "cn"
                                : "nc",
                 lines);
    else if (reading->by_columns || ordered)
        snprintf(how->order, sizeof how->order, "%s%s", lines,
                 reading->format.channels > 1 ? "c" : "");
    finding->has_reading = true;
    finding->pitches[0] = search->old_pitch;
    finding->pitches[1] = reading->pitch;
    finding->reordered = search->reordered;
    set_shortest_remedy(evidence->texture, finding);
    return true;
}

/* Swapped sides have the same bytes as a change between row-major and column-major order. */
static bool may_be_transposed(const struct td_layout_search *search)
{
    const struct td_reading *best = &search->best, *declared = &search->declared;
    return search->reordered &&
           (best->size[2] == declared->size[2] ||
            (best->size[1] == declared->size[1] && best->size[2] == declared->size[0] &&
             !declared->planar && !declared->by_columns));
}

/*
 * The bytes cannot tell those two apart, but matrices of floats tend to be column-major, and
 * pictures do not.
 */
static bool is_likelier_transposed(const struct td_layout_search *search)
{
    struct td_format format = search->declared.format;
    return search->declared.by_columns ||
           (format.channels == 1 && td_type_info(format.type)->number == TD_NUMBER_FLOAT);
}

static uint32_t kind_for(const struct td_layout_search *search)
{
    const struct td_reading *best = &search->best, *declared = &search->declared;
    if (!search->found)
        return TD_FINDING_NONE;
    if (best->format.type != declared->format.type)
        return TD_FINDING_ELEMENT_TYPE;
    if (best->format.channels != declared->format.channels)
        return search->ends_early ? TD_FINDING_EMPTY_TAIL : TD_FINDING_CHANNELS;
    if (best->planar != declared->planar)
        return TD_FINDING_PLANES;
    return may_be_transposed(search) && is_likelier_transposed(search) ? TD_FINDING_TRANSPOSED
                                                                       : TD_FINDING_ROW_STRIDE;
}

/* Returns whether `filled` is one of the shares of `size` times `over / under`, rounded up. */
static bool fills_a_share(uint32_t filled, uint32_t size, uint64_t over, uint64_t under,
                          struct td_finding *finding)
{
    for (size_t i = 0; size >= SHORTEST_SIDE && filled < size && i < TD_COUNT(shares); i++) {
        __uint128_t top = (__uint128_t)size * shares[i][0] * over;
        __uint128_t bottom = (__uint128_t)under * shares[i][1];
        if (top >= bottom && (top + bottom - 1) / bottom == filled) {
            memcpy(finding->filled, shares[i], sizeof finding->filled);
            return true;
        }
    }
    return false;
}

/*
 * Returns whether the data ends at one of the shares. That tells a mistake from a margin, which may
 * have any width, and lies on other sides too. The finding's axis is the one that ends early, or
 * none for the end of padded memory.
 */
static bool find_empty_tail(const struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout *layout = evidence->layout;
    const struct td_box *used = &evidence->stats->used, *box = &evidence->part->box;
    uint64_t row = td_row_bytes(layout->format, layout->width);
    bool full_rows = layout->height > 1 && used->width == layout->width;
    if (used->x || used->y || used->z != box->z)
        return false;
    if (full_rows && layout->depth == 1) {
        finding->axes = TD_AXIS_Y;
        if (fills_a_share(used->height, layout->height, 1, 1, finding))
            return true;
        finding->axes = 0;
        return fills_a_share(used->height, layout->height, row, evidence->search.declared.pitch,
                             finding);
    }
    if (full_rows && box->depth == layout->depth) {
        finding->axes = TD_AXIS_Z;
        return fills_a_share(used->depth, layout->depth, 1, 1, finding);
    }
    finding->axes = TD_AXIS_X;
    return fills_a_share(used->width, layout->width, 1, 1, finding);
}

static bool offer_transposed(const struct td_evidence *evidence, struct td_finding *finding)
{
    struct td_reading reading = evidence->search.best;
    reading.by_columns = !reading.by_columns;
    offer_reading(evidence, &reading, finding);
    const uint64_t *size = evidence->search.declared.size;
    if (reading.size[2] == size[2])
        return true;
    /* What is left is a volume whose z runs fastest. */
    struct td_selection *how = &finding->reading;
    for (uint32_t axis = 0; axis < 3; axis++)
        how->size[axis] = size[axis];
    how->size_axes = 3;
    how->pitch *= size[1];
    memcpy(how->order, reading.format.channels > 1 ? "whnc" : "whn\0", sizeof how->order);
    set_shortest_remedy(evidence->texture, finding);
    return true;
}

bool td_sees_better_reading(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout_search *search = search_result(evidence);
    if (kind_for(search) != finding->kind)
        return false;
    if (finding->kind == TD_FINDING_EMPTY_TAIL)
        find_empty_tail(evidence, finding);
    if (finding->kind == TD_FINDING_ROW_STRIDE)
        td_cite_upload(evidence, finding);
    return finding->kind == TD_FINDING_TRANSPOSED ? offer_transposed(evidence, finding)
                                                  : offer_reading(evidence, &search->best, finding);
}

bool td_sees_or_swapped(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout_search *search = search_result(evidence);
    return kind_for(search) == TD_FINDING_TRANSPOSED &&
           offer_reading(evidence, &search->best, finding);
}

bool td_sees_or_transposed(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout_search *search = search_result(evidence);
    return kind_for(search) == TD_FINDING_ROW_STRIDE && may_be_transposed(search) &&
           offer_transposed(evidence, finding);
}

bool td_sees_empty_part(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout_search *search = search_result(evidence);
    uint32_t kind = kind_for(search);
    return search->declared.pitch && (kind == TD_FINDING_NONE || kind == TD_FINDING_ELEMENT_TYPE) &&
           find_empty_tail(evidence, finding) && 2 * finding->filled[0] <= finding->filled[1];
}

bool td_sees_packed_rgb(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout_search *search = search_result(evidence);
    struct td_reading reading = search->best;
    if (search->packed < FEWEST_PACKED || reading.size[0] < SHORTEST_PACKED_ROW ||
        (reading.unpadded && reading.size[0] % search->packed))
        return false;
    reading.format.channels = search->packed;
    reading.size[0] /= search->packed;
    return offer_reading(evidence, &reading, finding);
}
