#include "pass.h"

#include "arithmetic.h"
#include "drainer.h"
#include "parallel.h"

#include <math.h>
#include <stdatomic.h>

/* Waking a thread for fewer shares than this costs more than it saves. */
#define SHARES_PER_THREAD 3
/* A part up to this size would not repay a second staging buffer, or a thread for its drain. */
#define SMALL_PART_BYTES (2 * TD_BAND_BYTES)
/*
 * A part beyond this size is borrowed in large bands. Each band costs a request and a read for each
 * slot, whatever its size, and only a large one's copy is long enough to hide those.
 */
#define HUGE_PART_BYTES (4 * TD_LARGE_BAND_BYTES)

struct loaded_band {
    struct td_band band;
    uint8_t *texels;        /* NULL past the last band */
    struct td_memory *loan; /* If this is not NULL, the texels are still there. */
    uint8_t *holes;
};

struct pipeline {
    const struct td_pass *pass;
    struct td_bands bands;
    size_t texel_bytes;
    bool visits, sparse, reads_held, borrows;
    struct td_buffer texels[2], holes[2];
    uint64_t share_bytes;    /* the most of a band that one slot gets */
    struct td_buffer shares; /* room for each worker to read one share of a loan */
    unsigned turn;           /* which buffer of each pair the next band goes to */
    struct loaded_band current, next;
    bool next_loaded;
    size_t slots;
    atomic_size_t next_task;
    struct td_drainer drainer;
    _Atomic(struct td_error *) error; /* the first that any thread has met */
};

static void end_loan(struct loaded_band *band)
{
    td_memory_destroy(band->loan);
    band->loan = NULL;
}

static void finish(struct pipeline *self)
{
    td_drainer_stop(&self->drainer);
    end_loan(&self->next);
    td_buffer_release(&self->shares);
    for (size_t i = 0; i < 2; i++) {
        td_buffer_release(&self->texels[i]);
        td_buffer_release(&self->holes[i]);
    }
}

/* Keeps an error if it is the first. */
static void note(struct pipeline *self, struct td_error *error)
{
    struct td_error *none = NULL;
    if (error && !atomic_compare_exchange_strong(&self->error, &none, error))
        td_error_destroy(error);
}

/* Allocates a buffer unless it already has memory. */
static struct td_error *ensure_buffer(struct td_buffer *buffer, uint64_t size)
{
    if (buffer->bytes)
        return NULL;
    TD_TRY(td_buffer_acquire(size, buffer));
    td_buffer_touch(buffer, size);
    return NULL;
}

/* The first band is the largest. */
static uint64_t largest_band_bytes(const struct td_bands *bands)
{
    struct td_box largest = {0, 0, 0, bands->step_x, bands->step_y, bands->step_z};
    return td_box_bytes(bands->format, &largest);
}

/*
 * A part of one band never needs the second buffer of a pair. A pass that borrows will most likely
 * use neither, so their pages are left untouched.
 */
static struct td_error *ensure_buffers(struct pipeline *self)
{
    const struct td_bands *bands = &self->bands;
    uint64_t bytes = largest_band_bytes(bands);
    if (self->pass->held)
        TD_TRY(ensure_buffer(self->pass->held, bands->total));
    else if (self->borrows)
        TD_TRY(td_buffer_acquire(td_worker_count() * self->share_bytes, &self->shares));
    for (size_t i = 0; i < (bytes < bands->total ? 2U : 1U); i++) {
        if (!self->pass->held)
            TD_TRY((self->borrows ? td_buffer_acquire(bytes, &self->texels[i])
                                  : ensure_buffer(&self->texels[i], bytes)));
        if (self->sparse)
            TD_TRY(ensure_buffer(&self->holes[i], bytes / self->texel_bytes));
    }
    return NULL;
}

static struct td_error *load_next(struct pipeline *self)
{
    struct td_source *source = self->pass->source;
    const struct td_buffer *held = self->pass->held;
    struct loaded_band *next = &self->next;
    const struct td_band *band = &next->band;
    self->next_loaded = true;
    next->texels = NULL;
    if (!td_bands_next(&self->bands, &next->band))
        return NULL;
    TD_TRY(td_work_progress(band->offset, self->bands.total));
    /* The band before the current one had the same buffer. */
    if (self->drainer.pass)
        TD_TRY(td_drainer_await(&self->drainer, TD_DRAINER_BANDS - 1));
    next->texels = held ? held->bytes + band->offset : self->texels[self->turn].bytes;
    next->holes = self->holes[self->turn].bytes;
    self->turn ^= 1;
    if (!self->reads_held)
        TD_TRY(td_source_lend(source, &band->plane, &band->box, next->texels,
                              self->borrows ? &next->loan : NULL));
    if (self->drainer.pass)
        td_drainer_give(&self->drainer, band, next->texels);
    return self->sparse ? source->read_holes(source, &band->plane, &band->box, next->holes) : NULL;
}

