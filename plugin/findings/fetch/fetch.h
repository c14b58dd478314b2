/*
 * This header is shared by the files that explain a fetch, as td_fetch.h describes. explain.c leads
 * the work, and calls these functions. findings/observed/ holds whole launches to the same rules.
 */
#ifndef TD_FETCH_PRIVATE_H
#define TD_FETCH_PRIVATE_H

#include "findings/table.h"
#include "td_fetch.h"

/* Returns where a linear filter's two texels begin, rounded to the precision of its weights. */
double td_filter_start(double position);
/* Returns the level of detail that the query asks for. From gradients it is only an estimate. */
double td_asked_level(const struct td_description *texture, const struct td_query *query);

bool td_has_geometry(const struct td_description *texture, const struct td_query *query);
/*
 * Adds a finding for each way in which a kernel's call does not suit its texture or surface, as far
 * as that shows without the fetched value.
 */
void td_find_mismatches(const struct td_description *texture, const struct td_query *query,
                        struct td_findings *found);
/*
 * Returns whether the call's type reads other numbers from these registers than the texture's
 * would.
 */
bool td_changes_sign(const struct td_description *texture, const struct td_kernel_call *call,
                     const uint32_t bits[4]);

/* Returns the kind of finding by which a surface access ends its kernel, or TD_FINDING_NONE. */
enum td_finding_kind td_fault_of_access(const struct td_layout *layout,
                                        const struct td_query *query);
/* Fills in the explanation of a surface access, whose geometry must suit the surface. */
struct td_error *td_explain_access(struct td_texture *surface, struct td_explanation *explanation);

/* Returns whether a position in texels is no further along its axis than 0..1 would take it. */
bool td_is_near_origin(double position, double size);
/*
 * Changes a fetch and its sampler into one that the programmer may have meant. Returns whether the
 * explanation gives any reason to think so.
 */
bool td_alternative_prepare(enum td_alternative_kind alternative,
                            const struct td_description *texture,
                            const struct td_explanation *explanation, struct td_point *point,
                            struct td_sampler *sampler);

#endif
