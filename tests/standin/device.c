/* Initialisation, devices and error names. */
#include "standin.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

volatile int standin_stall, standin_stall_at, standin_pin_fails, standin_pins;
volatile int standin_busy;
volatile int standin_slow;
volatile int standin_drowsy;
volatile int standin_fragile;
volatile int standin_error;

static pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int device_count;

int driver_lock(void)
{
    return pthread_mutex_lock(&mutex);
}

void driver_unlock(const int *unused)
{
    (void)unused;
    pthread_mutex_unlock(&mutex);
}

CUresult driver_initialised(void)
{
    return device_count ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult check_device(CUdevice device)
{
    return device >= 0 && device < device_count ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

void *must_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory) {
        perror("stand-in driver");
        abort();
    }
    return memory;
}

int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? (int)strtol(text, NULL, 10) : otherwise;
}

static void *rest(void *unused)
{
    while (pause())
        continue;
    return unused;
}

CUresult cuInit(unsigned flags)
{
    REQUIRE(flags == 0);
    if (device_count)
        return CUDA_SUCCESS;
    int count = setting("STANDIN_DEVICES", 1);
    if (count < 1 || count > MAX_DEVICES)
        return CUDA_ERROR_NO_DEVICE;
    standin_stall = setting("STANDIN_STALL", 0);
    standin_busy = setting("STANDIN_BUSY", 0);
    standin_slow = setting("STANDIN_SLOW", 0);
    standin_drowsy = setting("STANDIN_DROWSY", 0);
    standin_fragile = setting("STANDIN_FRAGILE", 0);
    pthread_t thread;
    if (setting("STANDIN_THREAD", 0) && pthread_create(&thread, NULL, rest, NULL))
        return CUDA_ERROR_OPERATING_SYSTEM;
    device_count = count;
    TELL(record_devices, count);
    return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
    *version = setting("STANDIN_VERSION", CUDA_VERSION);
    return CUDA_SUCCESS;
}

/* It knows only the function that the tests ask for. */
CUresult cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags,
                          CUdriverProcAddressQueryResult *status)
{
    (void)version, (void)flags;
    __typeof__(cuMemcpy2D) *found = strcmp(name, "cuMemcpy2D") ? NULL : cuMemcpy2D;
    memcpy(function, &found, sizeof found);
    if (status)
        *status = found ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    ENTER();
    *count = device_count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    ENTER();
    TRY(check_device(ordinal));
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device)
{
    ENTER();
    TRY(check_device(device));
    snprintf(name, (size_t)length, "Stand-in GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
    ENTER();
    TRY(check_device(device));
    *uuid = (CUuuid){"stand-in GPU"};
    uuid->bytes[15] = (char)device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
    static const int values[CU_DEVICE_ATTRIBUTE_MAX] = {
        [CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
        [CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY] = 1,
        [CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 4,
        [CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH] = 131072,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH] = 1 << 28,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH] = 131072,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT] = 65536,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH] = 131072,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT] = 65000,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH] = 2097120,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS] = 2048,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH] = 16384,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT] = 16384,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH] = 16384,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE] = 8192,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE] = 8192,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS] = 2046,
        [CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH] = 32768,
        [CU_DEVICE_ATTRIBUTE_MAX_PITCH] = 0x7fffffff,
        [CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT] = TEXTURE_ALIGNMENT,
        [CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT] = PITCH_ALIGNMENT,
        [CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
    };
    ENTER();
    TRY(check_device(device));
    REQUIRE(attribute < CU_DEVICE_ATTRIBUTE_MAX);
    *value = values[attribute];
    if (attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_MODE && setting("STANDIN_EXCLUSIVE", 0))
        *value = CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
    TELL(read_attribute, device, attribute, value);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name)
{
#define NAMED(code) [code] = #code
    static const char *const names[CUDA_ERROR_UNKNOWN + 1] = {
        NAMED(CUDA_SUCCESS),
        NAMED(CUDA_ERROR_INVALID_VALUE),
        NAMED(CUDA_ERROR_OUT_OF_MEMORY),
        NAMED(CUDA_ERROR_NOT_INITIALIZED),
        NAMED(CUDA_ERROR_NO_DEVICE),
        NAMED(CUDA_ERROR_INVALID_DEVICE),
        NAMED(CUDA_ERROR_INVALID_CONTEXT),
        NAMED(CUDA_ERROR_INVALID_HANDLE),
        NAMED(CUDA_ERROR_ILLEGAL_STATE),
        NAMED(CUDA_ERROR_NOT_FOUND),
        NAMED(CUDA_ERROR_NOT_READY),
        NAMED(CUDA_ERROR_CONTEXT_IS_DESTROYED),
        NAMED(CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED),
        NAMED(CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED),
        NAMED(CUDA_ERROR_NOT_SUPPORTED),
        NAMED(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        NAMED(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED),
        NAMED(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
    };
    *name = error <= CUDA_ERROR_UNKNOWN ? names[error] : NULL;
    REQUIRE(*name);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text)
{
    return cuGetErrorName(error, text);
}
