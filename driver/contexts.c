/*
 * This file serves the requests that find contexts, and that ask about a context's GPU and its
 * queued work.
 */
#include "arithmetic.h"
#include "clock.h"
#include "operations.h"
#include "workspace.h"

#include <string.h>

bool td_op_primaries(struct td_request *request)
{
    uint64_t *contexts = td_scratch(request);
    int devices = 0;
    if (!TD_CALL(request, cuDeviceGetCount, &devices))
        return false;
    for (CUdevice device = 0; device < devices; device++) {
        unsigned flags = 0;
        int active = 0;
        CUcontext context = NULL;
        /* Retaining an inactive context would create it. */
        if (!TD_CALL(request, cuDevicePrimaryCtxGetState, device, &flags, &active))
            return false;
        if (!active)
            continue;
        if (!TD_CALL(request, cuDevicePrimaryCtxRetain, &context, device))
            return false;
        TD_CU_ALWAYS(cuDevicePrimaryCtxRelease, device);
        contexts[request->count++] = (uintptr_t)context;
    }
    return true;
}

bool td_op_device(struct td_request *request)
{
    CUdevice device = 0;
    CUuuid uuid;
    int major = 0, minor = 0;
    unsigned long long id = 0;
    /* Only the first call fails in a destroyed context. */
    if (!TD_CALL(request, cuCtxGetId, td_pointer(request->context), &id) ||
        !TD_CALL(request, cuCtxGetDevice, &device) ||
        !TD_CALL(request, cuDeviceGetUuid_v2, &uuid, device) ||
        !TD_CALL(request, cuDeviceGetAttribute, &major,
                 CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
        !TD_CALL(request, cuDeviceGetAttribute, &minor,
                 CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
        return false;
    request->gpu.ordinal = device;
    request->gpu.architecture = major * 10 + minor;
    memcpy(request->gpu.uuid, &uuid, sizeof uuid);
    return true;
}

/*
 * Returns whether an attribute is among the limits that the plugin is told. The others, such as the
 * clock rates, may be slow to answer.
 */
static bool is_limit(CUdevice_attribute attribute)
{
    static const CUdevice_attribute ranges[][2] = {
        {CU_DEVICE_ATTRIBUTE_MAX_PITCH, CU_DEVICE_ATTRIBUTE_MAX_PITCH},
        {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH, CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH,
         CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS},
        {CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH,
         CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH},
        {CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS},
    };
    for (size_t i = 0; i < TD_COUNT(ranges); i++)
        if (attribute >= ranges[i][0] && attribute <= ranges[i][1])
            return true;
    return false;
}

bool td_op_limits(struct td_request *request)
{
    static const struct {
        CUarray_format format;
        unsigned channels;
    } texels[TD_TEXEL_SIZES] = {
        {CU_AD_FORMAT_UNSIGNED_INT8, 1}, {CU_AD_FORMAT_HALF, 1},  {CU_AD_FORMAT_FLOAT, 1},
        {CU_AD_FORMAT_FLOAT, 2},         {CU_AD_FORMAT_FLOAT, 4},
    };
    struct td_limits *limits = memset(td_scratch(request), 0, sizeof *limits);
    CUdevice device = 0;
    if (!TD_CALL(request, cuCtxGetDevice, &device))
        return false;
    for (int i = 1; i < TD_DEVICE_ATTRIBUTES; i++)
        if (is_limit(i))
            TD_CU(cuDeviceGetAttribute, &limits->attributes[i], i, device);
    for (int i = 0; i < TD_TEXEL_SIZES; i++)
        TD_CU(cuDeviceGetTexture1DLinearMaxWidth, &limits->linear_width[i], texels[i].format,
              texels[i].channels, device);
    return true;
}

/*
 * Refuses the request if asking about this stream would ruin a graph capture. The legacy stream
 * reports a capture on any blocking stream, and those are the captures that it would ruin.
 */
static bool not_capturing(struct td_request *request, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    CUresult result = TD_CU(cuStreamIsCapturing, stream, &status);
    if (result == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT || status != CU_STREAM_CAPTURE_STATUS_NONE)
        return td_refuse(request, TD_STATUS_CAPTURING);
    return td_check(request, "cuStreamIsCapturing", result);
}

/*
 * Succeeds if the context's work has finished. The legacy stream answers for the blocking streams
 * only, so the plugin lists the others in the scratch.
 */
bool td_op_poll(struct td_request *request)
{
    double deadline = td_now() + request->wait;
    if (!not_capturing(request, CU_STREAM_LEGACY) ||
        !td_await(request, CU_STREAM_LEGACY, NULL, TD_STATUS_BUSY))
        return false;
    const uint64_t *streams = td_scratch(request);
    for (uint32_t i = 0; i < request->limit; i++) {
        CUstream stream = td_pointer(streams[i]);
        if (td_workspace_owns(stream))
            continue;
        if (request->others_run)
            return td_refuse(request, TD_STATUS_UNSURE);
        request->wait = deadline - td_now(); /* All the streams share one wait. */
        if (!td_await(request, stream, NULL, TD_STATUS_BUSY))
            return false;
    }
    return true;
}

bool td_op_sync(struct td_request *request)
{
    CUstream stream = td_pointer(request->stream);
    if (stream)
        return not_capturing(request, stream) && td_await(request, stream, NULL, TD_STATUS_BUSY);
    if (!td_driver.cuCtxRecordEvent)
        return td_fail(request, "with a driver before 555, --sync and --live need a recording, "
                                "which lists the streams; `set texdump record on` and run again");
    struct td_workspace *workspace = NULL;
    return not_capturing(request, CU_STREAM_LEGACY) && td_workspace_find(request, &workspace) &&
           (workspace->event ||
            TD_CALL(request, cuEventCreate, &workspace->event, CU_EVENT_DISABLE_TIMING)) &&
           TD_CALL(request, cuCtxRecordEvent, td_pointer(request->context), workspace->event) &&
           td_await(request, NULL, workspace->event, TD_STATUS_BUSY);
}
