/* Works out what a copy or a memset reads and writes, and what it waits for. */
#include "calls.h"
#include "verdicts.h"

#include <string.h>

/* This is one side of a copy. */
struct copy_side {
    CUmemorytype type; /* 0 for the source of a memset */
    uint64_t address;  /* of the first byte, or an array's handle */
    uint64_t corner[TD_AREA_AXES];
    uint64_t pitch, slice_rows;
};

static struct td_event last_copy;

static struct copy_side side_of(const CUDA_MEMCPY3D *copy, bool source)
{
    struct copy_side side = source ? (struct copy_side){copy->srcMemoryType,
                                                        (uintptr_t)copy->srcArray,
                                                        {copy->srcXInBytes, copy->srcY, copy->srcZ},
                                                        copy->srcPitch,
                                                        td_max(copy->srcHeight, copy->Height)}
                                   : (struct copy_side){copy->dstMemoryType,
                                                        (uintptr_t)copy->dstArray,
                                                        {copy->dstXInBytes, copy->dstY, copy->dstZ},
                                                        copy->dstPitch,
                                                        td_max(copy->dstHeight, copy->Height)};
    if (side.type != CU_MEMORYTYPE_ARRAY)
        side.address = td_range_of_copy(copy, source).start;
    return side;
}

/* Gives the live array, level, plane or allocation on one side, or NULL. */
static struct td_entry *entry_of(struct copy_side side)
{
    uint32_t object = side.type == CU_MEMORYTYPE_ARRAY ? TD_OBJECT_ARRAY : TD_OBJECT_POINTER;
    struct td_entry *entry = side.type ? td_entry_find(object, side.address, 0) : NULL;
    return entry && !entry->destroyed.serial ? entry : NULL;
}

static struct td_area area_of(const CUDA_MEMCPY3D *copy, struct copy_side side,
                              const struct td_entry *entry)
{
    if (side.type != CU_MEMORYTYPE_ARRAY) {
        struct td_area area = td_area_of_rows(side.address, copy->WidthInBytes, side.pitch,
                                              td_span(side.slice_rows, copy->Height, copy->Depth));
        area.fit =
            copy->Depth > 1 && side.slice_rows > copy->Height ? TD_FIT_AT_MOST : TD_FIT_CLOSE;
        return area;
    }
    const uint64_t sides[] = {copy->WidthInBytes, copy->Height, copy->Depth};
    struct td_area area = {.levels =
                               sides[0] && sides[1] && sides[2] ? td_level_bit(entry->level) : 0};
    for (size_t axis = 0; axis < TD_AREA_AXES; axis++) {
        area.start[axis] = side.corner[axis];
        area.end[axis] = side.corner[axis] + sides[axis];
    }
    return area;
}

bool td_copies_to_pageable(const struct call *call)
{
    bool follows_order = texdump_journal.head.checking || td_watch_has_begun();
    if (!follows_order || !has(call, ARG_STREAM) || texdump_journal.head.may_be_capturing)
        return false;
    CUDA_MEMCPY3D copy = td_copy_of(call);
    struct copy_side to = side_of(&copy, false);
    if (to.type == CU_MEMORYTYPE_ARRAY || to.type == CU_MEMORYTYPE_DEVICE || call->subject.index)
        return false;
    /* Unlike the call for one attribute, this succeeds for memory that CUDA does not know. */
    unsigned type = 0;
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    return td_driver.cuPointerGetAttributes(1, &wanted, (void *[]){&type}, to.address) || !type;
}

static bool is_on_device(struct copy_side side, const struct td_entry *entry)
{
    return side.type == CU_MEMORYTYPE_ARRAY || (entry && !entry->is_open);
}

/* A copy between contexts that names no stream of its own waits for both, and both wait for it. */
static bool joins_contexts(const struct call *call, const struct td_entry *to,
                           const struct td_entry *from)
{
    bool is_elsewhere = (to && to->context != call->queue.context) ||
                        (from && from->context != call->queue.context);
    return (is_elsewhere || strstr(call->made.row->name, "Peer")) &&
           call->queue.stream <= (uintptr_t)CU_STREAM_PER_THREAD;
}

void td_note_transfer(struct call *call)
{
    CUDA_MEMCPY3D copy = td_copy_of(call);
    struct td_event *event = &call->event;
    struct copy_side to = side_of(&copy, false), from = side_of(&copy, true);
    struct td_entry *destination = entry_of(to), *source = entry_of(from);
    struct td_entry *written = td_memory_of(destination), *read = td_memory_of(source);
    bool is_joined = joins_contexts(call, destination, source);
    if (is_joined)
        td_finish_all();
    td_enqueue(&call->queue, event);
    last_copy = *event;
    if (written && read && td_holds_texels(written))
        td_add_access(read, written, event, area_of(&copy, from, source), false);
    if (written) {
        td_note_filled(written, area_of(&copy, to, destination), event);
        td_add_access(written, written, event, area_of(&copy, to, destination), true);
    }
    /*
     * The host does not wait for a memset, nor for a copy within the device. It is taken to wait
     * for any other copy with no stream, though one from pageable memory may return a moment early.
     */
    bool stays_on_device = is_on_device(to, destination) && is_on_device(from, source);
    if (is_joined)
        td_finish_all();
    else if (call->made.row->action == COPY &&
             (has(call, ARG_STREAM) ? call->copies_to_pageable : !stays_on_device))
        td_finish_stream(&call->queue);
}

bool td_is_copy_under_way(void)
{
    return !td_has_finished(&last_copy);
}
