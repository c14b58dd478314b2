/*
 * This file makes textures, surfaces and texture references over the arrays and the memory. It also
 * makes some that are then destroyed, or whose memory is.
 */
#include "arithmetic.h"
#include "making.h"

#include <string.h>

#define PITCH_BYTES 512

/* Returns a number below `limit` that has nothing in common with the last one. */
static uint32_t next_choice(uint32_t limit)
{
    static uint64_t position;
    return td_specimen_byte(&(struct td_array_specimen){0}, position++) % limit;
}

/* No two textures have the same border colour, so that tells their records apart. */
static CUDA_TEXTURE_DESC telling_sampler(bool may_filter)
{
    static float serial;
    serial++;
    CUDA_TEXTURE_DESC sampler = {
        .filterMode = may_filter ? next_choice(2) : CU_TR_FILTER_MODE_POINT,
        .mipmapFilterMode = may_filter ? next_choice(2) : CU_TR_FILTER_MODE_POINT,
        .flags = CU_TRSF_NORMALIZED_COORDINATES |
                 (next_choice(2) ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0),
        .maxAnisotropy = 1 + next_choice(16),
        .mipmapLevelBias = serial / 256,
        .minMipmapLevelClamp = serial / 512,
        .maxMipmapLevelClamp = 2 + serial / 128,
        .borderColor = {1000 + serial, 2000 + serial, 3000 + serial, 4000 + serial}};
    for (size_t axis = 0; axis < TD_COUNT(sampler.addressMode); axis++)
        sampler.addressMode[axis] = next_choice(CU_TR_ADDRESS_MODE_BORDER + 1);
    return sampler;
}

static bool create(struct td_object_specimen *made)
{
    CUtexObject handle = 0;
    bool was_made = made->object == TD_OBJECT_SURFACE
                        ? TD_MAKE(cuSurfObjectCreate, &handle, &made->resource)
                        : TD_MAKE(cuTexObjectCreate, &handle, &made->resource, &made->sampler,
                                  made->has_view ? &made->view : NULL);
    made->handle = handle;
    return was_made;
}

static void add(struct td_specimens *set, struct td_object_specimen made)
{
    if (set->object_count == TD_COUNT(set->objects) || !create(&made))
        return;
    /* The driver may adjust a sampler. It tells all of the result but the border colour. */
    CUDA_TEXTURE_DESC asked = made.sampler;
    if (made.object == TD_OBJECT_TEXTURE)
        TD_MAKE(cuTexObjectGetTextureDesc, &made.sampler, made.handle);
    memcpy(made.sampler.borderColor, asked.borderColor, sizeof asked.borderColor);
    set->objects[set->object_count++] = made;
    td_add_answer(set, made.object, made.handle);
}

static CUDA_RESOURCE_DESC resource_of(const struct td_array_specimen *array)
{
    if (array->mipmapped)
        return (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_MIPMAPPED_ARRAY,
                                    .res.mipmap = {td_pointer(array->mipmapped)}};
    return (CUDA_RESOURCE_DESC){.resType = CU_RESOURCE_TYPE_ARRAY,
                                .res.array = {td_pointer(array->handle)}};
}

static CUresourceViewFormat view_format(const CUDA_ARRAY3D_DESCRIPTOR *array)
{
    switch (array->Format) {
    case CU_AD_FORMAT_UNSIGNED_INT8:
        return CU_RES_VIEW_FORMAT_UINT_1X8;
    case CU_AD_FORMAT_SIGNED_INT8:
        return CU_RES_VIEW_FORMAT_SINT_2X8;
    case CU_AD_FORMAT_FLOAT:
        return CU_RES_VIEW_FORMAT_UINT_1X32;
    case CU_AD_FORMAT_HALF:
        return CU_RES_VIEW_FORMAT_FLOAT_4X16;
    default:
        return CU_RES_VIEW_FORMAT_UINT_4X32;
    }
}

/*
 * A view of layered levels leaves out the first level or two. Only some leave out the first layer,
 * since a number that is 1 in every view would pass for the flag that says that there is one.
 */
static void add_view(struct td_specimens *set, const struct td_array_specimen *array,
                     struct td_object_specimen made)
{
    const CUDA_ARRAY3D_DESCRIPTOR *size = &array->descriptor;
    made.has_view = true;
    made.sampler = telling_sampler(false);
    made.view = (CUDA_RESOURCE_VIEW_DESC){.format = view_format(size),
                                          .width = size->Width,
                                          .height = size->Height,
                                          .depth = size->Depth,
                                          .firstMipmapLevel = 1 + next_choice(2),
                                          .lastMipmapLevel = array->levels - 1,
                                          .firstLayer = size->NumChannels > 1,
                                          .lastLayer = size->Depth - 1};
    add(set, made);
}

static void add_over_array(struct td_specimens *set, const struct td_array_specimen *array)
{
    const CUDA_ARRAY3D_DESCRIPTOR *descriptor = &array->descriptor;
    struct td_object_specimen made = {
        .object = TD_OBJECT_TEXTURE,
        .resource = resource_of(array),
        .sampler = telling_sampler(descriptor->Format != CU_AD_FORMAT_UNSIGNED_INT32)};
    add(set, made);
    if (array->mipmapped && descriptor->Flags & CUDA_ARRAY3D_LAYERED)
        add_view(set, array, made);
    if (descriptor->Flags & CUDA_ARRAY3D_SURFACE_LDST)
        add(set, (struct td_object_specimen){TD_OBJECT_SURFACE, .resource = made.resource});
}

