/* Stored bytes to the staging buffer, and, for a replica, back. */
#include "allocation.h"
#include "arithmetic.h"
#include "lane.h"
#include "operations.h"

/* Checks that the memory is still there, and makes it the copy's source. */
static bool aim(struct td_request *request, CUDA_MEMCPY3D *copy)
{
    struct td_description texture = request->texture;
    const struct td_transfer *transfer = &request->transfer;
    *copy = (CUDA_MEMCPY3D){
        .WidthInBytes = transfer->row_bytes, .Height = transfer->rows, .Depth = transfer->slices};
    if (td_multiply(td_multiply(transfer->row_bytes, transfer->rows), transfer->slices) >
        TD_STAGING_BYTES)
        return td_fail(request, "a copy is larger than the staging buffer");

    if (texture.resource == TD_RESOURCE_ARRAY || texture.resource == TD_RESOURCE_MIPMAPPED_ARRAY) {
        CUDA_ARRAY3D_DESCRIPTOR descriptor;
        if (!td_find_level(request, &texture, transfer->level, &copy->srcArray, &descriptor))
            return td_refuse(request, TD_STATUS_FREED);
        if (descriptor.Flags & CUDA_ARRAY3D_CUBEMAP && !descriptor.Depth && transfer->z)
            return td_fail(request, "CUDA copies only the first face of an OpenGL cubemap, and "
                                    "with this driver texdump cannot find the others; give an "
                                    "array from cudaGraphicsSubResourceGetMappedArray");
        copy->srcMemoryType = CU_MEMORYTYPE_ARRAY;
        copy->srcXInBytes = transfer->x;
        copy->srcY = transfer->y;
        copy->srcZ = transfer->z;
        return true;
    }
    td_inspect_pointer(&texture);
    if (td_add(transfer->x, td_span(transfer->pitch, transfer->row_bytes, transfer->rows)) >
        texture.capacity)
        return td_refuse(request, TD_STATUS_FREED);
    copy->srcMemoryType = CU_MEMORYTYPE_DEVICE;
    copy->srcDevice = texture.address + transfer->x;
    copy->srcPitch = transfer->pitch;
    copy->srcHeight = transfer->rows;
    return true;
}

/* The copy engine limits a pitch, but not the length of a plain copy. */
static bool is_one_run(const CUDA_MEMCPY3D *copy)
{
    return copy->srcMemoryType == CU_MEMORYTYPE_DEVICE && copy->Height == 1;
}

bool td_op_copy(struct td_request *request)
{
    CUDA_MEMCPY3D copy;
    struct td_lane *lane = NULL;
    if (!td_lane_begin(request, &lane) || !aim(request, &copy))
        return false;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = lane->staging;
    copy.dstPitch = copy.WidthInBytes;
    copy.dstHeight = copy.Height;
    bool queued = is_one_run(&copy) ? TD_CALL(request, cuMemcpyDtoHAsync, lane->staging,
                                              copy.srcDevice, copy.WidthInBytes, lane->stream)
                                    : TD_CALL(request, cuMemcpy3DAsync, &copy, lane->stream);
    return queued && td_lane_finish(request, lane);
}

bool td_op_upload(struct td_request *request)
{
    CUDA_MEMCPY3D down;
    struct td_lane *lane = NULL;
    if (!aim(request, &down) || !td_lane_begin(request, &lane))
        return false;
    CUDA_MEMCPY3D up = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = lane->staging,
        .srcPitch = down.WidthInBytes,
        .srcHeight = down.Height,
        .dstMemoryType = down.srcMemoryType,
        .dstArray = down.srcArray,
        .dstDevice = down.srcDevice,
        .dstXInBytes = down.srcXInBytes,
        .dstY = down.srcY,
        .dstZ = down.srcZ,
        .dstPitch = down.srcPitch,
        .dstHeight = down.srcHeight,
        .WidthInBytes = down.WidthInBytes,
        .Height = down.Height,
        .Depth = down.Depth,
    };
    bool queued = is_one_run(&down) ? TD_CALL(request, cuMemcpyHtoDAsync, up.dstDevice,
                                              lane->staging, up.WidthInBytes, lane->stream)
                                    : TD_CALL(request, cuMemcpy3DAsync, &up, lane->stream);
    return queued && td_lane_finish(request, lane);
}
