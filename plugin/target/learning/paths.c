/* This file searches outwards from a context, along its pointers and theirs. */
#include "arithmetic.h"
#include "learner.h"

/* Beyond the context, a step looks only this far into a record, which bounds the search. */
#define STEP_BYTES 256

static bool extend(struct td_learner *learner, td_goal goal, struct td_path *path, uint32_t step,
                   uint64_t record)
{
    if (step == path->length || step == TD_LONGEST_PATH)
        return goal(learner, learner->other,
                    td_follow(&learner->records, learner->other->context, path)) &&
               goal(learner, learner->set, record);
    uint32_t length =
        td_min(td_record_bytes(learner, record), step ? STEP_BYTES : TD_LONGEST_RECORD);
    for (uint32_t offset = 0; offset + TD_POINTER_BYTES <= length; offset += TD_POINTER_BYTES) {
        uint64_t next = td_link_at(learner, record + offset);
        path->steps[step] = offset;
        if (next && next != learner->set->context && extend(learner, goal, path, step + 1, next))
            return true;
    }
    return false;
}

bool td_find_path(struct td_learner *learner, td_goal goal, struct td_path *path)
{
    for (*path = (struct td_path){1, {0}}; path->length <= TD_LONGEST_PATH; path->length++)
        if (extend(learner, goal, path, 0, learner->set->context))
            return true;
    return false;
}
