/*
 * This file reads the records of arrays: what they hold, and where it lies. Each level of a
 * mipmapped array is an array with a record of its own.
 */
#include "arithmetic.h"
#include "records.h"
#include "translate.h"

/* A side of 131,072 texels has this many levels. A record with more is not believed. */
#define MOST_LEVELS 18
#define MOST_FACE_ARRAYS (7 * MOST_LEVELS) /* Each level has a cubemap and its six faces. */
#define MOST_ARRAY_CHANNELS 4

/* Returns the array of one level, or 0. It also gives that array's record and the level count. */
static uint64_t find_level(const struct td_records *records, uint32_t resource, uint64_t handle,
                           uint32_t level, uint32_t *levels, struct td_record *record)
{
    const struct td_profile *at = records->profile;
    bool mipmapped = resource == TD_RESOURCE_MIPMAPPED_ARRAY;
    uint64_t array = handle;
    *levels = mipmapped ? td_u32_at(records, handle, at->mipmapped.levels) : 1;
    if (mipmapped)
        array = td_pointer_at(records, td_pointer_at(records, handle, at->mipmapped.arrays),
                              level * TD_POINTER_BYTES);
    bool found = level < *levels && *levels <= MOST_LEVELS &&
                 td_record_read(records, array, at->array.size, record) &&
                 td_has_context(&records->contexts, td_field_u64(record, at->array.context)) &&
                 (!mipmapped || td_field_u64(record, at->array.mipmapped) == handle);
    return found ? array : 0;
}

static CUDA_ARRAY3D_DESCRIPTOR descriptor_of(const struct td_profile *at,
                                             const struct td_record *record)
{
    return (CUDA_ARRAY3D_DESCRIPTOR){
        td_field_u32(record, at->array.width),    td_field_u32(record, at->array.height),
        td_field_u32(record, at->array.depth),    td_field_u32(record, at->array.format),
        td_field_u32(record, at->array.channels), td_field_u32(record, at->array.flags)};
}

struct td_error *td_describe_array(const struct td_records *records, struct td_description *texture)
{
    struct td_record record;
    uint32_t levels = 0;
    texture->first_array =
        find_level(records, texture->resource, texture->address, 0, &levels, &record);
    if (!texture->first_array)
        return td_records_disagree("this array");
    CUDA_ARRAY3D_DESCRIPTOR descriptor = descriptor_of(records->profile, &record);
    if (!descriptor.Width || descriptor.NumChannels - 1 >= MOST_ARRAY_CHANNELS)
        return td_records_disagree("this array");
    td_array_from_driver(&descriptor, texture);
    texture->stored.levels = levels;
    const struct td_profile *at = records->profile;
    uint32_t planes = td_is_video(texture->stored.format.type) ? TD_MOST_PLANES : 0;
    if (planes && !td_records_know(records, TD_PROFILE_PLANES))
        return td_records_lack("video arrays");
    for (size_t i = 0; i < td_min(planes, td_field_u32(&record, at->array.plane_count)); i++) {
        texture->planes[i] =
            td_pointer_at(records, td_field_u64(&record, at->array.planes), i * TD_POINTER_BYTES);
        if (td_pointer_at(records, texture->planes[i], at->array.whole) != texture->first_array)
            return td_records_disagree("this array's planes");
    }
    return NULL;
}

/*
 * Finds the array's allocation, whose record is given as 0 unless it is live. CUDA's own
 * allocations are in the tree. One of OpenGL's has no address there, but it points to the
 * tree until it is released.
 */
static struct td_error *find_memory(const struct td_records *records, const struct td_record *array,
                                    struct td_allocation *memory)
{
    const struct td_profile *at = records->profile;
    uint64_t named = td_field_u64(array, at->array.allocation),
             context = td_field_u64(array, at->array.context);
    uint64_t address = td_pointer_at(records, named, at->allocation.address);
    if (!address && named &&
        td_pointer_at(records, named, at->allocation.tree) ==
            td_follow(records, context, &at->context.tree))
        *memory = (struct td_allocation){.record = named};
    else
        TD_TRY(td_find_allocation(records, context, address, memory));
    if (memory->record != named)
        memory->record = 0;
    return NULL;
}

uint64_t td_records_face(const struct td_records *records, const struct td_description *texture,
                         uint32_t level, uint32_t face)
{
    const struct td_profile *at = records->profile;
    struct td_record cube, other;
    uint32_t levels = 0;
    uint64_t array =
        td_records_know(records, TD_PROFILE_FACES)
            ? find_level(records, texture->resource, texture->address, level, &levels, &cube)
            : 0;
    if (!array || td_field_u32(&cube, at->array.depth))
        return 0;
    uint64_t offset =
        td_field_u64(&cube, at->array.offset) + face * td_field_u64(&cube, at->array.layer_stride);
    for (uint32_t step = 0; step < MOST_FACE_ARRAYS; step++) {
        array = td_pointer_at(records, array, at->array.next);
        if (!td_record_read(records, array, at->array.size, &other))
            break;
        CUDA_ARRAY3D_DESCRIPTOR wanted = descriptor_of(at, &cube),
                                found = descriptor_of(at, &other);
        if (td_field_u64(&other, at->array.allocation) ==
                td_field_u64(&cube, at->array.allocation) &&
            td_field_u64(&other, at->array.offset) == offset && found.Width == wanted.Width &&
            found.Format == wanted.Format && !(found.Flags & CUDA_ARRAY3D_CUBEMAP))
            return array;
    }
    return 0;
}

