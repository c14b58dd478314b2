/*
 * td_diff takes a comparison through its steps. It opens the two sides (sides.h), fits the
 * reference to the texture (fit.h), compares them, looks for a remedy (hints.h), and writes the
 * errors to a file if one is wanted.
 */
#include "cleanup.h"
#include "derived.h"
#include "hints.h"
#include "pair.h"
#include "td_files.h"

#include <math.h>

/* The top of a picture's range is kept between these, which are well within float32. */
#define LEAST_TOP 1e-30
#define GREATEST_TOP 1e38

static struct td_error *write_errors(const struct td_diff_request *request,
                                     const struct td_comparison *comparison, double largest)
{
    /* In a picture, the smallest mismatch must still stand out from black. */
    struct td_picture_options options = {.has_range = request->out_is_picture,
                                         .high = fmin(fmax(largest, LEAST_TOP), GREATEST_TOP)};
    struct td_source *errors;
    struct td_stats stats;
    struct td_mapping mapping;
    TD_TRY(td_source_of_errors(comparison, options.has_range ? options.high / 4 : 0, &errors));
    struct td_error *error = td_file_write(request->out, errors, &comparison->actual_part, 1,
                                           &options, &stats, &mapping);
    td_source_destroy(errors);
    return error;
}

static struct td_format format_of(const struct td_comparison *comparison,
                                  const struct td_source *side)
{
    uint32_t type = side->layout.format.type;
    return (struct td_format){type == TD_TYPE_BFLOAT16 ? TD_TYPE_FLOAT32 : type,
                              td_compared_channels(comparison)};
}

struct td_error *td_diff(struct td_texture *texture, const struct td_diff_request *request,
                         struct td_verdict *verdict)
{
    TD_CLEANUP(td_sides_release) struct td_sides sides;
    TD_TRY(td_sides_open(texture, request, &sides));
    TD_CLEANUP(td_fit_release) struct td_fit fit;
    TD_TRY(td_fit(&sides, (struct td_fit_options){request->channels, request->order, NULL}, &fit));
    const struct td_comparison *comparison = &fit.comparison;
    if (!comparison->expected && sides.array.grey_as_colour && !*request->channels &&
        sides.actual->layout.format.channels == 1)
        TD_TRY(td_fit(&sides, (struct td_fit_options){"rrr", request->order, NULL}, &fit));
    if (!comparison->expected)
        return td_explain_wrong_size(&sides);
    *verdict = (struct td_verdict){.part = comparison->actual_part,
                                   .actual = format_of(comparison, comparison->actual),
                                   .expected = format_of(comparison, comparison->expected),
                                   .blocks = sides.blocks};
    TD_TRY(td_compare(comparison, &verdict->difference));
    if (verdict->difference.mismatches && !sides.blocks)
        TD_TRY(td_find_remedy(&sides, comparison, verdict));
    if (!request->out)
        return NULL;
    return write_errors(request, comparison, verdict->difference.max_finite_error);
}
