/*
 * A reading is a type, a number of channels, a stride and a size. The bits propose the type, the
 * numbers the channels, and the rows the stride; the size is what accounts for the bytes.
 */
#include "stream.h"

#include "arithmetic.h"
#include "cleanup.h"

#define ALLOCATION_PITCH 512 /* what cudaMallocPitch rounds a row up to */

static uint64_t rounded_up(uint64_t value, uint64_t unit)
{
    return td_divide_up(value, unit) * unit;
}

static struct td_stride_question question_of(const struct td_stream *stream, uint64_t number,
                                             uint64_t texel)
{
    static const uint64_t alignments[] = {ALLOCATION_PITCH, 256, 128, 64, 32, 4};
    const uint64_t *size = stream->declared->size, own = line_texel(stream->declared);
    struct td_stride_question question = {.declared = stream->pitch / number,
                                          .row = stream->row / number,
                                          .image =
                                              size[2] > 1 ? size[1] * stream->pitch / number : 0,
                                          .rows = stream->lines,
                                          .used = stream->used};
    question.suspects[question.count++] = question.row;
    for (uint32_t axis = 0; axis < 3; axis++)
        question.suspects[question.count++] = size[axis] * texel / number;
    question.suspects[question.count++] = size[1] * own / number;
    for (size_t i = 0; i < TD_COUNT(alignments); i++)
        question.suspects[question.count++] = rounded_up(stream->row, alignments[i]) / number;
    /* Padding that spans whole declared rows. */
    if (ALLOCATION_PITCH % stream->declared->pitch == 0)
        question.suspects[question.count++] =
            ALLOCATION_PITCH / stream->declared->pitch * question.declared;
    return question;
}

/* Puts in as many lines as the memory has, up to those that the reading asks for. */
static bool fit_lines(const struct td_stream *stream, struct td_reading *reading)
{
    uint64_t *size = reading->size, row = size[0] * line_texel(reading);
    uint64_t lines = stream->room < row ? 0 : (stream->room - row) / reading->pitch + 1;
    lines /= reading->planar ? reading->format.channels : 1;
    size[1] = td_min(size[1], lines);
    size[2] = td_min(size[2], lines / td_max(size[1], 1));
    return size[0] && size[1];
}

/* The side `axis` runs along the lines. The other two follow in the order that lines up better. */
static void reorder(const struct td_series *series, uint32_t axis, struct td_reading *reading)
{
    uint64_t *size = reading->size, first = size[0];
    uint64_t stride = reading->pitch / td_type_info(reading->format.type)->bytes;
    size[0] = size[axis];
    size[axis] = first;
    struct td_columns all = {1, 0, 1, td_multiply(td_max(size[1], size[2]), stride)};
    if (size[2] > 1 && all.reach < series->shortest &&
        td_series_misfit(series, all, size[2] * stride) <
            0.7 * td_series_misfit(series, all, size[1] * stride)) {
        uint64_t second = size[1];
        size[1] = size[2];
        size[2] = second;
    }
}

/* The reading whose lines lie `stride` bytes apart, which is not as declared. */
static void read_at(const struct td_stream *stream, const struct td_series *series, uint32_t type,
                    uint64_t stride, struct td_layout_search *search)
{
    const struct td_reading *declared = stream->declared;
    struct td_reading *best = &search->best;
    uint64_t number = td_type_info(type)->bytes, width = declared->size[0];
    uint64_t span = stream->lines * stream->pitch;
    best->pitch = stride;
    bool same_width = stride == width * series->channels * number;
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
    if (same_width)
        return;
    uint64_t texel = line_texel(best), row = width * texel;
    /* Blank columns that align nothing are the picture's own margin. */
    bool aligns = stride % 32 == 0 || (stride % 4 == 0 && stride - row < 4);
    bool is_blank =
        stride > row && aligns && td_series_is_padded(series, stride / number, row / number);
    if (stride == row || (is_blank && !stream->unpadded))
        return;
    for (uint32_t axis = 1; axis < 3; axis++)
        if (stride == declared->size[axis] * texel) {
            reorder(series, axis, best);
            search->reordered = true;
            search->ends_early = false;
            return;
        }
    /* Padding that was never cleared shows by the edge before it. */
    bool has_edge =
        stride % 32 == 0 && td_series_seam(series, stride / number, row / number, 0) > 0.8;
    if (stride > row && !stream->unpadded && (stride % texel || has_edge))
        return;
    best->size[0] = stride / texel;
    bool is_far = stride < stream->pitch || 4 * stride > 5 * stream->pitch;
    if (span % stride == 0 && is_far && !search->ends_early && !best->planar && best->size[2] == 1)
        best->size[1] = span / stride;
}

