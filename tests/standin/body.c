/* Kernels whose body a program has given. See body.h. */
#include "standin.h"

#define MOST_ARRAYS 16

/* These are the arrays that the running body has asked for, and may have written. */
static CUarray arrays[MOST_ARRAYS];
static size_t array_count;

void standin_give_body(CUfunction function, standin_body *body)
{
    function->body = body;
}

static void *memory_at(CUdeviceptr address)
{
    const struct allocation *found = find_allocation(address);
    return found ? found->bytes + (address - found->base) : NULL;
}

static struct standin_texels texels_of(unsigned long long handle)
{
    CUarray array = array_of_object(handle);
    if (!array || array_count == MOST_ARRAYS)
        abort();
    arrays[array_count++] = array;
    return (struct standin_texels){array->bytes, array->row_bytes};
}

static void crash(void)
{
    standin_error = CUDA_ERROR_ILLEGAL_ADDRESS;
}

CUresult run_body(const CUDA_KERNEL_NODE_PARAMS *kernel, CUstream stream)
{
    ENTER_CONTEXT(context);
    finish_transfers();
    finish_kernels_of(stream);
    CUfunction original = original_of(kernel->func);
    begin_notes(kernel, original);
    original->body(&(struct standin_launch){kernel, memory_at, texels_of, note_handle, note_address,
                                            crash, original != kernel->func});
    for (; array_count; array_count--)
        TELL(tile_array, arrays[array_count - 1]);
    return CUDA_SUCCESS;
}
