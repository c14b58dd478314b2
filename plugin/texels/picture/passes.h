/*
 * This module makes the passes over a picture's texels: first those that choose its mapping, and
 * then the one that paints.
 *
 * The caller sets the first four fields, which are borrowed, and calls td_passes_begin and then
 * td_passes_finish. td_passes_release frees the texels that were kept between the passes.
 */
#ifndef TD_PASSES_H
#define TD_PASSES_H

#include "grid.h"
#include "outside.h"
#include "style.h"

struct td_passes {
    struct td_source *source;
    const struct td_part *parts;
    uint32_t count;
    struct td_style *style;
    /* The rest starts as zero. */
    struct td_buffer held[TD_MAX_PARTS]; /* each part's texels, if `holds` */
    bool holds;                          /* the texels are few enough to keep between passes */
    struct td_stats *stats;
    bool counted; /* the statistics are gathered; otherwise the last pass does that */
    bool clips;   /* texdump chose a range that may leave values out */
    struct td_outside outside;
    uint32_t part;   /* the index of the part being read */
    uint64_t before; /* the texels of the parts before it */
};

/*
 * Fits the style to the texels. If that takes a pass, the optional visitor is part of it. `stats`
 * is filled by the time that td_passes_finish returns.
 */
struct td_error *td_passes_begin(struct td_passes *passes, struct td_stats *stats, td_visitor visit,
                                 void *context);
/*
 * Makes one more pass, with an optional follower, and completes the style's mapping. A picture that
 * has been painted by a guess gives no visitor, and gets no pass.
 */
struct td_error *td_passes_finish(struct td_passes *passes, td_visitor visit, td_follower follow,
                                  void *context);
void td_passes_release(struct td_passes *passes);

#endif
