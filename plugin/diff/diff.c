/* The whole of one comparison: fitting, comparing, explaining, and writing the errors. */
#include "cleanup.h"
#include "hints.h"
#include "td_files.h"

#include <math.h>
#include <stdio.h>

static struct td_error *refuse(const struct td_fit *fit, struct td_error *error)
{
    bool equal = false;
    if (fit->transposed.expected && td_succeeded(td_matches(fit->transposed, &equal)) && equal) {
        size_t length = strlen(error->message);
        snprintf(error->message + length, sizeof error->message - length,
                 "; they would match transposed");
    }
    return error;
}

static struct td_error *write_errors(const struct td_diff_request *request,
                                     const struct td_comparison *comparison, double largest)
{
    /* In a picture, the smallest mismatch must still stand out from black. */
    struct td_picture_options options = {.has_range = request->out_is_picture,
                                         .high = fmin(fmax(largest, 1e-30), 1e38)};
    struct td_source *errors;
    struct td_stats stats;
    struct td_mapping mapping;
    TD_TRY(td_source_of_errors(comparison, options.has_range ? options.high / 4 : 0, &errors));
    struct td_error *error = td_file_write(request->out, errors, &comparison->actual_part, 1,
                                           &options, &stats, &mapping);
    td_source_destroy(errors);
    return error;
}

struct td_error *td_diff(struct td_texture *texture, const struct td_diff_request *request,
                         struct td_verdict *verdict)
{
    TD_CLEANUP(td_fit_release) struct td_fit fit = {0};
    const struct td_comparison *comparison = &fit.comparison;
    struct td_error *error = td_fit_reference(texture, request, &fit);
    if (error)
        return refuse(&fit, error);
    if (fit.blocks && request->tolerance)
        return td_error_create(TD_ERROR_INPUT,
                               "encoded blocks are compared bit for bit; drop --tolerance, or "
                               "compare the decoded values with an .npy file");
    *verdict = (struct td_verdict){.part = comparison->actual_part,
                                   .actual = comparison->actual->layout.format,
                                   .expected = comparison->expected->layout.format,
                                   .blocks = fit.blocks};
    TD_TRY(td_compare(comparison, &verdict->difference));
    if (verdict->difference.mismatches && !fit.blocks)
        TD_TRY(td_find_hint(&fit, verdict));
    if (!request->out)
        return NULL;
    return write_errors(request, comparison, verdict->difference.max_finite_error);
}
