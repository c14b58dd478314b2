#include "lane.h"

#include "arithmetic.h"
#include "clock.h"

#include <sys/mman.h>

static struct td_lane lanes[14];

/* A context that is destroyed or reset takes its registrations with it. */
static bool is_abandoned(const struct td_lane *lane)
{
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *data = &type;
    return !lane->registered || (TD_CU(cuPointerGetAttributes, 1, &attribute, &data,
                                       (uintptr_t)lane->staging) == CUDA_SUCCESS &&
                                 type == 0);
}

static struct td_lane *claim(unsigned long long context_id)
{
    for (size_t i = 0; i < TD_COUNT(lanes); i++)
        if (lanes[i].staging && lanes[i].context_id == context_id)
            return &lanes[i];
    for (size_t i = 0; i < TD_COUNT(lanes); i++)
        if (is_abandoned(&lanes[i])) {
            lanes[i] = (struct td_lane){.context_id = context_id, .staging = lanes[i].staging};
            return &lanes[i];
        }
    return NULL;
}

static bool map_staging(struct td_request *request, struct td_lane *lane)
{
    void *staging =
        mmap(NULL, TD_STAGING_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (staging == MAP_FAILED)
        return td_fail(request, "the program has no memory left for a staging buffer");
    madvise(staging, TD_STAGING_BYTES, MADV_HUGEPAGE);
    madvise(staging, TD_STAGING_BYTES, MADV_DONTFORK);
    lane->staging = staging;
    return true;
}

bool td_lane_find(struct td_request *request, struct td_lane **lane)
{
    unsigned long long context_id = 0;
    if (!TD_CALL(request, cuCtxGetId, td_pointer(request->context), &context_id))
        return false;
    struct td_lane *found = claim(context_id);
    if (!found)
        return td_fail(request, "texdump can read from at most %zu contexts at a time",
                       TD_COUNT(lanes));
    if (!found->staging && !map_staging(request, found))
        return false;
    if (!found->registered && !TD_CALL(request, cuMemHostRegister, found->staging, TD_STAGING_BYTES,
                                       CU_MEMHOSTREGISTER_DEVICEMAP))
        return false;
    found->registered = true;
    if (!found->stream && !TD_CALL(request, cuStreamCreate, &found->stream, CU_STREAM_NON_BLOCKING))
        return false;
    request->staging = (uintptr_t)found->staging;
    *lane = found;
    return true;
}

bool td_lane_begin(struct td_request *request, struct td_lane **lane)
{
    if (!td_lane_find(request, lane))
        return false;
    bool queued = TD_CU(cuStreamQuery, (*lane)->stream) == CUDA_ERROR_NOT_READY;
    if (queued && request->impatient)
        return td_refuse(request, TD_STATUS_STALLED);
    if (queued && !td_lane_finish(request, *lane))
        return false;
    return true;
}

bool td_lane_finish(struct td_request *request, struct td_lane *lane)
{
    return td_await(request, lane->stream, NULL, TD_STATUS_STALLED);
}

bool td_lane_owns(CUstream stream)
{
    for (size_t i = 0; i < TD_COUNT(lanes); i++)
        if (lanes[i].stream == stream && !is_abandoned(&lanes[i]))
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
        if (waited > 0.002)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
}
