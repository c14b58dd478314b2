/*
 * Follows each observed launch by its ticket, until its notes have reached the host. They then go
 * to the recorder's hook and, if they hold something new, to the debugger.
 */
#include "clock.h"
#include "observer.h"

#include <string.h>

/* A context's end, and the program's, wait this long for the twins that are still running. */
#define LAST_WAIT_SECONDS 1.0

/* Unlike atexit, this can register a handler that belongs to no library. */
int __cxa_atexit(void (*handler)(void *), void *argument, void *library); /* NOLINT */

static struct td_ticket tickets[TD_MOST_TICKETS];
/* These are the tickets whose slots have yet to arrive, in the order of their launches. */
static struct td_ticket *travelling[TD_MOST_TICKETS];
static _Atomic uint32_t travelling_count;
/* Until this is set, no call needs to look for notes to retrieve. */
static _Atomic bool has_left_notes_behind;

/* The debugger has a breakpoint here, at which Checker._on_observations judges the list. */
__attribute__((visibility("default"), noinline)) void
texdump_observed(const struct td_observation *first);
void texdump_observed(const struct td_observation *first)
{
    __asm__ volatile("" : : "r"(first) : "memory");
}

struct td_ticket *td_take_ticket(uint32_t kernel)
{
    for (struct td_ticket *each = tickets; each < tickets + TD_MOST_TICKETS; each++)
        if (!each->is_taken) {
            *each = (struct td_ticket){.is_taken = true, .observation.launch.kernel = kernel};
            return each;
        }
    td_coverage_of(kernel)->why = td_because(TD_UNOBSERVED_NO_ROOM, 0);
    return NULL;
}

uint32_t td_number_of(const struct td_ticket *ticket)
{
    return ticket - tickets + 1;
}

struct td_ticket *td_ticket_numbered(uint32_t number)
{
    return &tickets[number - 1];
}

/* This needs the lock, as do the next two. */
static void free_ticket(struct td_ticket *ticket)
{
    if (ticket->bytes)
        td_free_pages(ticket->arena, ticket->offset, ticket->bytes);
    if (ticket->twin)
        td_release_twin(ticket->twin);
    if (ticket->is_timed)
        td_note_observing_time(td_now() - ticket->taken_at);
    ticket->is_taken = false;
}

static void note_unobserved(struct td_ticket *ticket, struct td_why_unobserved why)
{
    td_coverage_of(ticket->observation.launch.kernel)->why = why;
    if (ticket->is_announced)
        td_note_unobserved(td_number_of(ticket));
    ticket->is_announced = false;
    ticket->is_void = true;
}

static void note_observed(struct td_ticket *ticket)
{
    td_coverage_of(ticket->observation.launch.kernel)->observed++;
    td_counters->coverage.observed += ticket->counts;
    td_note_observation(ticket->is_announced ? td_number_of(ticket) : 0, &ticket->observation);
}

static void await_at_exit(void *unused)
{
    (void)unused;
    if (td_is_sampling())
        td_await_twins(true);
}

/* A slot that is not sent never arrives. Only a crash is likely to keep the driver from that. */
void td_send_notes(struct td_ticket *ticket, CUstream stream)
{
    /* This handler is registered after the driver's and the runtime's, and so runs before them. */
    static bool awaits_at_exit;
    if (!awaits_at_exit)
        awaits_at_exit = !__cxa_atexit(await_at_exit, NULL, NULL);

    CUresult result = td_send_slot(ticket, stream);
    if (ticket->ended)
        has_left_notes_behind = true;
    td_lock();
    ticket->observation.is_cut_short = result != CUDA_SUCCESS;
    ticket->twin->has_run |= !ticket->is_void;
    travelling[travelling_count] = ticket;
    travelling_count++;
    td_unlock();
}

void td_give_up_ticket(struct td_ticket *ticket, CUstream stream, struct td_why_unobserved why)
{
    bool has_slot = ticket->bytes;
    td_lock();
    note_unobserved(ticket, why);
    ticket->is_held = false;
    if (!has_slot)
        free_ticket(ticket);
    td_unlock();
    /* The stream has yet to clear the slot, and until then no other launch can have it. */
    if (has_slot)
        td_send_notes(ticket, stream);
}

/* Retrieves the notes of a ticket that this thread holds, if its twin has ended. */
static void try_retrieving(struct td_ticket *ticket)
{
    CUresult result = td_retrieve_slot(ticket);
    if (result == CUDA_ERROR_NOT_READY)
        return;
    td_lock();
    ticket->ended = NULL;
    ticket->observation.is_cut_short |= result != CUDA_SUCCESS;
    td_unlock();
}

/* Retrieves what has been left behind in one context, which the caller knows to be live. */
static void retrieve_in_context(uint64_t context)
{
    for (uint32_t i = 0; i < travelling_count; i++) {
        td_lock();
        struct td_ticket *ticket = i < travelling_count ? travelling[i] : NULL;
        bool is_due = ticket && ticket->ended && !ticket->is_held &&
                      ticket->observation.context == context && !ticket->observation.is_cut_short;
        if (is_due)
            ticket->is_held = true;
        td_unlock();
        if (is_due) {
            try_retrieving(ticket);
            td_let_go(ticket);
        }
    }
}

