/*
 * Finds the true distance between rows. A search over a small sample proposes the lag at which
 * numbers are most alike. Diagonal gradients and checkerboards have such a lag too, so a second
 * sample must then confirm it. Everything here counts numbers, not bytes.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "sample.h"

#include <math.h>

enum {
    MIN_WIDTH = 8,
    MIN_ROWS = 8,
    MAX_ROW = 1 << 16,
    ALLOCATION_PITCH = 512, /* bytes: what cudaMallocPitch rounds a row up to */
    MIN_PITCH = 32,         /* bytes: what a texture's pitch is a multiple of */
    PROBE = 16,
    PROBES = 96,
    SEARCH_BYTES = 512 << 10,
    TRIAL_BYTES = 2 << 20,
    TRIAL_ROWS = 4, /* compared in each window, each with the row as many further down */
    NEAR_TEXELS = 4,
};

struct geometry {
    uint64_t size; /* bytes in a number */
    uint64_t texel;
    uint64_t row;
    uint64_t pitch;
    uint64_t step; /* between the lags worth trying: rows of aligned texels start on one */
};

struct proposal {
    uint64_t lag;   /* the best, or 0 */
    double typical; /* the mean distance over all lags */
};

static uint64_t windows_within(uint64_t budget, uint64_t window_bytes, uint64_t most)
{
    return td_max(td_min(budget / window_bytes, most), 3);
}

/* Adds the distance from one probe to each of `count` places that lie `step` apart. */
static void add_probe(const uint8_t *probe, const uint8_t *places, uint64_t step, uint64_t count,
                      uint32_t *distances)
{
    for (uint64_t i = 0; i < count; i++)
        distances[i] += td_shade_distance(probe, places + i * step, PROBE);
}

static struct td_error *propose(struct td_memory *memory, const struct td_rows *rows,
                                const struct geometry *shape, struct proposal *proposal)
{
    uint64_t step = shape->step;
    uint64_t first = shape->row / 2 / step * step;
    uint64_t last = td_max(2 * shape->pitch, shape->pitch + ALLOCATION_PITCH / shape->size);
    last = td_min(last, shape->pitch * (rows->used - 3));
    uint64_t length = shape->row + last + PROBE;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(SEARCH_BYTES, length * shape->size, 12),
                          length, shape->pitch, &sample));
    if (!sample.windows)
        return NULL;

    uint64_t count = (last - first) / step + 1;
    TD_AUTO_FREE uint32_t *distances = calloc(count, sizeof *distances);
    if (!distances)
        return td_error_no_memory();
    uint64_t room = shape->row - td_min(shape->row, PROBE);
    for (uint64_t i = 0; i < PROBES; i++) {
        const uint8_t *probe =
            sample.shades + i % sample.windows * length + room * i / (PROBES - 1);
        add_probe(probe, probe + first, step, count, distances);
    }

    uint64_t best = 0;
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        total += distances[i];
        best = distances[i] < distances[best] ? i : best;
    }
    proposal->typical = (double)total / (double)(count * PROBES * PROBE);
    uint32_t at_pitch = distances[(shape->pitch - first) / step];
    if (1.1 * distances[best] < at_pitch)
        proposal->lag = first + best * step;
    return NULL;
}

/* Mean distances, with the rows taken to lie `stride` apart. */
struct trial {
    uint64_t stride;
    double next_row;
    double far_row;
    double aside;      /* to the next row, some way to the left or right */
    double at_pitch;   /* to the next row, as the description has it */
    double next_pixel; /* along a row */
    double seam;       /* across the end of a row */
    double repeats;    /* the share of the detail that the next row repeats exactly */
    bool padded;       /* nothing lies between the end of one row and the start of the next */
};

