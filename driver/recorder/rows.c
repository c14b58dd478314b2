/*
 * Sorts the driver's functions into three kinds: those with a row, which are recorded; those that
 * are known not to matter, which are left alone; and all others, which are unknown. A new driver's
 * new functions, and new versions of old ones, are unknown until they are listed here.
 */
#include "calls.h"

#include <fnmatch.h>
#include <string.h>

/* The newest CUDA whose functions the rows have been compared with. */
#define NEWEST_CUDA 13010
/* Before this one, addresses had 32 bits. */
#define OLDEST_CUDA 3020

enum {
    V1 = 1 << 1, /* the symbol with no number */
    V2 = 1 << 2,
    V3 = 1 << 3,
    V4 = 1 << 4,
};

/* clang-format off */
#define SETS(bits)                                                \
    {"cuMemsetD" #bits, V2, SET, (bits) / 8, "D-n"},              \
    {"cuMemsetD" #bits "Async", V1, SET, (bits) / 8, "D-nS"},     \
    {"cuMemsetD2D" #bits, V2, SET, (bits) / 8, "Dp-nr"},          \
    {"cuMemsetD2D" #bits "Async", V1, SET, (bits) / 8, "Dp-nrS"}
/* clang-format on */

static const struct td_row rows[] = {
    {"cuTexObjectCreate", V1, CREATE, TD_OBJECT_TEXTURE, "oRTV"},
    {"cuSurfObjectCreate", V1, CREATE, TD_OBJECT_SURFACE, "oR"},
    {"cuArrayCreate", V2, CREATE, TD_OBJECT_ARRAY, "oy"},
    {"cuArray3DCreate", V2, CREATE, TD_OBJECT_ARRAY, "oY"},
    {"cuMipmappedArrayCreate", V1, CREATE, TD_OBJECT_MIPMAPPED, "oYl"},
    {"cuMemAlloc", V2, CREATE, TD_OBJECT_POINTER, "on"},
    {"cuMemAllocPitch", V2, CREATE, TD_OBJECT_POINTER, "oqwr"},
    {"cuMemAllocManaged", V1, CREATE, TD_OBJECT_POINTER, "onM"},
    {"cuMemAllocAsync", V1, CREATE, TD_OBJECT_POINTER, "onSL"},
    {"cuMemAllocFromPoolAsync", V1, CREATE, TD_OBJECT_POINTER, "on-SL"},
    {"cuMemMap", V1, CREATE, TD_OBJECT_POINTER, "knML"},
    {"cuMipmappedArrayGetLevel", V1, ALIAS, TD_OBJECT_MIPMAPPED, "oK"},
    {"cuArrayGetPlane", V1, ALIAS, TD_OBJECT_ARRAY, "oK"},

    {"cuTexObjectDestroy", V1, DESTROY, TD_OBJECT_TEXTURE, "K"},
    {"cuSurfObjectDestroy", V1, DESTROY, TD_OBJECT_SURFACE, "K"},
    {"cuArrayDestroy", V1, DESTROY, TD_OBJECT_ARRAY, "K"},
    {"cuMipmappedArrayDestroy", V1, DESTROY, TD_OBJECT_MIPMAPPED, "K"},
    {"cuMemFree", V2, DESTROY, TD_OBJECT_POINTER, "K"},
    {"cuMemFreeAsync", V1, DESTROY, TD_OBJECT_POINTER, "KS"},
    {"cuMemUnmap", V1, DESTROY, TD_OBJECT_POINTER, "K"},
    {"cuCtxDestroy", V1 | V2, END_CONTEXT, 0, "k"},
    {"cuDevicePrimaryCtxReset", V1 | V2, RESET_DEVICE, 0, "k"},
    {"cuDevicePrimaryCtxRelease", V1 | V2, RELEASE_DEVICE, 0, "k"},
    {"cuCtxCreate", V1 | V2 | V3 | V4, NEW_CONTEXT, 0, "o"},
    {"cuGLCtxCreate", V1 | V2, NEW_CONTEXT, 0, "o"},
    {"cuVDPAUCtxCreate", V1 | V2, NEW_CONTEXT, 0, "o"},
    {"cuCtxFromGreenCtx", V1, NEW_CONTEXT, 0, "o"},
    {"cuModuleUnload", V1, UNLOAD, 0, ""},
    {"cuLibraryUnload", V1, UNLOAD, 0, ""},

    {"cuMemcpy", V1, COPY, 0, "Uun"},
    {"cuMemcpyAsync", V1, COPY, 0, "UunS"},
    {"cuMemcpyPeer", V1, COPY, 0, "D-d-n"},
    {"cuMemcpyPeerAsync", V1, COPY, 0, "D-d-nS"},
    {"cuMemcpyHtoD", V2, COPY, 0, "Dhn"},
    {"cuMemcpyHtoDAsync", V2, COPY, 0, "DhnS"},
    {"cuMemcpyDtoD", V2, COPY, 0, "Ddn"},
    {"cuMemcpyDtoDAsync", V2, COPY, 0, "DdnS"},
    {"cuMemcpyDtoH", V2, COPY, 0, "Hdn"},
    {"cuMemcpyDtoHAsync", V2, COPY, 0, "HdnS"},
    {"cuMemcpyHtoA", V2, COPY, 0, "AXhn"},
    {"cuMemcpyHtoAAsync", V2, COPY, 0, "AXhnS"},
    {"cuMemcpyDtoA", V2, COPY, 0, "AXdn"},
    {"cuMemcpyAtoA", V2, COPY, 0, "AXaxn"},
    {"cuMemcpyAtoD", V2, COPY, 0, "Daxn"},
    {"cuMemcpyAtoH", V2, COPY, 0, "Haxn"},
    {"cuMemcpyAtoHAsync", V2, COPY, 0, "HaxnS"},
    {"cuMemcpy2D", V2, COPY, 0, "2"},
    {"cuMemcpy2DUnaligned", V2, COPY, 0, "2"},
    {"cuMemcpy2DAsync", V2, COPY, 0, "2S"},
    {"cuMemcpy3D", V2, COPY, 0, "3"},
    {"cuMemcpy3DAsync", V2, COPY, 0, "3S"},
    {"cuMemcpy3DPeer", V1, COPY, 0, "3"},
    {"cuMemcpy3DPeerAsync", V1, COPY, 0, "3S"},
    SETS(8),
    SETS(16),
    SETS(32),
    {"cuMemcpyBatchAsync", V1 | V2, BLIND, 0, ""},
    {"cuMemcpy3DBatchAsync", V1 | V2, BLIND, 0, ""},
    {"cuMemMapArrayAsync", V1, BLIND, 0, ""},
    {"cuMemBatchDecompressAsync", V1, BLIND, 0, ""},
    {"cuIpcGetMemHandle", V1, BLIND, 0, ""},
    {"cuMemGetHandleForAddressRange", V1, BLIND, 0, ""},
    {"cuMemPoolExportPointer", V1, BLIND, 0, ""},
    {"cuSurfRefSetArray", V1, BLIND, 0, ""},

    {"cuLaunchKernel", V1, LAUNCH, 0, "f-------SPE"},
    {"cuLaunchKernelEx", V1, LAUNCH, 0, "CfPE"},
    {"cuLaunchCooperativeKernel", V1, LAUNCH, 0, "f-------SP"},
    {"cuGraphLaunch", V1, LAUNCH_GRAPH, 0, "kS"},
    {"cuGraphInstantiate", V1 | V2, SET_GRAPH, 0, "og"},
    {"cuGraphInstantiateWithFlags", V1, SET_GRAPH, 0, "og"},
    {"cuGraphInstantiateWithParams", V1, SET_GRAPH, 0, "og"},
    {"cuGraphExecUpdate", V1 | V2, SET_GRAPH, 0, "kg"},
    {"cuGraphExecKernelNodeSetParams", V1 | V2, SET_NODE, 0, "kNF"},
    {"cuGraphExecNodeSetParams", V1, SET_NODE, 0, "kNG"},
    {"cuGraphExecChildGraphNodeSetParams", V1, SET_NODE, 0, "kN"},
    {"cuGraphNodeSetEnabled", V1, SWITCH_NODE, 0, "kNn"},
    {"cuGraphExecDestroy", V1, SET_GRAPH, 0, "k"},

    {"cuStreamCreate", V1, NEW_STREAM, 0, "on"},
    {"cuStreamCreateWithPriority", V1, NEW_STREAM, 0, "on"},
    {"cuGreenCtxStreamCreate", V1, NEW_STREAM, 0, "o-n"},
    {"cuStreamSynchronize", V1, FINISH_STREAM, 0, "S"},
    {"cuStreamQuery", V1, FINISH_STREAM, 0, "S"},
    {"cuEventRecord", V1, RECORD, 0, "kS"},
    {"cuEventRecordWithFlags", V1, RECORD, 0, "kS"},
    {"cuStreamWaitEvent", V1, AWAIT, 0, "Sk"},
    {"cuEventSynchronize", V1, AWAIT, 0, "k"},
    {"cuEventQuery", V1, AWAIT, 0, "k"},
    {"cuStreamBeginCapture", V1 | V2, BEGIN_CAPTURE, 0, "S"},
    {"cuStreamBeginCaptureToGraph", V1, BEGIN_CAPTURE, 0, "S"},
    {"cuStreamEndCapture", V1, END_CAPTURE, 0, "S"},
    {"cuStreamDestroy", V1 | V2, END_CAPTURE, 0, "S"},
    {"cuCtxSynchronize", V1, SYNCHRONISE, 0, ""},
    {"cuCtxSynchronize", V2, SYNCHRONISE, 0, "c"},
    {"cuCtxRecordEvent", V1, FINISH_ALL, 0, ""},
    {"cuCtxWaitEvent", V1, FINISH_ALL, 0, ""},
    {"cuGreenCtxRecordEvent", V1, FINISH_ALL, 0, ""},
    {"cuGreenCtxWaitEvent", V1, FINISH_ALL, 0, ""},
    {"cuGraphicsMapResources", V1, FINISH_ALL, 0, ""},
    {"cuGraphicsUnmapResources", V1, FINISH_ALL, 0, ""},
    {"cuEventElapsedTime", V1 | V2, FINISH_ALL, 0, ""},
    {"cuLaunchHostFunc", V1, FINISH_ALL, 0, ""},
    {"cuStreamAddCallback", V1, FINISH_ALL, 0, ""},
    {"cuStreamWriteValue32", V1 | V2, FINISH_ALL, 0, ""},
    {"cuStreamWriteValue64", V1 | V2, FINISH_ALL, 0, ""},
    {"cuStreamWaitValue32", V1 | V2, FINISH_ALL, 0, ""},
    {"cuStreamWaitValue64", V1 | V2, FINISH_ALL, 0, ""},
    {"cuStreamBatchMemOp", V1 | V2, FINISH_ALL, 0, ""},
    {"cuSignalExternalSemaphoresAsync", V1, FINISH_ALL, 0, ""},
    {"cuWaitExternalSemaphoresAsync", V1, FINISH_ALL, 0, ""},
    {"cuMemFreeHost", V1, FINISH_ALL, 0, ""},
    {"cuMemHostUnregister", V1, FINISH_ALL, 0, ""},

    {"cuInit", V1, START, 0, ""},
    {"cuGetProcAddress", V1 | V2, LOOK_UP, 0, ""},
};

static const struct td_row unknown = {NULL, 0, UNKNOWN, 0, ""};

/* These neither change texels, nor end an object that is recorded, nor order the GPU's work. */
/* clang-format off */
static const char *const harmless[] = {
    "cu*Get*", "cudbg*", "cuCoredump*", "cuLogs*", "cuProfiler*", "cuDev*",
    "cuCtxAttach", "cuCtx*Current*", "cuCtxSet*", "cuCtx*PeerAccess", "cuCtxResetPersistingL2Cache",
    "cuGreenCtxCreate", "cuThreadExchangeStreamCaptureMode*",
    "cuFunc*", "cuKernel*", "cuLibrary*", "cuLink*", "cuModule*", "cuOccupancy*", "cuParam*",
    "cuMemAddress*", "cuMemAdvise*", "cuMemAllocHost*", "cuMemCreate", "cuMemHost*", "cuMemPool*",
    "cuMemPrefetch*", "cuMemRe*", "cuMemSet*", "cuMem*ShareableHandle", "cuMulticast*",
    "cuPointer*", "cuIpc*", "cuTensorMap*", "cuTexRef*",
    "cuEventCreate", "cuEventDestroy*", "cuStream*Attribute*", "cuStreamAttachMemAsync*",
    "cuStreamIsCapturing*", "cuStreamUpdateCaptureDependencies*", "cuUserObject*",
    "cuGraph*", "cuGL*", "cuEGLApiInit", "cuImportExternal*", "cuDestroyExternal*",
};
/* clang-format on */
/* A function in one of those families is unknown all the same if its name has one of these. */
static const char *const telling[] = {"Launch", "Memcpy", "Memset", "Query", "Synchronize", "Wait"};

static bool is_harmless(const char *name)
{
    /* A graph's node does its work only when the graph is launched. */
    for (size_t i = 0; i < TD_COUNT(telling); i++)
        if (strstr(name, telling[i]) && !strstr(name, "Node"))
            return false;
    for (size_t i = 0; i < TD_COUNT(harmless); i++)
        if (fnmatch(harmless[i], name, 0) == 0)
            return true;
    return strncmp(name, "cu", 2) != 0;
}

/* The bit for the end of a symbol, such as "_v2_ptsz"; 0 if that is not such an end. */
static unsigned version_in(const char *end)
{
    bool is_numbered = end[0] == '_' && end[1] == 'v' && end[2] >= '2' && end[2] <= '9';
    const char *rest = is_numbered ? end + sizeof "_v2" - 1 : end;
    if (*rest && strcmp(rest, "_ptds") != 0 && strcmp(rest, "_ptsz") != 0)
        return 0;
    return is_numbered ? 1U << (end[2] - '0') : V1;
}

const struct td_row *td_row_for_symbol(const char *name)
{
    bool has_other_version = false;
    for (const struct td_row *row = rows; row < rows + TD_COUNT(rows); row++) {
        size_t length = strlen(row->name);
        unsigned version = strncmp(name, row->name, length) ? 0 : version_in(name + length);
        if (version & row->versions)
            return row;
        has_other_version |= version != 0;
    }
    return has_other_version || !is_harmless(name) ? &unknown : NULL;
}

const struct td_row *td_row_for_request(const char *name, int cuda_version)
{
    for (const struct td_row *row = rows; row < rows + TD_COUNT(rows); row++)
        if (!strcmp(name, row->name)) {
            bool is_known =
                cuda_version <= NEWEST_CUDA && (cuda_version >= OLDEST_CUDA || row->versions & V1);
            return is_known ? row : &unknown;
        }
    return is_harmless(name) ? NULL : &unknown;
}
