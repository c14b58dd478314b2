/*
 * Measures what a buffer's bytes say of its shape: where they end, what numbers they are, and which
 * rows line up. Only the search for the ends reads more than a bounded sample.
 */
#include "shapes.h"

#include "cleanup.h"
#include "findings/layout/chunks.h"
#include "findings/layout/flat.h"
#include "parallel.h"

#include <stdatomic.h>

enum {
    SCAN_BYTES = 4096,     /* are compared at a time in the search for an end */
    PIECE_BYTES = 1 << 19, /* are searched by one worker at a time */
    LEAST_SAMPLED = 4096,  /* bytes at the start of a pooled buffer that are taken for its own */
    POOL_ALIGNMENT = 512,  /* PyTorch's and CuPy's pools round each size up to this. */
    PLACES = 96,           /* at which two rows are compared */
    FEWEST_PLACES = 6,     /* that must not be blank */
    RUN = 12,              /* numbers that are compared at each place */
    PADDED_ROWS = 24,      /* whose padding is looked at */
    FEWEST_ROWS = 16,      /* for their likeness to count */
    FINGERPRINT_WORDS = 64,
    FEWEST_IMAGE_ROWS = 8,
    MOST_JUMPS = 4, /* between images, that are measured */
    LAST_PART = 8,  /* An end is near a shape's if it is in the last part of this many. */
};

/* These are the points for how a shape ends. */
enum {
    FILLS_MEMORY = 10,
    FILLS_ROUNDED_MEMORY = 7,
    FILLS_POOL = 3,
    LEAVES_MEMORY = -4,
    CHANGES_END_IN_LAST_TEXEL = 12,
    CHANGES_END_IN_LAST_ROW = 8,
    CHANGES_END_NEAR = 4,
    CHANGES_END_EARLY = -4,
    CHANGES_GO_ON = -16,
    DATA_ENDS_IN_LAST_TEXEL = 8,
    DATA_ENDS_IN_LAST_ROW = 5,
    DATA_ENDS_EARLY = -3,
    PADDING_IS_CLEAN = 3,
    PADDING_IS_CHANGED = -10,
};

/* Unrelated rows come out with a likeness of up to this. */
#define CHANCE_LIKENESS 0.15
/* Planes of one picture have at least this. */
#define PLANE_LIKENESS 0.3
/* The last row of an image differs from the next image's first this many times more than usual. */
#define JUMP 3.0

static const uint8_t zeros[SCAN_BYTES];

/* Returns whether some bytes differ from those in `other`, or from zeros if that is NULL. */
static bool differ(const uint8_t *bytes, const uint8_t *other, uint64_t at, uint64_t count)
{
    return memcmp(bytes + at, other ? other + at : zeros, td_min(count, SCAN_BYTES)) != 0;
}

/* The search for the last byte that differs. An unchanged buffer is read whole, so on all cores. */
struct end_search {
    const uint8_t *bytes, *other;
    uint64_t length;
    _Atomic uint64_t end;
};

/* The pieces are taken from the last to the first, and one below a known end is passed over. */
static void search_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct end_search *search = context;
    uint64_t end = search->length - index * PIECE_BYTES, start = end - td_min(end, PIECE_BYTES);
    if (search->end >= end)
        return;
    for (uint64_t step = SCAN_BYTES; step; step /= 8)
        while (end >= start + step && !differ(search->bytes, search->other, end - step, step))
            end -= step;
    uint64_t known = search->end;
    while (end > start && end > known && !atomic_compare_exchange_weak(&search->end, &known, end))
        continue;
}

static uint64_t end_of_difference(const uint8_t *bytes, const uint8_t *other, uint64_t length)
{
    struct end_search search = {.bytes = bytes, .other = other, .length = length};
    td_parallel_for(td_divide_up(length, PIECE_BYTES), search_piece, &search);
    return search.end;
}

