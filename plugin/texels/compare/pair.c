#include "pair.h"

#include "arithmetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From here up, a double cannot hold every integer. */
#define EXACT_INTEGER_LIMIT 0x1p53

bool td_same_size(const struct td_part *a, const struct td_part *b)
{
    return a->layers == b->layers && a->faces == b->faces && a->box.width == b->box.width &&
           a->box.height == b->box.height && a->box.depth == b->box.depth;
}

uint32_t td_compared_channels(const struct td_comparison *comparison)
{
    return comparison->picked ? comparison->picked : comparison->actual->layout.format.channels;
}

struct td_error *td_pair_init(struct td_pair *pair, const struct td_comparison *comparison,
                              uint64_t texels)
{
    struct td_format actual = comparison->actual->layout.format;
    struct td_format expected = comparison->expected->layout.format;
    *pair = (struct td_pair){.comparison = comparison};
    if (!td_same_size(&comparison->actual_part, &comparison->expected_part) ||
        (!comparison->picked && actual.channels != expected.channels) ||
        td_is_encoded(actual.type) || td_is_encoded(expected.type))
        return td_error_create(TD_ERROR_INPUT,
                               "only plain texels of one size and channel count can be compared");
    bool sparse = comparison->actual->read_holes || comparison->expected->read_holes;
    TD_TRY(td_buffer_acquire(td_multiply(texels, td_format_bytes(actual)), &pair->actual));
    TD_TRY(td_buffer_acquire(td_multiply(texels, td_format_bytes(expected)), &pair->expected));
    pair->holes = sparse ? malloc(texels) : NULL;
    return pair->holes || !sparse ? NULL : td_error_no_memory();
}

void td_pair_free(struct td_pair *pair)
{
    td_buffer_release(&pair->actual);
    td_buffer_release(&pair->expected);
    free(pair->holes);
}

/* Reads one side. Its buffer holds the side's holes until the texels take their place. */
static struct td_error *read_side(struct td_source *source, const struct td_plane *plane,
                                  const struct td_box *box, uint8_t *holes, uint8_t *buffer)
{
    if (holes && source->read_holes) {
        TD_TRY(source->read_holes(source, plane, box, buffer));
        for (size_t i = 0; i < (size_t)box->width * box->height * box->depth; i++)
            holes[i] |= buffer[i] != 0;
    }
    return td_source_read(source, plane, box, buffer);
}

struct td_error *td_pair_read(struct td_pair *pair, const struct td_plane *plane,
                              const struct td_box *box)
{
    const struct td_part *from = &pair->comparison->actual_part;
    const struct td_part *to = &pair->comparison->expected_part;
    struct td_plane other_plane = {to->level, plane->layer - from->first_layer + to->first_layer,
                                   plane->face - from->first_face + to->first_face};
    struct td_box other_box = *box;
    other_box.x += to->box.x - from->box.x;
    other_box.y += to->box.y - from->box.y;
    other_box.z += to->box.z - from->box.z;
    if (pair->holes)
        memset(pair->holes, 0, (size_t)box->width * box->height * box->depth);
    TD_TRY(read_side(pair->comparison->actual, plane, box, pair->holes, pair->actual.bytes));
    return read_side(pair->comparison->expected, &other_plane, &other_box, pair->holes,
                     pair->expected.bytes);
}

/* The numbers are those of the sRGB transfer function, in IEC 61966-2-1. */
static double apply_curve(uint32_t curve, double value)
{
    if (curve == TD_CURVE_DECODED)
        return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
    return value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055;
}

static void convert(const struct td_conversion *how, size_t count, size_t channels, double *values)
{
    for (size_t i = 0; how->before && i < count * channels; i++) {
        double value = values[i] / how->before;
        if (how->curve && !(how->linear_alpha && i % channels == channels - 1))
            value = apply_curve(how->curve, value);
        value *= how->after;
        /* A program's product is a float, which may reach the integer that a double just misses. */
        values[i] = how->rounding == TD_ROUNDING_DOWN ? floorf((float)value) : value;
    }
    if (how->type)
        td_round_to(how->type, values, count * channels);
}

