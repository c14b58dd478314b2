/* Passes, statistics and the buffer cache, on random bytes. */
#include "cases.h"
#include "texels/stats/tally.h"

#include <math.h>
#include <pthread.h>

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
        cmocka_unit_test(statistics_equal_a_plain_loop),
        cmocka_unit_test(an_empty_part_has_empty_statistics),
        cmocka_unit_test(buffers_are_reused_but_never_shared),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
