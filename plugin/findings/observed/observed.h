/*
 * The private half of td_effects.h. judge.c gives each thing that a launch has reached to the
 * rules below, which share what trails.c reads from its trails.
 *
 * A trail has the range of a site's coordinates or addresses, and the places of a few neighbouring
 * threads. A "step" is how far such a place moves from one thread to the next. A rule that needs a
 * step is silent where the probes do not agree on one, as they do not in a gather by the data.
 */
#ifndef TD_OBSERVED_PRIVATE_H
#define TD_OBSERVED_PRIVATE_H

#include "arithmetic.h"
#include "findings/table.h"
#include "td_effects.h"

/* trails.c */

/* Returns whether the site reads or writes texels, as a query does not. */
static inline bool td_moves_texels(const struct td_site *site)
{
    return td_site_reads(site) || td_site_writes(site);
}

/* Returns the site as a kernel's call, at these values of enum td_noted_axis. */
struct td_query td_query_of(const struct td_trail *trail, const double at[TD_NOTED_AXES]);
/* Returns the length of a texture's axis in level 0. */
uint32_t td_side_of(const struct td_description *texture, uint32_t axis);
/* Returns whether the trail's fetches or accesses have the geometry of what they are given. */
bool td_suits(const struct td_reached *reached, const struct td_trail *trail);
/*
 * Gives the step of one coordinate, or of the address, towards an enum td_neighbour. Returns false
 * if no probe shows it, or no two of those that do agree.
 */
bool td_step_of(const struct td_trail *trail, uint32_t neighbour, uint32_t axis, double *step);

/* judge.c */

/* What a rule is given. */
struct td_judging {
    const struct td_effects *effects;
    const struct td_reached *reached;
    struct td_findings kinds; /* what has been found of it so far */
    struct td_observed_findings *findings;
    struct td_observed_finding spare; /* This takes the figures of a finding that is not kept. */
};

/* Adds a finding that a trail shows, and returns it so that its figures can be filled in. */
struct td_observed_finding *td_add_observed(struct td_judging *judging,
                                            const struct td_trail *trail,
                                            struct td_finding finding);

/* rows.c */

/* Returns the bytes from row to row of a site whose threads lie in rows, and otherwise 0. */
uint64_t td_pitch_of(const struct td_effects *effects, const struct td_trail *trail);

/*
 * The rules, each in the file of its name. The first three are for textures and surfaces, the next
 * is for allocations, and the last for all of them.
 */

void td_judge_calls(struct td_judging *judging);
void td_judge_coordinates(struct td_judging *judging);
void td_judge_in_place(struct td_judging *judging);
void td_judge_rows(struct td_judging *judging);
void td_judge_unwritten(struct td_judging *judging);

#endif
