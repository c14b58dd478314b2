/*
 * What each kind of call means for the journal. td_note_before and td_note_after, at the end,
 * choose among the functions here by the call's action. Those run with the lock, except for
 * note_destination, note_graph and is_still_active.
 */
#include "calls.h"
#include "verdicts.h"

#include <string.h>

/* This is CUDA_ARRAY3D_VIDEO_ENCODE_DECODE, which older headers lack. */
#define ARRAY_OF_VIDEO 0x100

static struct td_journal_head *const head = &texdump_journal.head;

/*
 * Finds the live array or allocation with this key. A dead entry does not count, since its address
 * now belongs to something that was not recorded.
 */
static struct td_entry *live_memory(uint32_t object, uint64_t key)
{
    struct td_entry *found = td_entry_find(object, key, 0);
    return found && !found->destroyed.serial ? td_memory_of(found) : NULL;
}

/* Puts rows first in an allocation's list, in place of the same kind at that start, or the oldest.
 */
static void note_rows(struct td_entry *memory, struct td_noted_rows rows)
{
    struct td_noted_rows *list = memory->regions.with_rows, carried = rows;
    for (size_t i = 0; i < TD_JOURNAL_REGIONS; i++) {
        struct td_noted_rows old = list[i];
        list[i] = carried;
        carried = old;
        if (old.start == rows.start && !old.channels == !rows.channels)
            break;
    }
}

/* Does the same for a run of bytes that one call has copied or set. */
static void note_flat(struct td_entry *memory, struct td_range range)
{
    struct td_range *list = memory->regions.flat, carried = range;
    for (size_t i = 0; i < TD_JOURNAL_REGIONS; i++) {
        struct td_range old = list[i];
        list[i] = carried;
        carried = old;
        if (old.start == range.start)
            break;
    }
}

static void note_texture_rows(struct td_entry *memory, const CUDA_RESOURCE_DESC *resource)
{
    note_rows(memory, (struct td_noted_rows){.start = resource->res.pitch2D.devPtr,
                                             .width = resource->res.pitch2D.width,
                                             .pitch = resource->res.pitch2D.pitchInBytes,
                                             .rows = resource->res.pitch2D.height,
                                             .slices = 1,
                                             .format = resource->res.pitch2D.format,
                                             .channels = resource->res.pitch2D.numChannels});
}

static void note_creation(struct call *call)
{
    const uint64_t *out = pointer(call, ARG_RESULT), *pitch = pointer(call, ARG_PITCH_RESULT);
    struct td_entry entry = {.key = out ? *out : number(call, ARG_ADDRESS),
                             .size =
                                 pitch ? *pitch * number(call, ARG_ROWS) : number(call, ARG_COUNT),
                             .context = call->queue.context,
                             .object = call->made.row->object,
                             .is_open = call->made.row->traits & IS_OPEN,
                             .outlives_context = call->made.row->traits & OUTLIVES_CONTEXT,
                             .row_bytes = number(call, ARG_ROW_BYTES),
                             .pitch = pitch ? *pitch : 0,
                             .created = call->event,
                             .arguments = td_arguments_of(call)};
    /* A video decoder writes its arrays with no copy. */
    entry.is_open |=
        call->made.row->object == TD_OBJECT_ARRAY && entry.arguments.array.Flags & ARRAY_OF_VIDEO;
    const CUDA_RESOURCE_DESC *resource = pointer(call, ARG_RESOURCE);
    struct td_entry *memory =
        resource ? live_memory(td_object_behind(resource), resource->res.linear.devPtr) : NULL;
    entry.memory = td_ref_to(memory);
    if (memory) {
        entry.level =
            td_entry_find(td_object_behind(resource), resource->res.linear.devPtr, 0)->level;
        memory->has_surface |= entry.object == TD_OBJECT_SURFACE;
        memory->has_texture |= entry.object == TD_OBJECT_TEXTURE;
        if (resource->resType == CU_RESOURCE_TYPE_PITCH2D)
            note_texture_rows(memory, resource);
    }
    td_counters->textures += entry.object <= TD_OBJECT_SURFACE;
    if (entry.size || entry.object != TD_OBJECT_POINTER)
        td_entry_add(&entry);
}

