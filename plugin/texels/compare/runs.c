/* This file compares a trace's files with bytes in memory, and with the files of another run. */
#include "td_runs.h"

#include "arithmetic.h"
#include "buffers.h"
#include "file.h"
#include "parallel.h"
#include "td_files.h"

#include <fcntl.h>
#include <isa-l/crc64.h>
#include <math.h>
#include <stdatomic.h>

/* Files are read in pieces of about this size, which stay in the processor's cache. */
#define PIECE_BYTES ((uint64_t)256 << 10)

/* The numbers of an .npy file, and the piece of them that has been read last. */
struct numbers {
    struct td_memory *file;
    struct td_npy npy;
    struct td_buffer piece;
    uint64_t piece_bytes;
};

static void close_numbers(struct numbers *numbers)
{
    td_memory_destroy(numbers->file);
    td_buffer_release(&numbers->piece);
}

/* Without a path, there are no numbers. */
static struct td_error *open_numbers(const char *path, struct numbers *numbers)
{
    if (!path)
        return NULL;
    TD_TRY(td_npy_describe(path, &numbers->npy));
    TD_TRY(td_buffer_acquire(PIECE_BYTES, &numbers->piece));
    return td_memory_over_file(path, &numbers->file);
}

static struct td_error *read_piece(struct numbers *numbers, uint64_t start, uint64_t most)
{
    uint64_t total = numbers->npy.bytes, size = start < total ? td_min(total - start, most) : 0;
    numbers->piece_bytes = size;
    return size ? td_memory_read(numbers->file, numbers->npy.offset + start, size, size, 1,
                                 numbers->piece.bytes)
                : NULL;
}

/* Some bytes whose pieces the workers sum up. */
struct summing {
    const uint8_t *bytes;
    uint64_t size;
    _Atomic uint64_t checksum;
};

/* Each piece's checksum starts from its index, so their sum depends on their order. */
static void sum_piece(void *context, size_t index, unsigned worker)
{
    (void)worker;
    struct summing *summing = context;
    uint64_t start = index * PIECE_BYTES, size = td_min(PIECE_BYTES, summing->size - start);
    summing->checksum += crc64_ecma_refl(index, summing->bytes + start, size);
}

uint64_t td_checksum(const void *bytes, uint64_t size)
{
    struct summing summing = {.bytes = bytes, .size = size};
    td_parallel_for(td_divide_up(size, PIECE_BYTES), sum_piece, &summing);
    return summing.checksum;
}

/* Some bytes whose pieces the workers compare with those at an offset in a file. */
struct matching {
    const uint8_t *bytes;
    uint64_t size;
    int file;
    uint64_t offset;
    uint8_t *pieces; /* Each worker reads into a piece of its own. */
    atomic_bool differs;
};

/* A piece that cannot be read counts as different, so that the caller writes a new file. */
static void match_piece(void *context, size_t index, unsigned worker)
{
    struct matching *matching = context;
    uint64_t start = index * PIECE_BYTES, size = td_min(PIECE_BYTES, matching->size - start);
    uint8_t *piece = matching->pieces + worker * PIECE_BYTES;
    if (!matching->differs && (!td_read_at(matching->file, matching->offset + start, piece, size) ||
                               memcmp(piece, matching->bytes + start, size) != 0))
        matching->differs = true;
}

struct td_error *td_npy_holds(const char *path, const void *bytes, uint64_t size, bool *holds)
{
    struct td_npy npy;
    TD_AUTO_RELEASE struct td_buffer pieces = {0};
    TD_TRY(td_npy_describe(path, &npy));
    TD_TRY(td_buffer_acquire(td_worker_count() * PIECE_BYTES, &pieces));
    TD_AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    struct matching matching = {.bytes = bytes,
                                .size = size,
                                .file = file,
                                .offset = npy.offset,
                                .pieces = pieces.bytes,
                                .differs = npy.bytes != size};
    td_parallel_for(td_divide_up(size, PIECE_BYTES), match_piece, &matching);
    *holds = !matching.differs;
    return NULL;
}

struct side {
    struct numbers before, after;
};

static void close_side(struct side *side)
{
    close_numbers(&side->before);
    close_numbers(&side->after);
}

static struct td_error *open_side(const struct td_run_files *run, struct side *side)
{
    TD_TRY(open_numbers(run->before, &side->before));
    return open_numbers(run->after, &side->after);
}

static struct td_error *read_side(struct side *side, uint64_t start, uint64_t most)
{
    TD_TRY(read_piece(&side->before, start, most));
    return read_piece(&side->after, start, most);
}

/* Returns some bytes of the present piece, or NULL if the file has ended before them. */
static const uint8_t *bytes_at(const struct numbers *numbers, uint64_t offset, uint64_t size)
{
    return offset + size <= numbers->piece_bytes ? numbers->piece.bytes + offset : NULL;
}

static bool has_changed(const struct side *side, uint64_t offset, uint64_t size)
{
    const uint8_t *before = bytes_at(&side->before, offset, size);
    const uint8_t *after = bytes_at(&side->after, offset, size);
    return after && (!before || memcmp(before, after, size) != 0);
}

