/*
 * This file loads and runs the fetch kernel (nvrtc_kernels/fetch.cu), in the program's context or
 * in the helper's. The kernel writes its results straight into the staging buffer.
 */
#include "arithmetic.h"
#include "operations.h"
#include "translate.h"
#include "workspace.h"

#define BLOCK_THREADS 256

/* Returns where the request's variant of the kernel is kept. That holds NULL until it is loaded. */
static CUfunction *kernel_slot(struct td_workspace *workspace, const struct td_request *request)
{
    return &workspace
                ->kernels[request->variant.shape % TD_FETCH_SHAPES]
                         [request->variant.returns % TD_RETURN_TYPES][!!request->variant.gradient];
}

bool td_op_load(struct td_request *request)
{
    struct td_workspace *workspace = NULL;
    CUmodule module = NULL;
    return td_workspace_find(request, &workspace) &&
           TD_CALL(request, cuModuleLoadData, &module, td_scratch(request)) &&
           TD_CALL(request, cuModuleGetFunction, kernel_slot(workspace, request), module,
                   "texdump_fetch");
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
    struct td_workspace *workspace = NULL;
    CUdeviceptr out = 0;
    CUtexObject temporary = 0;
    if (!td_workspace_begin(request, &workspace))
        return false;
    CUfunction kernel = *kernel_slot(workspace, request);
    if (!kernel)
        return td_refuse(request, TD_STATUS_NO_KERNEL);
    if (!TD_CALL(request, cuMemHostGetDevicePointer, &out, td_pointer(request->staging), 0) ||
        (!job.texture && !create_texture(request, &temporary)))
        return false;
    job.out = out;
    job.texture = temporary ? temporary : job.texture;

    void *parameters[] = {&job};
    uint64_t threads = (uint64_t)job.extent[0] * job.extent[1] * job.extent[2];
    bool launched = TD_CALL(request, cuLaunchKernel, kernel, td_divide_up(threads, BLOCK_THREADS),
                            1, 1, BLOCK_THREADS, 1, 1, 0, workspace->stream, parameters, NULL);
    bool done = launched && td_workspace_finish(request, workspace);
    /* A kernel that is still queued needs its texture. */
    if (temporary && (done || !launched))
        TD_CU_ALWAYS(cuTexObjectDestroy, temporary);
    return done;
}