/* Notes the array that stands for a level or a plane, the first time that it is asked for. */
static void note_part(struct call *call)
{
    uint64_t key = *(const uint64_t *)pointer(call, ARG_RESULT);
    struct td_entry *whole = td_entry_at(call->subject);
    if (!whole || whole->destroyed.serial || live_memory(TD_OBJECT_ARRAY, key))
        return;
    td_entry_add(&(struct td_entry){.key = key,
                                    .context = whole->context,
                                    .object = TD_OBJECT_ARRAY,
                                    .is_part = true,
                                    .level = (uint32_t)number(call, ARG_PART),
                                    .memory = td_ref_to(td_memory_of(whole)),
                                    .part = whole->part,
                                    .created = call->event});
    whole->part = td_ref_to(td_entry_find(TD_OBJECT_ARRAY, key, 0));
}

/*
 * Freeing waits for the GPU, unless it names a stream or the memory is a pool's. Destroying a
 * handle does not wait.
 */
static void note_destruction(struct call *call)
{
    struct td_entry *entry = td_entry_at(call->subject);
    bool was_live = entry && !entry->destroyed.serial;
    bool is_pooled = entry && entry->outlives_context && !entry->is_open;
    if (has(call, ARG_STREAM))
        td_enqueue(&call->queue, &call->event);
    else if (call->made.row->object <= TD_OBJECT_SURFACE || is_pooled)
        td_note_host_call(&call->event);
    td_entry_destroy(entry, &call->event);
    if (was_live && head->checking)
        td_suspect_ended(entry);
    if (call->made.row->object > TD_OBJECT_SURFACE && !has(call, ARG_STREAM))
        td_finish_all();
}

static struct td_copied_rows rows_of(const CUDA_MEMCPY3D *copy)
{
    bool is_from_array = copy->srcMemoryType == CU_MEMORYTYPE_ARRAY;
    bool is_to_array = copy->dstMemoryType == CU_MEMORYTYPE_ARRAY;
    uint64_t source_pitch = is_from_array ? 0 : copy->srcPitch;
    uint64_t pitch = is_to_array ? 0 : copy->dstPitch;
    if (copy->Height <= 1 ||
        (copy->WidthInBytes | copy->Height | source_pitch | pitch) > UINT32_MAX)
        return (struct td_copied_rows){0};
    return (struct td_copied_rows){copy->WidthInBytes, copy->Height, source_pitch, pitch};
}

/*
 * Before a copy or a memset, this finds the memory that it writes, and marks that as being written.
 */
static void note_destination(struct call *call)
{
    CUDA_MEMCPY3D copy = td_copy_of(call);
    call->event.what = TD_WHAT_WRITTEN;
    call->event.rows = rows_of(&copy);
    call->overruns_source = call->event.rows.count && td_overruns_source(&copy);
    td_lock();
    struct td_entry *memory =
        copy.dstMemoryType == CU_MEMORYTYPE_ARRAY
            ? live_memory(TD_OBJECT_ARRAY, (uintptr_t)copy.dstArray)
            : live_memory(TD_OBJECT_POINTER, td_range_of_copy(&copy, false).start);
    call->subject = td_ref_to(memory);
    if (memory)
        memory->writing++;
    if (call->overruns_source && head->checking)
        td_incident_add(TD_INCIDENT_SOURCE_PITCH, &call->event, NULL, memory);
    td_unlock();
    call->copies_to_pageable = td_copies_to_pageable(call);
}

/* Notes the shape that one side of a copy gives to its linear memory. */
static void note_region(struct td_entry *memory, const CUDA_MEMCPY3D *copy, bool source)
{
    struct td_range range = td_range_of_copy(copy, source);
    uint64_t pitch = source ? copy->srcPitch : copy->dstPitch;
    uint64_t slice_rows = td_max(source ? copy->srcHeight : copy->dstHeight, copy->Height);
    if (copy->Height <= 1 || td_max(td_max(pitch, slice_rows), copy->Depth) > UINT32_MAX)
        note_flat(memory, range);
    else
        note_rows(memory, (struct td_noted_rows){.start = range.start,
                                                 .width = copy->WidthInBytes,
                                                 .pitch = pitch,
                                                 .rows = copy->Height,
                                                 .slices = copy->Depth,
                                                 .slice_rows = slice_rows});
}

