/* This file makes arrays of every shape for each size of texel, and fills them. */
#include "arithmetic.h"
#include "making.h"

#include <stdlib.h>

#define FOR_VIDEO 0x100   /* CUDA_ARRAY3D_VIDEO_ENCODE_DECODE, which older headers lack */
#define COMPRESSED_SIDE 4 /* in texels, of one block of a block-compressed format */

struct texel {
    CUarray_format format;
    uint32_t channels, bytes;
    uint32_t side; /* The bytes hold a square of texels with this side. */
};

static const struct texel plain_texels[] = {{CU_AD_FORMAT_UNSIGNED_INT8, 1, 1, 1},
                                            {CU_AD_FORMAT_SIGNED_INT8, 2, 2, 1},
                                            {CU_AD_FORMAT_FLOAT, 1, 4, 1},
                                            {CU_AD_FORMAT_HALF, 4, 8, 1},
                                            {CU_AD_FORMAT_UNSIGNED_INT32, 4, 16, 1}};
static const struct texel compressed_texels[] = {{CU_AD_FORMAT_BC1_UNORM, 4, 8, COMPRESSED_SIDE},
                                                 {CU_AD_FORMAT_BC7_UNORM, 4, 16, COMPRESSED_SIDE}};

/*
 * The sizes are such that tiles of several heights and depths occur, and that most arrays have more
 * than one tile along each axis. A cubemap is as wide as it is high.
 */
static const struct shape {
    uint32_t row_bytes, height, depth, flags, levels;
} shapes[] = {
    {208, 150, 0, 0, 0},
    {144, 19, 0, CUDA_ARRAY3D_SURFACE_LDST, 0},
    {272, 0, 0, 0, 0},
    {160, 21, 19, CUDA_ARRAY3D_SURFACE_LDST, 0},
    {176, 0, 5, CUDA_ARRAY3D_LAYERED, 0},
    {0, 65, TD_CUBE_FACES, CUDA_ARRAY3D_CUBEMAP, 0},
    {528, 141, 0, 0, 6},
    {288, 45, 3, CUDA_ARRAY3D_LAYERED, 4},
    {304, 37, 11, 0, 3},
};

static void fill(struct td_array_specimen *array, const struct texel *texel)
{
    const CUDA_ARRAY3D_DESCRIPTOR *size = &array->descriptor;
    CUDA_MEMCPY3D copy = {.srcMemoryType = CU_MEMORYTYPE_HOST,
                          .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                          .dstArray = td_pointer(array->handle),
                          .WidthInBytes = td_divide_up(size->Width, texel->side) * texel->bytes,
                          .Height = td_divide_up(td_max(size->Height, 1), texel->side),
                          .Depth = td_max(size->Depth, 1)};
    size_t bytes = copy.WidthInBytes * copy.Height * copy.Depth;
    uint8_t *contents = malloc(bytes);
    for (size_t i = 0; contents && i < bytes; i++)
        contents[i] = td_specimen_byte(array, i);
    copy.srcHost = contents;
    if (contents && TD_MAKE(cuMemcpy3D, &copy)) {
        array->row_bytes = copy.WidthInBytes;
        array->rows = copy.Height;
        array->slices = copy.Depth;
    }
    free(contents);
}

/* Without a `texel` the array is left empty. */
static void add(struct td_specimens *set, CUarray handle, struct td_array_specimen array,
                const struct texel *texel)
{
    array.handle = (uintptr_t)handle;
    if (set->array_count == TD_COUNT(set->arrays) ||
        !TD_MAKE(cuArray3DGetDescriptor, &array.descriptor, handle))
        return;
    if (texel)
        fill(&array, texel);
    set->arrays[set->array_count++] = array;
}

static void make_array(struct td_specimens *set, const struct shape *shape,
                       const struct texel *texel, uint32_t growth)
{
    uint32_t height = shape->height ? (shape->height + growth) * texel->side : 0;
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {
        .Width =
            shape->row_bytes ? (shape->row_bytes / texel->bytes + growth) * texel->side : height,
        .Height = height,
        .Depth = shape->depth + (shape->depth && shape->row_bytes ? growth % 3 : 0),
        .Format = texel->format,
        .NumChannels = texel->channels,
        .Flags = shape->flags};
    CUarray array = NULL;
    CUmipmappedArray mipmapped = NULL;
    if (!shape->levels && TD_MAKE(cuArray3DCreate, &array, &descriptor)) {
        add(set, array, (struct td_array_specimen){0}, texel);
        td_add_answer(set, TD_OBJECT_ARRAY, (uintptr_t)array);
    }
    if (!shape->levels || !TD_MAKE(cuMipmappedArrayCreate, &mipmapped, &descriptor, shape->levels))
        return;
    struct td_array_specimen part = {.mipmapped = (uintptr_t)mipmapped, .levels = shape->levels};
    for (; part.level < part.levels; part.level++)
        if (TD_MAKE(cuMipmappedArrayGetLevel, &array, mipmapped, part.level))
            add(set, array, part, texel);
    td_add_answer(set, TD_OBJECT_MIPMAPPED, part.mipmapped);
}

/* An NV12 frame has a plane of luma, and one of chroma with two channels. */
static void make_video(struct td_specimens *set, uint32_t growth)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {
        166 + 2 * growth, 70 + 2 * growth, 0, CU_AD_FORMAT_NV12, 3, FOR_VIDEO};
    CUarray whole = NULL, plane = NULL;
    if (!TD_MAKE(cuArray3DCreate, &whole, &descriptor))
        return;
    struct td_array_specimen part = {.whole = (uintptr_t)whole};
    add(set, whole, (struct td_array_specimen){.planes = 2}, NULL);
    for (; part.plane < 2; part.plane++)
        if (TD_MAKE(cuArrayGetPlane, &plane, whole, part.plane)) {
            add(set, plane, part, &plain_texels[part.plane]);
            td_add_answer(set, TD_OBJECT_ARRAY, (uintptr_t)plane);
        }
    td_add_answer(set, TD_OBJECT_ARRAY, part.whole);
}

void td_make_arrays(struct td_specimens *set, uint32_t number)
{
    /* Each format's arrays are a few texels larger than the last one's. */
    uint32_t growth = number * 13;
    for (size_t i = 0; i < TD_COUNT(plain_texels); i++, growth++)
        for (size_t shape = 0; shape < TD_COUNT(shapes); shape++)
            make_array(set, &shapes[shape], &plain_texels[i], growth);
    for (size_t i = 0; i < TD_COUNT(compressed_texels); i++, growth++) {
        make_array(set, &shapes[0], &compressed_texels[i], growth);
        make_video(set, growth);
    }
    /* An upload may return before it has landed. */
    TD_MAKE(cuStreamSynchronize, NULL);
}
