/*
 * Include this in place of cuda.h. It adds the functions that older Toolkits do not declare, so
 * that a build with one of those can still call them in a newer driver.
 */
#ifndef TD_NEWER_H
#define TD_NEWER_H

#define CUDA_ENABLE_DEPRECATED /* This declares the functions of texture references. */
#include <cuda.h>

/* Newer Toolkits hide this behind a later version, which older drivers lack. */
CUresult cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device);

/* CUDA 12.3 added the second of these, and CUDA 13 hides the first behind it. */
#undef cuGraphGetEdges
CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode *from, CUgraphNode *to, size_t *count);
#if CUDA_VERSION < 12030
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to, void *data,
                            size_t *count);
#endif

/* CUDA 13 hides these behind their second versions too. */
#undef cuGraphAddDependencies
#undef cuGraphNodeGetDependencies
#undef cuGraphNodeGetDependentNodes
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
                                size_t count);
CUresult cuGraphNodeGetDependencies(CUgraphNode node, CUgraphNode *found, size_t *count);
CUresult cuGraphNodeGetDependentNodes(CUgraphNode node, CUgraphNode *found, size_t *count);

#if CUDA_VERSION < 12020
CUresult cuGraphNodeSetParams(CUgraphNode node, void *parameters);
#endif
#if CUDA_VERSION < 12040
typedef void *CUdevResourceDesc, *CUgreenCtx;
CUresult cuDeviceGetDevResource(CUdevice device, void *resource, unsigned type);
CUresult cuDevSmResourceSplitByCount(void *parts, unsigned *count, const void *whole, void *rest,
                                     unsigned flags, unsigned least);
CUresult cuDevResourceGenerateDesc(CUdevResourceDesc *description, void *resources, unsigned count);
CUresult cuGreenCtxCreate(CUgreenCtx *green, CUdevResourceDesc description, CUdevice device,
                          unsigned flags);
CUresult cuGreenCtxDestroy(CUgreenCtx green);
CUresult cuCtxFromGreenCtx(CUcontext *context, CUgreenCtx green);
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuKernelGetName(const char **name, CUkernel kernel);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
#endif
#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
#endif

#endif