bool td_await_notes(struct td_ticket *ticket)
{
    if (!ticket->ended)
        return true;
    double deadline = td_now() + LAST_WAIT_SECONDS;
    for (; !ticket->observation.is_cut_short && td_now() < deadline; td_nap()) {
        if (ticket->ended)
            try_retrieving(ticket);
        if (td_has_arrived(ticket))
            return true;
    }
    return false;
}

void td_let_go(struct td_ticket *ticket)
{
    td_lock();
    ticket->is_held = false;
    td_unlock();
}

/* Makes notes of what a kernel has reported to the host. Returns whether there is anything. */
static bool salvage(const struct td_ticket *ticket)
{
    const volatile struct td_crash_notes *reported = &td_slot_of(ticket)->crash_notes;
    struct td_notes_layout layout = ticket->observation.layout;
    char *notes = (char *)ticket->observation.notes;
    struct td_raw_pair *pairs = (struct td_raw_pair *)(notes + td_raw_pair_at(layout, 0));
    uint64_t misaligned = reported->misaligned_key;
    uint32_t count = 0, x = (uint32_t)reported->misaligned_x + TD_SIGN_BIT;
    memset(notes, 0, td_notes_bytes(layout));
    if (misaligned && layout.pairs)
        pairs[count++] = (struct td_raw_pair){.key = misaligned,
                                              .seen = TD_SEEN_NUMBER,
                                              .not_least[TD_NOTED_X] = ~x,
                                              .greatest[TD_NOTED_X] = x};
    for (size_t i = 0; i < TD_CRASH_HANDLES && count < layout.pairs; i++) {
        uint64_t key = reported->handles[i];
        if (key && key != misaligned)
            pairs[count++].key = key;
    }
    return count;
}

/* Returns whether the debugger is to see the ticket's observation. This needs the lock. */
static bool take_notes(struct td_ticket *ticket)
{
    struct td_observation *observation = &ticket->observation;
    if (ticket->is_void || texdump_observing != TD_OBSERVING_SAMPLES)
        return false;
    observation->is_cut_short = !td_has_arrived(ticket);
    if (observation->is_cut_short && !salvage(ticket)) {
        note_unobserved(ticket, td_because(TD_UNOBSERVED_UNFINISHED, 0));
        return false;
    }
    note_observed(ticket);
    return td_is_worth_a_stop(observation, ticket->place);
}

/* Gives up waiting for the launches of one context, or with 0 of all. This needs the lock. */
static void cut_short(uint64_t context)
{
    for (uint32_t i = 0; i < travelling_count; i++)
        if (!context || travelling[i]->observation.context == context)
            travelling[i]->observation.is_cut_short = true;
}

void td_end_observing(uint64_t context)
{
    cut_short(context);
    td_retire_twins(0, context);
    td_end_arenas(context);
}

static void show(struct td_observation *first)
{
    void (*volatile stop)(const struct td_observation *) = texdump_observed;
    td_tell_debugger(false);
    stop(first);
    td_lock();
    for (struct td_observation *each = first, *next; each; each = next) {
        next = (struct td_observation *)each->next;
        free_ticket((struct td_ticket *)each); /* A ticket starts with its observation. */
    }
    td_unlock();
}

void td_gather(uint64_t context, CUresult result)
{
    if (!travelling_count)
        return;
    uint64_t first = 0, *link = &first;
    uint32_t kept = 0;
    if (has_left_notes_behind)
        retrieve_in_context(context);
    td_lock();
    if (context && td_is_fault(result))
        cut_short(context);
    for (uint32_t i = 0; i < travelling_count; i++) {
        struct td_ticket *ticket = travelling[i];
        if (ticket->is_held || !(td_has_arrived(ticket) || ticket->observation.is_cut_short)) {
            ((struct td_ticket *volatile *)travelling)[kept++] = ticket;
        } else if (take_notes(ticket)) {
            *link = (uintptr_t)&ticket->observation;
            link = &ticket->observation.next;
        } else {
            free_ticket(ticket);
        }
    }
    travelling_count = kept;
    td_unlock();
    if (first)
        show((struct td_observation *)first);
}

/* Gives the `idle` event of a context in which a twin is still to be waited for, or NULL. */
static CUevent next_awaited(uint64_t *context, bool gives_up)
{
    CUevent event = NULL;
    td_lock();
    for (uint32_t i = 0; i < travelling_count; i++) {
        struct td_ticket *ticket = travelling[i];
        ticket->was_awaited |= gives_up;
        if (!ticket->was_awaited && !ticket->is_void && !ticket->observation.is_cut_short &&
            !td_has_arrived(ticket)) {
            event = ticket->arena->idle;
            *context = ticket->observation.context;
        }
    }
    td_unlock();
    return event;
}

void td_await_twins(bool at_exit)
{
    if (!travelling_count || texdump_observing != TD_OBSERVING_SAMPLES)
        return;
    double deadline = td_now() + LAST_WAIT_SECONDS;
    uint64_t context = 0;
    /* Any question to the driver tells of a crash, after which the notes would never arrive. */
    for (CUevent event; (event = next_awaited(&context, td_now() > deadline)); td_nap())
        td_gather(context, td_query_event(event));
    td_lock();
    for (uint32_t i = 0; at_exit && i < travelling_count; i++) {
        travelling[i]->observation.is_cut_short = true;
        /* Its twin may still be writing, so no later launch can have its pages. */
        if (!td_has_arrived(travelling[i]))
            travelling[i]->bytes = 0;
    }
    td_unlock();
    td_gather(0, CUDA_SUCCESS);
}