uint64_t td_records_owner(const struct td_records *records, enum td_object object, uint64_t handle)
{
    const struct td_profile *at = records->profile;
    if (object == TD_OBJECT_TEXREF) {
        uint64_t context = td_pointer_at(records, handle, at->objects[TD_OBJECT_TEXTURE].context);
        return td_has_context(&records->contexts, context) ? context : 0;
    }
    struct td_record record;
    struct td_allocation memory;
    uint32_t levels = 0;
    uint32_t resource = object == TD_OBJECT_ARRAY ? TD_RESOURCE_ARRAY : TD_RESOURCE_MIPMAPPED_ARRAY;
    if (!find_level(records, resource, handle, 0, &levels, &record) ||
        !td_field_u64(&record, at->array.allocation))
        return 0;
    /* A tree that is being changed is no proof that the array has gone. */
    bool gone = td_succeeded(find_memory(records, &record, &memory)) && !memory.record;
    return gone ? 0 : td_field_u64(&record, at->array.context);
}

/*
 * Returns whether the record is consistent: the driver's own counts of blocks and bytes have to be
 * what our tiling makes of the array's size.
 */
static bool read_tiling(const struct td_profile *at, const struct td_record *record,
                        const struct td_allocation *memory, struct td_tiling *tiling)
{
    struct td_description array = {0};
    CUDA_ARRAY3D_DESCRIPTOR descriptor = descriptor_of(at, record);
    td_array_from_driver(&descriptor, &array);
    uint64_t offset = td_field_u64(record, at->array.offset);
    if (!td_profile_has(at, td_tiling_part(array.stored.format)))
        return false;
    *tiling = (struct td_tiling){
        .address = memory->start + offset,
        .layout = array.stored,
        .swizzle = at->swizzles[td_tiling_part(array.stored.format) - TD_PROFILE_TILING_1],
        .height_log2 = td_field_u32(record, at->array.height_log2),
        .depth_log2 = td_field_u32(record, at->array.depth_log2),
        .layer_stride = td_field_u64(record, at->array.layer_stride),
    };
    if (tiling->height_log2 > TD_LARGEST_BLOCK_LOG2 || tiling->depth_log2 > TD_LARGEST_BLOCK_LOG2)
        return false;
    struct td_blocks blocks = td_tiling_blocks(tiling);
    struct td_part whole = td_level_part(&array.stored, 0);
    uint64_t image = td_multiply(td_multiply(blocks.across, blocks.down),
                                 td_multiply(blocks.deep, blocks.bytes));
    uint64_t images = (uint64_t)whole.layers * whole.faces;
    return blocks.across == td_field_u32(record, at->array.across) &&
           blocks.down == td_field_u32(record, at->array.down) &&
           image == td_field_u64(record, at->array.image_bytes) &&
           (images == 1 || tiling->layer_stride >= image) &&
           td_add(offset, td_span(tiling->layer_stride, image, images)) <= memory->size;
}

static bool is_same_address(uint64_t told, uint64_t address)
{
    return !memcmp(&told, &address, TD_ADDRESS_BYTES);
}

/*
 * Checks a tiling against the texture's or surface's own record, which has what the GPU is told of
 * the same memory. They differ if its array was destroyed, and another has taken that one's place.
 */
static bool object_agrees(const struct td_records *records, const struct td_description *texture,
                          uint32_t level, uint64_t start, const struct td_tiling *tiling)
{
    const struct td_profile *at = records->profile;
    struct td_record record;
    uint32_t object = 0;
    uint64_t told = 0;
    if (texture->object > TD_OBJECT_SURFACE || texture->destroyed)
        return true;
    if (!td_succeeded(td_find_object(records, texture->context, texture->handle, &object, &record)))
        return false;
    td_field_bytes(&record, at->objects[object].memory, &told, TD_ADDRESS_BYTES);
    if (object == TD_OBJECT_TEXTURE && !texture->view.present && !level)
        return is_same_address(told, tiling->address) &&
               td_field_u32(&record, at->texture.width) == tiling->layout.width &&
               td_max(td_field_u32(&record, at->texture.height), 1) == tiling->layout.height;
    /* Any other points to the first level or to this one, and a view to its first layer. */
    uint64_t skipped = texture->view.first_layer * tiling->layer_stride;
    return is_same_address(told, start) || is_same_address(told, start + skipped) ||
           is_same_address(told, tiling->address) ||
           is_same_address(told, tiling->address + skipped);
}

struct td_error *td_records_locate(const struct td_records *records,
                                   const struct td_description *texture, uint32_t level,
                                   struct td_tiling *tiling)
{
    struct td_record record;
    struct td_allocation memory;
    uint32_t levels = 0;
    if (!find_level(records, texture->resource, texture->address, level, &levels, &record))
        return td_records_disagree("this array");
    TD_TRY(find_memory(records, &record, &memory));
    if (memory.record && td_is_imported(records, &memory))
        return td_imported_error();
    if (!memory.record || !read_tiling(records->profile, &record, &memory, tiling) ||
        !object_agrees(records, texture, level, memory.start, tiling))
        return td_records_disagree("this array's memory");
    struct td_box found = td_level_part(&tiling->layout, 0).box;
    struct td_box described = td_level_part(&texture->stored, level).box;
    if (memcmp(&found, &described, sizeof found) != 0 ||
        tiling->layout.layers != texture->stored.layers ||
        memcmp(&tiling->layout.format, &texture->stored.format, sizeof texture->stored.format) != 0)
        return td_records_disagree("this array's size");
    return NULL;
}
