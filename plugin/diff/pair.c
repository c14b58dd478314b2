#include "pair.h"

#include "arithmetic.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool same_size(const struct td_part *a, const struct td_part *b)
{
    return a->layers == b->layers && a->faces == b->faces && a->box.width == b->box.width &&
           a->box.height == b->box.height && a->box.depth == b->box.depth;
}

struct td_error *td_pair_init(struct td_pair *pair, const struct td_comparison *comparison,
                              uint64_t texels)
{
    struct td_format actual = comparison->actual->layout.format;
    struct td_format expected = comparison->expected->layout.format;
    *pair = (struct td_pair){.comparison = comparison};
    if (!same_size(&comparison->actual_part, &comparison->expected_part) ||
        actual.channels != expected.channels ||
        td_type_info(actual.type)->number == TD_NUMBER_ENCODED ||
        td_type_info(expected.type)->number == TD_NUMBER_ENCODED)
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

static double distance(double a, double b)
{
    double gap = fabs(a - b);
    if (gap <= DBL_MAX)
        return gap;
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

bool td_pair_measure(const struct td_pair *pair, uint64_t first, size_t count, struct td_run *run)
{
    struct td_format format = pair->comparison->actual->layout.format;
    struct td_format other = pair->comparison->expected->layout.format;
    const uint8_t *actual = pair->actual.bytes + first * td_format_bytes(format);
    const uint8_t *expected = pair->expected.bytes + first * td_format_bytes(other);
    if (format.type == other.type && !memcmp(actual, expected, count * td_format_bytes(format)))
        return false;

    size_t channels = format.channels;
    td_to_doubles(format.type, actual, count * channels, run->actual);
    td_to_doubles(other.type, expected, count * channels, run->expected);
    if (pair->comparison->round_expected)
        td_round_to(format.type, run->expected, count * channels);
    for (size_t i = 0; i < count; i++) {
        double error = 0;
        for (size_t at = i * channels; at < (i + 1) * channels; at++) {
            double gap = distance(run->actual[at], run->expected[at]);
            error = gap > error ? gap : error;
        }
        run->error[i] = pair->holes && pair->holes[first + i] ? 0 : error;
    }
    return true;
}
