/*
 * contract: the driver's answers that texdump and its tests lean on. It runs on the stand-in and on
 * the real driver, and prints every answer that differs. Calls that crash a process are left out.
 */
#include "scene.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(expression, expected)                                                               \
    expect((long long)(expression), (long long)(expected), #expression, __LINE__)
#define SUCCEEDS(call) EXPECT(call, CUDA_SUCCESS)

static const CUDA_TEXTURE_DESC plain_sampler;
static int mismatches;

static void expect(long long found, long long expected, const char *expression, int line)
{
    if (found == expected)
        return;
    printf("line %d: %s is %lld, not %lld\n", line, expression, found, expected);
    fflush(stdout);
    mismatches++;
}

static CUarray new_array(CUarray_format format, unsigned channels, unsigned flags)
{
    CUarray array;
    CHECK(cuArray3DCreate(&array, &(CUDA_ARRAY3D_DESCRIPTOR){16, 8, 0, format, channels, flags}));
    return array;
}

static CUDA_RESOURCE_DESC over(CUarray array)
{
    return (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_ARRAY, .res.array.hArray = array};
}

static CUtexObject new_texture(CUDA_RESOURCE_DESC resource)
{
    CUtexObject texture;
    CHECK(cuTexObjectCreate(&texture, &resource, &plain_sampler, NULL));
    return texture;
}

static CUresult ask(CUtexObject texture)
{
    CUDA_RESOURCE_DESC resource;
    return cuTexObjectGetResourceDesc(&resource, texture);
}

static CUresult copy_out(CUarray array, size_t row_bytes, size_t rows)
{
    static char buffer[4096];
    return cuMemcpy3D(&(CUDA_MEMCPY3D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                       .srcArray = array,
                                       .dstMemoryType = CU_MEMORYTYPE_HOST,
                                       .dstHost = buffer,
                                       .dstPitch = row_bytes,
                                       .dstHeight = rows,
                                       .WidthInBytes = row_bytes,
                                       .Height = rows,
                                       .Depth = 1});
}

static int primary_is_active(void)
{
    unsigned flags;
    int active;
    CHECK(cuDevicePrimaryCtxGetState(0, &flags, &active));
    return active;
}

static void start_up(void)
{
    int count;
    CUcontext current;
    EXPECT(cuDeviceGetCount(&count), CUDA_ERROR_NOT_INITIALIZED);
    EXPECT(cuCtxGetCurrent(&current), CUDA_ERROR_NOT_INITIALIZED);
    CHECK(cuInit(0));
    SUCCEEDS(cuCtxGetCurrent(&current));
    EXPECT(current, NULL);
    EXPECT(ask(1), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT(primary_is_active(), 0);
    use_primary_context(0);
    EXPECT(primary_is_active(), 1);
}

static void handles(void)
{
    CUDA_RESOURCE_DESC resource = over(new_array(CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST));
    CUDA_TEXTURE_DESC sampler;
    CUsurfObject surface;
    EXPECT(new_texture(resource), 1);
    CHECK(cuSurfObjectCreate(&surface, &resource));
    EXPECT(surface, 2);
    EXPECT(new_texture(resource), 3);

    SUCCEEDS(ask(1));
    SUCCEEDS(ask(0xdead00000001ULL));
    EXPECT(ask(0), CUDA_ERROR_INVALID_VALUE);
    EXPECT(ask(4), CUDA_ERROR_INVALID_VALUE);
    EXPECT(ask(surface), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuTexObjectGetTextureDesc(&sampler, surface), CUDA_ERROR_INVALID_VALUE);
    EXPECT(cuSurfObjectGetResourceDesc(&resource, 1), CUDA_ERROR_INVALID_VALUE);
    SUCCEEDS(cuSurfObjectGetResourceDesc(&resource, surface));

    CUDA_RESOURCE_VIEW_DESC view = {.width = 12345};
    SUCCEEDS(cuTexObjectGetResourceViewDesc(&view, 1));
    EXPECT(view.width, 12345);

    CHECK(cuTexObjectDestroy(3));
    EXPECT(ask(3), CUDA_ERROR_INVALID_VALUE);
    /* On a crowded GPU, the number has been seen to stay taken for a while. */
    CHECK(cuCtxSynchronize());
    EXPECT(new_texture(resource), 3);
}

static void arrays(void)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor;
    CUarray array = new_array(CU_AD_FORMAT_FLOAT, 2, 0);
    CUtexObject texture = new_texture(over(array));
    SUCCEEDS(copy_out(array, 128, 8));
    EXPECT(copy_out(array, 136, 8), CUDA_ERROR_INVALID_VALUE);
    EXPECT(copy_out(array, 128, 9), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuArrayDestroy(array));
    SUCCEEDS(ask(texture));

    CUDA_RESOURCE_DESC blocks = over(new_array(CU_AD_FORMAT_BC1_UNORM_SRGB, 4, 0));
    SUCCEEDS(cuArray3DGetDescriptor(&descriptor, blocks.res.array.hArray));
    EXPECT(descriptor.Width, 16);
    EXPECT(descriptor.Height, 8);
    SUCCEEDS(copy_out(blocks.res.array.hArray, 32, 2));
    EXPECT(cuTexObjectCreate(&texture, &blocks, &plain_sampler, NULL), CUDA_ERROR_INVALID_VALUE);
}

static void levels_and_planes(void)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {23, 3, 0, CU_AD_FORMAT_FLOAT, 1, 0};
    CUmipmappedArray mipmapped;
    CUarray array;
    CHECK(cuMipmappedArrayCreate(&mipmapped, &descriptor, 3));
    EXPECT(cuMipmappedArrayGetLevel(&array, mipmapped, 3), CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMipmappedArrayGetLevel(&array, mipmapped, 2));
    SUCCEEDS(cuArray3DGetDescriptor(&descriptor, array));
    EXPECT(descriptor.Width, 5);
    EXPECT(descriptor.Height, 1);

    unsigned flags = ARRAY_OF_VIDEO | CUDA_ARRAY3D_SURFACE_LDST;
    CHECK(cuArrayGetPlane(&array, new_array(CU_AD_FORMAT_NV12, 3, flags), 1));
    SUCCEEDS(cuArray3DGetDescriptor(&descriptor, array));
    EXPECT(descriptor.Format, CU_AD_FORMAT_UNSIGNED_INT8);
    EXPECT(descriptor.NumChannels, 2);
    EXPECT(descriptor.Width, 8);
    EXPECT(descriptor.Height, 4);
}

