/* This file makes the context for a set of specimens, and has the other files fill it. */
#include "arithmetic.h"
#include "making.h"
#include "operations.h"
#include "workspace.h"

#include <dlfcn.h>
#include <pthread.h>
#include <string.h>

/* With less free memory than this, the specimens might take what another process is about to. */
#define LEAST_FREE_BYTES ((size_t)256 << 20)

/* Pushing each context this often gives the stack a depth that no other field is likely to hold. */
#define CONTEXT_PUSHES 3
/* CUdevResource has grown from one Toolkit to the next, so this leaves it room. */
#define RESOURCE_WORDS 128

static bool has_lacked_memory;
static CUcontext contexts[TD_SET_TO_PROVE + 1];
static CUgreenCtx green_contexts[TD_GREEN_SPECIMENS];

static CUresult missing_function(void)
{
    return CUDA_ERROR_NOT_SUPPORTED;
}

void *td_driver_function(const char *name)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    return found ? found : (void *)missing_function;
}

bool td_was_made(CUresult result)
{
    has_lacked_memory |= result == CUDA_ERROR_OUT_OF_MEMORY;
    return result == CUDA_SUCCESS;
}

void td_add_answer(struct td_specimens *set, enum td_object object, uint64_t handle)
{
    struct td_request question = {.context = set->context,
                                  .texture = {.handle = handle, .object = object}};
    if (set->answer_count < TD_COUNT(set->answers) && td_op_describe(&question))
        set->answers[set->answer_count++] = question.texture;
}

/* A green context is made of some of the GPU's multiprocessors. */
static void make_green_contexts(struct td_specimens *set, uint32_t number)
{
    uint64_t whole[RESOURCE_WORDS] = {0}, part[RESOURCE_WORDS] = {0};
    const unsigned multiprocessors = 1, default_stream = 1;
    for (size_t i = 0; number == TD_SET_TO_LEARN && i < TD_GREEN_SPECIMENS; i++) {
        CUdevResourceDesc description = NULL;
        CUcontext context = NULL;
        unsigned parts = 1;
        if (TD_MAKE(cuDeviceGetDevResource, 0, (void *)whole, multiprocessors) &&
            TD_MAKE(cuDevSmResourceSplitByCount, (void *)part, &parts, (void *)whole, NULL, 0, 1) &&
            TD_MAKE(cuDevResourceGenerateDesc, &description, (void *)part, 1) &&
            TD_MAKE(cuGreenCtxCreate, &green_contexts[i], description, 0, default_stream) &&
            TD_MAKE(cuCtxFromGreenCtx, &context, green_contexts[i]))
            set->green[i] = (uintptr_t)context;
    }
}

/* This takes the first GPU. If the plugin knows which one to learn on, it has hidden the others. */
static bool make_context(struct td_request *request, CUcontext *context)
{
    int mode = 0;
    if (!TD_CALL(request, cuInit, 0) ||
        !TD_CALL(request, cuDeviceGetAttribute, &mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, 0))
        return false;
    /* In exclusive mode, a context of ours could keep the program from making its own. */
    if (mode != CU_COMPUTEMODE_DEFAULT && !request->may_take_gpu)
        return td_refuse(request, TD_STATUS_EXCLUSIVE);
    CUresult result = request->cursor == TD_SET_TO_LEARN
                          ? TD_CU(cuDevicePrimaryCtxRetain, context, 0)
                          : TD_RESULT_OF(cuCtxCreate_v2, context, 0, 0);
    return result == CUDA_ERROR_DEVICE_UNAVAILABLE ? td_refuse(request, TD_STATUS_EXCLUSIVE)
                                                   : td_check(request, "making a context", result);
}

/*
 * The key is made once and early, since glibc keeps only the first 32 in the thread's own struct,
 * and NVRTC takes more than that.
 */
static void describe_thread(struct td_specimens *set, uint32_t number)
{
    static uint32_t depth;
    static pthread_key_t key;
    if (number == TD_SET_TO_LEARN && !pthread_key_create(&key, NULL))
        pthread_setspecific(key, contexts);
    depth += number == TD_SET_TO_PROVE; /* cuCtxCreate has pushed its context. */
    for (int i = 0; i < CONTEXT_PUSHES; i++)
        depth += TD_MAKE(cuCtxPushCurrent, contexts[number]);
    set->key = key;
    set->key_value = (uintptr_t)contexts;
    set->stack_depth = depth;
    set->thread_pointer = pthread_self();
}

/* The workspace for td_op_read_raw is made now, so that no record changes while they are searched.
 */
static bool begin_set(struct td_request *request, struct td_specimens *set)
{
    struct td_workspace *workspace = NULL;
    size_t available = 0, total = 0;
    memset(set, 0, sizeof *set);
    if (!make_context(request, &contexts[request->cursor]))
        return false;
    describe_thread(set, request->cursor);
    request->context = set->context = (uintptr_t)contexts[request->cursor];
    if (!td_op_device(request) || !TD_CALL(request, cuMemGetInfo, &available, &total))
        return false;
    set->gpu = request->gpu;
    set->has_green_contexts = dlsym(RTLD_DEFAULT, "cuGreenCtxCreate");
    return available < LEAST_FREE_BYTES ? td_refuse(request, TD_STATUS_NO_ROOM)
                                        : td_workspace_find(request, &workspace);
}

bool td_op_specimens(struct td_request *request)
{
    static void (*const steps[TD_STEP_COUNT])(struct td_specimens * set, uint32_t number) = {
        [TD_STEP_PTX] = td_make_modules_from_ptx, [TD_STEP_NVRTC] = td_make_modules_by_nvrtc,
        [TD_STEP_ARRAYS] = td_make_arrays,        [TD_STEP_MEMORY] = td_make_memory,
        [TD_STEP_IMPORTS] = td_make_imports,      [TD_STEP_REFERENCES] = td_make_references,
        [TD_STEP_OBJECTS] = td_make_objects,      [TD_STEP_GREEN] = make_green_contexts,
        [TD_STEP_STREAMS] = td_make_streams};
    if (request->cursor > TD_SET_TO_PROVE || request->limit >= TD_STEP_COUNT)
        return td_refuse(request, TD_STATUS_VERSION);
    if (request->limit == TD_STEP_CONTEXT)
        return begin_set(request, td_scratch(request));
    steps[request->limit](td_scratch(request), request->cursor);
    /* A profile that lacked a part for want of memory would be kept for good. */
    return !has_lacked_memory || td_refuse(request, TD_STATUS_NO_ROOM);
}

bool td_op_end_specimens(struct td_request *request)
{
    if (request->cursor == TD_SET_TO_PROVE)
        return td_check(request, "cuCtxDestroy",
                        TD_RESULT_OF(cuCtxDestroy_v2, contexts[TD_SET_TO_PROVE]));
    if (!TD_CALL(request, cuCtxSetCurrent, contexts[TD_SET_TO_LEARN]))
        return false;
    td_end_captures();
    for (size_t i = 0; i < TD_GREEN_SPECIMENS; i++)
        if (green_contexts[i])
            TD_MAKE(cuGreenCtxDestroy, green_contexts[i]);
    return TD_CALL(request, cuDevicePrimaryCtxReset, 0);
}
