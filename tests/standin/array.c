/* Arrays, mipmapped arrays and the planes of video arrays. All are stored tightly packed. */
#include "../support/newer_cuda.h"
#include "standin.h"

#define ARRAY_MAGIC 0x41525259U
#define MIPMAPPED_MAGIC 0x4d495053U
#define MAX_LEVELS 18

struct CUmipmappedArray_st {
    struct record_room record;
    unsigned magic;
    unsigned count;
    CUarray levels[MAX_LEVELS];
};

/* The second plane holds two channels, at a size shifted right by these. */
static const struct video_format {
    CUarray_format format, plane_format;
    int shift_x, shift_y;
} video_formats[] = {
    {CU_AD_FORMAT_NV12, CU_AD_FORMAT_UNSIGNED_INT8, 1, 1},
    {FORMAT_NV16, CU_AD_FORMAT_UNSIGNED_INT8, 1, 0},
    {FORMAT_P016, CU_AD_FORMAT_UNSIGNED_INT16, 1, 1},
    {FORMAT_P216, CU_AD_FORMAT_UNSIGNED_INT16, 1, 0},
};

static CUarray arrays;

static bool is_compressed(CUarray_format format)
{
    return format >= CU_AD_FORMAT_BC1_UNORM && format <= CU_AD_FORMAT_BC7_UNORM_SRGB;
}

size_t element_bytes(CUarray_format format, unsigned channels)
{
    static const struct {
        unsigned char bytes, channels; /* without channels: 1, 2 or 4 of that many bytes */
    } formats[256] = {
        [CU_AD_FORMAT_UNSIGNED_INT8] = {1, 0},
        [CU_AD_FORMAT_UNSIGNED_INT16] = {2, 0},
        [CU_AD_FORMAT_UNSIGNED_INT32] = {4, 0},
        [CU_AD_FORMAT_SIGNED_INT8] = {1, 0},
        [CU_AD_FORMAT_SIGNED_INT16] = {2, 0},
        [CU_AD_FORMAT_SIGNED_INT32] = {4, 0},
        [CU_AD_FORMAT_HALF] = {2, 0},
        [CU_AD_FORMAT_FLOAT] = {4, 0},
        [CU_AD_FORMAT_UNORM_INT8X1] = {1, 1},
        [CU_AD_FORMAT_UNORM_INT8X2] = {2, 2},
        [CU_AD_FORMAT_UNORM_INT8X4] = {4, 4},
        [CU_AD_FORMAT_UNORM_INT16X1] = {2, 1},
        [CU_AD_FORMAT_UNORM_INT16X2] = {4, 2},
        [CU_AD_FORMAT_UNORM_INT16X4] = {8, 4},
        [CU_AD_FORMAT_SNORM_INT8X1] = {1, 1},
        [CU_AD_FORMAT_SNORM_INT8X2] = {2, 2},
        [CU_AD_FORMAT_SNORM_INT8X4] = {4, 4},
        [CU_AD_FORMAT_SNORM_INT16X1] = {2, 1},
        [CU_AD_FORMAT_SNORM_INT16X2] = {4, 2},
        [CU_AD_FORMAT_SNORM_INT16X4] = {8, 4},
        [FORMAT_1010102] = {4, 4},
        [CU_AD_FORMAT_BC1_UNORM] = {8, 4},
        [CU_AD_FORMAT_BC1_UNORM_SRGB] = {8, 4},
        [CU_AD_FORMAT_BC2_UNORM] = {16, 4},
        [CU_AD_FORMAT_BC2_UNORM_SRGB] = {16, 4},
        [CU_AD_FORMAT_BC3_UNORM] = {16, 4},
        [CU_AD_FORMAT_BC3_UNORM_SRGB] = {16, 4},
        [CU_AD_FORMAT_BC4_UNORM] = {8, 1},
        [CU_AD_FORMAT_BC4_SNORM] = {8, 1},
        [CU_AD_FORMAT_BC5_UNORM] = {16, 2},
        [CU_AD_FORMAT_BC5_SNORM] = {16, 2},
        [CU_AD_FORMAT_BC6H_UF16] = {16, 3},
        [CU_AD_FORMAT_BC6H_SF16] = {16, 3},
        [CU_AD_FORMAT_BC7_UNORM] = {16, 4},
        [CU_AD_FORMAT_BC7_UNORM_SRGB] = {16, 4},
    };
    if (format > 255)
        return 0;
    if (formats[format].channels)
        return formats[format].channels == channels ? formats[format].bytes : 0;
    return channels == 1 || channels == 2 || channels == 4 ? formats[format].bytes * channels : 0;
}

