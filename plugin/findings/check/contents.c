/* Gives a texture that a launch is about to use the findings of an ordinary dump. */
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

/*
 * Returns whether a finding is reported with this incident. The recorder raises a separate incident
 * at each place that uses unwritten memory, so those findings are left out of a first use.
 */
static bool belongs_to(const struct td_incident *incident, const struct td_finding *finding)
{
    if (finding->kind == TD_FINDING_NEVER_WRITTEN || finding->kind == TD_FINDING_PERHAPS_UNWRITTEN)
        return incident->kind == TD_INCIDENT_UNWRITTEN;
    return incident->kind == TD_INCIDENT_FIRST_USE && finding->severity > TD_SEVERITY_NOTE;
}

struct td_error *td_judge_contents(struct td_target *target, const struct td_incident *incident,
                                   bool is_guess, struct td_judgement *judgement)
{
    char name[sizeof "tex18446744073709551615"];
    snprintf(name, sizeof name, "tex%" PRIu64, incident->key);
    struct td_reference reference = {
        .object = TD_OBJECT_TEXTURE, .either_handle = true, .value = incident->key, .name = name};
    struct td_texture texture;
    struct td_findings found;
    TD_TRY(td_texture_find(target, &reference, &texture));
    struct td_error *error = read_texels(&texture, &judgement->stats, &found);
    if (error)
        td_findings_of_description(&texture, false, &found);
    judgement->is_of_texture = true;
    judgement->texture = texture.description;
    td_texture_release(&texture);
    /* A sparse or compressed texture has no texels to judge, and is not counted as examined. */
    if (error && error->code != TD_ERROR_INPUT)
        return error;
    judgement->has_read_texels = td_succeeded(error);

    for (struct td_finding *each = found.items; each < found.items + found.count; each++) {
        if (!belongs_to(incident, each))
            continue;
        td_cite_incident(each, incident);
        each->count = 1;
        /* What is wrong with the texture itself is so whether or not this kernel uses it. */
        if (is_guess && incident->kind == TD_INCIDENT_UNWRITTEN)
            td_finding_assume(each, TD_ASSUMES_HANDLE);
        judgement->findings.items[judgement->findings.count++] = *each;
    }
    return NULL;
}