static void add_over_memory(struct td_specimens *set, uint64_t address, uint32_t growth)
{
    CUarray_format format = next_choice(2) ? CU_AD_FORMAT_FLOAT : CU_AD_FORMAT_SIGNED_INT16;
    unsigned channels = 1U << next_choice(3);
    struct td_object_specimen made = {
        .object = TD_OBJECT_TEXTURE,
        .resource = {.resType = CU_RESOURCE_TYPE_LINEAR,
                     .res.linear = {address, format, channels, (size_t)16 * (301 + growth)}},
        .sampler = telling_sampler(false)};
    add(set, made);
    made.sampler = telling_sampler(true);
    made.resource = (CUDA_RESOURCE_DESC){
        .resType = CU_RESOURCE_TYPE_PITCH2D,
        .res.pitch2D = {address + PITCH_BYTES, format, channels, 17 + growth % 13, 5 + growth % 7,
                        (size_t)PITCH_BYTES * (1 + next_choice(3))}};
    add(set, made);
}

/* Binds a texture reference to the array, or with none to the address. */
static void add_reference(struct td_specimens *set, uint64_t array, uint64_t address)
{
    CUtexref reference = NULL;
    size_t offset = 0;
    CUDA_TEXTURE_DESC sampler = telling_sampler(false);
    if (TD_MAKE(cuTexRefCreate, &reference) &&
        TD_MAKE(cuTexRefSetAddressMode, reference, 1, CU_TR_ADDRESS_MODE_BORDER) &&
        TD_MAKE(cuTexRefSetBorderColor, reference, sampler.borderColor) &&
        TD_MAKE(cuTexRefSetFormat, reference, CU_AD_FORMAT_FLOAT, 2) &&
        (array ? TD_MAKE(cuTexRefSetArray, reference, td_pointer(array), CU_TRSA_OVERRIDE_FORMAT)
               : TD_MAKE(cuTexRefSetAddress, &offset, reference, address, PITCH_BYTES)))
        td_add_answer(set, TD_OBJECT_TEXREF, (uintptr_t)reference);
}

void td_make_references(struct td_specimens *set, uint32_t number)
{
    (void)number;
    add_reference(set, set->arrays[0].handle, 0);
    add_reference(set, 0, set->memory[0].address);
}

/* Adds a specimen that no call may be asked about, since the driver might crash. */
static void add_gone(struct td_specimens *set, enum td_object object, uint64_t handle,
                     bool is_destroyed)
{
    if (set->answer_count < TD_COUNT(set->answers))
        set->answers[set->answer_count++] = (struct td_description){.handle = handle,
                                                                    .context = set->context,
                                                                    .object = object,
                                                                    .storage = TD_STORAGE_FREED,
                                                                    .destroyed = is_destroyed};
}

/* These are freed once everything else has been made, so that nothing takes their places. */
struct doomed {
    CUarray array;
    CUdeviceptr memory;
};

static struct doomed make_doomed(struct td_specimens *set)
{
    CUDA_ARRAY3D_DESCRIPTOR descriptor = {
        23, 29, 0, CU_AD_FORMAT_FLOAT, 1, CUDA_ARRAY3D_SURFACE_LDST};
    struct doomed doomed = {0};
    if (!TD_MAKE(cuArray3DCreate, &doomed.array, &descriptor) ||
        !TD_MAKE(cuMemAlloc, &doomed.memory, PITCH_BYTES))
        return (struct doomed){0};
    CUDA_RESOURCE_DESC of_array = {.resType = CU_RESOURCE_TYPE_ARRAY, .res.array = {doomed.array}};
    CUDA_RESOURCE_DESC of_memory = {
        .resType = CU_RESOURCE_TYPE_LINEAR,
        .res.linear = {doomed.memory, CU_AD_FORMAT_FLOAT, 1, PITCH_BYTES}};
    struct td_object_specimen survivors[] = {{TD_OBJECT_TEXTURE, .resource = of_array},
                                             {TD_OBJECT_SURFACE, .resource = of_array},
                                             {TD_OBJECT_TEXTURE, .resource = of_memory}};
    for (size_t i = 0; i < TD_COUNT(survivors); i++)
        if (create(&survivors[i]))
            add_gone(set, survivors[i].object, survivors[i].handle, false);
    return doomed;
}

void td_make_objects(struct td_specimens *set, uint32_t number)
{
    struct doomed doomed = make_doomed(set);
    for (uint32_t i = 0; i < set->array_count; i++)
        if (!set->arrays[i].level && !set->arrays[i].planes && !set->arrays[i].whole)
            add_over_array(set, &set->arrays[i]);
    for (uint32_t i = 0; i < set->memory_count; i++)
        add_over_memory(set, set->memory[i].address, i + number * TD_MOST_MEMORY_SPECIMENS);

    /* This tells the head of the driver's list from a note of the last texture that was made. */
    struct td_object_specimen last = set->objects[0];
    if (create(&last) && TD_MAKE(cuTexObjectDestroy, last.handle))
        add_gone(set, TD_OBJECT_TEXTURE, last.handle, true);
    if (doomed.memory && TD_MAKE(cuMemFree, doomed.memory))
        add_gone(set, TD_OBJECT_POINTER, doomed.memory, false);
    if (doomed.array && TD_MAKE(cuArrayDestroy, doomed.array))
        add_gone(set, TD_OBJECT_ARRAY, (uintptr_t)doomed.array, true);
}
