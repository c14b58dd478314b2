/*
 * These functions put one part of a profile to the test. Each reads one set of specimens just as a
 * command would read the program, and compares the result with what the helper asked for, what the
 * driver's calls answered, or what the driver's copy uploaded.
 */
#ifndef TD_PROOF_H
#define TD_PROOF_H

#include "learner.h"

struct td_proof {
    const struct td_laboratory *laboratory;
    const struct td_specimens *set;
    const struct td_records *records;
    enum td_profile_part part;
};

bool td_prove_contexts(const struct td_proof *proof);
bool td_prove_green(const struct td_proof *proof);
bool td_prove_streams(const struct td_proof *proof);
bool td_prove_variables(const struct td_proof *proof);
bool td_prove_handles(const struct td_proof *proof);
bool td_prove_descriptions(const struct td_proof *proof);
bool td_prove_origins(const struct td_proof *proof);
bool td_prove_tiling(const struct td_proof *proof);
bool td_prove_faces(const struct td_proof *proof);

#endif
