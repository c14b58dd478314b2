/*
 * Finds the true distance between rows. A search over a small sample proposes the lag at which
 * numbers are most alike. Diagonal gradients and checkerboards have such a lag too, so a second
 * sample must then confirm it. Everything here counts numbers, not bytes.
 */
#include "arithmetic.h"
#include "cleanup.h"
#include "sample.h"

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
};

struct proposal {
    uint64_t lag;   /* the best, or 0 */
    double typical; /* the mean distance over all lags */
};

static uint64_t windows_within(uint64_t budget, uint64_t window_bytes, uint64_t most)
{
    return td_max(td_min(budget / window_bytes, most), 3);
}

/* Adds the distance from one probe to what lies each of `count` lags, from `first`, further on. */
static void add_probe(const uint8_t *probe, uint64_t first, uint64_t count, uint32_t *distances)
{
    for (uint64_t i = 0; i < count; i++)
        distances[i] += td_shade_distance(probe, probe + first + i, PROBE);
}

static struct td_error *propose(struct td_memory *memory, const struct td_rows *rows,
                                const struct geometry *shape, struct proposal *proposal)
{
    uint64_t first = shape->row / 2;
    uint64_t last = td_max(2 * shape->pitch, shape->pitch + ALLOCATION_PITCH / shape->size);
    last = td_min(last, shape->pitch * (rows->used - 3));
    uint64_t length = shape->row + last + PROBE;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(SEARCH_BYTES, length * shape->size, 12),
                          length, shape->pitch, &sample));
    if (!sample.windows)
        return NULL;

    uint64_t count = last - first + 1;
    TD_AUTO_FREE uint32_t *distances = calloc(count, sizeof *distances);
    if (!distances)
        return td_error_no_memory();
    uint64_t room = shape->row - td_min(shape->row, PROBE);
    for (uint64_t i = 0; i < PROBES; i++)
        add_probe(sample.shades + i % sample.windows * length + room * i / (PROBES - 1), first,
                  count, distances);

    uint64_t best = 0;
    uint64_t total = 0;
    for (uint64_t i = 0; i < count; i++) {
        total += distances[i];
        best = distances[i] < distances[best] ? i : best;
    }
    proposal->typical = (double)total / (double)(count * PROBES * PROBE);
    if (distances[best] < distances[shape->pitch - first])
        proposal->lag = first + best;
    return NULL;
}

/* Mean distances, with the rows taken to lie `stride` apart. */
struct trial {
    double next_row;
    double far_row;
    double at_pitch;   /* to the next row, as the description has it */
    double next_texel; /* along a row */
    double seam;       /* across the start of a row */
    bool padded;       /* nothing lies between the end of one row and the start of the next */
};

static bool padding_is_blank(const struct td_sample *sample, uint64_t row, uint64_t stride)
{
    if (stride < row + 8)
        return false;
    struct td_runs padding = {row, stride - row - 1, stride, TRIAL_ROWS};
    return td_sample_distance(sample, padding, 1) == 0;
}

/* Leaves the trial alone if the rows are too few. */
static struct td_error *try_stride(struct td_memory *memory, const struct td_rows *rows,
                                   const struct geometry *shape, uint64_t stride,
                                   struct trial *trial)
{
    uint64_t length = 2 * stride * TRIAL_ROWS;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(TRIAL_BYTES, length * shape->size, 8),
                          td_max(length, stride * TRIAL_ROWS + shape->pitch), stride, &sample));
    if (!sample.windows)
        return NULL;
    struct td_runs texels = {0, td_min(shape->row, stride), stride, TRIAL_ROWS};
    struct td_runs ends = {stride - shape->texel, shape->texel, stride, 2 * TRIAL_ROWS - 1};
    trial->next_row = td_sample_distance(&sample, texels, stride);
    trial->far_row = td_sample_distance(&sample, texels, TRIAL_ROWS * stride);
    trial->at_pitch = td_sample_distance(&sample, texels, shape->pitch);
    trial->seam = td_sample_distance(&sample, ends, shape->texel);
    texels.length -= shape->texel;
    trial->next_texel = td_sample_distance(&sample, texels, shape->texel);
    trial->padded = padding_is_blank(&sample, shape->row, stride);
    return NULL;
}

