/*
 * Looks for the arguments on which the driver may crash: a value that is no array, and a copy that
 * reads past the end of its source. They become incidents before the call is made, so that they are
 * reported even if the program then dies.
 */
#include "calls.h"

#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/*
 * glibc's malloc keeps a block's size in the word before it. That counts the header, and its three
 * low bits are flags. A block from the heap may be one step larger than it has to be.
 */
#define MALLOC_STEP 16
#define MALLOC_FLAGS 7
#define MALLOC_IS_MAPPED 2

static struct td_journal_head *const head = &texdump_journal.head;

/* Finds the live object that a value names, of whatever kind. */
static const struct td_entry *any_live_object(uint64_t key, uint64_t context)
{
    static const uint32_t objects[] = {TD_OBJECT_TEXTURE, TD_OBJECT_ARRAY, TD_OBJECT_MIPMAPPED,
                                       TD_OBJECT_POINTER};
    for (size_t i = 0; i < TD_COUNT(objects); i++) {
        const struct td_entry *entry = td_entry_find(objects[i], key, context);
        if (entry && !entry->destroyed.serial)
            return entry;
    }
    return NULL;
}

/*
 * Tells whether the call is surely wrong. `entry` is what the value names among the call's own kind
 * of objects, and `other` is the live object of any kind that it names.
 */
static bool is_wrong(const struct call *call, const struct td_entry *entry,
                     const struct td_entry *other)
{
    uint32_t object = call->made.row->object;
    /* Contexts may share their handles, and a second destruction of one is harmless. */
    if (object <= TD_OBJECT_SURFACE)
        return !td_handle_in_any_context(number(call, ARG_EXISTING));
    /* Graphs and other processes make allocations that are not recorded. */
    if (object == TD_OBJECT_POINTER)
        return !entry && other && other->object > TD_OBJECT_SURFACE;
    /* An array that has gone with its context or its owner may still be freed by a destructor. */
    return !entry || (entry->destroyed.serial && entry->destroyed.call == call->event.call);
}

void td_suspect_destruction(const struct call *call, const struct td_entry *entry)
{
    uint64_t key = number(call, ARG_EXISTING);
    if (!key || (entry && !entry->destroyed.serial) || head->state != TD_RECORDER_COMPLETE ||
        head->unknown_call)
        return;
    const struct td_entry *other = any_live_object(key, call->queue.context);
    if (!is_wrong(call, entry, other))
        return;
    const struct td_event *cause = entry && !other ? &entry->destroyed : NULL;
    struct td_incident *incident =
        td_incident_add(TD_INCIDENT_BAD_DESTROY, &call->event, cause, other ? other : entry);
    if (incident && incident->count == 1) {
        incident->other_object = incident->object;
        incident->key = key;
        incident->object = call->made.row->object;
    }
}

/*
 * Tells whether an address is that of a block from glibc's malloc which was asked for with `size`,
 * and which ends before `reach`. The header is read by a system call, since the address may be
 * anything. Other bytes would have to equal that size by chance.
 */
static bool is_block_of(uintptr_t address, uint64_t size, uint64_t reach)
{
    uint64_t header = 0;
    struct iovec to = {&header, sizeof header};
    struct iovec from = {(void *)(address - sizeof header), sizeof header};
    if (address % MALLOC_STEP ||
        syscall(SYS_process_vm_readv, getpid(), &to, 1L, &from, 1L, 0L) != sizeof header)
        return false;
    uint64_t block = header & ~(uint64_t)MALLOC_FLAGS, page = getpagesize();
    uint64_t least = td_divide_up(size + sizeof header, MALLOC_STEP) * MALLOC_STEP;
    bool fits = header & MALLOC_IS_MAPPED
                    ? address % page == MALLOC_STEP &&
                          block == td_divide_up(least + sizeof header, page) * page
                    : block == least || block == least + MALLOC_STEP;
    return fits && reach > block;
}

bool td_overruns_source(const CUDA_MEMCPY3D *copy)
{
    bool is_unified = copy->srcMemoryType == CU_MEMORYTYPE_UNIFIED;
    if ((copy->srcMemoryType != CU_MEMORYTYPE_HOST && !is_unified) || copy->srcXInBytes ||
        copy->srcY || copy->srcZ || copy->srcPitch <= copy->WidthInBytes)
        return false;
    /* Reading CUDA's own memory could move a managed page. */
    uintptr_t start = is_unified ? copy->srcDevice : (uintptr_t)copy->srcHost;
    td_lock();
    bool is_cudas = td_entry_find(TD_OBJECT_POINTER, start, 0);
    td_unlock();
    uint64_t rows = td_multiply(copy->Height, copy->Depth);
    return !is_cudas && is_block_of(start, td_multiply(copy->WidthInBytes, rows),
                                    td_span(copy->srcPitch, copy->WidthInBytes, rows));
}
