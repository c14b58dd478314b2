/* Exporting memory, so that it can be imported as from another API. The two share no bytes. */
#include "records.h"

CUresult cuMemExportToShareableHandle(void *shareable, CUmemGenericAllocationHandle piece,
                                      CUmemAllocationHandleType type, unsigned long long flags)
{
    REQUIRE(piece && type == CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR && !flags);
    *(int *)shareable = -1;
    return CUDA_SUCCESS;
}
