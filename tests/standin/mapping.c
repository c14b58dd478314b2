/* Memory that is mapped in pieces into a reserved range. */
#include "standin.h"

#include <sys/mman.h>

#define PIECE_BYTES ((size_t)2 << 20)

/* As with the real driver, the bytes of neighbouring pieces can be copied in one go. */
static struct range {
    CUdeviceptr base;
    size_t size;
    unsigned char *bytes;
    struct range *next;
} * ranges;

CUresult cuMemGetAllocationGranularity(size_t *bytes, const CUmemAllocationProp *properties,
                                       CUmemAllocationGranularity_flags option)
{
    (void)properties, (void)option;
    *bytes = PIECE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *address, size_t size, size_t alignment,
                             CUdeviceptr wanted, unsigned long long flags)
{
    (void)alignment, (void)wanted;
    ENTER();
    REQUIRE(!flags && size && size % PIECE_BYTES == 0);
    struct range *range = must_allocate(sizeof *range);
    *range = (struct range){(CUdeviceptr)map_pages(size, PROT_NONE), size,
                            map_pages(size, PROT_READ | PROT_WRITE), ranges};
    ranges = range;
    *address = range->base;
    return range->base && range->bytes ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* A piece has no bytes until it is mapped, so its handle is just its size. */
CUresult cuMemCreate(CUmemGenericAllocationHandle *piece, size_t size,
                     const CUmemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE(properties && !flags && size && size % PIECE_BYTES == 0);
    *piece = size;
    return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle piece)
{
    REQUIRE(piece);
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t offset,
                  CUmemGenericAllocationHandle piece, unsigned long long flags)
{
    ENTER_CONTEXT(context);
    const struct range *range = ranges;
    while (range && address - range->base >= range->size)
        range = range->next;
    REQUIRE(range && size <= range->base + range->size - address && !find_allocation(address));
    REQUIRE(!offset && !flags && size == piece);
    add_allocation((struct allocation){.kind = MEMORY_MAPPED,
                                       .base = address,
                                       .size = size,
                                       .bytes = range->bytes + (address - range->base),
                                       .context = context});
    return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc *access,
                        size_t count)
{
    ENTER();
    REQUIRE(access && count && find_allocation(address) && find_allocation(address + size - 1));
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t size)
{
    ENTER();
    for (CUdeviceptr end = address + size; address < end;) {
        struct allocation *piece = find_allocation(address);
        REQUIRE(piece && piece->kind == MEMORY_MAPPED && piece->base == address);
        address += piece->size;
        discard_allocation(piece);
    }
    return CUDA_SUCCESS;
}
