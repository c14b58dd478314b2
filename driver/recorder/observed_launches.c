/* Launches a kernel's twin in its place, with the program's own call and one more argument. */
#include "observer.h"

/* In cuLaunchKernel, the bytes of dynamic shared memory follow the grid's and the block's sides. */
#define SIDES 6

/* A launch runs in the context of its stream, which need not be the thread's. */
static bool is_in_current_context(const struct td_queue *queue)
{
    CUcontext own = NULL;
    return queue->context && (queue->stream <= (uintptr_t)CU_STREAM_PER_THREAD ||
                              (!td_driver.cuStreamGetCtx((CUstream)queue->stream, &own) &&
                               (uintptr_t)own == queue->context));
}

static void describe(struct td_ticket *ticket, const struct call *call,
                     const struct td_launch *launch)
{
    const struct td_twin_answer *answer = ticket->twin->answer;
    struct td_observation *observation = &ticket->observation;
    uint32_t kernel = observation->launch.kernel;
    observation->launch = call->event;
    observation->launch.kernel = kernel;
    observation->context = call->queue.context;
    for (size_t axis = 0; axis < TD_COUNT(launch->grid); axis++) {
        observation->grid[axis] = launch->grid[axis];
        observation->block[axis] = launch->block[axis];
    }
    observation->unnoted = answer->unnoted;
    observation->layout = answer->layout;
    observation->sites = td_sites_of(answer);
    observation->names = (const char *)answer + td_answer_names_at(answer);
    observation->names_bytes = answer->names_bytes;
}

static void add_argument(const struct td_ticket *ticket, struct td_twin_launch *twin)
{
    const struct td_arena *arena = ticket->arena;
    twin->argument.notes = arena->device + ticket->offset + sizeof(struct td_slot);
    twin->argument.crash_notes =
        arena->mapped + ticket->offset + offsetof(struct td_slot, crash_notes);
    for (uint32_t i = 0; i < ticket->twin->answer->variable_count; i++)
        ((volatile uint64_t *)twin->argument.variables)[i] = ticket->twin->variables[i].address;
    twin->parameters[twin->parameter_count] = &twin->argument;
}

/* A twin has one copy of each variable, so its launches have to follow one another. */
static bool can_copy_variables(struct td_loaded_twin *twin, const struct td_twin_launch *launch,
                               CUstream stream)
{
    unsigned long long id = 0;
    if (launch->has_neighbours || td_driver.cuStreamGetId(stream, &id))
        return false;
    td_lock();
    bool is_alone = twin->users == 1 || twin->last_stream == id;
    twin->last_stream = is_alone ? id : twin->last_stream;
    td_unlock();
    return is_alone;
}

CUresult td_copy_variables(const struct td_loaded_twin *twin, CUstream stream)
{
    CUresult result = CUDA_SUCCESS;
    for (uint32_t i = 0; !result && i < twin->answer->variable_count; i++) {
        const struct td_shared_variable *each = &twin->variables[i];
        if (each->copy)
            result = td_driver.cuMemcpyDtoDAsync(each->copy, each->address, each->bytes, stream);
    }
    return result;
}

/* A twin's first launch need not be the one for which it was loaded. See td_end_loading. */
static struct td_why_unobserved allow_first_launch(const struct td_loaded_twin *twin,
                                                   struct td_arena *arena)
{
    td_lock();
    bool has_run = twin->has_run;
    td_unlock();
    if (has_run)
        return td_because(TD_UNOBSERVED_NOT, 0);
    return td_can_spare(arena, td_growth_of_stacks(twin, arena))
               ? td_make_quiet(arena)
               : td_because(TD_UNOBSERVED_MEMORY, 0);
}

struct td_why_unobserved td_prepare_twin(struct td_ticket *ticket, const struct call *call,
                                         struct td_twin_launch *twin)
{
    if (td_debugger_library.segments)
        return td_because(TD_UNOBSERVED_CUDA_GDB, 0);
    if (texdump_journal.head.may_be_capturing)
        return td_because(TD_UNOBSERVED_CAPTURE, 0);
    if (!is_in_current_context(&call->queue))
        return td_because(TD_UNOBSERVED_CONTEXT, 0);
    struct td_arena *arena = ticket->arena = td_arena_of(call->queue.context);
    if (!arena || arena->is_green)
        return td_because(arena ? TD_UNOBSERVED_CONTEXT : TD_UNOBSERVED_NO_ROOM, 0);
    struct td_why_unobserved why =
        td_find_twin((CUfunction)twin->launch.function, ticket->observation.launch.kernel,
                     ticket->is_related, arena, &ticket->twin);
    if (why.reason)
        return why;
    if (twin->parameter_count != ticket->twin->answer->parameter_count)
        return td_because(TD_UNOBSERVED_REFUSED, CUDA_ERROR_INVALID_VALUE);
    why = td_fit_twin(ticket->twin, arena, &twin->launch, twin->shared_bytes);
    if (why.reason)
        return why;
    if (ticket->twin->has_copies &&
        !can_copy_variables(ticket->twin, twin, (CUstream)call->queue.stream))
        return td_because(TD_UNOBSERVED_OVERLAP, 0);
    why = allow_first_launch(ticket->twin, arena);
    if (why.reason)
        return why;
    describe(ticket, call, &twin->launch);
    why = td_clear_notes(ticket, (CUstream)call->queue.stream);
    if (!why.reason)
        add_argument(ticket, twin);
    return why;
}

