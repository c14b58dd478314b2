/*
 * This module decides what `texdump check` reports.
 *
 * The recorder only puts aside "incidents": calls that failed, launches that were observed to go
 * wrong, and launches that look wrong if every word that equals a handle really is one. Here an
 * incident becomes findings, or is dismissed. For one that presumes what a kernel does, that goes
 * by the kernel's declaration. Only the debugger can read declarations, so it passes them in. All
 * results are plain data in the caller's memory.
 */
#ifndef TD_CHECK_H
#define TD_CHECK_H

#include "td_findings.h"
#include "td_history.h"
#include "watch.h"

/*
 * What the debugger knows of the launches in an incident. Each type is the enum td_word_type of the
 * argument in question, and matters only if that event is a launch.
 */
struct td_declared {
    uint32_t event_type;          /* For the incident's event. */
    uint32_t cause_type;          /* For its cause. */
    bool is_from_another_library; /* One library created the texture, and another launches. */
    bool is_from_library;         /* The launch is a library's, and not the program's own. */
};

struct td_judgement {
    struct td_findings findings;
    uint64_t created; /* the serial of the creation of the object that they are about */
    /*
     * At a texture's first use the findings are those of a dump, and wording them needs the rest.
     */
    bool is_of_texture;
    struct td_description texture;
    bool has_read_texels;
    struct td_stats stats;
};

/*
 * Judges an incident for which the program has just stopped. `earlier` is its last judgement, which
 * has what the texels were at the launch, or all zeros if there has been none.
 */
TD_API struct td_error *td_incident_judge(struct td_target *target, uint32_t index,
                                          const struct td_declared *declared,
                                          const struct td_judgement *earlier,
                                          TD_OUT struct td_judgement *judgement);
/* Judges a race that the recorder has seen during a watch, in the same way. */
TD_API void td_race_judge(const struct td_race *race, const struct td_declared *declared,
                          TD_OUT struct td_findings *findings);
/*
 * Judges a call that failed earlier. Memory may have changed since, so only the call's arguments
 * count.
 */
TD_API struct td_error *td_past_failure(struct td_target *target, uint32_t index,
                                        TD_OUT struct td_finding *finding);
/*
 * Makes the finding for a creation or a copy that the recorder has not seen fail. `kind` is
 * TD_INCIDENT_CREATE_FAILED or TD_INCIDENT_COPY_FAILED.
 */
TD_API struct td_finding td_finding_of_failure(uint32_t kind, uint32_t object, uint32_t result,
                                               const struct td_rejection *rejection);

struct td_leaks {
    uint32_t count;
    struct td_finding items[TD_MOST_LEAKS]; /* One for each place in the program. */
};

/* Lists the textures and surfaces that are still live at the program's end, and their memory. */
TD_API void td_leaks_of(struct td_target *target, TD_OUT struct td_leaks *leaks);

#endif