/* The memory itself shows the stride: the data ends early to match, or is padded to it. */
static bool memory_agrees(const struct td_rows *rows, const struct geometry *shape, uint64_t stride,
                          const struct trial *trial)
{
    if (stride > shape->pitch)
        return trial->padded && stride * shape->size % MIN_PITCH == 0;
    return rows->used < rows->count &&
           rows->used == td_divide_up(stride * rows->count, shape->pitch);
}

static bool confirmed(const struct td_rows *rows, const struct geometry *shape, uint64_t stride,
                      const struct trial *trial, const struct trial *described, double typical)
{
    bool far_better = 2 * trial->next_row < trial->at_pitch;
    if (far_better && memory_agrees(rows, shape, stride, trial))
        return true;
    /* Rows that all repeat one another are a pattern, and alternating ones a mosaic. */
    if (trial->far_row <= 1.25 * trial->next_row || stride % shape->pitch == 0 ||
        2 * trial->next_row > typical)
        return false;
    if (trial->seam > 3 * described->seam && trial->seam > 3 * trial->next_texel)
        return trial->next_row < trial->at_pitch;
    /* Without the picture's edge as a witness, a small shift may be a slant in the picture. */
    uint64_t shift = td_max(stride, shape->pitch) - td_min(stride, shape->pitch);
    return far_better && (shift > NEAR_TEXELS * shape->texel || shift % shape->texel);
}

/* The search is coarse: let its neighbours, and the row length itself, compete on more data. */
static struct td_error *refine(struct td_memory *memory, const struct td_rows *rows,
                               const struct geometry *shape, uint64_t *lag)
{
    uint64_t reach = td_min(2 * shape->texel, *lag / 2);
    uint64_t longest = td_max(*lag + reach, shape->pitch);
    uint64_t length = 2 * shape->pitch + longest;
    TD_CLEANUP(td_sample_free) struct td_sample sample;
    TD_TRY(td_sample_read(memory, rows, windows_within(SEARCH_BYTES, length * shape->size, 24),
                          length, shape->pitch, &sample));
    if (!sample.windows)
        return NULL;
    struct td_runs texels = {0, shape->row, shape->pitch, 2};
    double best = td_sample_distance(&sample, texels, shape->pitch);
    uint64_t centre = *lag;
    *lag = 0;
    for (uint64_t other = centre - reach; other <= centre + reach; other++) {
        double distance = td_sample_distance(&sample, texels, other);
        if (distance < best) {
            best = distance;
            *lag = other;
        }
    }
    return NULL;
}

struct td_error *td_stride_find(struct td_memory *memory, const struct td_rows *rows,
                                uint64_t *stride)
{
    uint64_t size = td_type_info(rows->format.type)->bytes;
    struct geometry shape = {size, rows->format.channels,
                             (uint64_t)rows->width * rows->format.channels, rows->pitch / size};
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

    struct trial described = {0};
    TD_TRY(try_stride(memory, rows, &shape, shape.pitch, &described));
    /* Where rows repeat, the best lag is one of many: the usual mistakes get their own trial. */
    uint64_t allocated = td_divide_up(shape.row * size, ALLOCATION_PITCH) * ALLOCATION_PITCH / size;
    uint64_t candidates[] = {shape.row, allocated, proposal.lag};
    for (size_t i = 0; i < TD_COUNT(candidates) && !*stride; i++) {
        struct trial trial = {0};
        uint64_t lag = candidates[i];
        if (lag == shape.pitch)
            continue;
        TD_TRY(try_stride(memory, rows, &shape, lag, &trial));
        if ((lag == proposal.lag || memory_agrees(rows, &shape, lag, &trial)) &&
            confirmed(rows, &shape, lag, &trial, &described, proposal.typical))
            *stride = lag * size;
    }
    return NULL;
}