/* Lists the program's arguments, which it may have packed into one buffer. */
static void find_arguments(struct td_twin_launch *twin)
{
    struct td_kernel_facts facts;
    td_look_up_kernel((CUfunction)twin->launch.function, &facts);
    /* No twin has this many, so a launch whose arguments are not all there keeps its own kernel. */
    twin->parameter_count = UINT32_MAX;
    for (uint32_t i = 0; i < facts.count; i++) {
        twin->parameters[i] =
            (void *)td_argument_address(&twin->launch, i, facts.parameters[i], &td_own_memory);
        if (!twin->parameters[i])
            return;
    }
    if (facts.has_parameters && !(twin->launch.parameters && twin->launch.extra))
        twin->parameter_count = facts.count;
}

static uint32_t shared_bytes_of(const struct call *call)
{
    const CUlaunchConfig *configuration = pointer(call, ARG_CONFIGURATION);
    return configuration ? configuration->sharedMemBytes
                         : (uint32_t)td_call_argument(&call->made, ARG_GRID)[SIDES];
}

static void replace(struct td_passed *passed, const struct call *call, enum role role,
                    const void *value)
{
    if (has(call, role))
        passed->words[td_call_argument(&call->made, role) - call->made.arguments] =
            (uintptr_t)value;
}

/* Gives the reason if the twin has not been launched. */
__attribute__((noinline)) static struct td_why_unobserved
launch_twin(const struct td_wrapped *wrapped, const struct td_passed *passed,
            const struct call *call, struct td_ticket *ticket)
{
    struct td_twin_launch twin;
    twin.launch = td_call_launch(&call->made, &td_own_memory);
    twin.shared_bytes = shared_bytes_of(call);
    twin.has_neighbours = false;
    find_arguments(&twin);
    if (!td_begin_preparing())
        return td_because(TD_UNOBSERVED_BUSY, 0);
    struct td_why_unobserved why = td_prepare_twin(ticket, call, &twin);
    bool is_first = td_end_loading();
    CUresult copied =
        why.reason ? CUDA_SUCCESS : td_copy_variables(ticket->twin, (CUstream)call->queue.stream);
    why = copied ? td_because(TD_UNOBSERVED_REFUSED, copied) : why;
    if (!why.reason) {
        struct td_passed changed = *passed;
        replace(&changed, call, ARG_FUNCTION, ticket->twin->function);
        replace(&changed, call, ARG_PARAMETERS, (const void *)twin.parameters);
        replace(&changed, call, ARG_EXTRA, NULL);
        CUresult result = td_make(wrapped, &changed);
        /* With CUDA_LAUNCH_BLOCKING, a launch returns its own kernel's crash. */
        if (result && !td_is_fault(result))
            why = td_because(TD_UNOBSERVED_REFUSED, result);
        ticket->result = result;
    }
    if (is_first)
        td_end_preparing();
    return why;
}

struct td_ticket *td_ticket_for_offer(struct td_offer *offer, uint32_t kernel)
{
    td_lock();
    struct td_ticket *ticket = td_take_ticket(kernel);
    if (ticket)
        ticket->is_related = ticket->is_held = true;
    td_unlock();
    offer->observation = ticket ? (uintptr_t)&ticket->observation : 0;
    offer->unobserved = td_because(ticket ? TD_UNOBSERVED_NOT : TD_UNOBSERVED_NO_ROOM, 0);
    return ticket;
}

CUresult td_end_offer(struct td_offer *offer, CUresult result)
{
    struct td_ticket *ticket = (struct td_ticket *)offer->observation; /* It starts with that. */
    int error = errno;
    if (ticket && !td_await_notes(ticket)) {
        offer->observation = 0;
        offer->unobserved = td_because(TD_UNOBSERVED_UNFINISHED, 0);
    }
    errno = error;
    td_offer_result(offer, result);
    if (ticket)
        td_let_go(ticket);
    return result;
}

CUresult td_launch_observed(const struct td_wrapped *wrapped, const struct td_passed *passed,
                            const struct call *call, struct td_offer *offer)
{
    struct td_ticket *ticket = offer ? td_ticket_for_offer(offer, call->event.kernel)
                                     : td_ticket_numbered(call->launch->ticket);
    if (!ticket)
        return td_make(wrapped, passed);
    int error = errno;
    CUstream stream = (CUstream)call->queue.stream;
    struct td_why_unobserved why = launch_twin(wrapped, passed, call, ticket);
    CUresult result = ticket->result;
    if (!why.reason) {
        td_send_notes(ticket, stream);
        errno = error;
        return result;
    }
    td_give_up_ticket(ticket, stream, why);
    if (offer) {
        offer->observation = 0;
        offer->unobserved = why;
    }
    if (!offer)
        td_search_tables(&call->event);
    td_tell_debugger(false);
    errno = error;
    return td_make(wrapped, passed);
}