static double share_repeated(const struct td_sample *sample, struct td_runs rows, uint64_t pixel)
{
    uint64_t detailed = 0;
    uint64_t repeated = 0;
    uint64_t busy_rows = 0;
    uint32_t length = td_min(PROBE, rows.length / 2);
    for (uint64_t row = 0; row < sample->windows * rows.count; row++) {
        const uint8_t *start =
            sample->shades + row / rows.count * sample->length + row % rows.count * rows.step;
        busy_rows += memcmp(start, start + pixel, rows.length - pixel) != 0;
        for (const uint8_t *at = start; at + length + pixel <= start + rows.length; at += length)
            if (memcmp(at, at + pixel, length) != 0) {
                detailed++;
                repeated += memcmp(at, at + rows.step, length) == 0;
            }
    }
    /* A few edges on a flat ground prove as little as repeats do. */
    bool scarce = 8 * detailed * length <= busy_rows * rows.length;
    return scarce ? 1 : (double)repeated / (double)detailed;
}

/* The numbers in a pixel: one channel may hold three or four interleaved. */
static uint64_t pixel_length(const struct td_sample *sample, struct td_runs rows, uint64_t texel)
{
    uint64_t best = texel;
    for (uint64_t pixel = 3; texel == 1 && pixel <= 4; pixel++)
        if (td_sample_distance(sample, rows, pixel) < td_sample_distance(sample, rows, best))
            best = pixel;
    return best;
}

/* Every distance is 0 if the rows are too few. */
static struct td_error *try_stride(struct td_memory *memory, const struct td_rows *rows,
                                   const struct geometry *shape, uint64_t stride,
                                   struct trial *trial)
{
    uint64_t length = stride * TRIAL_ROWS + td_max(stride * TRIAL_ROWS, shape->pitch);
    *trial = (struct trial){.stride = stride};
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(TRIAL_BYTES, length * shape->size, 8),
                          length, stride, &sample));
    uint64_t row = td_min(shape->row, stride);
    if (!sample.windows || row < 2 * td_max(shape->texel, 4))
        return NULL;
    struct td_runs texels = {0, row, stride, TRIAL_ROWS};
    uint64_t pixel = pixel_length(&sample, texels, shape->texel);
    uint64_t step = td_divide_up(row / pixel, 8) * pixel;
    trial->next_row = td_sample_distance(&sample, texels, stride);
    trial->far_row = td_sample_distance(&sample, texels, TRIAL_ROWS * stride);
    trial->aside = fmin(td_sample_distance(&sample, texels, stride - step),
                        td_sample_distance(&sample, texels, stride + step));
    trial->at_pitch = td_sample_distance(&sample, texels, shape->pitch);
    trial->repeats = share_repeated(&sample, texels, pixel);
    texels.length -= pixel;
    trial->next_pixel = td_sample_distance(&sample, texels, pixel);
    /* A stride that is not the description's may belong to longer rows, too. */
    struct td_runs ends = {row - pixel, pixel, stride, 2 * TRIAL_ROWS - 1};
    trial->seam = td_sample_distance(&sample, ends, pixel);
    ends.start = stride - pixel;
    if (stride != shape->pitch)
        trial->seam = fmax(trial->seam, td_sample_distance(&sample, ends, pixel));
    struct td_runs padding = {row, stride - row - 1, stride, TRIAL_ROWS};
    trial->padded = stride >= row + 8 && td_sample_distance(&sample, padding, 1) == 0;
    return NULL;
}

/* The memory itself shows the stride: the data ends early to match, or is padded to it. */
static bool memory_agrees(const struct td_rows *rows, const struct geometry *shape,
                          const struct trial *trial)
{
    double margin = trial->padded || trial->stride == shape->row ? 1.1 : 2;
    if (margin * trial->next_row >= trial->at_pitch || trial->next_pixel == 0)
        return false;
    if (trial->stride > shape->pitch)
        return trial->padded && trial->stride * shape->size % MIN_PITCH == 0;
    return rows->used < rows->count &&
           rows->used == td_divide_up(trial->stride * rows->count, shape->pitch);
}