static double distance(double a, double b, int rest)
{
    double gap = fabs(a - b + rest);
    if (gap <= DBL_MAX)
        return gap;
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

/* Converts one side, and fills in the run's errors. The `rest` fields count only if `wide`. */
static inline void find_errors(const struct td_comparison *comparison, bool wide, size_t count,
                               struct td_paired_run *run)
{
    const struct td_numbers *actual = &run->actual, *expected = &run->expected;
    const double tolerance = comparison->tolerance, relative = comparison->relative;
    size_t channels = td_compared_channels(comparison);
    convert(&comparison->conversion, count, channels,
            comparison->conversion.of_actual ? run->actual.value : run->expected.value);
    for (size_t i = 0; i < count; i++) {
        double error = 0;
        bool mismatch = false;
        for (size_t at = i * channels; at < (i + 1) * channels; at++) {
            double gap = distance(actual->value[at], expected->value[at],
                                  wide ? actual->rest[at] - expected->rest[at] : 0);
            error = gap > error ? gap : error;
            mismatch |= gap > tolerance + relative * fabs(expected->value[at]) || gap > DBL_MAX;
        }
        run->error[i] = error;
        run->mismatch[i] = mismatch;
    }
}

bool td_texels_match(const struct td_comparison *comparison, const struct td_mismatch *texels)
{
    struct td_paired_run run;
    memcpy(run.actual.value, texels->actual.value, sizeof texels->actual.value);
    memcpy(run.expected.value, texels->expected.value, sizeof texels->expected.value);
    find_errors(comparison, false, 1, &run);
    return !run.mismatch[0];
}

static bool is_wide(uint32_t type)
{
    return type == TD_TYPE_INT64 || type == TD_TYPE_UINT64;
}

/* Converts numbers to doubles. The low bits of a large 64-bit integer go to `rest`. */
static void widen(uint32_t type, const uint8_t *stored, size_t count, struct td_numbers *numbers)
{
    td_to_doubles(type, stored, count, numbers->value);
    memset(numbers->rest, 0, count * sizeof *numbers->rest);
    for (size_t i = 0; is_wide(type) && i < count; i++)
        if (fabs(numbers->value[i]) >= EXACT_INTEGER_LIMIT) {
            uint64_t bits;
            memcpy(&bits, stored + i * sizeof bits, sizeof bits);
            numbers->rest[i] = bits % (1 << (64 - DBL_MANT_DIG));
            bits -= numbers->rest[i];
            td_to_doubles(type, &bits, 1, &numbers->value[i]);
        }
}

/*
 * Gathers the picked channels into `out` and returns that. If none is picked, it returns `texels`.
 */
static const uint8_t *pick(struct td_format format, const uint8_t *texels, size_t count,
                           const uint8_t *channel, size_t picked, uint8_t *out)
{
    size_t size = td_type_info(format.type)->bytes;
    for (size_t c = 0; c < picked; c++)
        for (size_t i = 0; i < count; i++)
            memcpy(out + (i * picked + c) * size,
                   texels + (i * format.channels + channel[c]) * size, size);
    return picked ? out : texels;
}

bool td_pair_measure(const struct td_pair *pair, uint64_t first, size_t count,
                     struct td_paired_run *run)
{
    const struct td_comparison *comparison = pair->comparison;
    struct td_format format = comparison->actual->layout.format;
    struct td_format other = comparison->expected->layout.format;
    uint8_t picked[2][sizeof run->actual.value];
    const uint8_t *actual = pick(format, pair->actual.bytes + first * td_format_bytes(format),
                                 count, comparison->actual_channel, comparison->picked, picked[0]);
    const uint8_t *expected =
        pick(other, pair->expected.bytes + first * td_format_bytes(other), count,
             comparison->expected_channel, comparison->picked, picked[1]);
    size_t numbers = count * td_compared_channels(comparison);
    if (format.type == other.type && !comparison->conversion.before &&
        !memcmp(actual, expected, numbers * td_type_info(format.type)->bytes))
        return false;

    widen(format.type, actual, numbers, &run->actual);
    widen(other.type, expected, numbers, &run->expected);
    if ((is_wide(format.type) || is_wide(other.type)) && !comparison->conversion.type)
        find_errors(comparison, true, count, run);
    else
        find_errors(comparison, false, count, run);
    for (size_t i = 0; pair->holes && i < count; i++)
        if (pair->holes[first + i])
            run->error[i] = run->mismatch[i] = false;
    return true;
}
