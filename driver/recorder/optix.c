/*
 * Makes optixLaunch a launch for a `--kernel` watch. A program calls it through a table that OptiX
 * has filled in, where the debugger puts texdump_optix_launch in its place
 * (plugin/target/launches/optix.c). The call leaves nothing in the journal.
 */
#include "calls.h"

/* These are the positions of optixLaunch's arguments, which are the same in every known ABI. */
enum {
    PIPELINE,
    STREAM,
    PARAMETERS,
    PARAMETER_BYTES,
    BINDING_TABLE,
    WIDTH
};

static const struct td_call_row row = {
    .name = "optixLaunch", .action = LAUNCH_OPTIX, .arguments = {[STREAM] = ARG_STREAM}};

__attribute__((visibility("default"))) CUresult texdump_optix_launch(TD_ANY_PARAMETERS);
CUresult texdump_optix_launch(TD_ANY_PARAMETERS)
{
    struct td_wrapped wrapped = {
        .function = (__typeof__(wrapped.function))texdump_watch.optix_launch, .row = &row};
    return td_intercept(&wrapped, &(struct td_passed){TD_ANY_ARGUMENTS},
                        (uintptr_t)__builtin_return_address(0));
}

CUresult td_launch_optix(const struct td_wrapped *wrapped, const struct td_passed *passed,
                         const struct call *call)
{
    static uint32_t own_place;
    if (td_is_captured(&call->queue))
        return td_make(wrapped, passed);
    td_lock();
    uint32_t place = own_place = own_place ? own_place : td_tally_place(td_text_add(row.name));
    uint64_t index = td_count_launch(place);
    td_unlock();
    if (!td_must_offer(place))
        return td_make(wrapped, passed);
    const uint64_t *words = passed->words, *sides = &words[WIDTH];
    struct td_offer offer = {.kind = TD_OFFERED_OPTIX,
                             .launch = {.parameters = words[PARAMETERS],
                                        .stream = call->queue.stream,
                                        .grid = {sides[0], sides[1], sides[2]},
                                        .block = {1, 1, 1}},
                             .parameter_bytes = words[PARAMETER_BYTES],
                             .index = index,
                             .stack = call->event.stack};
    td_offer(&offer, TD_STAGE_BEFORE);
    return td_offer_result(&offer, td_make(wrapped, passed));
}
