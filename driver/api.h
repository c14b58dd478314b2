/*
 * The agent and the helper call the Driver API through this module. Neither is linked with libcuda:
 * the functions are looked up at run time, in the library that the process has loaded.
 *
 * Code that serves a request returns true if it succeeds. Otherwise it records the reason in the
 * request and returns false, so that steps can be chained with &&.
 */
#ifndef TD_API_H
#define TD_API_H

#include "newer.h"
#include "protocol.h"

#include <stdatomic.h>
#include <stdbool.h>

/* cuda.h turns each of these names into its versioned one. */
#define TD_DRIVER_FUNCTIONS(X)                                                                     \
    X(cuArray3DCreate)                                                                             \
    X(cuArray3DGetDescriptor)                                                                      \
    X(cuArrayDestroy)                                                                              \
    X(cuArrayGetPlane)                                                                             \
    X(cuCtxGetApiVersion)                                                                          \
    X(cuCtxGetCurrent)                                                                             \
    X(cuCtxGetDevice)                                                                              \
    X(cuCtxGetId)                                                                                  \
    X(cuCtxGetLimit)                                                                               \
    X(cuCtxRecordEvent)                                                                            \
    X(cuCtxSetCurrent)                                                                             \
    X(cuDeviceGetAttribute)                                                                        \
    X(cuDeviceGetCount)                                                                            \
    X(cuDeviceGetTexture1DLinearMaxWidth)                                                          \
    X(cuDeviceGetUuid_v2)                                                                          \
    X(cuDevicePrimaryCtxGetState)                                                                  \
    X(cuDevicePrimaryCtxRelease)                                                                   \
    X(cuDevicePrimaryCtxReset)                                                                     \
    X(cuDevicePrimaryCtxRetain)                                                                    \
    X(cuDriverGetVersion)                                                                          \
    X(cuEventCreate)                                                                               \
    X(cuEventQuery)                                                                                \
    X(cuFuncGetModule)                                                                             \
    X(cuFuncGetName)                                                                               \
    X(cuFuncGetParamInfo)                                                                          \
    X(cuGetErrorName)                                                                              \
    X(cuInit)                                                                                      \
    X(cuKernelGetFunction)                                                                         \
    X(cuKernelGetName)                                                                             \
    X(cuKernelGetParamInfo)                                                                        \
    X(cuLaunchKernel)                                                                              \
    X(cuMemAlloc)                                                                                  \
    X(cuMemFree)                                                                                   \
    X(cuMemGetAddressRange)                                                                        \
    X(cuMemGetInfo)                                                                                \
    X(cuMemHostGetDevicePointer)                                                                   \
    X(cuMemHostRegister)                                                                           \
    X(cuMemcpy3DAsync)                                                                             \
    X(cuMemcpyDtoHAsync)                                                                           \
    X(cuMemcpyHtoDAsync)                                                                           \
    X(cuMipmappedArrayCreate)                                                                      \
    X(cuMipmappedArrayDestroy)                                                                     \
    X(cuMipmappedArrayGetLevel)                                                                    \
    X(cuModuleGetFunction)                                                                         \
    X(cuModuleLoadData)                                                                            \
    X(cuPointerGetAttributes)                                                                      \
    X(cuStreamCreate)                                                                              \
    X(cuStreamIsCapturing)                                                                         \
    X(cuStreamQuery)                                                                               \
    X(cuSurfObjectGetResourceDesc)                                                                 \
    X(cuTexObjectCreate)                                                                           \
    X(cuTexObjectDestroy)                                                                          \
    X(cuTexObjectGetResourceDesc)                                                                  \
    X(cuTexObjectGetResourceViewDesc)                                                              \
    X(cuTexObjectGetTextureDesc)                                                                   \
    X(cuTexRefGetAddress)                                                                          \
    X(cuTexRefGetAddressMode)                                                                      \
    X(cuTexRefGetArray)                                                                            \
    X(cuTexRefGetBorderColor)                                                                      \
    X(cuTexRefGetFilterMode)                                                                       \
    X(cuTexRefGetFlags)                                                                            \
    X(cuTexRefGetFormat)                                                                           \
    X(cuTexRefGetMaxAnisotropy)                                                                    \
    X(cuTexRefGetMipmapFilterMode)                                                                 \
    X(cuTexRefGetMipmapLevelBias)                                                                  \
    X(cuTexRefGetMipmapLevelClamp)                                                                 \
    X(cuTexRefGetMipmappedArray)                                                                   \
    X(cuThreadExchangeStreamCaptureMode)

struct td_driver { /* A member is NULL if the driver lacks that function. */
#define TD_MEMBER(name) __typeof__(name) *(name);
    TD_DRIVER_FUNCTIONS(TD_MEMBER)
#undef TD_MEMBER
};

extern struct td_driver td_driver;
extern _Atomic uint32_t td_progress; /* enum td_progress */

/* Fills in td_driver from libcuda's dlopen handle. */
void td_driver_resolve(void *library);

/* These two record in the request why it failed, as a status or in words, and return false. */
bool td_refuse(struct td_request *request, enum td_status status);
bool td_fail(struct td_request *request, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Returns true for CUDA_SUCCESS. Otherwise it records why `function` failed, and returns false. */
bool td_check(struct td_request *request, const char *function, CUresult result);

/*
 * The agent makes every driver call through one of these macros.
 *
 * TD_CU gives the call's CUresult. It makes no call once the plugin has stopped waiting for the
 * request (TD_PROGRESS_ABANDONED), since the program then runs on and may destroy what the request
 * names.
 *
 * TD_CU_ALWAYS makes the call even then. It is for calls that give something back.
 *
 * TD_CALL is TD_CU followed by td_check, so it gives a bool.
 */
#define TD_CU_ALWAYS(name, ...)                                                                    \
    (td_driver.name ? td_driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_SUPPORTED)
#define TD_CU(name, ...)                                                                           \
    (td_progress == TD_PROGRESS_ABANDONED ? CUDA_ERROR_NOT_PERMITTED                               \
                                          : TD_CU_ALWAYS(name, __VA_ARGS__))
#define TD_CALL(request, name, ...) td_check(request, #name, TD_CU(name, __VA_ARGS__))

/* Driver handles cross the protocol as integers. */
static inline void *td_pointer(uint64_t address)
{
    return (void *)(uintptr_t)address;
}

#endif