/* The driver follows an array to its context before it takes a lock. */
static void follow(CUarray array)
{
    if (standin_fragile && array && array->magic != ARRAY_MAGIC)
        __builtin_trap();
}

CUresult check_array(CUarray array)
{
    return array && array->magic == ARRAY_MAGIC ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult check_mipmapped(CUmipmappedArray mipmapped)
{
    if (!mipmapped || mipmapped->magic != MIPMAPPED_MAGIC)
        return CUDA_ERROR_INVALID_HANDLE;
    return check_array(mipmapped->levels[0]);
}

static size_t at_least_one(size_t size)
{
    return size ? size : 1;
}

static CUresult check_shape(const CUDA_ARRAY3D_DESCRIPTOR *shape)
{
    bool layered = shape->Flags & CUDA_ARRAY3D_LAYERED;
    REQUIRE(shape->Width && (layered ? shape->Depth : shape->Height || !shape->Depth));
    if (shape->Flags & CUDA_ARRAY3D_CUBEMAP)
        REQUIRE(shape->Width == shape->Height &&
                (layered ? shape->Depth % 6 == 0 : shape->Depth == 6));
    return CUDA_SUCCESS;
}

static CUarray make_array(CUcontext context, const CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    size_t block = is_compressed(descriptor->Format) ? 4 : 1;
    CUarray array = must_allocate(sizeof *array);
    *array = (struct CUarray_st){
        .magic = ARRAY_MAGIC,
        .descriptor = *descriptor,
        .row_bytes = (descriptor->Width + block - 1) / block *
                     element_bytes(descriptor->Format, descriptor->NumChannels),
        .rows = (at_least_one(descriptor->Height) + block - 1) / block,
        .slices = at_least_one(descriptor->Depth),
        .context = context,
        .next = arrays,
    };
    array->bytes = must_allocate(at_least_one(array->row_bytes * array->rows * array->slices));
    arrays = array;
    return array;
}

static void make_planes(CUarray array, const struct video_format *video)
{
    CUDA_ARRAY3D_DESCRIPTOR plane = array->descriptor;
    plane.Format = video->plane_format;
    plane.NumChannels = 1;
    array->planes[0] = make_array(array->context, &plane);
    plane.NumChannels = 2;
    plane.Width >>= video->shift_x;
    plane.Height >>= video->shift_y;
    array->planes[1] = make_array(array->context, &plane);
}

static const struct video_format *find_video_format(CUarray_format format)
{
    for (size_t i = 0; i < sizeof video_formats / sizeof *video_formats; i++)
        if (video_formats[i].format == format)
            return &video_formats[i];
    return NULL;
}

static CUresult create_array(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    ENTER_CONTEXT(context);
    TRY(check_capture());
    TRY(check_shape(descriptor));
    const struct video_format *video = find_video_format(descriptor->Format);
    REQUIRE(video ? descriptor->Flags & ARRAY_OF_VIDEO
                  : element_bytes(descriptor->Format, descriptor->NumChannels));
    *array = make_array(context, descriptor);
    if (video)
        make_planes(*array, video);
    return CUDA_SUCCESS;
}

CUresult cuArray3DCreate(CUarray *array, const CUDA_ARRAY3D_DESCRIPTOR *descriptor)
{
    ENTER();
    TRY(create_array(array, descriptor));
    if ((*array)->planes[0])
        TELL(record_arrays, (*array)->planes, 2, NULL, *array);
    else
        TELL(record_arrays, array, 1, NULL, NULL);
    return CUDA_SUCCESS;
}

CUresult cuArrayCreate(CUarray *array, const CUDA_ARRAY_DESCRIPTOR *flat)
{
    return cuArray3DCreate(array, &(CUDA_ARRAY3D_DESCRIPTOR){flat->Width, flat->Height, 0,
                                                             flat->Format, flat->NumChannels, 0});
}

static void empty(CUarray array)
{
    TELL(forget_array, array);
    free(array->bytes);
    array->bytes = NULL;
    array->magic = 0;
}

CUresult cuArrayDestroy(CUarray array)
{
    ENTER();
    TRY(check_array(array));
    finish_transfers();
    empty(array);
    for (int i = 0; array->planes[i]; i++)
        empty(array->planes[i]);
    return CUDA_SUCCESS;
}

void release_arrays(CUcontext context)
{
    for (CUarray array = arrays; array; array = array->next)
        if (array->context == context)
            empty(array);
}

CUresult cuArray3DGetDescriptor(CUDA_ARRAY3D_DESCRIPTOR *descriptor, CUarray array)
{
    follow(array);
    ENTER_CONTEXT(context);
    TRY(check_array(array));
    *descriptor = array->descriptor;
    return CUDA_SUCCESS;
}

CUresult cuArrayGetPlane(CUarray *plane, CUarray array, unsigned index)
{
    ENTER_CONTEXT(context);
    TRY(check_array(array));
    REQUIRE(index < 3 && array->planes[index]);
    *plane = array->planes[index];
    return CUDA_SUCCESS;
}

/* False if nothing is left to halve. */
static bool halve(CUDA_ARRAY3D_DESCRIPTOR *level)
{
    size_t *sides[] = {&level->Width, &level->Height, &level->Depth};
    int count = level->Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP) ? 2 : 3;
    bool halved = false;
    for (int i = 0; i < count; i++) {
        if (*sides[i] > 1) {
            *sides[i] /= 2;
            halved = true;
        }
    }
    return halved;
}

