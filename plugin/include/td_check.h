/*
 * The judgement of `texdump check`.
 *
 * The recorder only puts aside incidents: calls that failed, and launches that look wrong if each
 * word that equals a handle is one. Here they become findings, or are dismissed, by what the
 * kernels' declarations say. Only the debugger can read those, so it hands them down.
 */
#ifndef TD_CHECK_H
#define TD_CHECK_H

#include "td_findings.h"
#include "td_history.h"

/* What the debugger knows of an incident's launches. */
struct td_declared {
    uint32_t
        event_type; /* The enum td_word_type of the argument in its event, if that is a launch, */
    uint32_t cause_type;          /* and in its cause. */
    bool is_from_another_library; /* Than the one that created the texture. */
};

struct td_judgement {
    struct td_findings findings;
    /* At a texture's first use, the findings are those of a dump, and their words need these: */
    bool is_of_texture;
    struct td_description texture;
    bool has_read_texels;
    struct td_stats stats;
};

/* Judges an incident for which the program has just stopped. */
TD_API struct td_error *td_incident_judge(struct td_target *target, uint32_t index,
                                          const struct td_declared *declared,
                                          TD_OUT struct td_judgement *judgement);
/* For a call that failed earlier. Memory may have changed since, so only its arguments are judged.
 */
TD_API struct td_error *td_past_failure(struct td_target *target, uint32_t index,
                                        TD_OUT struct td_finding *finding);
/*
 * For a creation or a copy that the recorder has not seen fail. `kind` is TD_INCIDENT_CREATE_FAILED
 * or TD_INCIDENT_COPY_FAILED.
 */
TD_API struct td_finding td_finding_of_failure(uint32_t kind, uint32_t object, uint32_t result,
                                               const struct td_rejection *rejection);

struct td_leaks {
    uint32_t count;
    struct td_finding items[TD_MOST_LEAKS]; /* One for each place in the program. */
};

/* At the program's end: the textures and surfaces that are still live, and their memory. */
TD_API void td_leaks_of(struct td_target *target, TD_OUT struct td_leaks *leaks);

#endif
