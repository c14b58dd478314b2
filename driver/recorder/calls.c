#include "calls.h"

#define SETS(bits)                                                                                 \
    {"cuMemsetD" #bits, true, SET, (bits) / 8, "D-n"},                                             \
        {"cuMemsetD" #bits "Async", false, SET, (bits) / 8, "D-nS"},                               \
        {"cuMemsetD2D" #bits, true, SET, (bits) / 8, "Dp-nr"},                                     \
    {                                                                                              \
        "cuMemsetD2D" #bits "Async", false, SET, (bits) / 8, "Dp-nrS"                              \
    }

static const struct td_row rows[] = {
    {"cuTexObjectCreate", false, CREATE, TD_OBJECT_TEXTURE, "oRTV"},
    {"cuSurfObjectCreate", false, CREATE, TD_OBJECT_SURFACE, "oR"},
    {"cuArrayCreate", true, CREATE, TD_OBJECT_ARRAY, "oy"},
    {"cuArray3DCreate", true, CREATE, TD_OBJECT_ARRAY, "oY"},
    {"cuMipmappedArrayCreate", false, CREATE, TD_OBJECT_MIPMAPPED, "oYl"},
    {"cuMemAlloc", true, CREATE, TD_OBJECT_POINTER, "on"},
    {"cuMemAllocPitch", true, CREATE, TD_OBJECT_POINTER, "oq-r"},
    {"cuMemAllocManaged", false, CREATE, TD_OBJECT_POINTER, "onM"},
    {"cuMemAllocAsync", false, CREATE, TD_OBJECT_POINTER, "onS"},
    {"cuMemAllocFromPoolAsync", false, CREATE, TD_OBJECT_POINTER, "on-S"},
    {"cuMemMap", false, CREATE, TD_OBJECT_POINTER, "knM"},
    {"cuMipmappedArrayGetLevel", false, ALIAS, TD_OBJECT_MIPMAPPED, "oK"},
    {"cuArrayGetPlane", false, ALIAS, TD_OBJECT_ARRAY, "oK"},

    {"cuTexObjectDestroy", false, DESTROY, TD_OBJECT_TEXTURE, "K"},
    {"cuSurfObjectDestroy", false, DESTROY, TD_OBJECT_SURFACE, "K"},
    {"cuArrayDestroy", false, DESTROY, TD_OBJECT_ARRAY, "K"},
    {"cuMipmappedArrayDestroy", false, DESTROY, TD_OBJECT_MIPMAPPED, "K"},
    {"cuMemFree", true, DESTROY, TD_OBJECT_POINTER, "K"},
    {"cuMemFreeAsync", false, DESTROY, TD_OBJECT_POINTER, "KS"},
    {"cuMemUnmap", false, DESTROY, TD_OBJECT_POINTER, "K"},
    {"cuCtxDestroy", true, END_CONTEXT, 0, "k"},
    {"cuDevicePrimaryCtxReset", false, RESET_DEVICE, 0, "k"},
    {"cuCtxCreate", false, NEW_CONTEXT, 0, ""},
    {"cuCtxFromGreenCtx", false, NEW_CONTEXT, 0, ""},
    {"cuDevicePrimaryCtxRelease", false, UNLOAD, 0, ""},
    {"cuModuleUnload", false, UNLOAD, 0, ""},
    {"cuLibraryUnload", false, UNLOAD, 0, ""},

    {"cuMemcpy", false, COPY, 0, "Uun"},
    {"cuMemcpyAsync", false, COPY, 0, "UunS"},
    {"cuMemcpyPeer", false, COPY, 0, "D-d-n"},
    {"cuMemcpyPeerAsync", false, COPY, 0, "D-d-nS"},
    {"cuMemcpyHtoD", true, COPY, 0, "Dhn"},
    {"cuMemcpyHtoDAsync", true, COPY, 0, "DhnS"},
    {"cuMemcpyDtoD", true, COPY, 0, "Ddn"},
    {"cuMemcpyDtoDAsync", true, COPY, 0, "DdnS"},
    {"cuMemcpyDtoH", true, COPY, 0, "Hdn"},
    {"cuMemcpyDtoHAsync", true, COPY, 0, "HdnS"},
    {"cuMemcpyHtoA", true, COPY, 0, "AXhn"},
    {"cuMemcpyHtoAAsync", true, COPY, 0, "AXhnS"},
    {"cuMemcpyDtoA", true, COPY, 0, "AXdn"},
    {"cuMemcpyAtoA", true, COPY, 0, "AXaxn"},
    {"cuMemcpyAtoD", true, COPY, 0, "Daxn"},
    {"cuMemcpyAtoH", true, COPY, 0, "Haxn"},
    {"cuMemcpyAtoHAsync", true, COPY, 0, "HaxnS"},
    {"cuMemcpy2D", true, COPY, 0, "2"},
    {"cuMemcpy2DUnaligned", true, COPY, 0, "2"},
    {"cuMemcpy2DAsync", true, COPY, 0, "2S"},
    {"cuMemcpy3D", true, COPY, 0, "3"},
    {"cuMemcpy3DAsync", true, COPY, 0, "3S"},
    {"cuMemcpy3DPeer", false, COPY, 0, "3"},
    {"cuMemcpy3DPeerAsync", false, COPY, 0, "3S"},
    SETS(8),
    SETS(16),
    SETS(32),
    {"cuMemcpyBatchAsync", false, BLIND, 0, ""},
    {"cuMemcpy3DBatchAsync", false, BLIND, 0, ""},
    {"cuMemMapArrayAsync", false, BLIND, 0, ""},
    {"cuIpcGetMemHandle", false, BLIND, 0, ""},

    {"cuLaunchKernel", false, LAUNCH, 0, "f-------SPE"},
    {"cuLaunchKernelEx", false, LAUNCH, 0, "CfPE"},
    {"cuLaunchCooperativeKernel", false, LAUNCH, 0, "f-------SP"},
    {"cuGraphLaunch", false, LAUNCH_GRAPH, 0, "kS"},
    {"cuGraphInstantiate", false, SET_GRAPH, 0, "og"},
    {"cuGraphInstantiateWithFlags", false, SET_GRAPH, 0, "og"},
    {"cuGraphInstantiateWithParams", false, SET_GRAPH, 0, "og"},
    {"cuGraphExecUpdate", false, SET_GRAPH, 0, "kg"},
    {"cuGraphExecKernelNodeSetParams", false, SET_GRAPH, 0, "k"},
    {"cuGraphExecNodeSetParams", false, SET_GRAPH, 0, "k"},
    {"cuGraphNodeSetEnabled", false, SET_GRAPH, 0, "k"},
    {"cuGraphExecDestroy", false, SET_GRAPH, 0, "k"},

    {"cuStreamCreate", false, NEW_STREAM, 0, "on"},
    {"cuStreamCreateWithPriority", false, NEW_STREAM, 0, "on"},
    {"cuStreamSynchronize", false, FINISH_STREAM, 0, "S"},
    {"cuStreamQuery", false, FINISH_STREAM, 0, "S"},
    {"cuEventRecord", false, RECORD, 0, "kS"},
    {"cuEventRecordWithFlags", false, RECORD, 0, "kS"},
    {"cuStreamWaitEvent", false, AWAIT, 0, "Sk"},
    {"cuEventSynchronize", false, AWAIT, 0, "k"},
    {"cuEventQuery", false, AWAIT, 0, "k"},
    {"cuStreamBeginCapture", false, BEGIN_CAPTURE, 0, ""},
    {"cuStreamBeginCaptureToGraph", false, BEGIN_CAPTURE, 0, ""},
    {"cuStreamEndCapture", false, END_CAPTURE, 0, ""},
    {"cuCtxSynchronize", false, SYNCHRONISE, 0, ""},
    {"cuCtxRecordEvent", false, FINISH_ALL, 0, ""},
    {"cuCtxWaitEvent", false, FINISH_ALL, 0, ""},
    {"cuEventElapsedTime", false, FINISH_ALL, 0, ""},
    {"cuLaunchHostFunc", false, FINISH_ALL, 0, ""},
    {"cuStreamAddCallback", false, FINISH_ALL, 0, ""},
    {"cuStreamWriteValue32", false, FINISH_ALL, 0, ""},
    {"cuStreamWriteValue64", false, FINISH_ALL, 0, ""},
    {"cuStreamWaitValue32", false, FINISH_ALL, 0, ""},
    {"cuStreamWaitValue64", false, FINISH_ALL, 0, ""},
    {"cuStreamBatchMemOp", false, FINISH_ALL, 0, ""},
    {"cuSignalExternalSemaphoresAsync", false, FINISH_ALL, 0, ""},
    {"cuWaitExternalSemaphoresAsync", false, FINISH_ALL, 0, ""},
    {"cuMemFreeHost", false, FINISH_ALL, 0, ""},
    {"cuMemHostUnregister", false, FINISH_ALL, 0, ""},

    {"cuInit", false, START, 0, ""},
    {"cuGetProcAddress", false, LOOK_UP, 0, ""},
};

const struct td_row *td_row_for(const char *name, bool exported)
{
    for (const struct td_row *row = rows; row < rows + TD_COUNT(rows); row++) {
        const char *rest = td_after(name, row->name);
        if (rest && (!*rest || *rest == '_'))
            return !exported || !row->v2 || td_after(rest, "_v2") ? row : NULL;
    }
    return NULL;
}

const char *td_row_name(const struct td_row *row)
{
    return row->name;
}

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
