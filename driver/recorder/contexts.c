/*
 * The program's contexts, and the handles that `texdump check` holds back in each.
 *
 * A context can end in many ways, and the next one may have the same address and give out the same
 * handles. Only its id is never used again. So the known ways of ending are noted as they happen,
 * and the id is compared before anything is done that would harm another context.
 */
#include "recorder.h"

#define CONTEXTS 64
/* This many destroyed handles are kept alive in each context, as docs/check.md says. */
#define HELD 256

struct held {
    uint64_t handle;  /* 0 for none */
    uint64_t created; /* the serial of its creation */
    bool is_surface;
};

static struct context {
    uint64_t address; /* 0 for a free place */
    uint64_t id;      /* 0 until the first object is made in it */
    int device;
    bool is_primary;
    uint32_t turn; /* counts the handles ever held; `held` is a ring */
    struct held held[HELD];
} contexts[CONTEXTS];

_Atomic uint32_t td_contexts_ended;

/* Address 0 finds a free place. */
static struct context *context_at(uint64_t address)
{
    for (struct context *each = contexts; each < contexts + CONTEXTS; each++)
        if (each->address == address)
            return each;
    return NULL;
}

struct td_context_identity td_identify_context(uint64_t address)
{
    unsigned long long id = 0;
    CUdevice device = -1;
    if (!address || !td_driver.cuCtxGetId || td_driver.cuCtxGetId((CUcontext)address, &id) ||
        td_driver.cuCtxGetDevice(&device))
        return (struct td_context_identity){0};
    return (struct td_context_identity){address, id, device};
}

void td_end_context(uint64_t address, const struct td_event *event, bool by_release)
{
    struct context *known = address ? context_at(address) : NULL;
    if (known)
        *known = (struct context){0};
    for (uint32_t i = 1; i <= texdump_journal.head.entries; i++) {
        struct td_entry *entry = td_entry_numbered(i);
        if (entry->destroyed.serial ||
            (address && (entry->context != address || entry->outlives_context)))
            continue;
        entry->ended_by_release = by_release;
        td_entry_destroy(entry, event);
    }
    td_contexts_ended++;
    td_end_captures(address);
    td_end_observing(address);
    td_end_code(address);
    td_end_streams(address);
    td_end_launches(address);
    td_finish_all();
    td_forget_kernels();
}

/* Ends a context, or with 0 all of them, when the call that did so was not recorded. */
static void end_unseen(uint64_t address)
{
    struct td_event unseen = {.serial = ++texdump_journal.head.serial,
                              .count = 1,
                              .what = TD_WHAT_DESTROYED,
                              .call = td_text_add("(not recorded)")};
    td_end_context(address, &unseen, false);
}

void td_end_all_contexts(void)
{
    for (struct context *each = contexts; each < contexts + CONTEXTS; each++)
        each->address = 0;
    end_unseen(0);
}

static struct context *add_context(uint64_t address, bool is_primary)
{
    struct context *added = context_at(0);
    if (added)
        *added = (struct context){.address = address, .is_primary = is_primary};
    else if (is_primary) /* only this table tells when a primary context ends */
        td_note_gap(TD_GAP_NO_ROOM);
    return added;
}

void td_note_own_context(uint64_t address)
{
    struct context *known = context_at(address);
    if (!known)
        add_context(address, false);
}

void td_note_context(const struct td_context_identity *current)
{
    struct context *known = current->address ? context_at(current->address) : NULL;
    bool is_primary = !known || known->is_primary;
    if (known && known->id && known->id != current->id) {
        end_unseen(current->address);
        known = NULL;
    }
    if (!known && current->address)
        known = add_context(current->address, is_primary);
    if (known) {
        known->id = current->id;
        known->device = current->device;
    }
}

struct td_context_identity td_primary_context(int device)
{
    for (const struct context *each = contexts; each < contexts + CONTEXTS; each++)
        if (each->address && each->is_primary && each->device == device)
            return (struct td_context_identity){each->address, each->id, device};
    return (struct td_context_identity){0};
}

/*
 * Gives the place whose handle is now to be really destroyed. For a handle that is to be held, that
 * is the oldest place. If the program destroys a held handle a second time, it is that handle's own
 * place, so that the program's call then gets the driver's own answer.
 */
static struct held *place_for(struct context *context, const struct td_entry *entry, bool holds)
{
    if (holds)
        return &context->held[context->turn++ % HELD];
    for (struct held *each = context->held; each < context->held + HELD; each++)
        if (each->handle && each->created == entry->created.serial)
            return each;
    return NULL;
}

bool td_hold_back(struct td_entry_ref link, uint32_t object, uint64_t address)
{
    struct td_context_identity current = td_identify_context(address);
    struct held released = {0};
    td_lock();
    td_note_context(&current);
    struct context *context = current.address ? context_at(current.address) : NULL;
    const struct td_entry *entry = context ? td_entry_at(link) : NULL;
    bool holds = entry && !entry->destroyed.serial && entry->object == object;
    struct held *place = entry ? place_for(context, entry, holds) : NULL;
    if (place) {
        released = *place;
        *place = (struct held){holds ? entry->key : 0, entry->created.serial,
                               object == TD_OBJECT_SURFACE};
    }
    td_unlock();
    if (released.handle && released.is_surface)
        td_driver.cuSurfObjectDestroy(released.handle);
    else if (released.handle)
        td_driver.cuTexObjectDestroy(released.handle);
    return holds;
}
