/* The records of arrays. The levels or planes of one array share an allocation. */
#include "records.h"

CUdeviceptr array_address(CUarray array)
{
    return get(follow(array, ARRAY_ALLOCATION), ALLOCATION_ADDRESS) + get(array, ARRAY_OFFSET);
}

static void describe(CUarray array, void *allocation)
{
    const CUDA_ARRAY3D_DESCRIPTOR *descriptor = &array->descriptor;
    PUT(array, ARRAY_CONTEXT, array->context);
    PUT(array, ARRAY_WIDTH, descriptor->Width);
    PUT(array, ARRAY_HEIGHT, descriptor->Height);
    PUT(array, ARRAY_DEPTH, descriptor->Depth);
    PUT(array, ARRAY_FORMAT, descriptor->Format);
    PUT(array, ARRAY_CHANNELS, descriptor->NumChannels);
    PUT(array, ARRAY_FLAGS, descriptor->Flags);
    PUT(array, ARRAY_ALLOCATION, allocation);
    /* The decoy comes before the width, and equals it only in the process's first context. */
    if (misleads("decoy"))
        memcpy(array, &(uint32_t){descriptor->Width + (array->context->id > 1)}, sizeof(uint32_t));
}

/* A layer or a face has all of its levels together. */
void record_arrays(CUarray *parts, unsigned count, CUmipmappedArray mipmapped, CUarray video)
{
    stumble("arrays");
    size_t stride = 0;
    for (unsigned i = 0; i < count; i++) {
        choose_blocks(parts[i]);
        PUT(parts[i], ARRAY_OFFSET, stride);
        stride += get(parts[i], ARRAY_IMAGE_BYTES);
    }
    bool has_layers = parts[0]->descriptor.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP);
    CUdeviceptr address = 0;
    if (allocate_memory(MEMORY_ARRAY, stride * (has_layers ? parts[0]->slices : 1), &address))
        abort();
    for (unsigned i = 0; i < count; i++) {
        describe(parts[i], allocation_record(address));
        PUT(parts[i], ARRAY_LAYER_STRIDE, has_layers ? stride : 0);
        PUT(parts[i], ARRAY_MIPMAPPED, mipmapped);
        PUT(parts[i], ARRAY_WHOLE, video);
        PUT(parts[i], ARRAY_NEXT, i + 1 < count ? parts[i + 1] : NULL);
    }
    if (mipmapped) {
        PUT(mipmapped, MIPMAPPED_LEVELS, count);
        PUT(mipmapped, MIPMAPPED_ARRAYS, parts);
    }
    if (video) {
        describe(video, allocation_record(address));
        PUT(video, ARRAY_PLANE_COUNT, count);
        PUT(video, ARRAY_PLANES, parts);
    }
}

void forget_array(CUarray array)
{
    if (!get(array, ARRAY_CONTEXT))
        return;
    unbind_textures(array);
    if (!get(array, ARRAY_OFFSET) && !get(array, ARRAY_WHOLE))
        discard_allocation(find_allocation(array_address(array)));
    array->record = (struct record_room){0};
}