static void note_write(struct call *call)
{
    CUDA_MEMCPY3D copy = td_copy_of(call);
    struct td_event *event = &call->event;
    bool to_array = copy.dstMemoryType == CU_MEMORYTYPE_ARRAY;
    struct td_range to = td_range_of_copy(&copy, false), from = td_range_of_copy(&copy, true);
    struct td_entry *memory = td_entry_at(call->subject);
    bool from_memory = copy.srcMemoryType && copy.srcMemoryType != CU_MEMORYTYPE_ARRAY;
    struct td_entry *source = from_memory ? live_memory(TD_OBJECT_POINTER, from.start) : NULL;
    event->address = to_array ? 0 : to.start;
    event->bytes = to_array ? copy.WidthInBytes * copy.Height * copy.Depth : to.size;
    td_note_transfer(call);
    if (source)
        note_region(source, &copy, true);
    if (memory && !to_array)
        note_region(memory, &copy, false);
    if (memory) {
        const uint64_t ends[] = {copy.dstXInBytes + copy.WidthInBytes, copy.dstY + copy.Height,
                                 copy.dstZ + copy.Depth};
        for (size_t axis = 0; axis < TD_COUNT(ends); axis++)
            memory->covered[axis] = td_max(memory->covered[axis], ends[axis]);
        memory->copies++;
        if (call->made.row->action == COPY && event->bytes >= memory->largest_copy.bytes) {
            memory->largest_copy = *event;
            memory->overran_source = call->overruns_source;
        }
        memory->written = *event;
        td_entry_use(memory, event);
    }
    /* A copy with no stream argument surely waits only if one side is host memory. */
    bool waits = !has(call, ARG_STREAM) && call->made.row->action == COPY;
    if (waits && td_is_idle() &&
        (copy.srcMemoryType == CU_MEMORYTYPE_HOST || copy.dstMemoryType == CU_MEMORYTYPE_HOST))
        td_note_done(event->serial, call->queue.context);
    else
        td_note_work(call->queue.context);
}

/* Notes a call that may have written any memory, and ordered any work. */
static void note_opaque(struct call *call)
{
    head->opaque_copy = call->event.serial;
    td_note_work(call->queue.context);
    td_finish_all();
}

/* Adds a name to the counters' list, if it is new and there is room. */
static void list_unknown(const char *name)
{
    char *list = td_counters->unknown_calls, *word = list;
    size_t length = strlen(name);
    for (; *word; word += strcspn(word, " ") + 1)
        if (!strncmp(word, name, length) && word[length] == ' ')
            return;
    if (word + length + sizeof " " <= list + sizeof td_counters->unknown_calls) {
        word[length] = ' ';
        /* The list is all zeros beyond its end, so it stays terminated. */
        memcpy(word, name, length); /* NOLINT(bugprone-not-null-terminated-result) */
    }
}

/*
 * An unknown call is noted both before and after, and whether or not it fails. Only its name tells
 * whether it may also launch a kernel, make or destroy a handle, or begin a capture, none of which
 * can be ignored.
 */
static void note_unknown(struct call *call)
{
    const char *name = texdump_journal.text + call->event.call;
    head->unknown_call = call->event.serial = ++head->serial;
    note_opaque(call);
    list_unknown(name);
    if (strstr(name, "Object"))
        head->unknown_handles = head->serial;
    if (strstr(name, "Launch"))
        head->opaque_launch = head->serial;
    if (strstr(name, "Object") || strstr(name, "Launch"))
        td_note_gap(TD_GAP_UNKNOWN_CALL);
    if (strstr(name, "apture"))
        td_begin_capture(NULL);
}

/*
 * Notes a call that makes, changes or destroys an executable graph. This asks the driver, so it
 * runs without the lock.
 */
static void note_graph(const struct call *call)
{
    const uint64_t *made = pointer(call, ARG_RESULT);
    const struct td_node_parameters *any = pointer(call, ARG_ANY_NODE);
    struct td_node node = {made ? *made : number(call, ARG_EXECUTABLE), number(call, ARG_NODE)};
    if (call->made.row->action == SWITCH_NODE) {
        td_switch_node(node, (uint32_t)number(call, ARG_IS_ENABLED));
    } else if (any && any->type == CU_GRAPH_NODE_TYPE_KERNEL) {
        td_change_node(node, &any->kernel, call->queue.context);
    } else if (call->made.row->action == SET_NODE) {
        if (!any || any->type == CU_GRAPH_NODE_TYPE_GRAPH)
            td_change_node(node, pointer(call, ARG_KERNEL_NODE), call->queue.context);
    } else if (pointer(call, ARG_GRAPH)) {
        td_learn_graph(node.graph, pointer(call, ARG_GRAPH), call->queue.context, !made);
    } else {
        td_lock();
        td_forget_graph(node.graph);
        td_unlock();
    }
}

