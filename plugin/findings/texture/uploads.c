/* These rules are about a recorded copy whose rows lie another distance apart than the memory's. */
#include "arithmetic.h"
#include "findings/layout/shear.h"
#include "rules.h"
#include "td_history.h"

/* Gives the copy that has filled the texture's first image, if its bytes are read as they lie. */
static struct td_upload upload_of(const struct td_evidence *evidence)
{
    const struct td_description *texture = evidence->description;
    if (evidence->texture->reshaped || texture->view.present || evidence->part->level ||
        texture->object == TD_OBJECT_POINTER || texture->resource == TD_RESOURCE_LINEAR)
        return (struct td_upload){0};
    return td_upload_of(evidence->texture->target, texture);
}

void td_cite_upload(const struct td_evidence *evidence, struct td_finding *finding)
{
    struct td_upload upload = upload_of(evidence);
    if (upload.is_last_write)
        finding->cause = upload.event;
    else if (!evidence->texture->selection.pitch && !td_is_array(evidence->description))
        finding->cause = td_writing_launch_of(evidence->texture->target, evidence->description);
}

/*
 * A source pitch that is larger than a row is usually right, since the rows may be padded or be
 * part of a wider picture. So this needs the size of the source's block, or sheared texels.
 */
bool td_sees_source_pitch(struct td_evidence *evidence, struct td_finding *finding)
{
    struct td_upload upload = upload_of(evidence);
    const struct td_copied_rows *rows = &upload.event.rows;
    bool lands_in_rows = evidence->description->resource != TD_RESOURCE_PITCH2D ||
                         rows->pitch == evidence->description->pitch;
    if (!rows->count || rows->source_pitch <= rows->width || !lands_in_rows)
        return false;
    finding->cause = upload.event;
    finding->pitches[0] = rows->source_pitch;
    if (upload.overran_source && upload.is_last_write) {
        finding->basis = TD_BASIS_OBSERVED;
        finding->pitches[1] = rows->width;
        return true;
    }
    struct td_source *source = NULL;
    if (!evidence->texture->video &&
        !(evidence->error = td_texture_stored(evidence->texture, &source)))
        evidence->error = td_find_source_stride(source, rows, &finding->pitches[1]);
    return finding->pitches[1];
}

/*
 * The last copy has brought just as many rows as the texture has, of just its width, but has laid
 * them down with another pitch or with none. A picture that lines up has given a finding already.
 */
bool td_sees_destination_pitch(struct td_evidence *evidence, struct td_finding *finding)
{
    const struct td_description *texture = evidence->description;
    struct td_upload upload = upload_of(evidence);
    const struct td_copied_rows *rows = &upload.event.rows;
    uint64_t row = td_row_bytes(texture->stored.format, texture->stored.width);
    bool is_whole = rows->count ? rows->width == row && rows->count == texture->stored.height
                                : upload.event.bytes == row * texture->stored.height;
    finding->cause = upload.event;
    finding->pitches[0] = rows->count ? rows->pitch : row;
    finding->pitches[1] = texture->pitch;
    return texture->resource == TD_RESOURCE_PITCH2D && texture->stored.height > 1 &&
           upload.is_last_write && is_whole && finding->pitches[0] != texture->pitch &&
           !(evidence->has_searched && evidence->search.found);
}
