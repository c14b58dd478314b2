/*
 * This file copies a texture's stored bytes to the staging buffer, where the plugin reads them. For
 * a replica, it also copies bytes from that buffer into the texture.
 */
#include "allocation.h"
#include "arithmetic.h"
#include "operations.h"
#include "workspace.h"

/* Checks that the memory is still there, and makes it the copy's source. */
static bool set_source(struct td_request *request, CUDA_MEMCPY3D *copy)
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

/* Such a row goes by a plain copy, since the copy engine limits a pitch but not a length. */
static bool is_one_linear_row(const CUDA_MEMCPY3D *copy)
{
    return copy->srcMemoryType == CU_MEMORYTYPE_DEVICE && copy->Height == 1;
}

bool td_op_copy(struct td_request *request)
{
    CUDA_MEMCPY3D copy;
    struct td_workspace *workspace = NULL;
    if (!td_workspace_begin(request, &workspace) || !set_source(request, &copy))
        return false;
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = td_pointer(request->staging);
    copy.dstPitch = copy.WidthInBytes;
    copy.dstHeight = copy.Height;
    bool queued = is_one_linear_row(&copy)
                      ? TD_CALL(request, cuMemcpyDtoHAsync, td_pointer(request->staging),
                                copy.srcDevice, copy.WidthInBytes, workspace->stream)
                      : TD_CALL(request, cuMemcpy3DAsync, &copy, workspace->stream);
    return queued && td_workspace_finish(request, workspace);
}

/* An upload is the copy that would read the same box, with its two sides exchanged. */
bool td_op_upload(struct td_request *request)
{
    CUDA_MEMCPY3D download;
    struct td_workspace *workspace = NULL;
    if (!set_source(request, &download) || !td_workspace_begin(request, &workspace))
        return false;
    CUDA_MEMCPY3D upload = {
        .srcMemoryType = CU_MEMORYTYPE_HOST,
        .srcHost = td_pointer(request->staging),
        .srcPitch = download.WidthInBytes,
        .srcHeight = download.Height,
        .dstMemoryType = download.srcMemoryType,
        .dstArray = download.srcArray,
        .dstDevice = download.srcDevice,
        .dstXInBytes = download.srcXInBytes,
        .dstY = download.srcY,
        .dstZ = download.srcZ,
        .dstPitch = download.srcPitch,
        .dstHeight = download.srcHeight,
        .WidthInBytes = download.WidthInBytes,
        .Height = download.Height,
        .Depth = download.Depth,
    };
    bool queued =
        is_one_linear_row(&download)
            ? TD_CALL(request, cuMemcpyHtoDAsync, upload.dstDevice, td_pointer(request->staging),
                      upload.WidthInBytes, workspace->stream)
            : TD_CALL(request, cuMemcpy3DAsync, &upload, workspace->stream);
    return queued && td_workspace_finish(request, workspace);
}
