/* Gives a texture that a launch uses the findings of an ordinary dump. */
#include "arithmetic.h"
#include "check.h"

#include <inttypes.h>
#include <stdio.h>

/* A larger texture is judged by its first slices or layers. */
#define MOST_BYTES ((uint64_t)64 << 20)

static struct td_error *read_texels(struct td_texture *texture, struct td_stats *stats,
                                    struct td_findings *found)
{
    struct td_source *source;
    struct td_parts parts;
    TD_TRY(td_texture_stored(texture, &source));
    TD_TRY(td_texture_parts(texture, false, &parts));
    struct td_part *part = &parts.items[0];
    uint64_t shrink =
        td_max(td_divide_up(td_part_bytes(source->layout.format, part), MOST_BYTES), 1);
    part->box.depth = td_max(part->box.depth / shrink, 1);
    part->layers = td_max(part->layers / shrink, 1);
    TD_TRY(td_stats_compute(source, part, stats));
    return td_findings_of_parts(texture, part, stats, 1, true, found);
}

/* Reads the texels, and gives the judgement all that a dump would find. */
static struct td_error *examine(struct td_target *target, uint64_t handle,
                                struct td_judgement *judgement)
{
    char name[sizeof "tex18446744073709551615"];
    snprintf(name, sizeof name, "tex%" PRIu64, handle);
    struct td_reference reference = {
        .object = TD_OBJECT_TEXTURE, .either_handle = true, .value = handle, .name = name};
    struct td_texture texture;
    TD_TRY(td_texture_find(target, &reference, &texture));
    struct td_error *error = read_texels(&texture, &judgement->stats, &judgement->findings);
    if (error)
        td_findings_of_description(&texture, false, &judgement->findings);
    judgement->texture = texture.description;
    td_texture_release(&texture);
    /* A sparse or compressed texture has no texels to judge, and is not counted as examined. */
    if (error && error->code != TD_ERROR_INPUT)
        return error;
    judgement->has_read_texels = td_succeeded(error);
    return NULL;
}

static bool says_unwritten(const struct td_finding *finding)
{
    return finding->kind == TD_FINDING_NEVER_WRITTEN ||
           finding->kind == TD_FINDING_PERHAPS_UNWRITTEN;
}

/*
 * Keeps the warnings of a first use. The recorder raises a separate incident at each place that
 * uses unwritten memory, and at a copy that overruns its source, so those are left out.
 */
static void keep_warnings(struct td_judgement *judgement)
{
    struct td_findings *found = &judgement->findings;
    uint32_t kept = 0;
    for (const struct td_finding *each = found->items; each < found->items + found->count; each++)
        if (each->severity > TD_SEVERITY_NOTE && !says_unwritten(each) &&
            !(each->kind == TD_FINDING_SOURCE_PITCH && each->basis == TD_BASIS_OBSERVED))
            found->items[kept++] = *each;
    found->count = kept;
    judgement->is_of_texture = true;
}

/* A library or a device may write memory that kernels can, so there the texels have to agree. */
static void keep_unwritten(const struct td_incident *incident, bool needs_texels,
                           struct td_judgement *judgement)
{
    struct td_findings *found = &judgement->findings;
    bool looks_unwritten = !needs_texels;
    for (const struct td_finding *each = found->items; each < found->items + found->count; each++)
        looks_unwritten |=
            says_unwritten(each) || (each->kind == TD_FINDING_CONSTANT && each->whole);
    found->count = 0;
    if (looks_unwritten)
        td_findings_add(found, incident->is_uncertain ? TD_FINDING_PERHAPS_UNWRITTEN
                                                      : TD_FINDING_NEVER_WRITTEN);
}

struct td_error *td_judge_contents(struct td_target *target, const struct td_incident *incident,
                                   const struct td_judgement *earlier,
                                   struct td_judgement *judgement)
{
    /* After an observation, the texture may be gone. A destroyed handle is usually held back. */
    struct td_texture_now now = td_texture_of_incident(target, incident);
    bool needs_texels = incident->kind == TD_INCIDENT_FIRST_USE || now.kernels_may_write;
    struct td_error *error = NULL;
    if (earlier->created == incident->created.serial)
        *judgement = *earlier;
    else if (needs_texels && now.has_memory)
        error = examine(target, incident->key, judgement);
    if (error && !now.is_destroyed)
        return error;
    td_error_destroy(error);

    if (incident->kind == TD_INCIDENT_FIRST_USE)
        keep_warnings(judgement);
    else
        keep_unwritten(incident, needs_texels, judgement);
    for (uint32_t i = 0; i < judgement->findings.count; i++) {
        struct td_finding *each = &judgement->findings.items[i];
        struct td_event upload = each->cause;
        td_cite_incident(each, incident);
        each->cause = upload.what == TD_WHAT_WRITTEN ? upload : each->cause;
        each->count = 1;
    }
    return NULL;
}
