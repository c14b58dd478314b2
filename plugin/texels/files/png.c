/*
 * This file writes PNG files on all cores. stb_image_write lets a library do its deflate and CRC,
 * but still filters and copies the whole picture on one thread: 80 ms for 4096x4096 RGB with its
 * cheapest useful filter, and twice that with Paeth's. That is more than a whole dump may take, so
 * the chunks are made here.
 *
 * The filtered bytes are cut into pieces. Each is deflated by itself, ends on a byte boundary and
 * becomes an IDAT chunk, so that only the pieces' Adler checksums have to be combined.
 */
#include "arithmetic.h"
#include "deflate.h"
#include "parallel.h"
#include "vectorised.h"
#include "writers.h"

#include <arpa/inet.h>
#include <isa-l.h>
#include <zlib.h>

/* These three are tuning: the largest and smallest piece, and the pieces in a batch. */
#define PIECE_BYTES ((size_t)256 << 10)
#define SMALLEST_PIECE ((size_t)32 << 10)
#define BATCH_PIECES 32 /* one batch is compressed while the one before is written */
/*
 * In noise, every match that deflate finds is chance, and costs time and bytes. A window of one
 * pixel finds only runs, and can be twice as fast. A trial on this much of a piece chooses.
 */
#define NARROW_WINDOW_BITS 2
#define TRIAL_BYTES ((size_t)4 << 10)
/* A piece may grow, since deflate's stored blocks add 5 bytes to each 64 KiB. */
#define DEFLATE_MARGIN 1024
/* The PNG specification fixes these four. */
#define CHUNK_HEAD 8      /* a chunk's length and type */
#define CHUNK_OVERHEAD 12 /* those, and its CRC */
#define IHDR_BYTES 13
#define FILTER_PAETH 4

struct compressor {
    struct td_deflater deflater;
    uint8_t filtered[PIECE_BYTES];
};

struct piece {
    uint8_t *chunk;
    size_t chunk_bytes; /* 0 if deflate failed */
    size_t filtered_bytes;
    uint32_t adler;
};

struct png {
    struct td_output *output;
    const struct td_picture *picture;
    uint64_t filtered_bytes;
    uint64_t offset, end; /* the range of filtered bytes that awaits compression */
    size_t piece_bytes, chunk_capacity;
    struct td_buffer compressors, chunks;
    struct piece pieces[2 * BATCH_PIECES]; /* a ring of two batches */
    size_t written, compressed;            /* counts of pieces */
    uint32_t adler;
    struct td_error *error;
};

static void release_buffers(struct png *self)
{
    td_buffer_release(&self->compressors);
    td_buffer_release(&self->chunks);
}

static inline uint8_t distance(uint8_t a, uint8_t b)
{
    return (a > b ? a : b) - (a < b ? a : b);
}

/* This is Paeth's predictor, arranged so that it needs no more than 8 bits. */
static inline uint8_t predict(uint8_t left, uint8_t above, uint8_t corner)
{
    uint8_t to_left = distance(above, corner), to_above = distance(left, corner);
    uint8_t same_side = -((left >= corner) == (above >= corner));
    uint8_t to_corner = distance(to_left, to_above) | same_side;
    uint8_t nearer = to_left <= to_above ? left : above;
    return (to_left < to_above ? to_left : to_above) <= to_corner ? nearer : corner;
}

/* Filters bytes `start` to `end` of row `y`. */
TD_VECTORISED static void filter_row(const struct td_picture *picture, size_t y, size_t start,
                                     size_t end, uint8_t *restrict out)
{
    size_t step = picture->channels, stride = picture->width * step;
    const uint8_t *row = picture->pixels + y % picture->rows_held * stride;
    const uint8_t *above = y ? picture->pixels + (y - 1) % picture->rows_held * stride : NULL;
    size_t at = start;
    for (; at < step && at < end; at++)
        *out++ = row[at] - (above ? above[at] : 0);
    if (!above)
        for (; at < end; at++)
            *out++ = row[at] - row[at - step];
    else
        for (; at < end; at++)
            *out++ = row[at] - predict(row[at - step], above[at], above[at - step]);
}

