/* Texture references. There are no modules, so they come from cuTexRefCreate. */
#include "standin.h"

#define TEXREF_MAGIC 0x54524546U

struct CUtexref_st {
    unsigned magic;
    struct binding {
        CUarray array;
        CUmipmappedArray mipmapped;
        CUdeviceptr address;
    } binding;
    CUarray_format format;
    int channels;
    CUaddress_mode address_modes[3];
    CUfilter_mode filter;
    unsigned flags;
};

#define ENTER_TEXREF(texref)                                                                       \
    ENTER();                                                                                       \
    TRY((texref) && (texref)->magic == TEXREF_MAGIC ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE)

CUresult cuTexRefCreate(CUtexref *texref)
{
    ENTER_CONTEXT(context);
    *texref = must_allocate(sizeof **texref);
    **texref =
        (struct CUtexref_st){.magic = TEXREF_MAGIC, .format = CU_AD_FORMAT_FLOAT, .channels = 1};
    return CUDA_SUCCESS;
}

CUresult cuTexRefDestroy(CUtexref texref)
{
    ENTER_TEXREF(texref);
    texref->magic = 0;
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetFormat(CUtexref texref, CUarray_format format, int channels)
{
    ENTER_TEXREF(texref);
    texref->format = format;
    texref->channels = channels;
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetArray(CUtexref texref, CUarray array, unsigned flags)
{
    (void)flags;
    ENTER_TEXREF(texref);
    TRY(check_array(array));
    texref->binding = (struct binding){.array = array};
    return cuTexRefSetFormat(texref, array->descriptor.Format, (int)array->descriptor.NumChannels);
}

CUresult cuTexRefSetMipmappedArray(CUtexref texref, CUmipmappedArray mipmapped, unsigned flags)
{
    CUarray first;
    TRY(cuMipmappedArrayGetLevel(&first, mipmapped, 0));
    TRY(cuTexRefSetArray(texref, first, flags));
    texref->binding = (struct binding){.mipmapped = mipmapped};
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetAddress(size_t *offset, CUtexref texref, CUdeviceptr address, size_t size)
{
    (void)size;
    ENTER_TEXREF(texref);
    if (offset)
        *offset = address % TEXTURE_ALIGNMENT;
    texref->binding = (struct binding){.address = address - address % TEXTURE_ALIGNMENT};
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetAddress2D(CUtexref texref, const CUDA_ARRAY_DESCRIPTOR *descriptor,
                              CUdeviceptr address, size_t pitch)
{
    TRY(cuTexRefSetAddress(NULL, texref, address, pitch * descriptor->Height));
    return cuTexRefSetFormat(texref, descriptor->Format, (int)descriptor->NumChannels);
}

CUresult cuTexRefSetAddressMode(CUtexref texref, int axis, CUaddress_mode mode)
{
    ENTER_TEXREF(texref);
    REQUIRE(axis >= 0 && axis < 3);
    texref->address_modes[axis] = mode;
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetFilterMode(CUtexref texref, CUfilter_mode filter)
{
    ENTER_TEXREF(texref);
    texref->filter = filter;
    return CUDA_SUCCESS;
}

CUresult cuTexRefSetFlags(CUtexref texref, unsigned flags)
{
    ENTER_TEXREF(texref);
    texref->flags = flags;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetArray(CUarray *array, CUtexref texref)
{
    ENTER_TEXREF(texref);
    REQUIRE(texref->binding.array);
    *array = texref->binding.array;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetMipmappedArray(CUmipmappedArray *mipmapped, CUtexref texref)
{
    ENTER_TEXREF(texref);
    REQUIRE(texref->binding.mipmapped);
    *mipmapped = texref->binding.mipmapped;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetAddress(CUdeviceptr *address, CUtexref texref)
{
    ENTER_TEXREF(texref);
    REQUIRE(texref->binding.address);
    *address = texref->binding.address;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetFormat(CUarray_format *format, int *channels, CUtexref texref)
{
    ENTER_TEXREF(texref);
    if (format)
        *format = texref->format;
    if (channels)
        *channels = texref->channels;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetAddressMode(CUaddress_mode *mode, CUtexref texref, int axis)
{
    ENTER_TEXREF(texref);
    REQUIRE(axis >= 0 && axis < 3);
    *mode = texref->address_modes[axis];
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetFilterMode(CUfilter_mode *filter, CUtexref texref)
{
    ENTER_TEXREF(texref);
    *filter = texref->filter;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetFlags(unsigned *flags, CUtexref texref)
{
    ENTER_TEXREF(texref);
    *flags = texref->flags;
    return CUDA_SUCCESS;
}
