/* Running a fetch kernel, in the program's context or in the helper's. */
#include "arithmetic.h"
#include "lane.h"
#include "operations.h"
#include "translate.h"

#define BLOCK_THREADS 256

static CUfunction *kernel_of(struct td_lane *lane, const struct td_request *request)
{
    return &lane->kernels[request->variant.shape % TD_FETCH_SHAPES]
                         [request->variant.returns % TD_RETURN_TYPES][!!request->variant.gradient];
}

bool td_op_load(struct td_request *request)
{
    struct td_lane *lane = NULL;
    CUmodule module = NULL;
    return td_lane_find(request, &lane) &&
           TD_CALL(request, cuModuleLoadData, &module, td_scratch(request)) &&
           TD_CALL(request, cuModuleGetFunction, kernel_of(lane, request), module, "texdump_fetch");
}

static bool create_texture(struct td_request *request, CUtexObject *handle)
{
    const struct td_description *texture = &request->texture;
    CUDA_RESOURCE_DESC resource = td_resource_to_driver(texture);
    CUDA_TEXTURE_DESC sampler = td_sampler_to_driver(&texture->sampler);
    CUDA_RESOURCE_VIEW_DESC view = td_view_to_driver(&texture->view);
    return TD_CALL(request, cuTexObjectCreate, handle, &resource, &sampler,
                   texture->view.present ? &view : NULL);
}

bool td_op_fetch(struct td_request *request)
{
    struct td_fetch_job job = request->job;
    struct td_lane *lane = NULL;
    CUdeviceptr out = 0;
    CUtexObject made = 0;
    if (!td_lane_begin(request, &lane))
        return false;
    CUfunction kernel = *kernel_of(lane, request);
    if (!kernel)
        return td_refuse(request, TD_STATUS_NO_KERNEL);
    if (!TD_CALL(request, cuMemHostGetDevicePointer, &out, lane->staging, 0) ||
        (!job.texture && !create_texture(request, &made)))
        return false;
    job.out = out;
    job.texture = made ? made : job.texture;

    void *parameters[] = {&job};
    uint64_t threads = (uint64_t)job.extent[0] * job.extent[1] * job.extent[2];
    bool launched = TD_CALL(request, cuLaunchKernel, kernel, td_divide_up(threads, BLOCK_THREADS),
                            1, 1, BLOCK_THREADS, 1, 1, 0, lane->stream, parameters, NULL);
    bool done = launched && td_lane_finish(request, lane);
    /* A kernel that is still queued needs its texture. */
    if (made && (done || !launched))
        TD_UNDO(cuTexObjectDestroy, made);
    return done;
}
