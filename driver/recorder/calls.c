/* Reads a call's arguments by the letters of its row. */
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

const uint64_t *td_argument(const struct call *call, char letter)
{
    for (const char *each = call->row->arguments; *each; each++)
        if (*each == letter)
            return &call->arguments[each - call->row->arguments];
    return NULL;
}

static CUmemorytype side_of(const struct call *call, const char letters[4], uint64_t *address)
{
    for (CUmemorytype type = CU_MEMORYTYPE_HOST; type <= CU_MEMORYTYPE_UNIFIED; type++)
        if (td_argument(call, letters[type - 1])) {
            *address = number(call, letters[type - 1]);
            return type;
        }
    return 0;
}

CUDA_MEMCPY3D td_copy_of(const struct call *call)
{
    if (pointer(call, '2'))
        return from_2d(pointer(call, '2'));
    if (pointer(call, '3'))
        return *(const CUDA_MEMCPY3D *)pointer(call, '3');
    uint64_t to = 0, from = 0;
    CUDA_MEMCPY3D copy = {.dstMemoryType = side_of(call, "HDAU", &to),
                          .srcMemoryType = side_of(call, "hdau", &from),
                          .dstXInBytes = number(call, 'X'),
                          .srcXInBytes = number(call, 'x'),
                          .dstPitch = number(call, 'p'),
                          .WidthInBytes = number(call, 'n') * td_max(call->row->object, 1),
                          .Height = td_argument(call, 'r') ? number(call, 'r') : 1,
                          .Depth = 1};
    copy.dstHost = copy.dstArray = (void *)(copy.dstDevice = to);
    copy.srcHost = copy.srcArray = (void *)(copy.srcDevice = from);
    return copy;
}

struct td_arguments td_arguments_of(const struct call *call)
{
    struct td_arguments found = {.has_sampler = pointer(call, 'T'), .has_view = pointer(call, 'V')};
    const CUDA_ARRAY_DESCRIPTOR *flat = pointer(call, 'y');
    if (call->row->action == COPY)
        found.copy = td_copy_of(call);
    if (pointer(call, 'R'))
        found.resource = *(const CUDA_RESOURCE_DESC *)pointer(call, 'R');
    if (found.has_sampler)
        found.sampler = *(const CUDA_TEXTURE_DESC *)pointer(call, 'T');
    if (found.has_view)
        found.view = *(const CUDA_RESOURCE_VIEW_DESC *)pointer(call, 'V');
    if (pointer(call, 'Y'))
        found.array = *(const CUDA_ARRAY3D_DESCRIPTOR *)pointer(call, 'Y');
    if (flat)
        found.array = (CUDA_ARRAY3D_DESCRIPTOR){flat->Width,  flat->Height,      0,
                                                flat->Format, flat->NumChannels, 0};
    if (td_argument(call, 'l'))
        found.levels = number(call, 'l');
    return found;
}
