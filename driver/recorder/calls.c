/* Reads a call's arguments into the structs that the journal keeps. */
#include "calls.h"

static CUDA_MEMCPY3D from_2d(const CUDA_MEMCPY2D *flat)
{
    return (CUDA_MEMCPY3D){.srcXInBytes = flat->srcXInBytes,
                           .srcY = flat->srcY,
                           .srcMemoryType = flat->srcMemoryType,
                           .srcHost = flat->srcHost,
                           .srcDevice = flat->srcDevice,
                           .srcArray = flat->srcArray,
                           .srcPitch = flat->srcPitch,
                           .dstXInBytes = flat->dstXInBytes,
                           .dstY = flat->dstY,
                           .dstMemoryType = flat->dstMemoryType,
                           .dstHost = flat->dstHost,
                           .dstDevice = flat->dstDevice,
                           .dstArray = flat->dstArray,
                           .dstPitch = flat->dstPitch,
                           .WidthInBytes = flat->WidthInBytes,
                           .Height = flat->Height,
                           .Depth = 1};
}

/*
 * Gives the kind of memory on one side of a copy, and its address; 0 if the call has no such side.
 * `host` is the first of that side's four roles, which are in the order of CUmemorytype.
 */
static CUmemorytype side_of(const struct call *call, enum role host, uint64_t *address)
{
    for (CUmemorytype type = CU_MEMORYTYPE_HOST; type <= CU_MEMORYTYPE_UNIFIED; type++) {
        enum role role = (enum role)(host + type - CU_MEMORYTYPE_HOST);
        if (has(call, role)) {
            *address = number(call, role);
            return type;
        }
    }
    return 0;
}

CUDA_MEMCPY3D td_copy_of(const struct call *call)
{
    if (pointer(call, ARG_COPY_2D))
        return from_2d(pointer(call, ARG_COPY_2D));
    if (pointer(call, ARG_COPY_3D))
        return *(const CUDA_MEMCPY3D *)pointer(call, ARG_COPY_3D);
    uint64_t to = 0, from = 0;
    CUDA_MEMCPY3D copy = {.dstMemoryType = side_of(call, ARG_TO_HOST, &to),
                          .srcMemoryType = side_of(call, ARG_FROM_HOST, &from),
                          .dstXInBytes = number(call, ARG_TO_OFFSET),
                          .srcXInBytes = number(call, ARG_FROM_OFFSET),
                          .dstPitch = number(call, ARG_PITCH),
                          .WidthInBytes =
                              number(call, ARG_COUNT) * td_max(call->made.row->element_bytes, 1),
                          .Height = has(call, ARG_ROWS) ? number(call, ARG_ROWS) : 1,
                          .Depth = 1};
    /* The memory type says which of the three fields counts, so all of them get the address. */
    copy.dstHost = copy.dstArray = (void *)(copy.dstDevice = to);
    copy.srcHost = copy.srcArray = (void *)(copy.srcDevice = from);
    return copy;
}

struct td_call_arguments td_arguments_of(const struct call *call)
{
    struct td_call_arguments found = {.has_sampler = pointer(call, ARG_SAMPLER),
                                      .has_view = pointer(call, ARG_VIEW)};
    const CUDA_ARRAY_DESCRIPTOR *flat = pointer(call, ARG_ARRAY_2D);
    if (call->made.row->action == COPY)
        found.copy = td_copy_of(call);
    if (pointer(call, ARG_RESOURCE))
        found.resource = *(const CUDA_RESOURCE_DESC *)pointer(call, ARG_RESOURCE);
    if (found.has_sampler)
        found.sampler = *(const CUDA_TEXTURE_DESC *)pointer(call, ARG_SAMPLER);
    if (found.has_view)
        found.view = *(const CUDA_RESOURCE_VIEW_DESC *)pointer(call, ARG_VIEW);
    if (pointer(call, ARG_ARRAY_3D))
        found.array = *(const CUDA_ARRAY3D_DESCRIPTOR *)pointer(call, ARG_ARRAY_3D);
    if (flat)
        found.array = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width,  flat->Height,      0,
                                                flat->Format, flat->NumChannels, 0};
    if (has(call, ARG_LEVELS))
        found.levels = number(call, ARG_LEVELS);
    return found;
}

struct td_range td_range_of_copy(const CUDA_MEMCPY3D *copy, bool source)
{
    bool host = (source ? copy->srcMemoryType : copy->dstMemoryType) == CU_MEMORYTYPE_HOST;
    uint64_t pitch = source ? copy->srcPitch : copy->dstPitch;
    uint64_t slice = pitch * td_max(source ? copy->srcHeight : copy->dstHeight, copy->Height);
    uint64_t start = source ? (host ? (uintptr_t)copy->srcHost : copy->srcDevice) +
                                  copy->srcXInBytes + copy->srcY * pitch + copy->srcZ * slice
                            : (host ? (uintptr_t)copy->dstHost : copy->dstDevice) +
                                  copy->dstXInBytes + copy->dstY * pitch + copy->dstZ * slice;
    return (struct td_range){
        start, td_span(slice, td_span(pitch, copy->WidthInBytes, copy->Height), copy->Depth)};
}
