/* This file keeps a workspace for each context, and waits for the GPU by polling. */
#include "workspace.h"

#include "arithmetic.h"
#include "clock.h"

#include <string.h>
#include <sys/mman.h>

#define MOST_CONTEXTS 14
/* A wait polls with no pause for this long, and then sleeps between polls. */
#define SPIN_SECONDS 0.002
#define SLEEP_NANOSECONDS 200000

static struct td_workspace workspaces[MOST_CONTEXTS];

/*
 * Returns whether no live context has this workspace. A context that is destroyed or reset takes
 * its registrations with it, so the driver then no longer knows the staging buffer.
 */
static bool is_vacant(const struct td_workspace *workspace)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *data = &type;
    return !*workspace->registered || (TD_CU(cuPointerGetAttributes, 1, &attribute, &data,
                                             (uintptr_t)*workspace->staging) == CUDA_SUCCESS &&
                                       type == 0);
}

/* Returns the context's workspace, or else a vacant one, which keeps its buffers, or else NULL. */
static struct td_workspace *claim(unsigned long long context_id)
{
    for (size_t i = 0; i < TD_COUNT(workspaces); i++)
        if (*workspaces[i].staging && workspaces[i].context_id == context_id)
            return &workspaces[i];
    for (size_t i = 0; i < TD_COUNT(workspaces); i++)
        if (is_vacant(&workspaces[i])) {
            struct td_workspace fresh = {.context_id = context_id};
            memcpy(fresh.staging, workspaces[i].staging, sizeof fresh.staging);
            workspaces[i] = fresh;
            return &workspaces[i];
        }
    return NULL;
}

static bool map_staging(void **buffer)
{
    void *staging =
        mmap(NULL, TD_STAGING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (staging == MAP_FAILED)
        return false;
    madvise(staging, TD_STAGING_BYTES, MADV_HUGEPAGE);
    madvise(staging, TD_STAGING_BYTES, MADV_DONTFORK);
    *buffer = staging;
    return true;
}

/* Makes one of the staging buffers ready, unless it already is. */
static CUresult pin(struct td_workspace *workspace, size_t index)
{
    if (workspace->registered[index])
        return CUDA_SUCCESS;
    if (!workspace->staging[index] && !map_staging(&workspace->staging[index]))
        return CUDA_ERROR_OUT_OF_MEMORY;
    CUresult result = TD_CU(cuMemHostRegister, workspace->staging[index], TD_STAGING_BYTES,
                            CU_MEMHOSTREGISTER_DEVICEMAP);
    workspace->registered[index] = result == CUDA_SUCCESS;
    return result;
}

bool td_workspace_find(struct td_request *request, struct td_workspace **workspace)
{
    unsigned long long context_id = 0;
    if (!TD_CALL(request, cuCtxGetId, td_pointer(request->context), &context_id))
        return false;
    struct td_workspace *found = claim(context_id);
    if (!found)
        return td_fail(request, "texdump can read from at most %zu contexts at a time",
                       TD_COUNT(workspaces));
    if (!*found->staging && !map_staging(found->staging))
        return td_fail(request, "the program has no memory left for a staging buffer");
    size_t buffer = request->buffer % TD_STAGING_BUFFERS;
    if (!td_check(request, "cuMemHostRegister", pin(found, 0)) ||
        !td_check(request, "cuMemHostRegister", pin(found, buffer)))
        return false;
    /* A pass can do without the second buffer, so that is no reason to fail. */
    request->pins_all = request->pins_all && pin(found, 1) == CUDA_SUCCESS;
    if (!found->stream && !TD_CALL(request, cuStreamCreate, &found->stream, CU_STREAM_NON_BLOCKING))
        return false;
    request->staging = (uintptr_t)found->staging[buffer];
    *workspace = found;
    return true;
}

bool td_workspace_begin(struct td_request *request, struct td_workspace **workspace)
{
    if (!td_workspace_find(request, workspace))
        return false;
    bool queued = TD_CU(cuStreamQuery, (*workspace)->stream) == CUDA_ERROR_NOT_READY;
    if (queued && request->skip_stalled)
        return td_refuse(request, TD_STATUS_STALLED);
    if (queued && !td_workspace_finish(request, *workspace))
        return false;
    return true;
}

bool td_workspace_finish(struct td_request *request, struct td_workspace *workspace)
{
    return td_await(request, workspace->stream, NULL, TD_STATUS_STALLED);
}

bool td_workspace_owns(CUstream stream)
{
    for (size_t i = 0; i < TD_COUNT(workspaces); i++)
        if (workspaces[i].stream == stream && !is_vacant(&workspaces[i]))
            return true;
    return false;
}

bool td_await(struct td_request *request, CUstream stream, CUevent event, enum td_status late)
{
    for (double start = td_now();;) {
        CUresult result = event ? TD_CU(cuEventQuery, event) : TD_CU(cuStreamQuery, stream);
        if (result != CUDA_ERROR_NOT_READY)
            return td_check(request, "waiting for the GPU", result);
        double waited = td_now() - start;
        if (waited >= request->wait || request->given_up)
            return td_refuse(request, late);
        if (waited > SPIN_SECONDS)
            nanosleep(&(struct timespec){.tv_nsec = SLEEP_NANOSECONDS}, NULL);
    }
}