static uint64_t start_of_difference(const uint8_t *bytes, const uint8_t *other, uint64_t end)
{
    uint64_t start = 0;
    while (start + SCAN_BYTES < end && !differ(bytes, other, start, SCAN_BYTES))
        start += SCAN_BYTES;
    return start;
}

static void study_changes(struct td_study *study, const uint8_t *now, const uint8_t *before)
{
    uint64_t end = end_of_difference(now, before, study->length);
    uint64_t start = start_of_difference(now, before, end);
    while (start < end && now[start] == before[start])
        start++;
    study->written_start = start;
    study->written_end = study->changed_end = end;
}

void td_study_ends(struct td_study *study)
{
    const struct td_buffer_facts *facts = study->facts;
    const struct td_touch *touch = &facts->touch;
    study->length = facts->now ? td_min(facts->length, study->limit) : 0;
    if (facts->now && facts->before)
        study_changes(study, facts->now, facts->before);
    if (study->changed_end)
        return;
    uint64_t end = end_of_difference(facts->now, NULL, study->length);
    study->data_end = study->length - end >= TD_WIDEST_NUMBER ? end : 0;
    /*
     * An observation also sees writes that change nothing, or that lie past the bytes at hand. They
     * are not counted for a buffer that is read, since they may be to its neighbour in a pool.
     */
    if (touch->written.last && !touch->read.last && !touch->is_unsure) {
        study->written_start = touch->written.first - facts->address;
        study->written_end = touch->written.last + 1 - facts->address;
    }
}

void td_study_numbers(struct td_study *study, const struct td_known_rows *rows)
{
    const struct td_buffer_facts *facts = study->facts;
    if ((study->has_seen_numbers && !rows) || !study->length)
        return;
    study->has_seen_numbers = !rows;
    uint64_t end = study->changed_end ? study->changed_end
                   : study->data_end  ? study->data_end
                                      : study->length;
    uint64_t start = study->changed_end ? study->written_start / SCAN_BYTES * SCAN_BYTES
                                        : start_of_difference(facts->now, NULL, end);
    /* What lies further on in a pool may be another buffer. */
    if (study->is_pool && !study->changed_end)
        end = td_min(end, start + td_max(study->clues->all_threads, LEAST_SAMPLED));
    struct td_rows sampled = {rows ? rows->pitch : end, rows ? rows->row_bytes : end, start, end,
                              0};
    struct td_format seen = td_guess_format(facts->now, sampled, study->element.type);
    study->seen_type = seen.type;
    study->seen_channels = seen.channels;
}

static int memory_points(const struct td_study *study, const struct td_buffer_shape *shape,
                         uint64_t reach)
{
    uint64_t padded = td_max(td_multiply(shape->strides.image, shape->depth), reach);
    uint64_t copied = study->facts->recorded.copied_bytes, limit = study->limit;
    if (copied != limit && (copied == reach || copied == padded))
        return FILLS_MEMORY;
    /* Some programs take pitched memory for a pool, and lay images of other pitches in it. */
    uint64_t pitch = study->facts->recorded.allocation.pitch;
    bool is_pool = study->is_pool || (pitch && shape->height > 1 && pitch != shape->strides.y);
    bool is_pools_end = is_pool && limit == study->facts->room;
    if (limit == reach || limit == padded)
        return is_pools_end ? FILLS_POOL : FILLS_MEMORY;
    if (!is_pools_end && limit % POOL_ALIGNMENT == 0 && limit - reach < POOL_ALIGNMENT &&
        reach > POOL_ALIGNMENT)
        return FILLS_ROUNDED_MEMORY;
    if (is_pool)
        return 0;
    /* Frames of video have some rows to spare. */
    return padded < limit - limit / LAST_PART ? LEAVES_MEMORY : 0;
}

