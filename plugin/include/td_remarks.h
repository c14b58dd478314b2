/* What a dump's own line says about a texture, beyond its size and its range. */
#ifndef TD_REMARKS_H
#define TD_REMARKS_H

#include "td_stats.h"
#include "td_texture.h"

struct td_remarks {
    bool constant; /* all the texels of a whole level are equal */
    /* A fetch turns these 16-bit integers into a sliver of its 0..1 or -1..1. */
    bool faint;
    double fetched_low;
    double fetched_high;
    bool channels_first; /* several images were read as cnhw, where nchw is as likely */
    bool unshaped;       /* a run of memory, to which nobody has given rows */
};

/* `stats` has one entry a part. */
TD_API struct td_remarks td_remarks_of(const struct td_texture *texture,
                                       const struct td_part parts[], const struct td_stats stats[],
                                       uint32_t count);

#endif
