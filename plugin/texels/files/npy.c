/*
 * This file writes .raw and .npy files. Both hold the tightly packed part, and an .npy file has
 * NumPy's header before it.
 */
#include "arithmetic.h"
#include "td_texture.h"
#include "writers.h"

#include <inttypes.h>
#include <stdio.h>

static struct td_error *write_band(void *output, const struct td_band *band, const void *bytes)
{
    return td_output_write(output, bytes, band->bytes);
}

struct td_error *td_write_raw(struct td_output *output, const struct td_contents *contents)
{
    struct td_source *source = contents->source;
    TD_TRY(td_output_expect(output, td_part_bytes(source->layout.format, contents->parts)));
    struct td_pass pass = {
        .source = source, .part = contents->parts, .drain = write_band, .drain_context = output};
    return td_pass_run_with_stats(&pass, contents->stats);
}

/* Writes the shape as the inside of a Python tuple, such as "2, 6, ". */
static void format_shape(const struct td_part *part, uint32_t channels, char *text, size_t size)
{
    struct td_axes axes = td_part_axes(part, channels);
    *text = '\0';
    for (size_t i = 0, length = 0; i < axes.count; i++)
        length += snprintf(text + length, size - length, "%" PRIu64 ", ", axes.items[i]);
}

struct td_error *td_write_npy(struct td_output *output, const struct td_contents *contents)
{
    static const char kinds[] = {
        [TD_NUMBER_UNSIGNED] = 'u', [TD_NUMBER_SIGNED] = 'i', [TD_NUMBER_FLOAT] = 'f'};
    enum {
        PREAMBLE = 10, /* the magic string, the version and the length, in version 1 */
        ALIGNMENT = 64 /* the format pads its header to a multiple of this */
    };
    struct td_format format = contents->source->layout.format;
    const struct td_type_traits *info = td_type_info(format.type);
    char shape[80];
    format_shape(contents->parts, format.channels, shape, sizeof shape);

    char header[3 * ALIGNMENT] = "\x93NUMPY\x01";
    size_t length = PREAMBLE + snprintf(header + PREAMBLE, sizeof header - PREAMBLE,
                                        "{'descr': '%c%c%u', 'fortran_order': False, "
                                        "'shape': (%s), }",
                                        info->bytes == 1 ? '|' : '<',
                                        format.type == TD_TYPE_BOOL ? 'b' : kinds[info->number],
                                        info->bytes, shape);
    size_t padded = td_divide_up(length + 1, ALIGNMENT) * ALIGNMENT;
    memset(header + length, ' ', padded - length);
    header[padded - 1] = '\n';
    header[PREAMBLE - 2] = (char)(padded - PREAMBLE);
    TD_TRY(td_output_write(output, header, padded));
    return td_write_raw(output, contents);
}