int td_end_points(const struct td_study *study, const struct td_buffer_shape *shape)
{
    uint64_t reach = td_shape_reach(shape), texel = td_format_bytes(shape->format);
    uint64_t row = shape->height > 1 ? shape->width * texel : texel;
    uint64_t end = study->changed_end ? study->changed_end : study->data_end;
    int points = memory_points(study, shape, reach);
    if (study->changed_end)
        return points + (end > reach                       ? CHANGES_GO_ON
                         : reach - end < texel             ? CHANGES_END_IN_LAST_TEXEL
                         : reach - end < row               ? CHANGES_END_IN_LAST_ROW
                         : reach - end < reach / LAST_PART ? CHANGES_END_NEAR
                         : reach - end >= reach / 2        ? CHANGES_END_EARLY
                                                           : 0);
    if (!end || end > reach)
        return points;
    return points + (reach - end < texel        ? DATA_ENDS_IN_LAST_TEXEL
                     : reach - end < row        ? DATA_ENDS_IN_LAST_ROW
                     : reach - end >= reach / 2 ? DATA_ENDS_EARLY
                                                : 0);
}

/* Returns how many of a shape's rows, in all its images, lie wholly in the bytes at hand. */
static uint64_t rows_at_hand(const struct td_study *study, const struct td_buffer_shape *shape)
{
    uint64_t row = shape->width * shape->strides.x;
    if (study->length < row)
        return 0;
    return td_min(shape->height * shape->depth, (study->length - row) / shape->strides.y + 1);
}

int td_padding_points(const struct td_study *study, const struct td_buffer_shape *shape)
{
    const uint8_t *now = study->facts->now;
    const uint8_t *before = study->changed_end ? study->facts->before : NULL;
    uint64_t texel = shape->strides.x, row = shape->width * texel, pitch = shape->strides.y;
    uint64_t rows = rows_at_hand(study, shape);
    bool has_last_column = false;
    if (row >= pitch || rows < 2)
        return 0;
    for (uint64_t i = 0; i < PADDED_ROWS; i++) {
        uint64_t end = scattered(i, rows - 1) * pitch + row;
        if (differ(now, before, end, pitch - row))
            return before ? PADDING_IS_CHANGED : 0;
        has_last_column |= differ(now, before, end - texel, texel);
    }
    return has_last_column ? PADDING_IS_CLEAN : 0;
}

/* Returns how far apart two runs of numbers are. It may be NaN or infinite. */
static double run_distance(const struct td_study *study, uint32_t type, uint64_t first,
                           uint64_t second, uint64_t count)
{
    const uint8_t *bytes = study->facts->now;
    double a[RUN], b[RUN], sum = 0;
    td_to_doubles(type, bytes + first, count, a);
    td_to_doubles(type, bytes + second, count, b);
    for (uint64_t i = 0; i < count; i++)
        sum += fabs(a[i] - b[i]);
    return sum;
}

/* Does the same for their slopes, which planes share although their levels differ. */
static double slope_distance(const struct td_study *study, uint32_t type, uint64_t first,
                             uint64_t second, uint64_t count)
{
    const uint8_t *bytes = study->facts->now;
    double a[RUN], b[RUN], sum = 0;
    td_to_doubles(type, bytes + first, count, a);
    td_to_doubles(type, bytes + second, count, b);
    for (uint64_t i = 1; i < count; i++)
        sum += fabs(a[i] - a[i - 1] - b[i] + b[i - 1]);
    return sum;
}

/* Returns how many texels of a row make one run. */
static uint64_t run_texels(const struct td_buffer_shape *shape)
{
    return td_min(RUN / shape->format.channels, shape->width / 2);
}

double td_row_likeness(const struct td_study *study, const struct td_buffer_shape *shape)
{
    uint64_t rows = rows_at_hand(study, shape), texels = run_texels(shape);
    uint64_t columns = shape->width - texels + 1, count = texels * shape->format.channels;
    const struct td_strides *strides = &shape->strides;
    double sum = 0, places = 0;
    for (uint64_t i = 0; rows >= FEWEST_ROWS && i < PLACES; i++) {
        /* The chance is that of a run in the next row which lies a quarter to a half of it aside.
         */
        uint64_t x = scattered(i + 1, columns), row = i * (rows - 1) / PLACES * strides->y;
        uint64_t aside = (x + columns / 4 + scattered(i * i, columns / 4 + 1)) % columns;
        uint64_t here = row + x * strides->x;
        double below = run_distance(study, shape->format.type, here, here + strides->y, count);
        double chance = run_distance(study, shape->format.type, here,
                                     row + strides->y + aside * strides->x, count);
        if (below + chance > 0 && isfinite(below + chance)) {
            sum += (chance - below) / (chance + below);
            places++;
        }
    }
    return places >= FEWEST_PLACES && sum > CHANCE_LIKENESS * places ? sum / places : 0;
}

