/* This file allocates linear memory in each of the ways that a program can. */
#include "arithmetic.h"
#include "making.h"

#include <stdlib.h>

#define PAGE_BYTES 4096
#define SMALL_BYTES 70000                      /* The driver carves this out of a shared block. */
#define LARGE_BYTES (((size_t)2 << 20) + 8192) /* This gets a block of its own. */

static void add(struct td_specimens *set, enum td_memory_kind kind, uint64_t address,
                uint64_t bytes)
{
    if (set->memory_count == TD_COUNT(set->memory))
        return;
    set->memory[set->memory_count++] = (struct td_memory_specimen){kind, address, bytes};
    td_add_answer(set, TD_OBJECT_POINTER, address + bytes / 2);
}

/* With `is_plain` it uses the usual flags, and otherwise every other flag that it can. */
static void allocate(struct td_specimens *set, size_t bytes, bool is_plain)
{
    CUdeviceptr address = 0;
    void *host = NULL;
    if (TD_MAKE(cuMemAlloc, &address, bytes))
        add(set, TD_MEMORY_DEVICE, address, bytes);
    if (TD_MAKE(cuMemAllocManaged, &address, bytes,
                is_plain ? CU_MEM_ATTACH_GLOBAL : CU_MEM_ATTACH_HOST))
        add(set, TD_MEMORY_MANAGED, address, bytes);
    if (TD_MAKE(cuMemHostAlloc, &host, bytes,
                is_plain ? 0 : CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_WRITECOMBINED) &&
        TD_MAKE(cuMemHostGetDevicePointer, &address, host, 0))
        add(set, TD_MEMORY_HOST, address, bytes);
}

static void register_host_memory(struct td_specimens *set, size_t bytes)
{
    static void *kept[TD_SET_TO_PROVE + 1];
    void **host = &kept[kept[0] != NULL];
    CUdeviceptr address = 0;
    *host = aligned_alloc(PAGE_BYTES, bytes);
    if (*host && TD_MAKE(cuMemHostRegister, *host, bytes, CU_MEMHOSTREGISTER_DEVICEMAP) &&
        TD_MAKE(cuMemHostGetDevicePointer, &address, *host, 0))
        add(set, TD_MEMORY_HOST, address, bytes);
}

static const CUmemAllocationProp on_device = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                              .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE}};

/* Returns 0 if the GPU cannot map memory in pieces. */
static size_t smallest_piece(void)
{
    size_t bytes = 0;
    return TD_MAKE(cuMemGetAllocationGranularity, &bytes, &on_device,
                   CU_MEM_ALLOC_GRANULARITY_MINIMUM)
               ? bytes
               : 0;
}

/* Maps two pieces into one range. */
static void map_pieces(struct td_specimens *set, const CUmemAllocationProp *properties,
                       size_t bytes)
{
    CUdeviceptr range = 0;
    CUmemGenericAllocationHandle piece = 0;
    CUmemAccessDesc access = {properties->location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    bool is_mapped = TD_MAKE(cuMemAddressReserve, &range, 3 * bytes, 0, 0, 0);
    for (size_t i = 0; is_mapped && i < 2; i++)
        is_mapped = TD_MAKE(cuMemCreate, &piece, bytes, properties, 0) &&
                    TD_MAKE(cuMemMap, range + i * bytes, bytes, 0, piece, 0);
    if (is_mapped && TD_MAKE(cuMemSetAccess, range, 2 * bytes, &access, 1))
        for (size_t i = 0; i < 2; i++)
            add(set, TD_MEMORY_MAPPED, range + i * bytes, bytes);
}

/* Memory that CUDA has exported can be imported again, just as Vulkan's is. */
static void import_memory(struct td_specimens *set, CUmemAllocationProp properties, size_t bytes)
{
    CUmemGenericAllocationHandle exported = 0;
    CUexternalMemory imported = NULL;
    CUdeviceptr address = 0;
    CUDA_EXTERNAL_MEMORY_HANDLE_DESC file = {.type = CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
                                             .size = bytes};
    CUDA_EXTERNAL_MEMORY_BUFFER_DESC buffer = {.size = bytes};
    properties.requestedHandleTypes = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;
    if (TD_MAKE(cuMemCreate, &exported, bytes, &properties, 0) &&
        TD_MAKE(cuMemExportToShareableHandle, &file.handle.fd, exported,
                CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR, 0) &&
        TD_MAKE(cuImportExternalMemory, &imported, &file) &&
        TD_MAKE(cuExternalMemoryGetMappedBuffer, &address, imported, &buffer))
        add(set, TD_MEMORY_IMPORTED, address, bytes);
}

void td_make_memory(struct td_specimens *set, uint32_t number)
{
    size_t growth = (size_t)number * 3 * PAGE_BYTES, piece_bytes = smallest_piece();
    allocate(set, SMALL_BYTES + growth, true);
    allocate(set, SMALL_BYTES + PAGE_BYTES + growth, false);
    allocate(set, LARGE_BYTES + growth, true);
    register_host_memory(set, (size_t)20 * PAGE_BYTES + growth);

    CUdeviceptr pooled = 0;
    if (TD_MAKE(cuMemAllocAsync, &pooled, SMALL_BYTES + growth, NULL))
        add(set, TD_MEMORY_POOLED, pooled, SMALL_BYTES + growth);
    if (piece_bytes)
        map_pieces(set, &on_device, piece_bytes);
}

void td_make_imports(struct td_specimens *set, uint32_t number)
{
    size_t piece_bytes = smallest_piece();
    for (size_t pieces = 1; piece_bytes && pieces <= 2; pieces++)
        import_memory(set, on_device, (pieces + number) * piece_bytes);
}