/* The contents show the stride: there they are a picture, whose edge is not where it should be. */
static bool picture_agrees(const struct geometry *shape, const struct trial *trial,
                           const struct trial *described, double typical)
{
    uint64_t stride = trial->stride;
    uint64_t whole_rows = (stride + shape->pitch / 2) / shape->pitch * shape->pitch;
    uint64_t shift = td_max(stride, whole_rows) - td_min(stride, whole_rows);
    bool near = shift <= NEAR_TEXELS * shape->texel && shift % shape->texel == 0;
    bool pattern = trial->repeats > 0.35 || trial->far_row <= 1.25 * trial->next_row;
    bool mosaic = near && whole_rows > shape->pitch;
    bool valley = 1.5 * trial->next_row < fmin(typical, trial->aside);
    bool edge_stays = described->seam > 3 * described->next_pixel &&
                      (near || 1.5 * described->seam > trial->seam);
    if (pattern || mosaic || !valley || edge_stays)
        return false;
    if (trial->seam > 3 * fmax(described->seam, trial->next_pixel))
        return trial->next_row < trial->at_pitch;
    /* Unless the edge moves with it, a small shift may be a slant in the picture. */
    return 2 * trial->next_row < trial->at_pitch && !near;
}

/* The search is coarse: let the neighbours of its result compete on more data. */
static struct td_error *refine(struct td_memory *memory, const struct td_rows *rows,
                               const struct geometry *shape, uint64_t *lag)
{
    uint64_t reach = td_min(2 * shape->texel, *lag / 2 / shape->step * shape->step);
    uint64_t longest = td_max(*lag + reach, shape->pitch);
    uint64_t length = 2 * shape->pitch + longest;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(SEARCH_BYTES, length * shape->size, 24),
                          length, shape->pitch, &sample));
    if (!sample.windows)
        return NULL;
    struct td_runs texels = {0, shape->row, shape->pitch, 2};
    double best = td_sample_distance(&sample, texels, shape->pitch) / 1.05;
    uint64_t centre = *lag;
    *lag = 0;
    for (uint64_t other = centre - reach; other <= centre + reach; other += shape->step) {
        double distance = td_sample_distance(&sample, texels, other);
        if (distance < best) {
            best = distance;
            *lag = other;
        }
    }
    return NULL;
}

static struct td_error *confirm(struct td_memory *memory, const struct td_rows *rows,
                                const struct geometry *shape, const struct proposal *proposal,
                                uint64_t *lag)
{
    struct trial described;
    struct trial proposed;
    TD_TRY(try_stride(memory, rows, shape, shape->pitch, &described));
    TD_TRY(try_stride(memory, rows, shape, proposal->lag, &proposed));
    if (memory_agrees(rows, shape, &proposed) ||
        picture_agrees(shape, &proposed, &described, proposal->typical))
        *lag = proposal->lag;

    /* The best lag may be one of many, or a little off: the usual mistakes get their own trial. */
    uint64_t unit = ALLOCATION_PITCH / shape->size;
    uint64_t usual[] = {shape->row, td_divide_up(shape->row, unit) * unit};
    for (size_t i = 0; i < TD_COUNT(usual); i++) {
        if (usual[i] == shape->pitch || usual[i] == proposal->lag)
            continue;
        struct trial trial;
        TD_TRY(try_stride(memory, rows, shape, usual[i], &trial));
        bool as_good = trial.next_row <= 1.25 * proposed.next_row;
        if (memory_agrees(rows, shape, &trial) ||
            (as_good && picture_agrees(shape, &trial, &described, proposal->typical)))
            *lag = usual[i];
    }
    return NULL;
}

struct td_error *td_stride_find(struct td_memory *memory, const struct td_rows *rows,
                                uint64_t *stride)
{
    uint64_t size = td_type_info(rows->format.type)->bytes;
    uint64_t texel = rows->format.channels;
    bool aligned = texel != 3 && rows->pitch % (texel * size) == 0;
    struct geometry shape = {size, texel, rows->width * texel, rows->pitch / size,
                             aligned ? texel : 1};
    *stride = 0;
    if (rows->width < MIN_WIDTH || rows->count < MIN_ROWS || rows->used < 4 ||
        shape.pitch > MAX_ROW || shape.pitch < shape.row || rows->pitch % size ||
        !(rows->low < rows->high))
        return NULL;

    struct proposal proposal = {0};
    TD_TRY(propose(memory, rows, &shape, &proposal));
    if (!proposal.lag)
        return NULL;
    TD_TRY(refine(memory, rows, &shape, &proposal.lag));
    if (!proposal.lag)
        return NULL;

    uint64_t lag = 0;
    TD_TRY(confirm(memory, rows, &shape, &proposal, &lag));
    *stride = lag * size;
    return NULL;
}
