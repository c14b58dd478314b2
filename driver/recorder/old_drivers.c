/*
 * What each kind of call means for the two tables that make up for an old driver: that of code
 * (code.c) and that of streams (streams.c). Each is kept only if the driver lacks the calls that
 * would tell the same, or in the first case if launches are observed.
 *
 * A handle leaves its table before the call that destroys it, since another thread may be given the
 * same handle as soon as the driver has let it go.
 */
#include "observer.h"

#include <string.h>

static struct td_journal_head *const head = &texdump_journal.head;

static uint64_t result_of(const struct call *call)
{
    return *(const uint64_t *)pointer(call, ARG_RESULT);
}

static uint64_t current_context(void)
{
    CUcontext context = NULL;
    td_driver.cuCtxGetCurrent(&context);
    return (uintptr_t)context;
}

/*
 * Gives the context of a handle that has just been made, and has contexts.c follow that context, so
 * that its end is noticed. It is called without the lock, and returns holding it.
 */
static uint64_t context_of_new_handle(const struct call *call)
{
    struct td_context_identity current =
        td_identify_context(call->made.row->traits & OUTLIVES_CONTEXT ? 0 : current_context());
    td_lock();
    td_note_context(&current);
    return current.address;
}

static void note_code(const struct call *call)
{
    if (call->made.row->action == LOAD) {
        struct td_kept_image image = has(call, ARG_PATH)
                                         ? td_keep_image_file(pointer(call, ARG_PATH))
                                         : td_keep_image(pointer(call, ARG_IMAGE));
        td_note_load(result_of(call), context_of_new_handle(call), image);
    } else {
        td_note_look_up(result_of(call), context_of_new_handle(call), number(call, ARG_CODE),
                        pointer(call, ARG_SYMBOL));
    }
    td_unlock();
}

static void note_streams(const struct call *call, uint64_t began)
{
    const struct td_call_row *row = call->made.row;
    enum action action = row->action;
    if (action == NEW_STREAM && number(call, ARG_FLAGS) & CU_STREAM_NON_BLOCKING) {
        td_list_stream(result_of(call), context_of_new_handle(call));
        td_unlock();
        return;
    }
    uint64_t context = action == SYNCHRONISE ? number(call, ARG_CONTEXT) : 0;
    if (action == SYNCHRONISE && !context)
        context = current_context();
    td_lock();
    if (action == COPY || action == SET || action == LAUNCH || action == LAUNCH_GRAPH)
        td_note_queued(td_call_stream(&call->made, &td_own_memory));
    else if (action == OPAQUE || action == UNKNOWN)
        td_note_queued_anywhere();
    else if (action == FINISH_STREAM)
        td_note_stream_awaited(number(call, ARG_STREAM), began);
    else if (action == SYNCHRONISE)
        td_note_context_awaited(context, began);
    /* A green context's streams work on its primary context's textures, under another address. */
    else if (action == NEW_CONTEXT && strstr(row->name, "Green"))
        td_lose_streams();
    td_unlock();
}

uint64_t td_make_up_before(const struct call *call)
{
    bool keeps_code = td_keeps_code();
    td_lock();
    if (keeps_code && call->made.row->action == UNLOAD)
        td_note_unload(number(call, ARG_CODE));
    if (call->made.row->action == END_LINK)
        td_end_link(number(call, ARG_CODE));
    if (head->streams && call->made.row->action == END_STREAM)
        td_unlist_stream(number(call, ARG_STREAM));
    uint64_t began = td_stream_moment();
    td_unlock();
    return began;
}

void td_make_up_after(const struct call *call, uint64_t began)
{
    bool is_about_code = call->made.row->action == LOAD || call->made.row->action == FIND_CODE;
    if (call->made.row->action == LINK && texdump_observing)
        td_note_link(call);
    else if (is_about_code && td_keeps_code())
        note_code(call);
    else if (!is_about_code && head->streams)
        note_streams(call, began);
}
