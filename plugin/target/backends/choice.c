#include "choice.h"

static bool reads_bytes(enum td_need need)
{
    return need == TD_NEED_ARRAY || need == TD_NEED_MEMORY || need == TD_NEED_MANAGED_MEMORY;
}

/* Returns why the records cannot answer, or NULL. */
static const char *against_records(const struct td_situation *at)
{
    if (at->need == TD_NEED_ACTIVITY || at->need == TD_NEED_GPU)
        return "--sync, --live and --kernel need a live program";
    if (at->why_unknown)
        return at->why_unknown;
    if (reads_bytes(at->need) && !at->device_readable && at->core)
        return "device memory is in the GPU's core file, which cuda-gdb opens with "
               "this one: target core HOST-CORE GPU-CORE";
    if (reads_bytes(at->need) && !at->device_readable)
        return "reading device memory through the debugger needs cuda-gdb 12.7 or later, with the "
               "texture's context in its list";
    return at->records_failed ? "the driver's records did not serve" : NULL;
}

/* Returns why the agent may not be called, or NULL. */
static const char *against_agent(const struct td_situation *at)
{
    if (at->core)
        return "a core file has no driver to ask";
    if (at->route == TD_READ_DEBUGGER && at->need != TD_NEED_GPU)
        return "'set texdump read debugger' allows no call into the program";
    if (at->need == TD_NEED_MANAGED_MEMORY && at->under_cuda_gdb)
        return "under cuda-gdb a copy of managed memory would block";
    return at->agent_blocked ? "a stopped thread is in the way of a call until another stop" : NULL;
}

/* Under cuda-gdb a thread in the driver may never finish, and a call has to be worth the risk. */
static bool prefers_records(const struct td_situation *at)
{
    return at->under_cuda_gdb && at->route == TD_READ_AUTO && at->need != TD_NEED_GPU &&
           (at->others_run || (at->threads_inside && !at->large) ||
            (at->copy_stalled && reads_bytes(at->need)));
}

struct td_error *td_choose(const struct td_situation *situation, struct td_choice *choice)
{
    const char *no_records = against_records(situation), *no_agent = against_agent(situation);
    bool moves_gpu = situation->need == TD_NEED_GPU && situation->under_cuda_gdb;
    if (situation->route == TD_READ_COPY && !situation->core &&
        (situation->need == TD_NEED_ARRAY || situation->need == TD_NEED_MEMORY))
        no_records = "'set texdump read copy' allows no other way";
    if (situation->need == TD_NEED_ACTIVITY && prefers_records(situation))
        no_agent = "other threads are using the driver";
    if (no_records && no_agent)
        return td_error_create(situation->agent_blocked ? TD_ERROR_BLOCKED : TD_ERROR_INPUT,
                               "%s, and %s", no_agent, no_records);
    /* cuda-gdb holds the GPU still, and has to see a module load, unless it makes the call. */
    enum td_way own = situation->under_cuda_gdb ? TD_WAY_TOGETHER : TD_WAY_ALONE;
    *choice = (struct td_choice){
        .by_records = !no_records && (no_agent || prefers_records(situation)),
        .way = situation->traced && !moves_gpu ? TD_WAY_FROZEN : own,
        .moves_gpu = moves_gpu,
    };
    return NULL;
}