static void note_graph_launched(struct call *call)
{
    td_note_graph_launched(number(call, ARG_EXECUTABLE), &call->queue);
}

static void note_wait(struct call *call)
{
    td_finish_all();
    td_note_done(call->began, call->queue.context);
}

static void note_ending(struct call *call)
{
    if (number(call, ARG_ENDING_CONTEXT))
        td_end_context(number(call, ARG_ENDING_CONTEXT), &call->event, false);
}

/*
 * The ids are compared because another thread may have begun the device's next primary context
 * during the call.
 */
static void note_primary_ending(struct call *call)
{
    if (call->primary.address && td_primary_context(call->primary.device).id == call->primary.id)
        td_end_context(call->primary.address, &call->event,
                       call->made.row->action == RELEASE_DEVICE);
    td_forget_kernels();
}

/* Only the last release ends a primary context, so the driver is asked after each. */
static bool is_still_active(int device)
{
    unsigned flags = 0;
    int active = 0;
    return td_driver.cuDevicePrimaryCtxGetState(device, &flags, &active) || active;
}

/*
 * A capture that has failed to begin is taken back. A call that ends one does so even if it finds
 * the capture ruined, but not if the wrong thread makes it.
 */
static void note_capture(const struct call *call)
{
    CUresult result = call->event.result;
    if (call->made.row->action == BEGIN_CAPTURE ? result && call->begins_capture
                                                : result != CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD)
        td_end_capture(&call->queue);
}

/*
 * A failed copy, or a failed creation of anything but linear memory, becomes an incident. Under
 * `texdump check`, one that only repeats a kernel's crash does not.
 */
static void note_failure(const struct call *call)
{
    if (head->checking && td_is_fault(call->event.result))
        return;
    enum action action = call->made.row->action;
    struct td_incident *incident =
        action == COPY || (action == CREATE && call->made.row->object != TD_OBJECT_POINTER)
            ? td_incident_add(action == COPY ? TD_INCIDENT_COPY_FAILED : TD_INCIDENT_CREATE_FAILED,
                              &call->event, NULL, NULL)
            : NULL;
    if (!incident)
        return;
    td_counters->failures++;
    incident->context = call->queue.context;
    incident->object = call->made.row->object;
    incident->key = number(call, ARG_RESULT);
    incident->arguments = td_arguments_of(call);
}

/* Notes the calls that make no entry and write no memory: most of them order the GPU's work. */
static void note_order(const struct call *call)
{
    enum action action = call->made.row->action;
    if (has(call, ARG_FIRST_EVENT))
        td_await_event(NULL, number(call, ARG_FIRST_EVENT));
    if (action == FINISH_ALL)
        td_finish_all();
    else if (action == NEW_STREAM)
        td_note_stream(*(const uint64_t *)pointer(call, ARG_RESULT),
                       !(number(call, ARG_FLAGS) & CU_STREAM_NON_BLOCKING));
    else if (action == FINISH_STREAM)
        td_finish_stream(&call->queue);
    else if (action == RECORD)
        td_record_event(&call->queue, number(call, ARG_EVENT));
    else if (action == AWAIT)
        td_await_event(has(call, ARG_STREAM) ? &call->queue : NULL, number(call, ARG_EVENT));
    else if (action == NEW_CONTEXT)
        td_note_own_context(*(const uint64_t *)pointer(call, ARG_RESULT));
    else if (action == UNLOAD)
        td_forget_kernels();
}

