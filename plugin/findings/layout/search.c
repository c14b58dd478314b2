/* Decides which bytes to sample, and tries them with and without the padding of the rows. */
#include "search.h"

#include "arithmetic.h"
#include "cleanup.h"
#include "stream.h"

enum {
    FEWEST_LINES = 8, /* no stride is sought in an image with fewer */
    /* A window holds this many lines, within these limits in bytes. */
    WINDOW_LINES = 12,
    SHORTEST_WINDOW = 32 << 10,
    LONGEST_WINDOW = 512 << 10,
};

/*
 * Fills in the declared reading, and returns whether it can be searched. For that, the part must be
 * whole images of level 0, made of lines of plain numbers with no gaps within a line.
 */
static bool get_declared_reading(const struct td_texture *texture, const struct td_part *part,
                                 struct td_reading *declared)
{
    const struct td_layout *layout = &texture->layout;
    const struct td_strides *strides = &texture->strides;
    const struct td_type_traits *info = td_type_info(layout->format.type);
    const struct td_part whole = td_level_part(layout, 0);
    bool by_columns = strides->y < strides->x;
    *declared = (struct td_reading){.format = layout->format,
                                    .size = {by_columns ? layout->height : layout->width,
                                             by_columns ? layout->width : layout->height,
                                             (uint64_t)layout->depth * whole.layers * whole.faces},
                                    .pitch = td_max(strides->x, strides->y),
                                    .unpadded = texture->unpadded,
                                    .planar = layout->format.channels > 1 &&
                                              strides->channel != info->bytes,
                                    .by_columns = by_columns};
    uint64_t image = td_multiply(declared->pitch, declared->size[1]);
    return !part->level && part->box.width == layout->width && part->box.height == layout->height &&
           info->number != TD_NUMBER_ENCODED && !texture->video && !texture->selection.sampled &&
           texture->description.storage != TD_STORAGE_SPARSE && !strides->offset &&
           td_min(strides->x, strides->y) == line_texel_bytes(declared) &&
           declared->pitch >= declared->size[0] * line_texel_bytes(declared) &&
           declared->pitch % info->bytes == 0 && (!declared->planar || strides->channel >= image) &&
           (declared->size[2] == 1 || declared->planar || strides->image == image);
}

/* Narrows the stream and the rows to sample to where the statistics saw data. */
static void narrow_to_data(const struct td_texture *texture, const struct td_part *part,
                           const struct td_box *used, struct td_byte_stream *stream,
                           struct td_rows *rows)
{
    const struct td_layout *layout = &texture->layout;
    uint64_t faces = td_level_part(layout, 0).faces;
    uint64_t first = (part->first_layer * faces + part->first_face) * layout->depth + used->z;
    uint64_t last = first + (part->layers - 1) * faces + part->faces - 1 + used->depth - 1;
    uint64_t end = last * layout->height + used->y + used->height;
    rows->start = (first * layout->height + used->y) * rows->pitch;
    rows->end = end * rows->pitch;
    if ((uint64_t)part->layers * part->faces * part->box.depth == stream->declared->size[2])
        stream->used = end;
    stream->filled = td_row_bytes(layout->format, used->x + used->width);
    /*
     * Sheared rows would leave no columns empty, so an empty right quarter rules out another
     * stride.
     */
    if (4 * (stream->filled - td_format_bytes(layout->format)) < 3 * stream->row) {
        stream->may_change_stride = false;
        rows->length = stream->filled;
        rows->end -= rows->pitch - rows->length;
    }
}

/*
 * Searches again with the padding, since data that was copied in one run goes through it, and then
 * ends sooner. `search` and `misfit` are the result without the padding. A reading that only
 * changes the pitch replaces that unless its misfit is twice as high. Any other has to fit better,
 * and is not taken at all if `keeps_width` is set.
 */
