/*
 * Puts a reading together from a type, a number of channels, a stride and a size. The bits suggest
 * the type, the numbers the channels, and the rows the stride. The size is then whatever accounts
 * for that stride and for the bytes that there are.
 */
#include "stream.h"

#include "arithmetic.h"
#include "cleanup.h"

#define ALLOCATION_PITCH 512 /* what cudaMallocPitch rounds a row up to */
#define PITCH_ALIGNMENT 32   /* bytes: CUDA's texture pitch alignment */
#define WORD_ALIGNMENT 4     /* bytes: the least that rows are taken to be padded to */

/* The last two sides change places if that brings the misfit below this share of what it was. */
#define BETTER_ORDER 0.7
/* Padding that is not blank must start with a seam in more than this share of the rows. */
#define PADDING_SEAM 0.8

static uint64_t rounded_up(uint64_t value, uint64_t unit)
{
    return td_divide_up(value, unit) * unit;
}

/*
 * Lists the strides that known mistakes give: rows with no padding, any side taken for the width,
 * and rows padded to a common alignment. `number_bytes` and `texel` are sizes in the type that is
 * tried.
 */
static struct td_stride_question question_of(const struct td_byte_stream *stream,
                                             uint64_t number_bytes, uint64_t texel)
{
    static const uint64_t alignments[] = {ALLOCATION_PITCH, 256,           128, 64,
                                          PITCH_ALIGNMENT,  WORD_ALIGNMENT};
    const uint64_t *size = stream->declared->size,
                   declared_texel = line_texel_bytes(stream->declared);
    struct td_stride_question question = {
        .declared = stream->pitch / number_bytes,
        .row = stream->row / number_bytes,
        .image = size[2] > 1 ? size[1] * stream->pitch / number_bytes : 0,
        .rows = stream->lines,
        .used = stream->used};
    question.suspects[question.count++] = question.row;
    for (uint32_t axis = 0; axis < 3; axis++)
        question.suspects[question.count++] = size[axis] * texel / number_bytes;
    question.suspects[question.count++] = size[1] * declared_texel / number_bytes;
    for (size_t i = 0; i < TD_COUNT(alignments); i++)
        question.suspects[question.count++] = rounded_up(stream->row, alignments[i]) / number_bytes;
    /* The padding of short rows may span whole declared rows. */
    if (ALLOCATION_PITCH % stream->declared->pitch == 0)
        question.suspects[question.count++] =
            ALLOCATION_PITCH / stream->declared->pitch * question.declared;
    return question;
}

/* Cuts a reading down to the lines that the memory has. Returns whether any texel is left. */
static bool fit_lines(const struct td_byte_stream *stream, struct td_reading *reading)
{
    uint64_t *size = reading->size, row = size[0] * line_texel_bytes(reading);
    uint64_t lines = stream->room < row ? 0 : (stream->room - row) / reading->pitch + 1;
    lines /= reading->planar ? reading->format.channels : 1;
    size[1] = td_min(size[1], lines);
    size[2] = td_min(size[2], lines / td_max(size[1], 1));
    return size[0] && size[1];
}

/*
 * Makes the side `axis` run along the lines. The other two follow in the order that lines up
 * better.
 */
static void reorder(const struct td_series *series, uint32_t axis, struct td_reading *reading)
{
    uint64_t *size = reading->size, first = size[0];
    uint64_t stride = reading->pitch / td_type_info(reading->format.type)->bytes;
    size[0] = size[axis];
    size[axis] = first;
    struct td_columns all = {1, 0, 1, td_multiply(td_max(size[1], size[2]), stride)};
    if (size[2] > 1 && all.reach < series->shortest_window &&
        td_series_misfit(series, all, size[2] * stride) <
            BETTER_ORDER * td_series_misfit(series, all, size[1] * stride)) {
        uint64_t second = size[1];
        size[1] = size[2];
        size[2] = second;
    }
}

/*
 * The texels of `search->best` may not fill `stride` bytes at the declared width. This leaves the
 * difference as padding, or else swaps the sides or changes the width.
 */
static void fit_sides(const struct td_byte_stream *stream, const struct td_series *series,
                      uint64_t number_bytes, uint64_t stride, struct td_layout_search *search)
{
    const struct td_reading *declared = stream->declared;
    struct td_reading *best = &search->best;
    uint64_t span = stream->lines * stream->pitch;
    uint64_t texel = line_texel_bytes(best), row = declared->size[0] * texel;
    /* Blank columns that align nothing are the picture's own margin. */
    bool aligns = stride % PITCH_ALIGNMENT == 0 ||
                  (stride % WORD_ALIGNMENT == 0 && stride - row < WORD_ALIGNMENT);
    bool is_blank = stride > row && aligns &&
                    td_series_is_padded(series, stride / number_bytes, row / number_bytes);
    if (stride == row || (is_blank && !stream->unpadded))
        return;
    for (uint32_t axis = 1; axis < 3; axis++)
        if (stride == declared->size[axis] * texel) {
            reorder(series, axis, best);
            search->reordered = true;
            search->ends_early = false;
            return;
        }
    /* Padding that was never cleared shows by the seam before it. */
    bool has_seam =
        stride % PITCH_ALIGNMENT == 0 &&
        td_series_seam(series, stride / number_bytes, row / number_bytes, 0) > PADDING_SEAM;
    if (stride > row && !stream->unpadded && (stride % texel || has_seam))
        return;
    best->size[0] = stride / texel;
    /* The height changes too only if the stride is shorter, or over a quarter longer. */
    bool is_far = stride < stream->pitch || 4 * stride > 5 * stream->pitch;
    if (span % stride == 0 && is_far && !search->ends_early && !best->planar && best->size[2] == 1)
        best->size[1] = span / stride;
}

