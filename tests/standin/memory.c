/* Linear memory: device, pooled, managed and pinned. */
#include "standin.h"

#include <sys/mman.h>
#include <unistd.h>

static struct allocation *allocations;

struct allocation *find_allocation(CUdeviceptr address)
{
    struct allocation *found = allocations;
    while (found && address - found->base >= found->size)
        found = found->next;
    return found;
}

CUdeviceptr end_of_memory(const struct allocation *allocation)
{
    CUdeviceptr end = allocation->base + allocation->size;
    const struct allocation *next = allocation->kind == MEMORY_MAPPED ? find_allocation(end) : NULL;
    return next && next->bytes == allocation->bytes + allocation->size ? end_of_memory(next) : end;
}

static bool is_on_device(enum memory_kind kind)
{
    return kind < MEMORY_MANAGED;
}

void *map_pages(size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void add_allocation(struct allocation allocation)
{
    allocation.next = allocations;
    allocations = must_allocate(sizeof allocation);
    *allocations = allocation;
    TELL(record_allocation, allocations);
}

/* As with the real driver, a device address faults in the program and reads as 0 in a debugger. */
CUresult allocate_memory(enum memory_kind kind, size_t size, CUdeviceptr *address)
{
    ENTER_CONTEXT(context);
    TRY(check_capture());
    REQUIRE(size);
    void *bytes = map_pages(size, PROT_READ | PROT_WRITE);
    void *base = is_on_device(kind) ? map_pages(size, PROT_NONE) : bytes;
    if (!bytes || !base)
        return CUDA_ERROR_OUT_OF_MEMORY;
    *address = (CUdeviceptr)base;
    add_allocation((struct allocation){kind, *address, size, bytes, context, NULL});
    return CUDA_SUCCESS;
}

void discard_allocation(struct allocation *allocation)
{
    finish_transfers();
    finish_kernels();
    TELL(forget_allocation, allocation);
    bool owns_pages = allocation->kind != MEMORY_REGISTERED && allocation->kind != MEMORY_MAPPED;
    if (owns_pages && is_on_device(allocation->kind))
        munmap((void *)allocation->base, allocation->size);
    if (owns_pages)
        munmap(allocation->bytes, allocation->size);
    struct allocation **link = &allocations;
    while (*link != allocation)
        link = &(*link)->next;
    *link = allocation->next;
    free(allocation);
}

void release_memory(CUcontext context)
{
    for (struct allocation *allocation = allocations, *next; allocation; allocation = next) {
        next = allocation->next;
        if (allocation->context == context)
            discard_allocation(allocation);
    }
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t size)
{
    return allocate_memory(MEMORY_DEVICE, size, address);
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    (void)stream;
    return allocate_memory(MEMORY_POOLED, size, address);
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t row_bytes, size_t rows,
                         unsigned element_size)
{
    REQUIRE(element_size == 4 || element_size == 8 || element_size == 16);
    *pitch = (row_bytes + TEXTURE_ALIGNMENT - 1) / TEXTURE_ALIGNMENT * TEXTURE_ALIGNMENT;
    return allocate_memory(MEMORY_DEVICE, *pitch * rows, address);
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    REQUIRE(flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST);
    return allocate_memory(MEMORY_MANAGED, size, address);
}

CUresult cuMemAllocHost(void **pointer, size_t size)
{
    CUdeviceptr address;
    TRY(allocate_memory(MEMORY_PINNED, size, &address));
    *pointer = (void *)address;
    return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned flags)
{
    (void)flags;
    return cuMemAllocHost(pointer, size);
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned flags)
{
    (void)flags;
    ENTER_CONTEXT(context);
    TRY(check_capture());
    REQUIRE(pointer && size);
    CUdeviceptr base = (CUdeviceptr)pointer;
    if (find_allocation(base) || find_allocation(base + size - 1))
        return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
    if (standin_pin_fails)
        return CUDA_ERROR_OUT_OF_MEMORY;
    add_allocation((struct allocation){MEMORY_REGISTERED, base, size, pointer, context, NULL});
    standin_pins++;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address)
{
    ENTER();
    TRY(check_capture());
    if (!address)
        return CUDA_SUCCESS;
    struct allocation *allocation = find_allocation(address);
    REQUIRE(allocation && allocation->base == address);
    discard_allocation(allocation);
    return CUDA_SUCCESS;
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    (void)stream;
    return cuMemFree(address);
}

CUresult cuMemFreeHost(void *pointer)
{
    return cuMemFree((CUdeviceptr)pointer);
}

CUresult cuMemHostUnregister(void *pointer)
{
    return cuMemFree((CUdeviceptr)pointer) ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_SUCCESS;
}

static bool is_host(const struct allocation *allocation)
{
    return allocation->kind == MEMORY_PINNED || allocation->kind == MEMORY_REGISTERED;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *pointer, unsigned flags)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = find_allocation((CUdeviceptr)pointer);
    REQUIRE(!flags && allocation && is_host(allocation));
    *address = (CUdeviceptr)pointer;
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr *base, size_t *size, CUdeviceptr address)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = find_allocation(address);
    if (!allocation)
        return CUDA_ERROR_NOT_FOUND;
    if (base)
        *base = allocation->base;
    if (size)
        *size = allocation->size;
    return CUDA_SUCCESS;
}