static bool is_in_address(const struct side *side, uint64_t offset)
{
    uint64_t word = 0;
    const uint8_t *bytes = bytes_at(&side->after, offset - offset % sizeof word, sizeof word);
    if (bytes)
        memcpy(&word, bytes, sizeof word);
    return td_seems_an_address(word);
}

/* Returns how far apart two numbers are whose bits differ, or 0 if that is within the tolerance. */
static double error_of(const struct td_runs *runs, const uint8_t *actual, const uint8_t *expected)
{
    double value, wanted;
    td_to_doubles(runs->format.type, actual, 1, &value);
    td_to_doubles(runs->format.type, expected, 1, &wanted);
    if (!isfinite(value) || !isfinite(wanted))
        return isnan(value) && isnan(wanted) ? 0 : INFINITY;
    /* Two 64-bit integers may round to the same double. */
    bool is_integer = td_type_info(runs->format.type)->number != TD_NUMBER_FLOAT;
    double error = fmax(fabs(value - wanted), is_integer);
    return error > runs->tolerance + runs->relative * fabs(wanted) ? error : 0;
}

/* How the two runs' channels of one texel differ. */
struct texel_difference {
    /* This is the largest among the channels that the launch has changed in either run. */
    double error;
    bool in_unchanged;
    bool in_address;
    bool is_beyond;
};

static struct texel_difference compare_texel(const struct td_runs *runs, const struct side *actual,
                                             const struct side *expected, uint64_t offset)
{
    uint64_t size = td_type_info(runs->format.type)->bytes;
    struct texel_difference found = {0};
    for (uint32_t channel = 0; channel < runs->format.channels; channel++, offset += size) {
        const uint8_t *one = bytes_at(&actual->after, offset, size);
        const uint8_t *other = bytes_at(&expected->after, offset, size);
        if (!one || !other) {
            found.is_beyond |= has_changed(one ? actual : expected, offset, size);
            continue;
        }
        double error = memcmp(one, other, size) != 0 ? error_of(runs, one, other) : 0;
        if (error == 0)
            continue;
        if (runs->may_hold_addresses && is_in_address(actual, offset) &&
            is_in_address(expected, offset))
            found.in_address = true;
        else if (has_changed(actual, offset, size) || has_changed(expected, offset, size))
            found.error = fmax(found.error, error);
        else
            found.in_unchanged = true;
    }
    return found;
}

static void add_changed(const struct td_runs *runs, uint64_t texel, double error,
                        struct td_runs_difference *difference)
{
    uint64_t row = texel / runs->width;
    const uint64_t place[] = {texel % runs->width, row % runs->height, row / runs->height};
    for (size_t axis = 0; axis < TD_COUNT(place); axis++) {
        uint64_t lowest = difference->changed ? difference->low[axis] : UINT64_MAX;
        difference->low[axis] = td_min(lowest, place[axis]);
        difference->high[axis] = td_max(difference->high[axis], place[axis]);
    }
    difference->changed++;
    difference->max_error = fmax(difference->max_error, error);
}

static void compare_pieces(const struct td_runs *runs, const struct side *actual,
                           const struct side *expected, uint64_t start,
                           struct td_runs_difference *difference)
{
    const struct numbers *one = &actual->after, *other = &expected->after;
    uint64_t length = td_max(one->piece_bytes, other->piece_bytes);
    uint64_t size = td_format_bytes(runs->format);
    if (one->piece_bytes == other->piece_bytes &&
        !memcmp(one->piece.bytes, other->piece.bytes, length))
        return;
    for (uint64_t offset = 0; offset < length; offset += size) {
        const uint8_t *texel = bytes_at(one, offset, size), *its = bytes_at(other, offset, size);
        if (texel && its && !memcmp(texel, its, size))
            continue;
        struct texel_difference found = compare_texel(runs, actual, expected, offset);
        if (found.error > 0)
            add_changed(runs, (start + offset) / size, found.error, difference);
        else if (found.is_beyond)
            difference->beyond++;
        else if (found.in_unchanged)
            difference->unchanged++;
        else if (found.in_address)
            difference->addresses++;
    }
}

struct td_error *td_runs_compare(const struct td_runs *runs, struct td_runs_difference *difference)
{
    TD_CLEANUP(close_side) struct side actual = {0};
    TD_CLEANUP(close_side) struct side expected = {0};
    /* A piece has whole texels, and whole addresses. */
    uint64_t unit = td_format_bytes(runs->format) * sizeof(uint64_t);
    if (!unit || td_is_encoded(runs->format.type) || !runs->width || !runs->height)
        return td_error_create(TD_ERROR_INPUT, "the image has no texels that can be compared");
    TD_TRY(open_side(&runs->actual, &actual));
    TD_TRY(open_side(&runs->expected, &expected));
    *difference = (struct td_runs_difference){0};
    uint64_t step = PIECE_BYTES / unit * unit;
    uint64_t end = td_max(actual.after.npy.bytes, expected.after.npy.bytes);
    for (uint64_t start = 0; start < end; start += step) {
        TD_TRY(read_side(&actual, start, step));
        TD_TRY(read_side(&expected, start, step));
        compare_pieces(runs, &actual, &expected, start, difference);
    }
    return NULL;
}
