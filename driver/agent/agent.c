/*
 * The agent runs in someone else's process, on a thread borrowed at an arbitrary instruction. So:
 * - it links only libc, uses the program's own libcuda, and never initialises CUDA;
 * - it does not print, abort, sleep, start threads or install handlers;
 * - it never synchronises or frees, and every wait has a deadline;
 * - it leaves errno, the current context and the capture mode as it found them, even when the
 *   debugger abandons a request, which it then follows with TD_OP_RECOVER.
 */
#include "lock_guard.h"
#include "operations.h"

#include <dlfcn.h>
#include <errno.h>

#define OLDEST_DRIVER 12000
#define OLDEST_CONTEXT 3010

static const struct operation {
    bool (*run)(struct td_request *request);
    bool in_context;
    bool only_reads;
} operations[TD_OP_COUNT] = {
    [TD_OP_CURRENT] = {td_op_current, false, true},
    [TD_OP_PRIMARIES] = {td_op_primaries, false, false},
    [TD_OP_DEVICE] = {td_op_device, true, true},
    [TD_OP_DESCRIBE] = {td_op_describe, true, true},
    [TD_OP_LIST] = {td_op_list, true, true},
    [TD_OP_POLL] = {td_op_poll, true, false},
    [TD_OP_SYNC] = {td_op_sync, true, false},
    [TD_OP_COPY] = {td_op_copy, true, false},
    [TD_OP_LOAD] = {td_op_load, true, false},
    [TD_OP_FETCH] = {td_op_fetch, true, false},
};

/* What the request in progress has changed. */
static struct {
    bool active;
    int saved_errno;
    bool pushed;
    bool set;
    bool relaxed;
    CUstreamCaptureMode capture_mode;
} changes;

static int driver_version;

static bool find_driver(struct td_request *request)
{
    static void *library;
    if (!library) {
        void *found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
        if (found) {
            td_driver_resolve(found);
            td_guard_prepare(found);
        }
        dlerror();
        library = found;
    }
    if (!library)
        return td_refuse(request, TD_STATUS_NO_DRIVER);
    TD_CU(cuDriverGetVersion, &driver_version);
    return driver_version >= OLDEST_DRIVER || td_refuse(request, TD_STATUS_OLD_DRIVER);
}

/* The driver would take any memory for a context, and write to it. This call only reads. */
static bool is_context(struct td_request *request)
{
    unsigned version = 0;
    return TD_CALL(request, cuCtxGetApiVersion, td_pointer(request->context), &version) &&
           ((version >= OLDEST_CONTEXT && version <= (unsigned)driver_version) ||
            td_refuse(request, TD_STATUS_DEAD_CONTEXT));
}

static bool enter_context(struct td_request *request)
{
    CUcontext current = NULL, wanted = td_pointer(request->context);
    if (!TD_CALL(request, cuCtxGetCurrent, &current))
        return false;
    bool may_set = request->entry == TD_ENTRY_EMPTY && !current;
    if (current != wanted && request->entry != TD_ENTRY_PUSH && !may_set)
        return td_refuse(request, TD_STATUS_NOT_CURRENT);
    /* In any other mode, allocating or querying a stream would ruin a capture in progress. */
    changes.capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    changes.relaxed = TD_CALL(request, cuThreadExchangeStreamCaptureMode, &changes.capture_mode);
    if (!changes.relaxed || current == wanted)
        return changes.relaxed;
    if (!is_context(request))
        return false;
    changes.set = may_set && TD_CALL(request, cuCtxSetCurrent, wanted);
    changes.pushed = !may_set && TD_CALL(request, cuCtxPushCurrent, wanted);
    return changes.set || changes.pushed;
}

static void undo_changes(void)
{
    CUcontext popped = NULL;
    td_guard_end();
    if (changes.pushed)
        TD_CU(cuCtxPopCurrent, &popped);
    if (changes.set)
        TD_CU(cuCtxSetCurrent, NULL);
    if (changes.relaxed)
        TD_CU(cuThreadExchangeStreamCaptureMode, &changes.capture_mode);
    if (changes.active)
        errno = changes.saved_errno;
    changes.active = changes.pushed = changes.set = changes.relaxed = false;
}

static void serve(struct td_request *request, const struct operation *operation)
{
    jmp_buf escape;
    if (setjmp(escape)) {
        request->status = TD_STATUS_BLOCKED;
        return;
    }
    td_guard_begin(request, operation->only_reads, &escape);
    if ((!operation->in_context || enter_context(request)) && operation->run(request))
        request->status = TD_STATUS_OK;
}

__attribute__((visibility("default"))) void texdump_agent(struct td_request *request)
{
    if (request->version != TD_PROTOCOL_VERSION || request->operation >= TD_OP_COUNT) {
        request->status = TD_STATUS_VERSION;
        return;
    }
    if (operations[request->operation].run) {
        changes.saved_errno = errno;
        changes.active = true;
        if (find_driver(request))
            serve(request, &operations[request->operation]);
    }
    undo_changes();
}
