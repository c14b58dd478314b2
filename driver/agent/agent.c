/*
 * The agent's mailbox, and the steps around every operation: checking the driver, and entering the
 * request's context. agent.h has the rules that this code keeps to.
 */
#include "agent.h"
#include "operations.h"

#include <dlfcn.h>
#include <errno.h>

/* Versions are 1000 * major + 10 * minor. texdump needs the driver of CUDA 12.0. */
#define OLDEST_DRIVER 12000
/* This is the lowest API version that cuCtxGetApiVersion gives for a context. */
#define OLDEST_CONTEXT 3010
#define SPARE_STACK_BYTES (1 << 18)

static const struct operation {
    bool (*run)(struct td_request *request);
    bool in_context;
} operations[TD_OP_COUNT] = {
    [TD_OP_PRIMARIES] = {td_op_primaries, false},
    [TD_OP_DEVICE] = {td_op_device, true},
    [TD_OP_LIMITS] = {td_op_limits, true},
    [TD_OP_DESCRIBE] = {td_op_describe, true},
    [TD_OP_DESCRIBE_ALL] = {td_op_describe_all, true},
    [TD_OP_MODULE] = {td_op_module, true},
    [TD_OP_LIST] = {td_op_list, true},
    [TD_OP_POLL] = {td_op_poll, true},
    [TD_OP_SYNC] = {td_op_sync, true},
    [TD_OP_SIGNATURE] = {td_op_signature, true},
    [TD_OP_COPY] = {td_op_copy, true},
    [TD_OP_LOAD] = {td_op_load, true},
    [TD_OP_FETCH] = {td_op_fetch, true},
};

static struct {
    struct td_request request;
    char scratch[TD_SCRATCH_BYTES];
} mailbox;

/* A call on a borrowed thread runs on this stack, since the thread's own may be too small. */
static _Alignas(TD_STACK_ALIGNMENT) char spare_stack[SPARE_STACK_BYTES];
static bool has_driver;
static int driver_version;

/* The driver is looked up now, while this thread holds the loader's lock anyway. */
__attribute__((constructor)) static void find_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    has_driver = library;
    if (library)
        td_driver_resolve(library);
    dlerror();
}

static bool check_driver(struct td_request *request)
{
    if (!has_driver)
        return td_refuse(request, TD_STATUS_NO_DRIVER);
    TD_CU(cuDriverGetVersion, &driver_version);
    return driver_version >= OLDEST_DRIVER || td_refuse(request, TD_STATUS_OLD_DRIVER);
}

/*
 * The driver would take any address for a context, and write to it. cuCtxGetApiVersion only reads,
 * so a plausible version is asked for first.
 */
static bool is_context(struct td_request *request)
{
    unsigned version = 0;
    return TD_CALL(request, cuCtxGetApiVersion, td_pointer(request->context), &version) &&
           ((version >= OLDEST_CONTEXT && version <= (unsigned)driver_version) ||
            td_refuse(request, TD_STATUS_DEAD_CONTEXT));
}

/*
 * The thread has no context before or after. While cuda-gdb has a kernel stopped, only such a
 * thread can make one current.
 */
static bool run_in_context(struct td_request *request, const struct operation *operation)
{
    /* In any other mode, allocating or querying a stream would ruin a capture in progress. */
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    if (!is_context(request) || !TD_CALL(request, cuThreadExchangeStreamCaptureMode, &mode) ||
        !TD_CALL(request, cuCtxSetCurrent, td_pointer(request->context)))
        return false;
    /*
     * This call takes the context's lock and does no more, and its result is not needed. If a
     * stopped thread holds the lock, the request is left waiting here, in a call that will succeed
     * and that names nothing which the program might destroy.
     */
    size_t limit = 0;
    TD_CU(cuCtxGetLimit, &limit, CU_LIMIT_STACK_SIZE);
    bool done = operation->run(request);
    TD_CU_ALWAYS(cuCtxSetCurrent, NULL);
    return done;
}

void td_answer(void)
{
    struct td_request *request = &mailbox.request;
    const struct operation *operation = &operations[request->operation % TD_OP_COUNT];
    if (!operation->run)
        request->status = TD_STATUS_VERSION;
    else if (check_driver(request) &&
             (operation->in_context ? run_in_context(request, operation) : operation->run(request)))
        request->status = TD_STATUS_OK;
}

/* This runs on a thread of the program's. */
static CUcontext current(void)
{
    int saved_errno = errno;
    CUcontext context = NULL;
    TD_CU_ALWAYS(cuCtxGetCurrent, &context);
    errno = saved_errno;
    return context;
}

struct td_agent texdump_agent = {
    .version = TD_PROTOCOL_VERSION,
    .progress = (uintptr_t)&td_progress,
    .mailbox = (uintptr_t)&mailbox,
    .stack = (uintptr_t)(spare_stack + sizeof spare_stack),
    .prepare = (uintptr_t)td_prepare,
    .spawn = (uintptr_t)td_spawn,
    .start_resident = (uintptr_t)td_start_resident,
    .current = (uintptr_t)current,
    .serve = {(uintptr_t)td_serve_frozen, (uintptr_t)td_serve_alone, (uintptr_t)td_serve_together},
};