/* Gives the bytes of as many runs as each slot needs, for the slots to cover a band. */
static uint64_t share_of(uint64_t band_bytes, size_t texel_bytes)
{
    uint64_t run_bytes = TD_RUN_BYTES / texel_bytes * texel_bytes;
    return td_divide_up(td_divide_up(band_bytes, run_bytes), TD_SLOTS) * run_bytes;
}

static struct td_error *visit_slot(const struct pipeline *self, unsigned slot, unsigned worker)
{
    const struct loaded_band *current = &self->current;
    size_t size = self->texel_bytes, step = TD_RUN_BYTES / size;
    uint64_t start = slot * self->share_bytes;
    uint64_t bytes = td_min(self->share_bytes, current->band.bytes - start);
    uint8_t *texels = current->loan && self->shares.bytes
                          ? self->shares.bytes + worker * self->share_bytes
                          : current->texels + start;
    if (current->loan)
        TD_TRY(td_memory_read(current->loan, start, 0, bytes, 1, texels));
    for (size_t at = 0; at < bytes / size; at += step) {
        struct td_run run = {
            .format = self->bands.format,
            .texels = texels + at * size,
            .first = (current->band.offset + start) / size + at,
            .count = td_min(step, bytes / size - at),
            .slot = slot,
        };
        const uint8_t *holes = current->holes ? current->holes + start / size + at : NULL;
        run.holes = holes && memchr(holes, 1, run.count) ? holes : NULL;
        self->pass->visit(self->pass->visit_context, &run);
    }
    return NULL;
}

/* Does what is done once for each band. */
static struct td_error *hand_over(const struct pipeline *self)
{
    const struct td_pass *pass = self->pass;
    if (pass->follow)
        return pass->follow(pass->drain_context, &self->current.band);
    if (!pass->drain || self->drainer.pass)
        return NULL;
    return pass->drain(pass->drain_context, &self->current.band, self->current.texels);
}

/*
 * Worker 0 is the calling thread, the only one that may use the source. Handing the band over
 * cannot be split, so it is the first task, and each slot is another.
 */
static void work(void *context, size_t index, unsigned worker)
{
    (void)index;
    struct pipeline *self = context;
    if (worker == 0 && !self->next_loaded)
        note(self, load_next(self));
    for (size_t task; !self->error && (task = self->next_task++) <= self->slots;)
        note(self, task ? visit_slot(self, task - 1, worker) : hand_over(self));
}

static struct td_error *advance(struct pipeline *self)
{
    self->current = self->next;
    self->next.loan = NULL;
    self->next_loaded = false;
    self->next_task = 0;
    size_t shares = td_divide_up(self->current.band.bytes, self->share_bytes);
    self->slots = self->visits ? shares : 0;
    td_parallel_for(td_divide_up(shares, SHARES_PER_THREAD), work, self);
    end_loan(&self->current);
    return self->error || self->next_loaded ? self->error : load_next(self);
}

struct td_error *td_pass_run(const struct td_pass *pass)
{
    struct td_format format = pass->source->layout.format;
    TD_CLEANUP(finish)
    struct pipeline self = {
        .pass = pass,
        .bands = td_bands_begin(format, pass->part, td_max(pass->band_bytes, TD_BAND_BYTES)),
        .texel_bytes = td_format_bytes(format),
        .visits = pass->visit && !td_is_encoded(format.type),
        .reads_held = pass->held && pass->held->bytes,
    };
    if (!self.bands.total)
        return NULL;
    self.sparse = self.visits && pass->source->read_holes;
    bool large = self.bands.total > SMALL_PART_BYTES;
    /* A drain needs each band in one piece. */
    self.borrows = large && self.visits && !self.sparse && !pass->drain && pass->source->lend;
    /* A follower has room for bands of the usual size only. */
    if (self.borrows && !pass->follow && self.bands.total > HUGE_PART_BYTES)
        self.bands = td_bands_begin(format, pass->part, TD_LARGE_BAND_BYTES);
    self.share_bytes = share_of(largest_band_bytes(&self.bands), self.texel_bytes);
    TD_TRY(ensure_buffers(&self));
    if (large && pass->drain)
        td_drainer_start(&self.drainer, pass);
    TD_TRY(load_next(&self));
    while (self.next.texels)
        TD_TRY(advance(&self));
    return self.drainer.pass ? td_drainer_await(&self.drainer, 0) : NULL;
}

size_t td_run_widen(const struct td_run *run, size_t start, double *values)
{
    size_t count = td_min(TD_CHUNK_TEXELS, run->count - start);
    size_t channels = run->format.channels;
    td_to_doubles(run->format.type, run->texels + start * td_format_bytes(run->format),
                  count * channels, values);
    for (size_t i = 0; run->holes && i < count; i++)
        for (size_t channel = 0; run->holes[start + i] && channel < channels; channel++)
            values[i * channels + channel] = NAN;
    return count;
}
