/* Passes, statistics and the buffer cache, on random bytes. */
#include "cases.h"
#include "texels/stats/tally.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>

static const struct td_layout several_bands = {TD_SHAPE_3D,       1001, 700, 13, 0, 1,
                                               {TD_TYPE_UINT8, 3}};

struct copies {
    uint8_t *visited, *drained;
    uint64_t drained_bytes;
    uint64_t slot_end[TD_SLOTS];
    bool in_order;
};

static void copy_run(void *context, const struct td_run *run)
{
    struct copies *copies = context;
    size_t size = td_format_bytes(run->format);
    memcpy(copies->visited + run->first * size, run->texels, run->count * size);
    if (run->first < copies->slot_end[run->slot] || run->count * size > TD_RUN_BYTES)
        copies->in_order = false;
    copies->slot_end[run->slot] = run->first + run->count;
}

static struct td_error *copy_band(void *context, const struct td_band *band, const void *bytes)
{
    struct copies *copies = context;
    memcpy(copies->drained + copies->drained_bytes, bytes, band->bytes);
    copies->drained_bytes += band->bytes;
    return NULL;
}

static td_source_reader plain_read;
static pthread_t caller;
static int reads_left;

static struct td_error *guarded_read(struct td_source *source, const struct td_plane *plane,
                                     const struct td_box *box, void *buffer)
{
    if (!pthread_equal(caller, pthread_self()))
        return td_error_create(TD_ERROR_SYSTEM, "read on another thread");
    if (reads_left-- <= 0)
        return td_error_create(TD_ERROR_INPUT, "no more reads");
    return plain_read(source, plane, box, buffer);
}

static struct texture guarded_texture(void)
{
    struct texture texture = texture_create(&several_bands);
    plain_read = texture.source->read;
    texture.source->read = guarded_read;
    texture.source->lend = NULL;
    caller = pthread_self();
    return texture;
}

static void a_pass_shows_each_texel_and_a_held_one_reads_once(void **state)
{
    (void)state;
    struct texture texture = guarded_texture();
    struct td_part part = td_level_part(&several_bands, 0);
    size_t size = texture.memory->size;
    TD_AUTO_RELEASE struct td_buffer held = {0};
    for (int round = 0; round < 3; round++) {
        reads_left = round < 2 ? 100 : 0;
        struct copies copies = {calloc(1, size), calloc(1, size), .in_order = true};
        assert_ok(td_pass_run(&(struct td_pass){texture.source, &part, copy_run, &copies, copy_band,
                                                &copies, .held = round ? &held : NULL}));
        assert_true(copies.in_order);
        assert_int_equal(memcmp(copies.visited, texture.bytes, size), 0);
        assert_int_equal(memcmp(copies.drained, texture.bytes, size), 0);
        free(copies.visited);
        free(copies.drained);
    }
    texture_destroy(&texture);
}

static struct td_error *refuse_band(void *context, const struct td_band *band, const void *bytes)
{
    (void)context;
    (void)bytes;
    return band->offset ? td_error_create(TD_ERROR_INPUT, "no more room") : NULL;
}

static void errors_end_a_pass_and_leak_nothing(void **state)
{
    (void)state;
    struct texture texture = guarded_texture();
    struct td_part part = td_level_part(&several_bands, 0);
    for (int reads = 0; reads < 4; reads++) {
        struct td_stats stats;
        reads_left = reads;
        assert_refused(td_stats_compute(texture.source, &part, &stats));
        reads_left = reads;
        assert_refused(td_pass_run(&(struct td_pass){texture.source, &part, .drain = refuse_band}));
    }
    texture_destroy(&texture);
}

/* This stands for the program's two staging buffers. A loan's bytes are spoilt when it ends. */
static struct staging {
    struct td_memory base;
    uint8_t bytes[TD_BAND_BYTES];
    bool lent;
} staging[2];
static atomic_int loan_reads_left;
static int loans;

static struct td_error *read_loan(struct td_memory *memory, uint64_t offset, uint64_t pitch,
                                  uint64_t row_bytes, uint64_t rows, void *buffer)
{
    (void)pitch;
    if (loan_reads_left-- <= 0)
        return td_error_create(TD_ERROR_INPUT, "no more reads of a loan");
    memcpy(buffer, ((struct staging *)memory)->bytes + offset, row_bytes * rows);
    return NULL;
}

static void end_loan(struct td_memory *memory)
{
    struct staging *loan = (struct staging *)memory;
    assert_true(loan->lent && pthread_equal(caller, pthread_self()));
    memset(loan->bytes, 0, sizeof loan->bytes);
    loan->lent = false;
}

/* It declines to lend the second band. */
static struct td_error *lend(struct td_source *source, const struct td_plane *plane,
                             const struct td_box *box, void *buffer, struct td_memory **loan)
{
    struct staging *vacant = &staging[staging->lent];
    assert_false(vacant->lent);
    if (loans++ == 1)
        return guarded_read(source, plane, box, buffer);
    TD_TRY(guarded_read(source, plane, box, vacant->bytes));
    vacant->base = (struct td_memory){td_box_bytes(source->layout.format, box), read_loan,
                                      .destroy = end_loan};
    vacant->lent = true;
    *loan = &vacant->base;
    return NULL;
}

