/*
 * Keeps the memory for the notes of each context's observed launches. It is allocated once, with
 * the context's first twin, since allocating may wait for the GPU as loading does.
 *
 * The host's half is the recorder's own mapping, which the driver only pins. So notes that have
 * arrived there can be read after the context has crashed or ended.
 */
#include "observer.h"

#define ARENAS 32
#define ARENA_BYTES ((size_t)TD_ARENA_PAGES * TD_ARENA_PAGE_BYTES)
/* Observing takes no more than one part in this many of a GPU's free memory. */
#define SPARE_PARTS 8

static struct td_arena arenas[ARENAS];

/* Finds or adds the arena of a context. This needs the lock. */
static struct td_arena *place_for(uint64_t context)
{
    struct td_arena *unused = NULL;
    for (struct td_arena *each = arenas + ARENAS; each-- > arenas;) {
        if (each->context == context)
            return each;
        unused = each->context ? unused : each;
    }
    if (unused)
        unused->context = context;
    return unused;
}

struct td_arena *td_arena_of(uint64_t context)
{
    struct td_context_identity current = td_identify_context(context);
    if (!current.address)
        return NULL;
    td_lock();
    td_note_context(&current);
    struct td_arena *arena = place_for(context);
    td_unlock();
    if (!arena || arena->idle)
        return arena;
    int count = 0, threads = 0;
    CUevent idle = NULL;
    if (td_driver.cuDeviceGetAttribute(&count, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                       current.device) ||
        td_driver.cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
                                       current.device) ||
        td_driver.cuEventCreate(&idle, CU_EVENT_DISABLE_TIMING))
        return NULL;
    arena->architecture = td_current_architecture();
    arena->multiprocessors = count;
    arena->threads = count * threads;
    arena->idle = idle;
    return arena;
}

bool td_can_spare(const struct td_arena *arena, uint64_t bytes)
{
    size_t available = 0, total = 0;
    bytes += arena->device ? 0 : ARENA_BYTES;
    if (!bytes)
        return true;
    CUstreamCaptureMode mode = td_exchange_mode(CU_STREAM_CAPTURE_MODE_RELAXED);
    CUresult result = td_driver.cuMemGetInfo(&available, &total);
    td_exchange_mode(mode);
    return !result && bytes <= available / SPARE_PARTS;
}

bool td_fill_arena(struct td_arena *arena)
{
    if (arena->device)
        return true;
    arena->host = arena->host ? arena->host : td_map_memory(ARENA_BYTES);
    if (!arena->host)
        return false;
    CUdeviceptr mapped = arena->mapped, device = 0;
    if (!mapped &&
        (td_driver.cuMemHostRegister(arena->host, ARENA_BYTES, CU_MEMHOSTREGISTER_DEVICEMAP) ||
         td_driver.cuMemHostGetDevicePointer(&mapped, arena->host, 0)))
        return false;
    arena->mapped = mapped;
    if (!arena->own_stream && td_driver.cuStreamCreate(&arena->own_stream, CU_STREAM_NON_BLOCKING))
        return false;
    if (td_driver.cuMemAlloc(&device, ARENA_BYTES))
        return false;
    arena->device = device;
    return true;
}

static void mark_pages(struct td_arena *arena, uint64_t offset, uint64_t bytes, bool is_taken)
{
    for (uint64_t at = offset; at < offset + bytes; at += TD_ARENA_PAGE_BYTES)
        ((volatile bool *)arena->is_taken)[at / TD_ARENA_PAGE_BYTES] = is_taken;
}

int64_t td_take_pages(struct td_arena *arena, uint64_t bytes)
{
    uint64_t start = 0;
    for (uint64_t end = TD_ARENA_PAGE_BYTES; end <= ARENA_BYTES; end += TD_ARENA_PAGE_BYTES) {
        if (arena->is_taken[end / TD_ARENA_PAGE_BYTES - 1]) {
            start = end;
        } else if (end - start >= bytes) {
            mark_pages(arena, start, bytes, true);
            return (int64_t)start;
        }
    }
    return -1;
}

void td_free_pages(struct td_arena *arena, uint64_t offset, uint64_t bytes)
{
    mark_pages(arena, offset, bytes, false);
}

void td_note_green_context(uint64_t context)
{
    struct td_arena *arena = place_for(context);
    if (arena)
        arena->is_green = true;
}

/* The pages stay as they are, since notes may still be waiting there to be gathered. */
void td_end_arenas(uint64_t context)
{
    for (struct td_arena *each = arenas; each < arenas + ARENAS; each++) {
        if (context && each->context != context)
            continue;
        each->context = each->device = each->mapped = 0;
        each->is_green = each->has_waiting_kernel = each->is_stalled = false;
        each->vain_waits = 0;
        each->idle = NULL;
        each->own_stream = NULL;
    }
}