/* In the filtered bytes, each row starts with its filter's number. */
static void filter(const struct td_picture *picture, uint64_t offset, size_t size, uint8_t *out)
{
    size_t stride = (size_t)picture->width * picture->channels + 1;
    for (size_t y = offset / stride, at = offset % stride; size; y++, at = 0) {
        size_t length = td_min(size, stride - at);
        if (at == 0)
            *out = FILTER_PAETH;
        filter_row(picture, y, at ? at - 1 : 0, at + length - 1, at ? out : out + 1);
        out += length;
        size -= length;
    }
}

static void put_number(uint8_t *bytes, uint32_t number)
{
    number = htonl(number);
    memcpy(bytes, &number, sizeof number);
}

/* Adds the length, type and CRC around data that lies at CHUNK_HEAD. Returns the whole size. */
static size_t frame_chunk(uint8_t *chunk, const char *type, size_t size)
{
    put_number(chunk, size);
    memcpy(chunk + 4, type, 4);
    put_number(chunk + CHUNK_HEAD + size, crc32_gzip_refl(0, chunk + 4, size + 4));
    return size + CHUNK_OVERHEAD;
}

static struct td_error *write_small_chunk(struct td_output *output, const char *type,
                                          const void *data, size_t size)
{
    uint8_t chunk[32];
    memcpy(chunk + CHUNK_HEAD, data, size);
    return td_output_write(output, chunk, frame_chunk(chunk, type, size));
}

/* Returns the size that a trial comes to. It uses the piece's own output as scratch space. */
static size_t try_window(struct compressor *compressor, size_t size, unsigned bits,
                         uint8_t *scratch)
{
    struct isal_zstream *stream =
        td_deflater_begin(&compressor->deflater, compressor->filtered + size / 2, TRIAL_BYTES,
                          scratch, TRIAL_BYTES + DEFLATE_MARGIN);
    stream->hist_bits = bits;
    return isal_deflate_stateless(stream) == COMP_OK ? stream->total_out : TRIAL_BYTES;
}

/* What shrinks to a quarter is no noise, and a small piece would not repay the trial. */
static unsigned choose_window(struct compressor *compressor, size_t size, uint8_t *scratch)
{
    size_t wide =
        size < 2 * SMALLEST_PIECE ? 0 : try_window(compressor, size, TD_WINDOW_BITS, scratch);
    return wide > TRIAL_BYTES / 4 &&
                   try_window(compressor, size, NARROW_WINDOW_BITS, scratch) <= wide
               ? NARROW_WINDOW_BITS
               : TD_WINDOW_BITS;
}

/* `index` counts from the start of the batch. */
static void compress_piece(struct png *self, size_t index, struct compressor *compressor)
{
    size_t place = (self->compressed + index) % TD_COUNT(self->pieces);
    uint8_t *chunk = self->chunks.bytes + place * self->chunk_capacity;
    uint64_t offset = self->offset + index * self->piece_bytes;
    size_t size = td_min(self->piece_bytes, self->end - offset);
    filter(self->picture, offset, size, compressor->filtered);

    unsigned window_bits = choose_window(compressor, size, chunk);
    struct isal_zstream *stream =
        td_deflater_begin(&compressor->deflater, compressor->filtered, size, chunk + CHUNK_HEAD,
                          self->chunk_capacity - CHUNK_OVERHEAD);
    stream->hist_bits = window_bits;
    stream->flush = FULL_FLUSH;
    stream->end_of_stream = offset + size == self->filtered_bytes;
    bool done = isal_deflate_stateless(stream) == COMP_OK;
    self->pieces[place] =
        (struct piece){chunk, done ? frame_chunk(chunk, "IDAT", stream->total_out) : 0, size,
                       isal_adler32(1, compressor->filtered, size)};
}

