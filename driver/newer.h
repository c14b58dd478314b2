/*
 * Include this in place of cuda.h. It adds the functions that older Toolkits do not declare, so
 * that a build with one of those can still call them in a newer driver.
 */
#ifndef TD_NEWER_H
#define TD_NEWER_H

#define CUDA_ENABLE_DEPRECATED /* This declares the functions of texture references. */
#include <cuda.h>

#if CUDA_VERSION < 12040
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuKernelGetName(const char **name, CUkernel kernel);
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
#endif
#if CUDA_VERSION < 12050
CUresult cuCtxRecordEvent(CUcontext context, CUevent event);
#endif

#endif
