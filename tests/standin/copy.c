/* Every copy is a 3D copy. */
#include "standin.h"

#include <signal.h>

/* One end of a CUDA_MEMCPY3D. */
struct place {
    CUmemorytype type;
    CUdeviceptr host, device;
    CUarray array;
    size_t x, y, z, pitch, rows;
};

#define PLACE(copy, end)                                                                           \
    (struct place)                                                                                 \
    {                                                                                              \
        (copy)->end##MemoryType, (CUdeviceptr)(copy)->end##Host, (copy)->end##Device,              \
            (copy)->end##Array, (copy)->end##XInBytes, (copy)->end##Y, (copy)->end##Z,             \
            (copy)->end##Pitch, (copy)->end##Height                                                \
    }

static CUresult resolve_array(struct place place, const struct transfer *size, struct end *end)
{
    CUarray array = place.array;
    REQUIRE(array);
    if (check_array(array))
        raise(SIGSEGV); /* as the real driver does */
    size_t element = element_bytes(array->descriptor.Format, array->descriptor.NumChannels);
    REQUIRE(element && place.x % element == 0 && size->row_bytes % element == 0);
    REQUIRE(place.x + size->row_bytes <= array->row_bytes && place.y + size->rows <= array->rows &&
            place.z + size->slices <= array->slices);
    *end = (struct end){array->bytes, array->row_bytes, array->row_bytes * array->rows, array};
    end->bytes += place.z * end->slice_pitch + place.y * end->pitch + place.x;
    return CUDA_SUCCESS;
}

static CUresult resolve_linear(struct place place, struct transfer *transfer, struct end *end)
{
    size_t pitch = place.pitch ? place.pitch : place.x + transfer->row_bytes;
    size_t rows = place.rows ? place.rows : place.y + transfer->rows;
    REQUIRE(transfer->rows * transfer->slices == 1 || pitch >= place.x + transfer->row_bytes);
    REQUIRE(transfer->slices == 1 || rows >= place.y + transfer->rows);

    CUdeviceptr first = place.type == CU_MEMORYTYPE_HOST ? place.host : place.device;
    first += (place.z * rows + place.y) * pitch + place.x;
    size_t span = ((transfer->slices - 1) * rows + transfer->rows - 1) * pitch;
    *end = (struct end){(unsigned char *)first, pitch, pitch * rows, NULL};

    const struct allocation *allocation = find_allocation(first);
    transfer->blocks |= !allocation || allocation->kind == MEMORY_MANAGED;
    if (!allocation) {
        REQUIRE(first && place.type != CU_MEMORYTYPE_DEVICE);
        return CUDA_SUCCESS;
    }
    REQUIRE(first + span + transfer->row_bytes <= end_of_memory(allocation));
    end->bytes = allocation->bytes + (first - allocation->base);
    return CUDA_SUCCESS;
}

static CUresult resolve(struct place place, struct transfer *transfer, struct end *end)
{
    if (place.type == CU_MEMORYTYPE_ARRAY)
        return resolve_array(place, transfer, end);
    return resolve_linear(place, transfer, end);
}

void run_transfer(const struct transfer *transfer)
{
    const struct end *from = &transfer->from;
    const struct end *to = &transfer->to;
    for (size_t z = 0; z < transfer->slices; z++)
        for (size_t y = 0; y < transfer->rows; y++)
            memcpy(to->bytes + z * to->slice_pitch + y * to->pitch,
                   from->bytes + z * from->slice_pitch + y * from->pitch, transfer->row_bytes);
    if (to->array)
        TELL(tile_array, to->array);
}

/* Without a stream, the copy is made at once, stalled or not. */
static CUresult copy_3d(const CUDA_MEMCPY3D *copy, const CUstream *stream)
{
    ENTER_CONTEXT(context);
    struct transfer transfer = {
        .row_bytes = copy->WidthInBytes, .rows = copy->Height, .slices = copy->Depth};
    if (!transfer.row_bytes || !transfer.rows || !transfer.slices)
        return CUDA_SUCCESS;
    TRY(resolve(PLACE(copy, src), &transfer, &transfer.from));
    TRY(resolve(PLACE(copy, dst), &transfer, &transfer.to));
    if (stream)
        return queue_transfer(*stream, &transfer);
    run_transfer(&transfer);
    return CUDA_SUCCESS;
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *copy)
{
    return copy_3d(copy, NULL);
}

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *copy, CUstream stream)
{
    return copy_3d(copy, &stream);
}

static CUresult copy_between(struct place from, struct place to, size_t row_bytes, size_t rows,
                             const CUstream *stream)
{
#define END(end, place)                                                                            \
    .end##MemoryType = (place).type, .end##Host = (void *)(place).host,                            \
    .end##Device = (place).device, .end##Array = (place).array, .end##XInBytes = (place).x,        \
    .end##Y = (place).y, .end##Pitch = (place).pitch
    CUDA_MEMCPY3D copy = {END(src, from), END(dst, to), .WidthInBytes = row_bytes, .Height = rows,
                          .Depth = 1};
    return copy_3d(&copy, stream);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *copy, const CUstream *stream)
{
    struct place from = {copy->srcMemoryType,
                         (CUdeviceptr)copy->srcHost,
                         copy->srcDevice,
                         copy->srcArray,
                         copy->srcXInBytes,
                         copy->srcY,
                         0,
                         copy->srcPitch,
                         0};
    struct place to = {copy->dstMemoryType,
                       (CUdeviceptr)copy->dstHost,
                       copy->dstDevice,
                       copy->dstArray,
                       copy->dstXInBytes,
                       copy->dstY,
                       0,
                       copy->dstPitch,
                       0};
    return copy_between(from, to, copy->WidthInBytes, copy->Height, stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(copy, NULL);
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *copy)
{
    return copy_2d(copy, NULL);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *copy, CUstream stream)
{
    return copy_2d(copy, &stream);
}

static struct place on_host(const void *pointer)
{
    return (struct place){.type = CU_MEMORYTYPE_HOST, .host = (CUdeviceptr)pointer};
}

static struct place on_device(CUdeviceptr address)
{
    return (struct place){.type = CU_MEMORYTYPE_DEVICE, .device = address};
}

static struct place in_array(CUarray array, size_t offset)
{
    return (struct place){.type = CU_MEMORYTYPE_ARRAY, .array = array, .x = offset};
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_between(on_host((void *)from), on_host((void *)to), size, 1, NULL);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
    return copy_between(on_host(from), on_device(to), size, 1, NULL);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
    return copy_between(on_device(from), on_host(to), size, 1, NULL);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size)
{
    return copy_between(on_device(from), on_device(to), size, 1, NULL);
}

CUresult cuMemcpyHtoA(CUarray to, size_t offset, const void *from, size_t size)
{
    return copy_between(on_host(from), in_array(to, offset), size, 1, NULL);
}

CUresult cuMemcpyAtoH(void *to, CUarray from, size_t offset, size_t size)
{
    return copy_between(in_array(from, offset), on_host(to), size, 1, NULL);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
    return copy_between(on_host(from), on_device(to), size, 1, &stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_between(on_device(from), on_device(to), size, 1, &stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
    return copy_between(on_device(from), on_host(to), size, 1, &stream);
}
