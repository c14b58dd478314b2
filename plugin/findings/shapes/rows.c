/*
 * Makes a shape of the rows that a texture, a pitched allocation or a copy has given to a buffer.
 * Such memory may since have been put to another use, as a pool's is. So the shape is sure only if
 * the launch mentions it too.
 */
#include "shapes.h"

enum {
    WIDTH_IS_GIVEN = 6,   /* the points for a width that is one of the launch's numbers */
    PADDING_IS_USUAL = 4, /* and for a row that cudaMallocPitch would give this pitch */
};

static bool is_usable(const struct td_known_rows *rows)
{
    return rows->rows > 1 && rows->slices && rows->row_bytes && rows->row_bytes <= rows->pitch &&
           (!rows->format.channels || (!td_is_encoded(rows->format.type) &&
                                       td_format_bytes(rows->format) <= rows->row_bytes));
}

static struct td_buffer_shape shape_of(const struct td_known_rows *rows, struct td_format format,
                                       uint64_t width)
{
    struct td_buffer_shape shape =
        td_pitched_shape(format, width, rows->rows, rows->slices, rows->pitch);
    if (rows->slices > 1)
        shape.strides.image = rows->slice_pitch;
    return shape;
}

static int width_points(const struct td_study *study, const struct td_buffer_shape *shape,
                        bool may_count_texels)
{
    int points = td_side_points(study->clues, 0, shape->width);
    bool is_given =
        td_has_number(study->clues, shape->width) || shape->width == study->clues->launch->block[0];
    if (!may_count_texels)
        return points + (is_given ? WIDTH_IS_GIVEN : 0);
    bool is_usual = shape->strides.y - shape->width * shape->strides.x < TD_PITCH_ALIGNMENT;
    return points + (is_usual ? PADDING_IS_USUAL : 0) + td_end_points(study, shape) +
           td_padding_points(study, shape);
}

bool td_shape_rows(struct td_study *study, const struct td_known_rows *rows, bool may_count_texels,
                   struct td_shape_answer *answer)
{
    struct td_format_choice choices[TD_MOST_FORMATS];
    int most = INT32_MIN;
    td_study_numbers(study, may_count_texels ? NULL : rows);
    for (uint32_t i = 0, count = td_format_choices(study, choices); i < count; i++) {
        uint64_t texel = td_format_bytes(choices[i].format);
        const uint64_t widths[] = {rows->row_bytes % texel ? 0 : rows->row_bytes / texel,
                                   may_count_texels ? rows->row_bytes : 0};
        for (const uint64_t *width = widths; width < widths + TD_COUNT(widths); width++) {
            struct td_buffer_shape shape = shape_of(rows, choices[i].format, *width);
            if (!*width || td_multiply(*width, texel) > rows->pitch ||
                td_shape_reach(&shape) > study->facts->room)
                continue;
            int points = choices[i].points + width_points(study, &shape, may_count_texels);
            if (points > most)
                answer->shape = shape;
            most = points > most ? points : most;
        }
    }
    answer->is_inferred =
        may_count_texels || answer->shape.format.channels != study->element.channels;
    return most > INT32_MIN;
}

/* Returns the rows of a pitched allocation that lie between the buffer's address and its limit. */
static struct td_known_rows rest_of_allocation(const struct td_study *study)
{
    const struct td_recorded_memory *recorded = &study->facts->recorded;
    struct td_known_rows rows = recorded->allocation;
    if (!is_usable(&rows))
        return (struct td_known_rows){0};
    rows.row_bytes -= td_min(recorded->offset % rows.pitch, rows.row_bytes);
    rows.rows =
        study->limit < rows.row_bytes ? 0 : (study->limit - rows.row_bytes) / rows.pitch + 1;
    return rows;
}

static bool shape_known_rows(struct td_study *study, const struct td_known_rows *rows,
                             struct td_shape_answer *answer)
{
    uint64_t texel = rows->format.channels ? td_format_bytes(rows->format) : 0;
    /* A texture's format holds, unless the kernel takes the same bytes for other numbers. */
    bool keeps_format =
        texel && (!study->element.channels || study->element.type == rows->format.type);
    if (!keeps_format)
        return td_shape_rows(study, rows, false, answer);
    answer->shape = shape_of(rows, rows->format, rows->row_bytes / texel);
    answer->is_inferred = false;
    return td_shape_reach(&answer->shape) <= study->facts->room;
}

static bool is_mentioned_by(const struct td_study *study, const struct td_buffer_shape *shape,
                            uint32_t source)
{
    const struct td_clues *clues = study->clues;
    uint64_t pitch = shape->strides.y, padded = td_multiply(shape->strides.image, shape->depth);
    if (source != TD_SHAPED_BY_ALLOCATION && padded == study->facts->room &&
        !study->facts->recorded.offset)
        return true;
    bool has_pitch = td_has_number(clues, pitch) || td_has_number(clues, pitch / shape->strides.x);
    bool has_width = td_mentions_side(clues, shape->width) ||
                     td_has_number(clues, shape->width * shape->strides.x);
    return td_mentions_side(clues, shape->height) &&
           (has_width || (has_pitch && source == TD_SHAPED_BY_ALLOCATION));
}

bool td_shape_from_record(struct td_study *study, struct td_shape_answer *answer,
                          bool *is_mentioned)
{
    const struct td_recorded_memory *recorded = &study->facts->recorded;
    const struct td_known_rows rest = rest_of_allocation(study), none = {0};
    /* An allocation does not tell the slices of a volume apart, as a copy does. */
    const struct {
        uint32_t source;
        const struct td_known_rows *rows;
    } records[] = {{TD_SHAPED_BY_TEXTURE, &recorded->texture},
                   {TD_SHAPED_BY_COPY, recorded->copied.slices > 1 ? &recorded->copied : &none},
                   {TD_SHAPED_BY_ALLOCATION, &rest},
                   {TD_SHAPED_BY_COPY, &recorded->copied}};
    bool found = *is_mentioned = false;
    for (size_t i = 0; i < TD_COUNT(records) && !*is_mentioned; i++) {
        struct td_shape_answer each = {.source = records[i].source, .is_confirmed = true};
        if (!is_usable(records[i].rows) || !shape_known_rows(study, records[i].rows, &each))
            continue;
        bool is_allocation = each.source == TD_SHAPED_BY_ALLOCATION;
        if (!is_allocation && study->changed_end > td_shape_reach(&each.shape))
            continue;
        *is_mentioned = is_mentioned_by(study, &each.shape, each.source);
        each.is_inferred |=
            is_allocation && (recorded->offset || rest.rows < recorded->allocation.rows);
        if (*is_mentioned || !found)
            *answer = each;
        found = true;
    }
    return found;
}