static struct td_error *write_pieces(struct png *self)
{
    for (; self->written < self->compressed; self->written++) {
        const struct piece *piece = &self->pieces[self->written % TD_COUNT(self->pieces)];
        if (!piece->chunk_bytes)
            return td_error_create(TD_ERROR_SYSTEM, "ISA-L failed to compress; write .bmp instead");
        self->adler = adler32_combine(self->adler, piece->adler, (z_off_t)piece->filtered_bytes);
        TD_TRY(td_output_write(self->output, piece->chunk, piece->chunk_bytes));
    }
    return NULL;
}

/* Task 0 writes the batch before, while each of the others compresses a piece of this one. */
static void run_batch_task(void *context, size_t index, unsigned worker)
{
    struct png *self = context;
    if (index == 0)
        self->error = write_pieces(self);
    else
        compress_piece(self, index - 1, (struct compressor *)self->compressors.bytes + worker);
}

static uint64_t filtered_bytes(const struct td_picture *picture, uint32_t rows)
{
    return ((uint64_t)picture->width * picture->channels + 1) * rows;
}

static struct td_error *begin(struct png *self, const struct td_picture *picture)
{
    static const uint8_t colour_types[] = {[1] = 0, [3] = 2, [4] = 6};
    /* IHDR has the width, the height, the bit depth at byte 8, and the colour type at byte 9. */
    uint8_t header[IHDR_BYTES] = {[8] = 8, [9] = colour_types[picture->channels]};
    put_number(header, picture->width);
    put_number(header + 4, picture->height);
    TD_TRY(td_output_write(self->output, "\x89PNG\r\n\x1a\n", 8));
    TD_TRY(write_small_chunk(self->output, "IHDR", header, sizeof header));
    TD_TRY(write_small_chunk(self->output, "IDAT", "\x78\x01", 2)); /* zlib's header */
    self->picture = picture;
    self->filtered_bytes = filtered_bytes(picture, picture->height);
    size_t largest = td_max(td_divide_up(self->filtered_bytes, td_worker_count()), SMALLEST_PIECE);
    self->chunk_capacity = td_min(largest, PIECE_BYTES) + DEFLATE_MARGIN;
    /* Each delivery of rows may end in a short piece, which still needs the room of a whole one. */
    size_t pieces = 2 * td_divide_up(self->filtered_bytes, SMALLEST_PIECE);
    size_t workers = td_min(td_worker_count(), pieces / 2 + 1);
    TD_TRY(td_buffer_acquire(workers * sizeof(struct compressor), &self->compressors));
    return td_buffer_acquire(td_min(pieces, TD_COUNT(self->pieces)) * self->chunk_capacity,
                             &self->chunks);
}

static struct td_error *take_rows(void *context, const struct td_picture *picture, uint32_t rows)
{
    struct png *self = context;
    if (!self->picture)
        TD_TRY(begin(self, picture));
    self->end = filtered_bytes(picture, rows);
    while (self->offset < self->end) {
        /* The size of a piece is chosen to give each worker the same share. */
        size_t shares = td_divide_up(self->end - self->offset, td_worker_count() * PIECE_BYTES);
        self->piece_bytes = td_max(
            td_divide_up(self->end - self->offset, shares * td_worker_count()), SMALLEST_PIECE);
        size_t count =
            td_min(BATCH_PIECES, td_divide_up(self->end - self->offset, self->piece_bytes));
        TD_TRY(rows < picture->height ? td_work_check()
                                      : td_work_progress(self->offset, self->end));
        td_parallel_for(1 + count, run_batch_task, self);
        TD_TRY(self->error);
        self->compressed += count;
        self->offset = td_min(self->offset + count * self->piece_bytes, self->end);
    }
    return NULL;
}

struct td_error *td_write_png(struct td_output *output, const struct td_contents *contents)
{
    TD_CLEANUP(release_buffers) struct png self = {.output = output, .adler = 1};
    TD_TRY(td_picture_stream(contents->source, contents->parts, contents->count, contents->options,
                             contents->stats, take_rows, &self, contents->mapping));
    TD_TRY(write_pieces(&self));
    uint32_t adler = htonl(self.adler);
    TD_TRY(write_small_chunk(output, "IDAT", &adler, sizeof adler));
    return write_small_chunk(output, "IEND", "", 0);
}