/*
 * Makes `search->best` the reading whose lines lie `stride` bytes apart, which is not as declared.
 * It tries these causes in turn: another kind of texel at the same width, another pitch, swapped
 * sides, and last of all another width.
 */
static void read_at_stride(const struct td_byte_stream *stream, const struct td_series *series,
                           uint32_t type, uint64_t stride, struct td_layout_search *search)
{
    const struct td_reading *declared = stream->declared;
    struct td_reading *best = &search->best;
    uint64_t number_bytes = td_type_info(type)->bytes, width = declared->size[0];
    best->pitch = stride;
    bool same_width = stride == width * series->channels * number_bytes;
    /* The statistics do not say where in the last image the data ends. */
    uint64_t slack = declared->size[2] > 1 ? declared->size[1] : 0;
    search->ends_early =
        stream->used < stream->lines && stride < stream->pitch &&
        stream->used <= td_divide_up(stream->lines * stride, stream->pitch) + slack;
    if (same_width || type != declared->format.type) {
        bool were_planes = declared->planar && series->channels == 1;
        bool are_planes = series->channels == 1 && !search->ends_early &&
                          declared->format.channels > 1 && type == declared->format.type;
        best->planar = were_planes || are_planes;
        best->format.type = type;
        best->format.channels = best->planar ? declared->format.channels : series->channels;
    }
    if (!same_width)
        fit_sides(stream, series, number_bytes, stride, search);
}

/*
 * Where no other stride was found, the declared lines may still hold smaller texels or another
 * type. Returns whether they do, and if so makes `search->best` that reading.
 */
static bool read_at_declared_stride(const struct td_byte_stream *stream,
                                    const struct td_series *series, struct td_type_guess guess,
                                    struct td_layout_search *search)
{
    const struct td_reading *declared = stream->declared;
    struct td_reading *best = &search->best;
    uint64_t declared_texel = line_texel_bytes(declared),
             number_bytes = td_type_info(guess.type)->bytes;
    uint64_t texel = series->channels * number_bytes, row = declared->size[0] * texel;
    /*
     * Smaller texels must fill over 3/4 of the row that they would make, in over 3/4 of the lines.
     */
    search->ends_early = series->evident_channels && texel < declared_texel && !declared->planar &&
                         stream->filled <= rounded_up(row, declared_texel) &&
                         4 * stream->filled > 3 * row && 4 * stream->used > 3 * stream->lines;
    if (!search->ends_early && (guess.type == declared->format.type || !guess.is_certain))
        return false;
    best->format = (struct td_format){guess.type, series->channels};
    if (declared->planar)
        best->format.channels = declared->format.channels;
    if (!search->ends_early)
        best->size[0] = stream->row / line_texel_bytes(best);
    return true;
}

/*
 * Finds the best reading whose numbers have the guessed type. A guess that is not certain counts
 * only if rows line up at the declared width.
 */
static struct td_error *try_type(const struct td_byte_stream *stream,
                                 const struct td_sample *sample, struct td_type_guess guess,
                                 struct td_layout_search *search, struct td_stride_answer *answer)
{
    const struct td_reading *declared = stream->declared;
    uint64_t number_bytes = td_type_info(guess.type)->bytes,
             declared_texel = line_texel_bytes(declared);
    struct td_format format = {guess.type,
                               declared_texel / td_type_info(declared->format.type)->bytes};
    TD_CLEANUP(td_series_free) struct td_series series;
    TD_TRY(td_series_create(sample, format, &series));

    *answer = (struct td_stride_answer){.misfit = 1};
    struct td_stride_question question =
        question_of(stream, number_bytes, series.channels * number_bytes);
    if (stream->may_change_stride)
        TD_TRY(td_stride_find(&series, &question, answer));
    /* Once the type is known to be wrong, the declared stride has no claim to be right. */
    uint64_t same_width = declared->size[0] * series.channels;
    if (guess.is_certain && guess.type != declared->format.type && answer->best_guess == same_width)
        answer->stride = same_width;
    uint64_t stride = answer->stride * number_bytes;
    *search = (struct td_layout_search){.declared = *declared, .best = *declared};
    if (!stride) {
        search->found = read_at_declared_stride(stream, &series, guess, search);
    } else if (guess.is_certain || answer->stride == same_width) {
        read_at_stride(stream, &series, guess.type, stride, search);
        search->best.unpadded = stream->unpadded;
        search->found = fit_lines(stream, &search->best) &&
                        (!stream->unpadded || stride % line_texel_bytes(&search->best) == 0);
    }
    search->old_pitch = stride ? stream->pitch : declared->pitch;
    search->packed = search->best.format.channels == 1 && series.evident_channels > 1
                         ? series.evident_channels
                         : 0;
    return NULL;
}

struct td_error *td_find_best_reading(const struct td_byte_stream *stream,
                                      const struct td_sample *sample,
                                      struct td_layout_search *search,
                                      struct td_stride_answer *answer)
{
    struct td_format declared = stream->declared->format;
    struct td_type_guess guess = td_guess_type(sample, declared);
    guess.is_certain |= guess.type == declared.type;
    TD_TRY(try_type(stream, sample, guess, search, answer));
    if (search->found || guess.type == declared.type)
        return NULL;
    return try_type(stream, sample, (struct td_type_guess){declared.type, true}, search, answer);
}
