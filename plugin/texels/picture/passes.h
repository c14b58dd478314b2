/* The passes over a picture's texels: those that choose its mapping, and the one that paints. */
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
    struct td_buffer held[TD_MAX_PARTS];
    bool holds;
    struct td_stats *stats;
    bool counted; /* or else the statistics are left to the last pass */
    bool clips;   /* texdump chose a range that may leave values out */
    struct td_outside outside;
    uint32_t part;   /* the one being read */
    uint64_t before; /* the texels of the parts before it */
};

/* Fits the style to the texels. `stats` is filled by the time that td_passes_finish returns. */
struct td_error *td_passes_begin(struct td_passes *passes, struct td_stats *stats);
/* Makes one more pass, with an optional drain, and completes the style's mapping. */
struct td_error *td_passes_finish(struct td_passes *passes, td_visitor visit, td_drain drain,
                                  void *context);
void td_passes_release(struct td_passes *passes);

#endif
