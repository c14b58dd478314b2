/* These rules are about what a recording shows to have been written. */
#include "rules.h"
#include "td_history.h"

/*
 * Returns whether the recording shows no write. `surely` selects the case in which no kernel could
 * have made one unseen, and its absence the case in which one could. Memory that a library or a
 * kernel can reach unseen counts only if it looks untouched too.
 */
static bool is_unwritten(struct td_evidence *evidence, struct td_finding *finding, bool surely)
{
    struct td_writes writes = td_writes_of(evidence->texture->target, evidence->description);
    return writes.known && !writes.any && writes.kernels_could != surely &&
           (!writes.writable || (td_sees_constant(evidence, finding) && finding->whole));
}

bool td_sees_never_written(struct td_evidence *evidence, struct td_finding *finding)
{
    return is_unwritten(evidence, finding, true);
}

bool td_sees_perhaps_unwritten(struct td_evidence *evidence, struct td_finding *finding)
{
    return is_unwritten(evidence, finding, false);
}

/*
 * This reports only the amounts that a slip gives: a texel counted as a byte, as one or three of
 * its channels, or as a byte for each; or one image of many.
 */
bool td_sees_partly_written(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_layout *stored = &evidence->description->stored;
    struct td_writes writes = td_writes_of(evidence->texture->target, evidence->description);
    uint64_t row = td_row_bytes(stored->format, stored->width);
    uint64_t size = td_type_info(stored->format.type)->bytes;
    bool flat = evidence->description->resource == TD_RESOURCE_LINEAR;
    if (!writes.only_copies || !evidence->description->has_sampler || stored->width < 2 ||
        td_is_encoded(stored->format.type))
        return false;
    finding->reach = writes.covered[0];
    finding->axes = TD_AXIS_X;
    if (writes.copies == 1 && finding->reach < row &&
        (flat || writes.covered[1] == stored->height) &&
        (finding->reach == stored->width || finding->reach * size == row ||
         finding->reach == stored->width * size || finding->reach == stored->width * size * 3))
        return true;
    finding->axes = stored->shape == TD_SHAPE_CUBE ? TD_AXIS_FACE : TD_AXIS_Z;
    return writes.covered[2] == 1 && finding->reach == row && writes.covered[1] == stored->height &&
           (stored->shape == TD_SHAPE_CUBE || stored->depth > 1);
}