void td_note_before(struct call *call)
{
    enum action action = call->made.row->action;
    call->began = head->serial;
    if (action == LAUNCH) {
        call->event.what = TD_WHAT_GIVEN;
        struct td_launch launch = td_call_launch(&call->made, &td_own_memory);
        td_note_launch(&launch, &call->queue, &call->event, call->launch);
    } else if (action == COPY || action == SET) {
        note_destination(call);
    } else if (action == LAUNCH_GRAPH) {
        td_lock();
        call->launch->is_suspect =
            td_note_graph_launch(number(call, ARG_EXECUTABLE), &call->queue, &call->event);
        td_unlock();
    } else if (action == OPAQUE) {
        head->opaque_copy = head->serial + 1;
    } else if (action == UNKNOWN) {
        td_lock();
        note_unknown(call);
        td_unlock();
    } else if (action == BEGIN_CAPTURE) {
        td_lock();
        call->begins_capture = td_begin_capture(&call->queue);
        td_unlock();
    } else if (action == RESET_DEVICE || action == RELEASE_DEVICE) {
        td_lock();
        call->primary = td_primary_context((int)number(call, ARG_DEVICE));
        td_unlock();
    } else if (has(call, ARG_EXISTING)) {
        /* The entry is found now: after the call, another thread may have the same handle. */
        td_lock();
        struct td_entry *entry =
            td_entry_find(call->made.row->object, number(call, ARG_EXISTING), call->queue.context);
        call->subject = td_ref_to(entry);
        call->event.what = TD_WHAT_DESTROYED;
        if (entry && head->checking && call->made.row->object <= TD_OBJECT_SURFACE)
            td_examine_last(entry);
        if (head->checking && action == DESTROY)
            td_suspect_destruction(call, entry);
        td_unlock();
    }
    td_await_outcome(call);
}

CUresult td_note_launched(struct call *call, CUresult result)
{
    int error = errno;
    call->event.result = result;
    td_note_outcome(call);
    if (td_is_fault(result))
        td_tell_debugger(false);
    errno = error;
    return result;
}

void td_note_after(struct call *call)
{
    static const struct {
        uint32_t what;
        void (*note)(struct call *call);
    } actions[START] = {[CREATE] = {TD_WHAT_CREATED, note_creation},
                        [ALIAS] = {TD_WHAT_CREATED, note_part},
                        [DESTROY] = {TD_WHAT_DESTROYED, note_destruction},
                        [COPY] = {TD_WHAT_WRITTEN, note_write},
                        [SET] = {TD_WHAT_WRITTEN, note_write},
                        [OPAQUE] = {TD_WHAT_WRITTEN, note_opaque},
                        [LAUNCH_GRAPH] = {TD_WHAT_WRITTEN, note_graph_launched},
                        [BORROW] = {TD_WHAT_CREATED, td_note_lending},
                        [MAP] = {TD_WHAT_MAPPED, td_note_lending},
                        [UNMAP] = {TD_WHAT_UNMAPPED, td_note_lending},
                        [GIVE_BACK] = {TD_WHAT_DESTROYED, td_note_lending},
                        [SYNCHRONISE] = {TD_WHAT_NOTHING, note_wait},
                        [END_CONTEXT] = {TD_WHAT_DESTROYED, note_ending},
                        [RESET_DEVICE] = {TD_WHAT_DESTROYED, note_primary_ending},
                        [RELEASE_DEVICE] = {TD_WHAT_DESTROYED, note_primary_ending}};
    enum action action = call->made.row->action;
    bool worked = call->event.result == CUDA_SUCCESS;
    td_note_outcome(call);
    if (worked && action >= SET_GRAPH && action <= SWITCH_NODE)
        note_graph(call);
    if (worked && action == RELEASE_DEVICE && is_still_active((int)number(call, ARG_DEVICE)))
        return;
    struct td_context_identity current =
        td_identify_context(worked && action == CREATE ? call->queue.context : 0);
    td_lock();
    td_note_context(&current);
    call->event.serial = ++head->serial;
    call->event.what = worked ? actions[action].what : TD_WHAT_FAILED;
    if (action == UNKNOWN)
        note_unknown(call);
    else if (action == BEGIN_CAPTURE || action == END_CAPTURE || action == END_STREAM)
        note_capture(call);
    else if (!worked)
        note_failure(call);
    else if (actions[action].note)
        actions[action].note(call);
    else
        note_order(call);
    if ((action == COPY || action == SET) && td_entry_at(call->subject))
        td_entry_at(call->subject)->writing--;
    td_unlock();
}