static void lent_bands_are_visited_and_always_given_back(void **state)
{
    (void)state;
    struct texture texture = guarded_texture();
    struct td_part part = td_level_part(&several_bands, 0);
    size_t size = texture.memory->size;
    texture.source->lend = lend;
    for (int round = 0; round < 8; round++) {
        TD_AUTO_RELEASE struct td_buffer held = {0};
        struct copies copies = {calloc(1, size), .in_order = true};
        loans = 0;
        reads_left = round >= 5 ? round - 4 : 100;
        loan_reads_left = round >= 2 && round < 5 ? (round - 2) * 50 : 1000;
        struct td_error *error = td_pass_run(&(struct td_pass){
            texture.source, &part, copy_run, &copies, .held = round % 2 ? &held : NULL});
        if (round < 2) {
            assert_ok(error);
            assert_true(copies.in_order && loans > 3);
            assert_int_equal(memcmp(copies.visited, texture.bytes, size), 0);
            assert_true(!held.bytes || !memcmp(held.bytes, texture.bytes, size));
        } else {
            assert_refused(error);
        }
        assert_false(staging[0].lent || staging[1].lent);
        free(copies.visited);
    }
    texture_destroy(&texture);
}

static struct td_error *refuse_last_band(void *total, const struct td_band *band, const void *bytes)
{
    (void)bytes;
    return band->offset + band->bytes == *(uint64_t *)total
               ? td_error_create(TD_ERROR_INPUT, "no more room")
               : NULL;
}

static void a_failure_to_drain_the_last_band_is_not_lost(void **state)
{
    (void)state;
    struct texture texture = texture_create(&several_bands);
    struct td_part part = td_level_part(&several_bands, 0);
    assert_refused(td_pass_run(&(struct td_pass){texture.source, &part, .drain = refuse_last_band,
                                                 .drain_context = &texture.memory->size}));
    texture_destroy(&texture);
}

static void check_channel(const struct td_channel_stats *found, const double *values, size_t count,
                          size_t step)
{
    struct td_channel_stats expected = {.min = NAN, .max = NAN};
    long double sum = 0, size = 0;
    for (const double *value = values; value < values + count * step; value += step) {
        expected.nan += isnan(*value) != 0;
        expected.inf += isinf(*value) != 0;
        expected.zero += *value == 0;
        if (!isfinite(*value))
            continue;
        expected.min = fmin(expected.min, *value);
        expected.max = fmax(expected.max, *value);
        sum += *value;
        size += fabs(*value);
    }
    assert_int_equal(found->nan, expected.nan);
    assert_int_equal(found->inf, expected.inf);
    assert_int_equal(found->zero, expected.zero);
    size_t finite = count - expected.nan - expected.inf;
    assert_true(finite ? found->min == expected.min && found->max == expected.max &&
                             fabsl((long double)found->mean * finite - sum) <= size * 1e-14
                       : isnan(found->mean));
}

static void statistics_equal_a_plain_loop(void **state)
{
    (void)state;
    for (int round = 0; round < 600; round++) {
        struct td_layout layout = random_layout(TD_TYPE_FLOAT64, round % 20 ? 30 : 200);
        struct td_part part = random_part(&layout);
        struct texture texture = texture_create(&layout);
        struct td_stats stats;
        assert_ok(td_stats_compute(texture.source, &part, &stats));
        size_t count = td_part_texels(&part), channels = layout.format.channels;
        TD_AUTO_FREE uint8_t *texels = read_part(texture.source, &part);
        TD_AUTO_FREE double *values = calloc(count + 1, channels * sizeof *values);
        td_to_doubles(layout.format.type, texels, count * channels, values);
        assert_int_equal(stats.texels, count);
        for (size_t i = 0; i < channels; i++)
            check_channel(&stats.channel[i], values + i, count, channels);
        texture_destroy(&texture);
    }
}

static void an_empty_part_has_empty_statistics(void **state)
{
    (void)state;
    struct td_source source = {.layout = several_bands};
    struct td_stats stats;
    assert_ok(td_stats_compute(&source, &(struct td_part){.layers = 1, .faces = 1}, &stats));
    assert_int_equal(stats.texels, 0);
    assert_true(isnan(stats.channel[0].mean));
}

static void buffers_are_reused_but_never_shared(void **state)
{
    (void)state;
    struct td_buffer buffers[20] = {0};
    for (int round = 0; round < 2000; round++) {
        uint8_t index = between(0, TD_COUNT(buffers) - 1);
        struct td_buffer *buffer = &buffers[index];
        assert_true(!buffer->bytes || *buffer->bytes == index);
        td_buffer_release(buffer);
        assert_ok(td_buffer_acquire(between(1, 1U << between(4, 20)), buffer));
        *buffer->bytes = index;
    }
    for (size_t i = 0; i < TD_COUNT(buffers); i++)
        td_buffer_release(&buffers[i]);

    assert_ok(td_buffer_acquire(5 << 20, buffers));
    buffers->bytes[12345] = 67;
    td_buffer_release(buffers);
    assert_ok(td_buffer_acquire(5 << 20, buffers));
    assert_int_equal(buffers->bytes[12345], 67);
    td_buffer_release(buffers);
    assert_ptr_equal(td_buffer_acquire(UINT64_MAX - 1, buffers), td_error_no_memory());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pass_shows_each_texel_and_a_held_one_reads_once),
        cmocka_unit_test(errors_end_a_pass_and_leak_nothing),
        cmocka_unit_test(lent_bands_are_visited_and_always_given_back),
        cmocka_unit_test(a_failure_to_drain_the_last_band_is_not_lost),
        cmocka_unit_test(statistics_equal_a_plain_loop),
        cmocka_unit_test(an_empty_part_has_empty_statistics),
        cmocka_unit_test(buffers_are_reused_but_never_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