CUresult cuMipmappedArrayCreate(CUmipmappedArray *result, const CUDA_ARRAY3D_DESCRIPTOR *descriptor,
                                unsigned count)
{
    ENTER_CONTEXT(context);
    CUarray first;
    TRY(create_array(&first, descriptor));
    CUmipmappedArray mipmapped = must_allocate(sizeof *mipmapped);
    *mipmapped =
        (struct CUmipmappedArray_st){.magic = MIPMAPPED_MAGIC, .count = 1, .levels = {first}};
    CUDA_ARRAY3D_DESCRIPTOR level = *descriptor;
    while (mipmapped->count < count && mipmapped->count < MAX_LEVELS && halve(&level))
        mipmapped->levels[mipmapped->count++] = make_array(context, &level);
    TELL(record_arrays, mipmapped->levels, mipmapped->count, mipmapped, NULL);
    *result = mipmapped;
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayGetLevel(CUarray *array, CUmipmappedArray mipmapped, unsigned level)
{
    follow(mipmapped && mipmapped->magic == MIPMAPPED_MAGIC ? mipmapped->levels[0] : NULL);
    ENTER_CONTEXT(context);
    TRY(check_mipmapped(mipmapped));
    REQUIRE(level < mipmapped->count);
    *array = mipmapped->levels[level];
    return CUDA_SUCCESS;
}

CUresult cuMipmappedArrayDestroy(CUmipmappedArray mipmapped)
{
    ENTER();
    TRY(check_mipmapped(mipmapped));
    for (unsigned level = 0; level < mipmapped->count; level++)
        TRY(cuArrayDestroy(mipmapped->levels[level]));
    return CUDA_SUCCESS;
}
