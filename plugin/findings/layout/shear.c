/*
 * If a source's rows lie `stride` apart and a copy takes them `pitch` apart, each row of the
 * texture is the one before it moved aside by a distance that follows from those two. Each row also
 * has a seam where one of the source's rows ends, in a column that follows from them too. A correct
 * copy out of a wider picture has neither.
 *
 * Only the strides of a packed or an aligned source are tried. Neighbouring rows vote on each, so
 * that neither a few large values nor blank rows decide. Lengths count numbers, unless their names
 * say bytes. The thresholds were tuned: after changing one, run `./run bench --only uploads`.
 */
#include "shear.h"

#include "arithmetic.h"
#include "cleanup.h"

#include <math.h>

enum {
    STRIPS = 6,
    STRIP_ROWS = 8,
    FEWEST_TEXELS = 16,         /* in a row */
    MOST_ROW_BYTES = 256 << 10, /* Longer rows are not looked at. */
    MOST_COMPARED = 1024,       /* numbers of one row, for each shift */
    FEWEST_VOTES = 6,
    NEAR_TEXELS = 4, /* A picture's own features may lean by this much from row to row. */
    SEAM_TEXELS = 4, /* A seam is a larger step than any within this distance. */
};

/* A pair of rows votes for a shift if its misfit is below this share of every rival's. */
#define BETTER 0.97
/* These are the shares of the pairs of rows that make a clear vote for a shift, and a fair one. */
#define CLEAR_VOTE 0.8
#define FAIR_VOTE 0.5
/* These shares of the rows need a seam, after each of those two. Chance gives one in nine. */
#define SOME_SEAMS 0.2
#define MANY_SEAMS 0.6
/* In a picture, the slopes along a row explain less than this share of how the next row differs. */
#define PATTERN_SLANT 0.1
/* And rows that are two apart differ this much more than neighbours do. */
#define LEAST_GROWTH 1.15

/* These are a few strips of neighbouring rows. */
struct sampled_rows {
    double *numbers;
    uint64_t length; /* of a row */
    uint64_t texel;
    uint32_t strips, strip_rows;
    uint32_t first[STRIPS]; /* the row at which each strip starts */
};

struct vote {
    uint32_t cast, ayes;
};

static bool carries(struct vote vote, double share)
{
    return vote.ayes >= FEWEST_VOTES && vote.ayes >= share * vote.cast;
}

/* A difference that is not finite says nothing of how rows lie. */
static double gap(double a, double b)
{
    return isfinite(a - b) ? fabs(a - b) : 0;
}

/*
 * Measures how much a row differs from the next one, if that is moved left by `shift`, in the
 * columns from `from` to `to`. It is the geometric mean for the values and for their slopes.
 */
static double misfit(const struct sampled_rows *rows, const double *row, int64_t shift,
                     int64_t from, int64_t to)
{
    const double *next = row + rows->length + shift;
    int64_t texel = (int64_t)rows->texel, step = (to - from) / MOST_COMPARED / texel * texel + 1;
    double values = 0, slopes = 0;
    for (int64_t x = from; x + texel < to; x += step) {
        values += gap(row[x], next[x]);
        slopes += gap(row[x + texel] - row[x], next[x + texel] - next[x]);
    }
    return sqrt(values) * sqrt(slopes);
}

/*
 * Has the pairs of rows vote on a shift. Its rivals are the shifts around none, which a correct
 * picture fits best, and the opposite shift, which a chequered pattern fits just as well.
 */
static struct vote vote_on_shift(const struct sampled_rows *rows, int64_t shift)
{
    int64_t texel = (int64_t)rows->texel, length = (int64_t)rows->length;
    int64_t near = NEAR_TEXELS * texel, margin = (int64_t)td_max(llabs(shift), near);
    bool has_opposite = 3 * margin < length;
    int64_t from = shift < 0 || has_opposite ? margin : near;
    int64_t to = length - (shift > 0 || has_opposite ? margin : near);
    struct vote vote = {0};
    for (uint32_t i = 0; i < rows->strips * rows->strip_rows; i++) {
        const double *row = rows->numbers + i * rows->length;
        if ((i + 1) % rows->strip_rows == 0)
            continue;
        double rival = has_opposite ? misfit(rows, row, -shift, from, to) : INFINITY;
        for (int64_t other = -near; other <= near; other += texel)
            if (!other || llabs(other - shift) > texel)
                rival = fmin(rival, misfit(rows, row, other, from, to));
        double own = misfit(rows, row, shift, from, to);
        vote.cast += own > 0 || rival > 0;
        vote.ayes += own < BETTER * rival;
    }
    return vote;
}

/* Measures the step from the texel before a column to the one that starts there. */
static double step_at(const struct sampled_rows *rows, const double *column)
{
    double sum = 0;
    for (const double *each = column; each < column + rows->texel; each++)
        sum += gap(*each, *(each - rows->texel));
    return sum;
}

/* Has the rows vote on whether they have a seam where a row of the source starts. */
static struct vote vote_on_seams(const struct sampled_rows *rows, uint64_t pitch, uint64_t stride)
{
    struct vote vote = {0};
    uint64_t margin = (SEAM_TEXELS + 1) * rows->texel;
    for (uint32_t i = 0; i < rows->strips * rows->strip_rows; i++) {
        uint64_t y = rows->first[i / rows->strip_rows] + i % rows->strip_rows;
        uint64_t x = (stride - y * pitch % stride) % stride;
        if (x < margin || x + margin > rows->length)
            continue;
        const double *seam = rows->numbers + i * rows->length + x;
        double own = step_at(rows, seam), others = 0;
        for (uint64_t away = rows->texel; away < margin; away += rows->texel)
            others = fmax(others, fmax(step_at(rows, seam - away), step_at(rows, seam + away)));
        vote.cast += own > 0 || others > 0;
        vote.ayes += own > others;
    }
    return vote;
}