static void linear_memory(void)
{
    CUdeviceptr memory, base;
    size_t size;
    CHECK(cuMemAlloc(&memory, 4096));
    SUCCEEDS(cuMemGetAddressRange(&base, &size, memory + 100));
    EXPECT(base, memory);
    EXPECT(size, 4096);

    CUtexObject texture;
    CUDA_RESOURCE_DESC oversized = {.resType = CU_RESOURCE_TYPE_LINEAR,
                                    .res.linear = {memory, CU_AD_FORMAT_FLOAT, 1, 16 << 20}};
    CUDA_TEXTURE_DESC sampler = {.addressMode = {CU_TR_ADDRESS_MODE_WRAP},
                                 .filterMode = CU_TR_FILTER_MODE_LINEAR};
    CHECK(cuTexObjectCreate(&texture, &oversized, &sampler, NULL));
    memset(&sampler, 0xff, sizeof sampler);
    sampler.borderColor[0] = 5;
    SUCCEEDS(cuTexObjectGetTextureDesc(&sampler, texture));
    EXPECT(sampler.addressMode[0], CU_TR_ADDRESS_MODE_WRAP);
    EXPECT(sampler.filterMode, CU_TR_FILTER_MODE_LINEAR);
    EXPECT((int)sampler.borderColor[0], 5);

    CHECK(cuMemFree(memory));
    SUCCEEDS(ask(texture));
    EXPECT(cuMemGetAddressRange(&base, &size, memory), CUDA_ERROR_NOT_FOUND);
}

static unsigned attribute_of(CUpointer_attribute attribute, CUdeviceptr address)
{
    unsigned long long value = 0;
    SUCCEEDS(cuPointerGetAttributes(1, &attribute, &(void *){&value}, address));
    return (unsigned)value;
}