static struct td_error *try_with_padding(struct td_memory *memory, struct td_byte_stream stream,
                                         struct td_rows rows, bool keeps_width, double misfit,
                                         struct td_layout_search *search)
{
    const struct td_reading *declared = stream.declared;
    struct td_layout_search other;
    struct td_stride_answer answer;
    stream.pitch = rows.length = declared->pitch;
    stream.room = memory->size;
    stream.unpadded = declared->unpadded;
    stream.may_change_stride = true;
    rows.end =
        td_min(rows.end, td_max(stream.lines * stream.row, rows.start + FEWEST_LINES * rows.pitch));
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, &rows, &sample));
    TD_TRY(td_find_best_reading(&stream, &sample, &other, &answer));
    bool is_wrong_pitch = other.best.size[0] == declared->size[0] && other.best.pitch != rows.pitch;
    if (other.found &&
        (is_wrong_pitch ? answer.misfit < 2 * misfit : !keeps_width && answer.misfit < misfit))
        *search = other;
    return NULL;
}

struct td_error *td_search_readings(struct td_texture *texture, const struct td_part *part,
                                    const struct td_stats *stats, struct td_layout_search *search)
{
    const struct td_description *description = &texture->description;
    struct td_reading declared;
    struct td_memory *memory;
    *search = (struct td_layout_search){0};
    /* A better reading than texdump's own would be no mistake of the program's. */
    if (texture->typed.is_inferred && !td_selection_reshapes(&texture->selection))
        return NULL;
    if (!get_declared_reading(texture, part, &declared) || !stats->used.width)
        return NULL;
    TD_TRY(td_texture_memory(texture, &memory));
    uint64_t row = declared.size[0] * line_texel_bytes(&declared), pitch = declared.pitch;
    uint64_t lines = td_multiply(
        declared.size[1] * (declared.planar ? declared.format.channels : 1), declared.size[2]);
    /* `--pitch none` removes the padding of the stored rows, and of no others. */
    bool can_drop_padding =
        description->resource == TD_RESOURCE_PITCH2D && pitch == description->pitch &&
        row == td_row_bytes(description->layout.format, description->layout.width);
    bool has_rows = declared.size[1] >= FEWEST_LINES;
    struct td_byte_stream tight = {
        .declared = &declared,
        .row = row,
        .pitch = row,
        .lines = lines,
        .used = lines,
        .filled = row,
        .room = row == pitch ? memory->size : row * description->layout.height,
        .unpadded = declared.unpadded || row < pitch,
        .may_change_stride = has_rows && (row == pitch || can_drop_padding)};
    /* If the sides are swapped, the true lines are as long as the declared image is high. */
    uint64_t longest = td_max(pitch, has_rows ? declared.size[1] * line_texel_bytes(&declared) : 0);
    uint64_t window = td_max(td_multiply(WINDOW_LINES, longest), SHORTEST_WINDOW);
    /* Each image of an array takes a read of its own, so a window spans no more than two. */
    if (declared.size[2] > 1 && td_is_array(description))
        window = td_min(window, td_multiply(2 * declared.size[1], pitch));
    struct td_rows rows = {pitch, row, 0, td_multiply(lines, pitch),
                           td_min(window, LONGEST_WINDOW)};
    if (!declared.planar && !declared.by_columns)
        narrow_to_data(texture, part, &stats->used, &tight, &rows);

    struct td_stride_answer answer;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, &rows, &sample));
    TD_TRY(td_find_best_reading(&tight, &sample, search, &answer));
    /* Blank padding holds no data, unless the true rows lie several declared rows apart. */
    bool skips_rows = answer.best_guess &&
                      answer.best_guess * td_type_info(declared.format.type)->bytes % row == 0;
    if (row == pitch || !has_rows || rows.length < row || (sample.padding_is_blank && !skips_rows))
        return NULL;
    /* Past the rows of a GpuMat or an mdspan may lie the rest of a larger picture. */
    bool may_be_cropped =
        !texture->selection.pitch && (texture->typed.pitch || texture->typed.rank);
    return try_with_padding(memory, tight, rows, sample.padding_is_blank || may_be_cropped,
                            answer.misfit, search);
}