/*
 * Tells whether the rows, once they are moved into line, change from one to the next as a
 * picture's do. Those of a wave or of stripes repeat, or only move further aside.
 */
static bool is_picture(const struct sampled_rows *rows, int64_t shift)
{
    int64_t texel = (int64_t)rows->texel, length = (int64_t)rows->length;
    double slopes = 0, changes = 0, both = 0, further_changes = 0;
    for (uint32_t i = 0; i < rows->strips * rows->strip_rows; i++) {
        const double *row = rows->numbers + i * rows->length;
        for (int64_t x = llabs(shift) + texel; i % rows->strip_rows > 1 && x + texel < length;
             x++) {
            /* These two lie above this number, one row and two rows up. */
            int64_t at = shift < 0 ? x + shift : x, twice = at - 2 * shift;
            if (twice < 0 || twice >= length)
                continue;
            double slope = row[at + texel] - row[at - texel];
            double change = row[at] - row[at - shift - length];
            double further = row[at] - row[twice - 2 * length];
            if (!isfinite(slope + change + further))
                continue;
            slopes += slope * slope;
            changes += change * change;
            both += slope * change;
            further_changes += further * further;
        }
    }
    return both * both < PATTERN_SLANT * slopes * changes &&
           further_changes > LEAST_GROWTH * changes;
}

/* Returns how many pairs of rows speak for a stride, or 0 if they do not convince. */
static uint32_t support_for(const struct sampled_rows *rows, uint64_t pitch, uint64_t stride)
{
    /* The next row of the texture is nearest to the source's row that is this many further on. */
    uint64_t further = td_max((pitch + stride / 2) / stride, 1);
    int64_t shift = (int64_t)(further * stride) - (int64_t)pitch;
    uint64_t distance = llabs(shift);
    if (!distance || distance + FEWEST_TEXELS / 2 * rows->texel > rows->length)
        return 0;
    struct vote vote = vote_on_shift(rows, shift);
    if (!carries(vote, FAIR_VOTE))
        return 0;
    /*
     * Waves and slanted stripes fit some shift by nature, but have no seams. Nor has every picture.
     */
    struct vote seams = vote_on_seams(rows, pitch, stride);
    bool is_clear =
        carries(vote, CLEAR_VOTE) && distance > NEAR_TEXELS * rows->texel && stride == rows->length;
    return carries(seams, MANY_SEAMS) ||
                   (is_clear && (seams.ayes >= SOME_SEAMS * seams.cast || is_picture(rows, shift)))
               ? vote.ayes
               : 0;
}

/* Reads strips that are spread over the first `height` rows. */
static struct td_error *read_strips(struct td_source *source, uint32_t height,
                                    struct sampled_rows *rows)
{
    struct td_format format = source->layout.format;
    struct td_box box = {
        .width = rows->length / rows->texel, .height = rows->strip_rows, .depth = 1};
    uint64_t count = rows->length * rows->strip_rows;
    TD_AUTO_FREE char *bytes = malloc(td_box_bytes(format, &box));
    if (!bytes)
        return td_error_no_memory();
    for (uint32_t i = 0; i < rows->strips; i++) {
        uint32_t spacing = height / rows->strips;
        box.y = rows->first[i] = i * spacing + (spacing - rows->strip_rows) / 2;
        TD_TRY(td_source_read(source, &(struct td_plane){0}, &box, bytes));
        td_to_doubles(format.type, bytes, count, rows->numbers + i * count);
    }
    return NULL;
}

struct td_error *td_find_source_stride(struct td_source *source, const struct td_copied_rows *copy,
                                       uint64_t *stride)
{
    static const uint64_t alignments[] = {1, 4, 32, 64, 128, 256, 512};
    struct td_format format = source->layout.format;
    uint64_t number_bytes = td_type_info(format.type)->bytes, texel_bytes = td_format_bytes(format);
    /* Past these rows, a copy from a packed picture has run off its end. */
    uint32_t height = td_min((uint64_t)copy->count * copy->width / td_max(copy->source_pitch, 1),
                             source->layout.height);
    *stride = 0;
    if (td_is_encoded(format.type) || copy->width % texel_bytes ||
        copy->source_pitch % number_bytes || copy->width < FEWEST_TEXELS * texel_bytes ||
        copy->width > td_min(MOST_ROW_BYTES, source->layout.width * texel_bytes) ||
        height <= FEWEST_VOTES)
        return NULL;
    struct sampled_rows rows = {.length = copy->width / number_bytes, .texel = format.channels};
    rows.strips = height >= STRIPS * STRIP_ROWS ? STRIPS : 1;
    rows.strip_rows = rows.strips > 1 ? STRIP_ROWS : height;
    TD_AUTO_FREE double *numbers =
        malloc(rows.length * rows.strips * rows.strip_rows * sizeof *numbers);
    if (!(rows.numbers = numbers))
        return td_error_no_memory();
    TD_TRY(read_strips(source, height, &rows));
    uint64_t tried = 0, best = 0;
    for (size_t i = 0; i < TD_COUNT(alignments); i++) {
        uint64_t bytes = td_divide_up(copy->width, alignments[i]) * alignments[i];
        uint32_t support = bytes == tried ? 0
                                          : support_for(&rows, copy->source_pitch / number_bytes,
                                                        bytes / number_bytes);
        *stride = support > best ? bytes : *stride;
        best = td_max(best, support);
        tried = bytes;
    }
    return NULL;
}
