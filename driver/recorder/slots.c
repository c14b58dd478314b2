/*
 * Moves a ticket's notes from the GPU to the host.
 *
 * As a rule the copy is queued straight behind the twin. But streams share the GPU's few queues for
 * copies, and a copy that waits holds up the others in its queue. If the twin, or a kernel before
 * it, were waiting for one of those, the program would hang. So where a kernel may wait, the notes
 * are "left behind": only an event follows the twin, and they are retrieved once that has happened.
 */
#include "clock.h"
#include "observer.h"

/* The copy takes microseconds, unless a copy of the program's is ahead of it. */
#define LONGEST_COPY_SECONDS 0.002

volatile struct td_slot *td_slot_of(const struct td_ticket *ticket)
{
    return (volatile struct td_slot *)(ticket->arena->host + ticket->offset);
}

bool td_has_arrived(const struct td_ticket *ticket)
{
    return !__atomic_load_n(&td_slot_of(ticket)->is_on_its_way, __ATOMIC_ACQUIRE);
}

struct td_why_unobserved td_clear_notes(struct td_ticket *ticket, CUstream stream)
{
    uint64_t bytes = sizeof(struct td_slot) + td_notes_bytes(ticket->observation.layout);
    td_lock();
    int64_t offset = td_take_pages(ticket->arena, bytes);
    td_unlock();
    if (offset < 0)
        return td_because(TD_UNOBSERVED_NO_ROOM, 0);
    ticket->offset = offset;
    ticket->bytes = bytes;
    volatile struct td_slot *slot = td_slot_of(ticket);
    slot->is_on_its_way = true;
    for (size_t i = 0; i < TD_CRASH_HANDLES; i++)
        slot->crash_notes.handles[i] = 0;
    slot->crash_notes.misaligned_key = 0;
    ticket->observation.notes = (const void *)(slot + 1);
    CUresult result = td_driver.cuMemsetD8Async(ticket->arena->device + offset, 0, bytes, stream);
    return td_because(result ? TD_UNOBSERVED_REFUSED : TD_UNOBSERVED_NOT, result);
}

static CUresult copy_part(const struct td_ticket *ticket, uint64_t start, uint64_t bytes,
                          CUstream stream)
{
    const struct td_arena *arena = ticket->arena;
    start += ticket->offset;
    return td_driver.cuMemcpyDtoHAsync(arena->host + start, arena->device + start, bytes, stream);
}

/* The word that tells of the arrival goes last. It is 0 on the device. */
static CUresult copy_slot(const struct td_ticket *ticket, CUstream stream)
{
    size_t start = sizeof(struct td_slot);
    CUresult result =
        ticket->is_void ? CUDA_SUCCESS : copy_part(ticket, start, ticket->bytes - start, stream);
    return result ? result : copy_part(ticket, 0, sizeof(uint32_t), stream);
}

CUresult td_send_slot(struct td_ticket *ticket, CUstream stream)
{
    if (!ticket->arena->has_waiting_kernel)
        return copy_slot(ticket, stream);
    CUevent ended = NULL;
    CUresult result = td_driver.cuEventCreate(&ended, CU_EVENT_DISABLE_TIMING);
    result = result ? result : td_driver.cuEventRecord(ended, stream);
    ticket->ended = result ? NULL : ended;
    return result;
}

CUresult td_retrieve_slot(const struct td_ticket *ticket)
{
    CUresult result = td_query_event(ticket->ended);
    if (result || (result = td_driver.cuCtxPushCurrent((CUcontext)ticket->observation.context)))
        return result;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUstream stream = ticket->arena->own_stream;
    result = copy_slot(ticket, stream);
    double deadline = td_now() + LONGEST_COPY_SECONDS;
    while (td_driver.cuStreamQuery(stream) == CUDA_ERROR_NOT_READY && td_now() < deadline)
        continue;
    td_driver.cuEventDestroy(ticket->ended);
    td_exchange_mode(mode);
    td_driver.cuCtxPopCurrent(&(CUcontext){NULL});
    return result;
}