/* Returns how much a row differs from the one before it. */
static double row_step(const struct td_study *study, const struct td_buffer_shape *shape,
                       uint64_t row)
{
    uint64_t texels = run_texels(shape), pitch = shape->strides.y;
    double sum = 0;
    for (uint64_t i = 0; i < PADDED_ROWS; i++) {
        uint64_t at = row * pitch + scattered(i, shape->width - texels + 1) * shape->strides.x;
        sum += run_distance(study, shape->format.type, at - pitch, at,
                            texels * shape->format.channels);
    }
    return sum;
}

static bool jumps_between(const struct td_study *study, const struct td_buffer_shape *shape,
                          uint64_t images)
{
    for (uint64_t i = 1; i < td_min(images, MOST_JUMPS + 1); i++) {
        uint64_t row = i * (shape->height / images);
        double usual = fmax(row_step(study, shape, row - 1), row_step(study, shape, row + 1));
        if (!(row_step(study, shape, row) > JUMP * usual))
            return false;
    }
    return true;
}

/* The planes of a colour picture are more like each other than like the same moved up a little. */
static bool has_colour_planes(const struct td_study *study, const struct td_buffer_shape *shape)
{
    uint64_t rows = shape->height / TD_COLOUR_PLANES, pitch = shape->strides.y;
    uint64_t texels = run_texels(shape), aside = rows / TD_SHORTEST_SIDE * pitch;
    double sum = 0, places = 0;
    for (uint64_t i = 0; i < PLACES; i++) {
        uint64_t here = i * 2 * rows / PLACES * pitch +
                        scattered(i, shape->width - texels + 1) * shape->strides.x;
        uint64_t there = here + rows * pitch;
        double next = slope_distance(study, shape->format.type, here, there, texels);
        double chance = slope_distance(study, shape->format.type, here, there - aside, texels);
        if (next + chance > 0 && isfinite(next + chance)) {
            sum += (chance - next) / (chance + next);
            places++;
        }
    }
    return places >= FEWEST_PLACES && sum > PLANE_LIKENESS * places;
}

uint64_t td_count_images(const struct td_study *study, const struct td_buffer_shape *shape)
{
    if (rows_at_hand(study, shape) < shape->height)
        return 1;
    if (shape->format.channels == 1 && shape->height % TD_COLOUR_PLANES == 0 &&
        has_colour_planes(study, shape))
        return TD_COLOUR_PLANES;
    /* A picture may have edges of its own, but hardly at such steps down a tall one. */
    uint64_t fewest_rows = td_max(FEWEST_IMAGE_ROWS, shape->width / TD_SHORTEST_SIDE);
    for (uint64_t images = shape->height / fewest_rows; images > 1; images--)
        if (shape->height % images == 0 && shape->height > shape->width &&
            jumps_between(study, shape, images))
            return images;
    return 1;
}

uint64_t td_fingerprint(const void *bytes, uint64_t size)
{
    uint64_t hash = 0, first = 0, word;
    bool is_varied = false;
    for (uint64_t i = 0; size >= sizeof word && i < FINGERPRINT_WORDS; i++) {
        memcpy(&word, (const uint8_t *)bytes + scattered(i, size / sizeof word) * sizeof word,
               sizeof word);
        first = i ? first : word;
        is_varied |= word != first;
        hash = td_mix(hash, word);
    }
    return is_varied ? hash : 0;
}
