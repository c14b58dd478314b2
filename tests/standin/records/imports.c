/* Memory that is imported as from another API. It shares no bytes with what was exported. */
#include "records.h"

CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle piece,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    REQUIRE(piece && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags);
    *(int *)shareable = -1;
    return CUDA_SUCCESS;
}

CUresult cuImportExternalMemory(CUexternalMemory *memory,
                                const CUDA_EXTERNAL_MEMORY_HANDLE_DESC *file)
{
    stumble("imports");
    *memory = (CUexternalMemory)file->size;
    return CUDA_SUCCESS;
}

CUresult cuExternalMemoryGetMappedBuffer(CUdeviceptr *address, CUexternalMemory memory,
                                         const CUDA_EXTERNAL_MEMORY_BUFFER_DESC *buffer)
{
    REQUIRE(buffer->offset + buffer->size <= (size_t)memory);
    return allocate_memory(MEMORY_IMPORTED, buffer->size, address);
}
