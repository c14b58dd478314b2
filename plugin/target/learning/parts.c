/* This file learns the parts of a profile in turn, and then proves them in turn. */
#include "arithmetic.h"
#include "cleanup.h"
#include "learner.h"
#include "proof.h"

static bool learn_descriptions(struct td_learner *learner)
{
    return td_learn_arrays(learner) && td_learn_resources(learner) && td_learn_tree(learner) &&
           td_learn_allocations(learner);
}

/* A texture reference has the same record as a texture, which is left to the proof to show. */
static bool learn_nothing(struct td_learner *learner)
{
    (void)learner;
    return true;
}

#define TILING(bytes)                                                                              \
    {                                                                                              \
        TD_PROFILE_TILING_##bytes, TD_PROFILE_ORIGINS, td_learn_tiling, td_prove_tiling            \
    }

/* A part comes after the one that it needs. */
static const struct part {
    enum td_profile_part part, needs;
    bool (*learn)(struct td_learner *learner);
    bool (*prove)(const struct td_proof *proof);
} parts[] = {
    {TD_PROFILE_CONTEXTS, TD_PROFILE_CONTEXTS, td_learn_contexts, td_prove_contexts},
    {TD_PROFILE_GREEN, TD_PROFILE_CONTEXTS, td_learn_green, td_prove_green},
    {TD_PROFILE_STREAMS, TD_PROFILE_CONTEXTS, td_learn_streams, td_prove_streams},
    {TD_PROFILE_VARIABLES, TD_PROFILE_CONTEXTS, td_learn_variables, td_prove_variables},
    {TD_PROFILE_HANDLES, TD_PROFILE_CONTEXTS, td_learn_handles, td_prove_handles},
    {TD_PROFILE_TABLE, TD_PROFILE_HANDLES, td_learn_table, td_prove_handles},
    {TD_PROFILE_DESCRIPTIONS, TD_PROFILE_HANDLES, learn_descriptions, td_prove_descriptions},
    {TD_PROFILE_PLANES, TD_PROFILE_DESCRIPTIONS, td_learn_planes, td_prove_descriptions},
    {TD_PROFILE_REFERENCES, TD_PROFILE_DESCRIPTIONS, learn_nothing, td_prove_descriptions},
    {TD_PROFILE_ORIGINS, TD_PROFILE_DESCRIPTIONS, td_learn_origins, td_prove_origins},
    TILING(1),
    TILING(2),
    TILING(4),
    TILING(8),
    TILING(16),
    /* The search for a face compares offsets, which are learnt with any tiling. */
    {TD_PROFILE_FACES, TD_PROFILE_TILING_4, td_learn_faces, td_prove_faces},
};

static bool is_ready_for(const struct td_profile *profile, const struct part *part)
{
    return part->needs == part->part || td_profile_has(profile, part->needs);
}

struct td_error *td_learn(const struct td_laboratory *laboratory, struct td_profile *profile)
{
    TD_AUTO_FREE struct td_learner *learner = calloc(1, sizeof *learner);
    if (!learner)
        return td_error_no_memory();
    TD_TRY(td_pages_open(laboratory->helper, &learner->memory));
    learner->laboratory = laboratory;
    learner->set = laboratory->sets[TD_SET_TO_LEARN];
    learner->other = laboratory->sets[TD_SET_TO_PROVE];
    learner->profile = profile;
    learner->records = (struct td_records){.profile = profile, .host = &learner->memory};
    for (const struct part *part = parts; part < parts + TD_COUNT(parts); part++) {
        learner->part = part->part;
        if (is_ready_for(profile, part) && part->learn(learner))
            profile->parts |= 1U << part->part;
    }
    td_pages_close(&learner->memory);
    return td_work_check();
}

/* Each part is tried together with only those that have passed. */
void td_prove(const struct td_laboratory *laboratory, struct td_profile *profile)
{
    uint32_t found = profile->parts;
    profile->parts = 0;
    for (const struct part *part = parts; part < parts + TD_COUNT(parts); part++) {
        struct td_records records;
        uint32_t proved = profile->parts;
        if (!(found >> part->part & 1) || !is_ready_for(profile, part))
            continue;
        profile->parts |= 1U << part->part;
        td_records_open(laboratory->helper, profile, &records);
        for (size_t i = 0; i < TD_COUNT(laboratory->sets); i++)
            if (!records.profile || !part->prove(&(struct td_proof){laboratory, laboratory->sets[i],
                                                                    &records, part->part}))
                profile->parts = proved;
    }
}

void td_prove_ended(const struct td_program *helper, uint64_t live, struct td_profile *profile)
{
    struct td_records records;
    td_records_open(helper, profile, &records);
    if (records.contexts.count != (live != 0) || (live && records.contexts.items[0] != live))
        profile->parts = 0;
}