static CUresult get_attribute(const struct allocation *allocation, CUdeviceptr address,
                              CUpointer_attribute attribute, void *value)
{
    static const struct allocation unknown;
    const struct allocation *found = allocation ? allocation : &unknown;
    CUmemorytype type = is_host(found) ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
    switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
        *(CUcontext *)value = found->kind == MEMORY_MAPPED ? NULL : found->context;
        break;
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
        *(unsigned *)value = allocation ? type : 0;
        break;
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
        *(unsigned *)value = found->kind == MEMORY_MANAGED;
        break;
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
        *(CUdeviceptr *)value = is_on_device(found->kind) ? 0 : address;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
        *(CUdeviceptr *)value = allocation ? address : 0;
        break;
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
        *(int *)value = allocation ? found->context->device : CU_DEVICE_INVALID;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
        *(CUdeviceptr *)value = found->base;
        break;
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
        *(size_t *)value = end_of_memory(found) - found->base;
        break;
    case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
        *(unsigned *)value = allocation && found->kind == MEMORY_DEVICE;
        break;
    case CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE:
        *(CUmemoryPool *)value = found->kind == MEMORY_POOLED ? (CUmemoryPool)&allocations : NULL;
        break;
    default:
        return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address)
{
    ENTER();
    for (unsigned i = 0; i < count; i++)
        TRY(get_attribute(find_allocation(address), address, attributes[i], values[i]));
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address)
{
    ENTER();
    REQUIRE(find_allocation(address));
    return cuPointerGetAttributes(1, &attribute, &value, address);
}

static CUresult fill(CUdeviceptr address, const void *value, size_t size, size_t count)
{
    ENTER_CONTEXT(context);
    const struct allocation *allocation = find_allocation(address);
    REQUIRE(allocation && size * count <= allocation->base + allocation->size - address);
    for (size_t i = 0; i < count; i++)
        memcpy(allocation->bytes + (address - allocation->base) + i * size, value, size);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count)
{
    return fill(address, &value, sizeof value, count);
}

/* It is done at once, which is one of the orders that a GPU may take if nothing is queued. */
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t count, CUstream stream)
{
    (void)stream;
    return cuMemsetD8(address, value, count);
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count)
{
    return fill(address, &value, sizeof value, count);
}

/* A GPU of 16 GiB, which is full while the file that STANDIN_FULL_IF names exists. */
CUresult cuMemGetInfo(size_t *available, size_t *total)
{
    ENTER_CONTEXT(context);
    const char *sign = getenv("STANDIN_FULL_IF");
    *total = (size_t)16 << 30;
    *available = sign && access(sign, F_OK) == 0 ? 0 : *total;
    return CUDA_SUCCESS;
}
