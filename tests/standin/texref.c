/* Texture references. Modules have none, so they come from cuTexRefCreate. */
#include "standin.h"

#define TEXREF_MAGIC 0x54524546U

struct CUtexref_st {
    struct record_room record;
    unsigned magic;
    CUcontext context;
    struct binding {
        CUarray array;
        CUmipmappedArray mipmapped;
        CUdeviceptr address;
    } binding;
    CUarray_format format;
    int channels;
    CUDA_TEXTURE_DESC sampler;
};

#define ENTER_TEXREF(texref)                                                                       \
    ENTER();                                                                                       \
    TRY((texref) && (texref)->magic == TEXREF_MAGIC ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE)

/* Ends each call that changes a reference. */
static CUresult changed(CUtexref texref)
{
    const struct binding *to = &texref->binding;
    CUDA_RESOURCE_DESC resource = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array = {to->array}};
    if (to->mipmapped)
        resource = (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                                        .res.mipmap = {to->mipmapped}};
    if (to->address)
        resource =
            (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_LINEAR,
                                 .res.linear = {to->address, texref->format, texref->channels, 0}};
    TELL(record_reference, texref, texref->magic ? texref->context : NULL, &resource,
         &texref->sampler);
    return CUDA_SUCCESS;
}

CUresult cuTexRefCreate(CUtexref *texref)
{
    ENTER_CONTEXT(context);
    *texref = must_allocate(sizeof **texref);
    **texref = (struct CUtexref_st){
        .magic = TEXREF_MAGIC, .context = context, .format = CU_AD_FORMAT_FLOAT, .channels = 1};
    return changed(*texref);
}

CUresult cuTexRefDestroy(CUtexref texref)
{
    ENTER_TEXREF(texref);
    texref->magic = 0;
    return changed(texref);
}

CUresult cuTexRefSetFormat(CUtexref texref, CUarray_format format, int channels)
{
    ENTER_TEXREF(texref);
    texref->format = format;
    texref->channels = channels;
    return changed(texref);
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
    return changed(texref);
}

CUresult cuTexRefSetAddress(size_t *offset, CUtexref texref, CUdeviceptr address, size_t size)
{
    (void)size;
    ENTER_TEXREF(texref);
    if (offset)
        *offset = address % TEXTURE_ALIGNMENT;
    texref->binding = (struct binding){.address = address - address % TEXTURE_ALIGNMENT};
    return changed(texref);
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
    texref->sampler.addressMode[axis] = mode;
    return changed(texref);
}

CUresult cuTexRefSetFilterMode(CUtexref texref, CUfilter_mode filter)
{
    ENTER_TEXREF(texref);
    texref->sampler.filterMode = filter;
    return changed(texref);
}

CUresult cuTexRefSetFlags(CUtexref texref, unsigned flags)
{
    ENTER_TEXREF(texref);
    texref->sampler.flags = flags;
    return changed(texref);
}

CUresult cuTexRefSetBorderColor(CUtexref texref, float *colour)
{
    ENTER_TEXREF(texref);
    memcpy(texref->sampler.borderColor, colour, sizeof texref->sampler.borderColor);
    return changed(texref);
}

CUresult cuTexRefGetBorderColor(float *colour, CUtexref texref)
{
    ENTER_TEXREF(texref);
    memcpy(colour, texref->sampler.borderColor, sizeof texref->sampler.borderColor);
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
    *mode = texref->sampler.addressMode[axis];
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetFilterMode(CUfilter_mode *filter, CUtexref texref)
{
    ENTER_TEXREF(texref);
    *filter = texref->sampler.filterMode;
    return CUDA_SUCCESS;
}

CUresult cuTexRefGetFlags(unsigned *flags, CUtexref texref)
{
    ENTER_TEXREF(texref);
    *flags = texref->sampler.flags;
    return CUDA_SUCCESS;
}