static void pointers(void)
{
    CUdeviceptr device, managed;
    CHECK(cuMemAlloc(&device, 4096));
    CHECK(cuMemAllocManaged(&managed, 4096, CU_MEM_ATTACH_GLOBAL));
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, device), CU_MEMORYTYPE_DEVICE);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_RANGE_SIZE, device + 8), 4096);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, device + 8), (unsigned)device);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, device), 0);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_IS_MANAGED, device), 0);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_IS_MANAGED, managed), 1);
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)&device), 0);
}

/* A pointer's range goes on past the piece that it is in. */
static void mapped_pieces(void)
{
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};
    CUmemGenericAllocationHandle piece;
    CUdeviceptr range;
    size_t bytes;
    CHECK(cuMemGetAllocationGranularity(&bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    CHECK(cuMemAddressReserve(&range, 2 * bytes, 0, 0, 0));
    for (size_t i = 0; i < 2; i++) {
        CHECK(cuMemCreate(&piece, bytes, &properties, 0));
        CHECK(cuMemMap(range + i * bytes, bytes, 0, piece, 0));
    }
    CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    CHECK(cuMemSetAccess(range, 2 * bytes, &access, 1));
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_RANGE_SIZE, range + 8), 2 * bytes);
}

static void second_context(void)
{
    static _Alignas(4096) char page[4096];
    unsigned long long first_id, second_id;
    CHECK(cuCtxGetId(NULL, &first_id));
    CUcontext context = use_new_context(0);
    CHECK(cuCtxGetId(NULL, &second_id));
    EXPECT(first_id != second_id, 1);
    EXPECT(ask(1), CUDA_ERROR_INVALID_VALUE);
    EXPECT(new_texture(over(new_array(CU_AD_FORMAT_FLOAT, 1, 0))), 1);

    CHECK(cuMemHostRegister(page, sizeof page, 0));
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)page), CU_MEMORYTYPE_HOST);
    CHECK(cuCtxDestroy(context));
    EXPECT(attribute_of(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (CUdeviceptr)page), 0);
    SUCCEEDS(ask(1));
}

/* How a global capture ends after this thread, in `mode`, has queried another stream. */
static CUresult capture_around_query(CUstreamCaptureMode mode)
{
    CUstream captured, other;
    CUgraph graph;
    CHECK(cuStreamCreate(&captured, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamCreate(&other, CU_STREAM_NON_BLOCKING));
    CHECK(cuStreamBeginCapture(captured, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    cuStreamQuery(other);
    CHECK(cuThreadExchangeStreamCaptureMode(&mode));
    return cuStreamEndCapture(captured, &graph);
}

/* What the legacy stream says during a capture on a stream with these flags. */
static CUresult legacy_during_capture(unsigned flags)
{
    CUstream stream;
    CUgraph graph;
    CUstreamCaptureStatus status;
    CHECK(cuStreamCreate(&stream, flags));
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUresult answer = cuStreamIsCapturing(CU_STREAM_LEGACY, &status);
    SUCCEEDS(cuStreamEndCapture(stream, &graph));
    return answer;
}

static void captures(void)
{
    SUCCEEDS(capture_around_query(CU_STREAM_CAPTURE_MODE_RELAXED));
    EXPECT(capture_around_query(CU_STREAM_CAPTURE_MODE_GLOBAL),
           CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
    SUCCEEDS(legacy_during_capture(CU_STREAM_NON_BLOCKING));
    EXPECT(legacy_during_capture(CU_STREAM_DEFAULT), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
}

/* The thread keeps it as its current one. */
static void destroyed_context(void)
{
    CUcontext context;
    CUdevice device;
    unsigned version;
    unsigned long long id;
    CHECK(cuDevicePrimaryCtxReset(0));
    SUCCEEDS(cuCtxGetCurrent(&context));
    SUCCEEDS(cuCtxGetDevice(&device));
    EXPECT(cuCtxGetApiVersion(context, &version), CUDA_ERROR_INVALID_CONTEXT);
    EXPECT(cuCtxGetId(context, &id), CUDA_ERROR_CONTEXT_IS_DESTROYED);
    EXPECT(ask(1), CUDA_ERROR_CONTEXT_IS_DESTROYED);
}

int main(void)
{
    start_up();
    handles();
    arrays();
    levels_and_planes();
    linear_memory();
    pointers();
    mapped_pieces();
    second_context();
    captures();
    destroyed_context();
    if (!mismatches)
        puts("OK");
    return mismatches != 0;
}
