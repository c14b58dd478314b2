/* What looks wrong with a texture. Each rule reads a bounded sample, whatever the size. */
#ifndef TD_FINDINGS_H
#define TD_FINDINGS_H

#include "td_stats.h"
#include "td_texture.h"

/* The gravest first. Several may share an id. */
enum td_rule {
    TD_RULE_FREED,
    TD_RULE_OVERRUN,
    TD_RULE_NEVER_WRITTEN,
    TD_RULE_PARTLY_WRITTEN,
    TD_RULE_NON_FINITE,
    TD_RULE_ELEMENT_TYPE,
    TD_RULE_EMPTY_TAIL,
    TD_RULE_CHANNELS,
    TD_RULE_PLANES,
    TD_RULE_TRANSPOSED,
    TD_RULE_ROW_STRIDE,
    TD_RULE_EMPTY_LEVELS,
    TD_RULE_OR_SWAPPED,
    TD_RULE_OR_TRANSPOSED,
    TD_RULE_EMPTY_PART,
    TD_RULE_MIXED_MODES,
    TD_RULE_PERHAPS_UNWRITTEN,
    TD_RULE_CONSTANT,
    TD_RULE_PACKED_RGB,
    TD_RULE_HOLES,
    TD_RULE_LINEAR_IGNORES,
    TD_RULE_CANNOT_REPEAT,
    TD_RULE_LEVELS_CLAMPED,
    TD_RULE_COUNT,
};

struct td_finding {
    uint32_t rule; /* enum td_rule */
    const char *id;
    const char *severity; /* "error", "warning" or "note" */
    uint32_t part;        /* the index of the one that it was seen in */
    /* What was seen, as far as the rule has these: */
    uint32_t axes;       /* enum td_axis bits */
    uint32_t levels;     /* a bit for each */
    uint64_t reach;      /* in bytes */
    uint32_t filled[2];  /* a share: numerator and denominator */
    bool whole;          /* it holds for all of the level */
    uint64_t pitches[2]; /* between rows, or columns: as declared, and as they line up */
    bool reordered;      /* the sides that line up are the declared ones in another order */
    /* How the bytes really lie, with nothing left to the texture. */
    bool has_reading;
    struct td_selection reading;
    /* How to look at the texture so as to settle it. */
    bool has_remedy;
    struct td_selection remedy;
};

struct td_findings {
    uint32_t count;
    struct td_finding items[TD_RULE_COUNT];
};

/* Those that need no texels. */
TD_API void td_findings_of_description(struct td_texture *texture, bool notes,
                                       TD_OUT struct td_findings *findings);
/* Each id from the first part that has it. Notes are for the first part only. */
TD_API struct td_error *td_findings_of_parts(struct td_texture *texture,
                                             const struct td_part parts[],
                                             const struct td_stats stats[], uint32_t count,
                                             bool notes, TD_OUT struct td_findings *findings);

#endif
