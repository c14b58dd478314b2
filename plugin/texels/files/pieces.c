/*
 * This file writes a file's numbers as scripts, which a page can load from disk. Each script holds
 * one piece, so that the pieces are made on all cores and the page can load one texel cheaply:
 *
 *     texdumpPiece(["BASE64", ...]);
 *
 * From each byte, the same byte of the texel before is subtracted. The results are dealt into
 * lanes, one for each byte of a number, since a float's high bytes compress well and its low bytes
 * do not. Each lane is one string: a zlib stream if that is shorter than the lane, or else the
 * lane.
 */
#include "td_page.h"

#include "arithmetic.h"
#include "buffers.h"
#include "deflate.h"
#include "file.h"
#include "output.h"
#include "parallel.h"
#include "vectorised.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

enum {
    /* This much of a lane is compressed first, and the rest only if that halves it; tuning. */
    TRIAL_BYTES = 4096,
    TRIAL_LIMIT = TRIAL_BYTES / 2,
    PUNCTUATION_BYTES = 256, /* more than a script has besides its digits */
    DIGIT_BITS = 6,          /* of base64 */
    DIGIT_PAIRS = 1 << 2 * DIGIT_BITS,
};

struct piece_workspace {
    struct td_deflater deflater;
    /* The piece as it is read, and later one compressed lane. */
    uint8_t bytes[TD_PIECE_BYTES];
    uint8_t lanes[TD_PIECE_BYTES];
    char script[TD_PIECE_BYTES / 3 * 4 + PUNCTUATION_BYTES];
};

struct pieces_job {
    const char *prefix, *path;
    const struct td_npy *npy;
    int descriptor;
    size_t number_bytes, texel_bytes;
    char digit_pairs[DIGIT_PAIRS][2];
    struct piece_workspace *workspaces; /* one for each worker */
    struct td_error *errors[TD_MAX_WORKERS];
};

static void fill_digit_pairs(char pairs[DIGIT_PAIRS][2])
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < DIGIT_PAIRS; i++) {
        pairs[i][0] = digits[i >> DIGIT_BITS];
        pairs[i][1] = digits[i % (1 << DIGIT_BITS)];
    }
}

static inline void encode_three(const char pairs[DIGIT_PAIRS][2], const uint8_t *bytes, char *out)
{
    uint32_t bits = (uint32_t)bytes[0] << 16 | (uint32_t)bytes[1] << 8 | bytes[2];
    memcpy(out, pairs[bits / DIGIT_PAIRS], 2);
    memcpy(out + 2, pairs[bits % DIGIT_PAIRS], 2);
}

/* Returns the end of the text. */
static char *encode_base64(const struct pieces_job *job, const uint8_t *bytes, size_t size,
                           char *out)
{
    for (; size >= 3; size -= 3, bytes += 3, out += 4)
        encode_three(job->digit_pairs, bytes, out);
    if (!size)
        return out;
    uint8_t last[3] = {0};
    memcpy(last, bytes, size);
    encode_three(job->digit_pairs, last, out);
    memset(out + size + 1, '=', 3 - size);
    return out + 4;
}