/* A reading of the declared lines, if they hold smaller texels or another type. */
static bool read_in_place(const struct td_stream *stream, const struct td_series *series,
                          struct td_type_guess guess, struct td_layout_search *search)
{
    const struct td_reading *declared = stream->declared;
    struct td_reading *best = &search->best;
    uint64_t own = line_texel(declared), number = td_type_info(guess.type)->bytes;
    uint64_t texel = series->channels * number, row = declared->size[0] * texel;
    search->ends_early = series->evident && texel < own && !declared->planar &&
                         stream->filled <= rounded_up(row, own) && 4 * stream->filled > 3 * row &&
                         4 * stream->used > 3 * stream->lines;
    if (!search->ends_early && (guess.type == declared->format.type || !guess.stands_alone))
        return false;
    best->format = (struct td_format){guess.type, series->channels};
    if (declared->planar)
        best->format.channels = declared->format.channels;
    if (!search->ends_early)
        best->size[0] = stream->row / line_texel(best);
    return true;
}

static struct td_error *try_type(const struct td_stream *stream, const struct td_sample *sample,
                                 struct td_type_guess guess, struct td_layout_search *search,
                                 struct td_stride_answer *answer)
{
    const struct td_reading *declared = stream->declared;
    uint64_t number = td_type_info(guess.type)->bytes, own = line_texel(declared);
    struct td_format format = {guess.type, own / td_type_info(declared->format.type)->bytes};
    TD_CLEANUP(td_series_free) struct td_series series;
    TD_TRY(td_series_create(sample, format, &series));

    *answer = (struct td_stride_answer){.misfit = 1};
    struct td_stride_question question = question_of(stream, number, series.channels * number);
    if (stream->may_restride)
        TD_TRY(td_stride_find(&series, &question, answer));
    /* Once the type is known to be wrong, the declared stride has no claim to be right. */
    uint64_t same_width = declared->size[0] * series.channels;
    if (guess.stands_alone && guess.type != declared->format.type && answer->leader == same_width)
        answer->stride = same_width;
    uint64_t stride = answer->stride * number;
    *search = (struct td_layout_search){.declared = *declared, .best = *declared};
    if (!stride) {
        search->found = read_in_place(stream, &series, guess, search);
    } else if (guess.stands_alone || answer->stride == same_width) {
        read_at(stream, &series, guess.type, stride, search);
        search->best.unpadded = stream->unpadded;
        search->found = fit_lines(stream, &search->best) &&
                        (!stream->unpadded || stride % line_texel(&search->best) == 0);
    }
    search->old_pitch = stride ? stream->pitch : declared->pitch;
    search->packed = search->best.format.channels == 1 && series.evident > 1 ? series.evident : 0;
    return NULL;
}

struct td_error *td_stream_read(const struct td_stream *stream, const struct td_sample *sample,
                                struct td_layout_search *search, struct td_stride_answer *answer)
{
    struct td_format declared = stream->declared->format;
    struct td_type_guess guess = td_guess_type(sample, declared);
    guess.stands_alone |= guess.type == declared.type;
    TD_TRY(try_type(stream, sample, guess, search, answer));
    if (search->found || guess.type == declared.type)
        return NULL;
    return try_type(stream, sample, (struct td_type_guess){declared.type, true}, search, answer);
}
