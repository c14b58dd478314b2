/* td_compare reads both sides band by band, and counts and locates the mismatches. */
#include "arithmetic.h"
#include "bands.h"
#include "cleanup.h"
#include "pair.h"

#include <math.h>

enum {
    /* The least width of a column, in texels, when the comparison goes by columns. It is tuning. */
    COLUMN_SIDE = 128
};

struct progress {
    struct td_pair pair;
    struct td_difference *result;
    double worst_error;
};

static bool comes_before(const struct td_position *a, const struct td_position *b)
{
    const uint32_t first[] = {a->layer, a->face, a->z, a->y, a->x};
    const uint32_t second[] = {b->layer, b->face, b->z, b->y, b->x};
    for (size_t i = 0; i < TD_COUNT(first); i++)
        if (first[i] != second[i])
            return first[i] < second[i];
    return false;
}

static struct td_position corner(struct td_position a, struct td_position b,
                                 uint64_t (*pick)(uint64_t, uint64_t))
{
    return (struct td_position){pick(a.x, b.x), pick(a.y, b.y), pick(a.z, b.z),
                                pick(a.layer, b.layer), pick(a.face, b.face)};
}

static struct td_texel texel_at(const struct td_numbers *numbers, size_t index, size_t channels)
{
    struct td_texel texel = {0};
    memcpy(texel.value, numbers->value + index * channels, channels * sizeof *texel.value);
    memcpy(texel.rest, numbers->rest + index * channels, channels * sizeof *texel.rest);
    return texel;
}

static struct td_mismatch mismatch_at(const struct progress *progress,
                                      const struct td_paired_run *run, size_t index,
                                      struct td_position start)
{
    size_t channels = td_compared_channels(progress->pair.comparison);
    start.x += index;
    return (struct td_mismatch){start, texel_at(&run->actual, index, channels),
                                texel_at(&run->expected, index, channels)};
}

/* Adds a run's mismatches to the result. The run lies in one row, and begins at `start`. */
static void add_run(struct progress *progress, const struct td_paired_run *run, size_t count,
                    struct td_position start)
{
    struct td_difference *result = progress->result;
    size_t mismatches = 0;
    size_t first = count;
    size_t last = 0;
    size_t worst = 0;
    for (size_t i = 0; i < count; i++) {
        double error = run->error[i];
        if (error > result->max_error)
            result->max_error = error;
        if (!run->mismatch[i])
            continue;
        if (error > result->max_finite_error && isfinite(error))
            result->max_finite_error = error;
        worst = !mismatches++ || error > run->error[worst] ? i : worst;
        first = td_min(first, i);
        last = i;
    }
    if (!mismatches)
        return;

    struct td_mismatch earliest = mismatch_at(progress, run, first, start);
    struct td_mismatch largest = mismatch_at(progress, run, worst, start);
    if (!result->mismatches)
        result->low = result->high = earliest.at;
    if (!result->mismatches || comes_before(&earliest.at, &result->first.at))
        result->first = earliest;
    if (run->error[worst] > progress->worst_error ||
        (run->error[worst] == progress->worst_error &&
         comes_before(&largest.at, &result->worst.at))) {
        result->worst = largest;
        progress->worst_error = run->error[worst];
    }
    start.x += last;
    result->low = corner(result->low, earliest.at, td_min);
    result->high = corner(result->high, start, td_max);
    result->mismatches += mismatches;
}

static void add_band(struct progress *progress, const struct td_band *band)
{
    const struct td_box *box = &band->box;
    struct td_paired_run run;
    uint64_t rows = (uint64_t)box->height * box->depth;
    for (uint64_t row = 0; row < rows; row++)
        for (uint32_t x = 0; x < box->width; x += TD_RUN_TEXELS) {
            size_t count = td_min(TD_RUN_TEXELS, box->width - x);
            if (td_pair_measure(&progress->pair, row * box->width + x, count, &run))
                add_run(progress, &run, count,
                        (struct td_position){box->x + x, box->y + row % box->height,
                                             box->z + row / box->height, band->plane.layer,
                                             band->plane.face});
        }
    for (uint64_t i = 0; progress->pair.holes && i < rows * box->width; i++)
        progress->result->holes += progress->pair.holes[i];
    progress->result->visited += rows * box->width;
}

static struct td_error *add_part(struct progress *progress, const struct td_part *part,
                                 uint64_t texels)
{
    const struct td_comparison *comparison = progress->pair.comparison;
    /* With a format of one byte, the limit counts texels, which suits both sides. */
    struct td_bands bands = td_bands_begin((struct td_format){TD_TYPE_UINT8, 1}, part, texels);
    for (struct td_band band; td_bands_next(&bands, &band);) {
        if (comparison->stop_early && progress->result->mismatches)
            break;
        TD_TRY(
            td_work_progress(progress->result->visited, td_part_texels(&comparison->actual_part)));
        TD_TRY(td_pair_read(&progress->pair, &band.plane, &band.box));
        add_band(progress, &band);
    }
    return NULL;
}

static void free_progress(struct progress *progress)
{
    td_pair_free(&progress->pair);
}

struct td_error *td_compare(const struct td_comparison *comparison,
                            struct td_difference *difference)
{
    const struct td_box *whole = &comparison->actual_part.box;
    uint64_t widest = td_max(td_format_bytes(comparison->actual->layout.format),
                             td_format_bytes(comparison->expected->layout.format));
    uint64_t texels = td_min(TD_BAND_BYTES / widest, td_part_texels(&comparison->actual_part));
    *difference = (struct td_difference){0};
    TD_CLEANUP(free_progress) struct progress progress = {.result = difference};
    TD_TRY(td_pair_init(&progress.pair, comparison, td_max(texels, 1)));

    uint64_t width = whole->width, height = whole->height;
    if (comparison->by_columns && whole->depth > 1)
        width = height = COLUMN_SIDE;
    else if (comparison->by_columns)
        width = td_max(texels / td_max(height, 1), COLUMN_SIDE);
    struct td_part column = comparison->actual_part;
    for (uint64_t y = 0; y < whole->height; y += height)
        for (uint64_t x = 0; x < whole->width; x += width) {
            column.box.x = whole->x + x;
            column.box.y = whole->y + y;
            column.box.width = td_min(width, whole->width - x);
            column.box.height = td_min(height, whole->height - y);
            TD_TRY(add_part(&progress, &column, texels));
        }
    return NULL;
}
