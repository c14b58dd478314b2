#ifndef TD_FETCH_PRIVATE_H
#define TD_FETCH_PRIVATE_H

#include "findings/table.h"
#include "td_fetch.h"

/* Adds the ways in which a kernel's call differs from what it is given, as far as they need no
 * value. */
void td_find_mismatches(const struct td_description *texture, const struct td_query *query,
                        struct td_findings *found);
/* Whether the call's type gives these registers other numbers than the texture's own would. */
bool td_changes_sign(const struct td_description *texture, const struct td_kernel_call *call,
                     const uint32_t bits[4]);

/* Of a surface access whose geometry fits. */
struct td_error *td_explain_access(struct td_texture *surface, struct td_explanation *explanation);

/*
 * Changes a fetch and its sampler into one that the programmer may have meant. Returns whether the
 * explanation gives any reason to think so.
 */
bool td_alternative_prepare(enum td_alternative_kind alternative,
                            const struct td_description *texture,
                            const struct td_explanation *explanation, struct td_point *point,
                            struct td_sampler *sampler);

#endif