/* This is inlined with a constant count of lanes, which lets the compiler vectorise it. */
static inline __attribute__((always_inline)) void
deal(const uint8_t *restrict bytes, size_t size, size_t step, size_t lanes, uint8_t *restrict out)
{
    size_t count = size / lanes, first = td_min(step, size) / lanes;
    for (size_t i = 0; i < first; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            out[lane * count + i] = bytes[i * lanes + lane];
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (size_t i = first; i < count; i++)
        for (size_t lane = 0; lane < lanes; lane++)
            out[lane * count + i] = bytes[i * lanes + lane] - bytes[i * lanes + lane - step];
}

TD_VECTORISED static void deal_into_lanes(const struct pieces_job *job,
                                          const uint8_t *restrict bytes, size_t size,
                                          uint8_t *restrict out)
{
    if (job->number_bytes == 1)
        deal(bytes, size, job->texel_bytes, 1, out);
    else if (job->number_bytes == 2)
        deal(bytes, size, job->texel_bytes, 2, out);
    else if (job->number_bytes == 4)
        deal(bytes, size, job->texel_bytes, 4, out);
    else
        deal(bytes, size, job->texel_bytes, 8, out);
}

/* Compresses into the workspace's `bytes`. Returns the size, or 0 if that would pass `limit`. */
static size_t compress_within(struct piece_workspace *work, uint8_t *bytes, size_t size,
                              size_t limit)
{
    struct isal_zstream *stream =
        td_deflater_begin(&work->deflater, bytes, size, work->bytes, size);
    stream->gzip_flag = IGZIP_ZLIB;
    stream->end_of_stream = 1;
    bool fits = isal_deflate_stateless(stream) == COMP_OK && stream->total_out <= limit;
    return fits ? stream->total_out : 0;
}

static char *encode_lane(const struct pieces_job *job, struct piece_workspace *work, uint8_t *lane,
                         size_t size, char *out)
{
    bool is_worth_it = size >= TRIAL_BYTES && compress_within(work, lane + (size - TRIAL_BYTES) / 2,
                                                              TRIAL_BYTES, TRIAL_LIMIT);
    size_t compressed = is_worth_it ? compress_within(work, lane, size, size - 1) : 0;
    return encode_base64(job, compressed ? work->bytes : lane, compressed ? compressed : size, out);
}

static struct td_error *write_piece(const struct pieces_job *job, size_t index,
                                    struct piece_workspace *work)
{
    uint64_t start = (uint64_t)index * TD_PIECE_BYTES;
    size_t size = td_min(TD_PIECE_BYTES, job->npy->bytes - start);
    if (!td_read_at(job->descriptor, job->npy->offset + start, work->bytes, size))
        return td_error_from_errno("cannot read %.800s", job->path);
    deal_into_lanes(job, work->bytes, size, work->lanes);

    size_t lane_bytes = size / job->number_bytes;
    char *end = stpcpy(work->script, "texdumpPiece([\"");
    for (size_t at = 0; at < size; at += lane_bytes) {
        end = encode_lane(job, work, work->lanes + at, lane_bytes, end);
        end = stpcpy(end, at + lane_bytes < size ? "\",\"" : "\"]);\n");
    }

    char name[PATH_MAX];
    if (snprintf(name, sizeof name, "%s-%zu.js", job->prefix, index) >= PATH_MAX)
        return td_error_create(TD_ERROR_INPUT, "the path %.800s is too long", job->prefix);
    struct td_output *output;
    TD_TRY(td_output_create(name, &output));
    return td_output_finish(output, td_output_write(output, work->script, end - work->script));
}

static void run_task(void *context, size_t index, unsigned worker)
{
    struct pieces_job *job = context;
    if (!job->errors[worker])
        job->errors[worker] = write_piece(job, index, &job->workspaces[worker]);
}

struct td_error *td_pieces_write(const char *prefix, const char *path, const struct td_npy *npy,
                                 uint32_t channels)
{
    TD_AUTO_CLOSE int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return td_error_from_errno("cannot read %.800s", path);
    TD_AUTO_RELEASE struct td_buffer buffer = {0};
    TD_TRY(td_buffer_acquire(td_worker_count() * sizeof(struct piece_workspace), &buffer));
    size_t number_bytes = td_type_info(npy->type)->bytes;
    struct pieces_job job = {.prefix = prefix,
                             .path = path,
                             .npy = npy,
                             .descriptor = descriptor,
                             .number_bytes = number_bytes,
                             .texel_bytes = number_bytes * channels,
                             .workspaces = (struct piece_workspace *)buffer.bytes};
    fill_digit_pairs(job.digit_pairs);
    td_parallel_for(td_divide_up(npy->bytes, TD_PIECE_BYTES), run_task, &job);
    struct td_error *first = NULL;
    for (size_t i = 0; i < TD_MAX_WORKERS; i++)
        if (first)
            td_error_destroy(job.errors[i]);
        else
            first = job.errors[i];
    return first;
}
