/*
 * This module is the debugger's side of observing (driver/observing.h). It turns observing on,
 * answers the recorder's questions for twins, and copies observations out of the program.
 */
#ifndef TD_OBSERVING_API_H
#define TD_OBSERVING_API_H

#include "observing.h"
#include "td_twin.h"

/* These are the recorder's functions on which the debugger sets its breakpoints. */
struct td_observing_places {
    uint64_t questions;    /* It takes a td_twin_question. */
    uint64_t observations; /* It takes the first of a list of td_observation. */
};

/* `mode` is an enum td_observing. Modules that the program has loaded already are not observed. */
TD_API struct td_error *td_observing_begin(struct td_target *target, uint32_t mode,
                                           TD_OUT struct td_observing_places *places);

/* Why a kernel has no twin, in the words of td_twin. The reason is empty if it has one. */
struct td_twin_refusal {
    char reason[256];
    char remedy[256];
};

/*
 * Answers the question at an address. If the kernel has no twin, the recorder is given `number`,
 * which must not be 0, and names the refusal by that.
 */
TD_API struct td_error *td_twin_question_answer(struct td_target *target, uint64_t address,
                                                uint32_t number,
                                                TD_OUT struct td_twin_refusal *refusal);

/* Copies the observation at an address in the program. The caller destroys the copy. */
TD_API struct td_error *td_observation_read(struct td_target *target, uint64_t address,
                                            TD_OUT struct td_observation **observation);
TD_API void td_observation_destroy(struct td_observation *observation);
/* Returns the name of a site's source file, which is empty if the PTX has no lines. */
TD_API const char *td_observation_file(const struct td_observation *observation, uint32_t site);

#endif
