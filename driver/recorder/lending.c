/*
 * Follows the memory that other APIs lend to CUDA: that of a graphics resource (OpenGL, EGL or
 * VDPAU), and external memory (Vulkan). Each array or buffer that the program asks of such an
 * "owner" gets an entry, which ends when the owner does. The other API can write it at any time, so
 * the entry is open. All functions here need the lock.
 *
 * CUDA says that a resource's arrays and pointers may change at each mapping, but many programs ask
 * only once, and that works. So mapping a resource again brings back all of its memory.
 */
#include "calls.h"
#include "verdicts.h"

#define MOST_LOANS 8192

/* This is the start of a CUeglFrame, whose header needs EGL's. */
struct egl_frame {
    uint64_t planes[TD_MOST_PLANES];
    uint32_t width, height, depth, pitch, plane_count, channels;
    uint32_t is_pitched;
};

static struct loan {
    uint64_t owner; /* a CUgraphicsResource or a CUexternalMemory */
    struct td_entry_ref memory;
    bool needs_mapping; /* An EGL frame is usable for as long as it is registered. */
} loans[MOST_LOANS];
static uint32_t loan_count;

static struct td_journal_head *const head = &texdump_journal.head;

/* Gives a loan's memory. If that has ended, it moves the last loan here and gives NULL. */
static struct td_entry *memory_on(struct loan *loan)
{
    struct td_entry *memory = td_entry_at(loan->memory);
    if (memory && !memory->destroyed.serial)
        return memory;
    *loan = loans[--loan_count];
    return NULL;
}

static uint64_t owner_of(const struct call *call)
{
    return number(call, ARG_GRAPHICS) | number(call, ARG_EXTERNAL);
}

static void note_mapped(struct td_entry *memory, uint64_t serial)
{
    memory->unmapped_for[0].end = td_min(memory->unmapped_for[0].end, serial);
}

static void note_unmapped(struct td_entry *memory, const struct td_event *event)
{
    struct td_period carried = {event->serial, UINT64_MAX};
    for (size_t i = 0; i < TD_JOURNAL_PERIODS; i++) {
        struct td_period old = memory->unmapped_for[i];
        memory->unmapped_for[i] = carried;
        carried = old;
    }
    memory->unmapped = *event;
}

/*
 * Notes that an owner has given memory that the journal has already. If two owners give the same
 * memory, neither decides when it may be used, so it is no longer followed.
 */
static void borrow_again(struct td_entry *memory, const struct call *call)
{
    memory->is_open = true;
    note_mapped(memory, call->event.serial);
    for (struct loan *each = loans + loan_count; each-- > loans;)
        if (each->memory.serial == memory->created.serial && each->memory.index == memory->index &&
            each->owner != owner_of(call))
            *each = loans[--loan_count];
}

static void borrow(const struct call *call, uint32_t object, uint64_t key, uint64_t size)
{
    struct td_entry *known = td_entry_find(object, key, 0);
    known = known && !known->destroyed.serial ? known : NULL;
    /* A buffer that has been given another size, or another's old address, is new memory. */
    bool is_replaced = known && object == TD_OBJECT_POINTER && known->created.lender &&
                       (known->key != key || known->size != size);
    if (known && !is_replaced && td_memory_of(known)) {
        borrow_again(td_memory_of(known), call);
        return;
    }
    if (!key || (object == TD_OBJECT_POINTER && !size))
        return;
    const CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC *shape = pointer(call, ARG_EXTERNAL_ARRAY);
    struct td_entry entry = {.key = key,
                             .size = size,
                             .context = call->queue.context,
                             .object = object,
                             .is_open = true,
                             .created = call->event};
    if (shape) {
        entry.arguments.array = shape->arrayDesc;
        entry.arguments.levels = shape->numLevels;
    }
    td_entry_add(&entry);
    const struct td_entry *added = td_entry_find(object, key, 0);
    for (uint32_t i = loan_count == MOST_LOANS ? loan_count : 0; i--;)
        memory_on(&loans[i]);
    if (loan_count == MOST_LOANS)
        td_note_gap(TD_GAP_NO_ROOM);
    else if (added && added->created.serial == call->event.serial)
        loans[loan_count++] =
            (struct loan){owner_of(call), td_ref_to(added), !has(call, ARG_EGL_FRAME)};
}

/* A frame tells the size of its first plane only, so the other planes of a pitched one are left. */
static void borrow_frame(const struct call *call, const struct egl_frame *frame)
{
    if (frame->is_pitched)
        borrow(call, TD_OBJECT_POINTER, frame->planes[0], (uint64_t)frame->pitch * frame->height);
    for (uint32_t i = 0; !frame->is_pitched && i < td_min(frame->plane_count, TD_MOST_PLANES); i++)
        borrow(call, TD_OBJECT_ARRAY, frame->planes[i], 0);
}

static void note_borrowing(const struct call *call)
{
    const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer = pointer(call, ARG_EXTERNAL_BUFFER);
    const uint64_t *result = pointer(call, ARG_RESULT), *size = pointer(call, ARG_SIZE_RESULT);
    if (pointer(call, ARG_EGL_FRAME))
        borrow_frame(call, pointer(call, ARG_EGL_FRAME));
    else if (result)
        borrow(call, call->made.row->object, *result, buffer ? buffer->size : size ? *size : 0);
}

/* Applies a call that maps, unmaps or ends an owner to all the memory that it has lent. */
static void note_owner(const struct call *call, uint64_t owner)
{
    enum action action = call->made.row->action;
    for (struct loan *each = loans + loan_count; each-- > loans;) {
        struct td_entry *memory = each->owner == owner ? memory_on(each) : NULL;
        if (memory && action == GIVE_BACK) {
            td_entry_destroy(memory, &call->event);
            *each = loans[--loan_count];
        } else if (memory && each->needs_mapping) {
            td_entry_use(memory, &call->event);
            if (action == MAP)
                note_mapped(memory, call->event.serial);
            else
                note_unmapped(memory, &call->event);
        }
    }
}

void td_note_lending(struct call *call)
{
    const uint64_t *owners = pointer(call, ARG_GRAPHICS_LIST);
    call->event.lender = has(call, ARG_EXTERNAL) ? TD_LENDER_EXTERNAL : TD_LENDER_GRAPHICS;
    if (call->made.row->action == BORROW) {
        note_borrowing(call);
    } else if (call->made.row->action == GIVE_BACK) {
        note_owner(call, owner_of(call));
    } else {
        for (uint32_t i = 0; owners && i < (uint32_t)number(call, ARG_COUNT); i++)
            note_owner(call, owners[i]);
        /* The other API's work comes between, and orders the streams in a way that is not seen. */
        td_note_work(0);
        td_finish_all();
    }
}

bool td_suspect_unmapped(const struct td_entry *used, const struct td_entry *memory,
                         const struct td_event *given)
{
    if (!td_was_unmapped(memory, given->serial))
        return false;
    /* A captured launch runs later, and an unknown call may have mapped the resource again. */
    if (!(head->may_be_capturing && td_is_presumed(given)) &&
        head->unknown_call < td_min(memory->unmapped.serial, given->serial))
        td_suspect(
            (struct td_suspicion){TD_INCIDENT_UNMAPPED, given, &memory->unmapped, .entry = used});
    return true;
}
