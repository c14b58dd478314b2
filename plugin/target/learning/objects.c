/* This file learns the records of textures and surfaces, and how a handle leads to one. */
#include "arithmetic.h"
#include "learner.h"

/*
 * Follows a list from its supposed head, and returns whether it has the handles of every specimen
 * of this kind, the newest first. It leaves their records in the learner.
 */
static bool walk_list(struct td_learner *learner, uint32_t object, uint64_t record)
{
    const struct td_object_layout *at = &learner->profile->objects[object];
    for (uint32_t i = learner->set->object_count; i--;) {
        const struct td_object_specimen *specimen = &learner->set->objects[i];
        if (specimen->object != object)
            continue;
        if (td_u32_at(&learner->records, record, at->handle) != specimen->handle)
            return false;
        learner->objects[i] = record;
        record = td_link_at(learner, record + at->older);
    }
    return true;
}

static bool is_head_of_list(struct td_learner *learner, uint32_t object, uint64_t record,
                            uint32_t newest)
{
    struct td_object_layout *at = &learner->profile->objects[object];
    uint32_t length = record ? td_min(td_record_bytes(learner, record), TD_RECORD_BYTES) : 0;
    for (at->handle = 0; at->handle < length; at->handle += sizeof(uint32_t)) {
        if (td_u32_at(&learner->records, record, at->handle) != newest)
            continue;
        for (at->older = 0; at->older < length; at->older += TD_POINTER_BYTES)
            if (walk_list(learner, object, record))
                return true;
    }
    return false;
}

static bool learn_list(struct td_learner *learner, uint32_t object)
{
    struct td_object_layout *at = &learner->profile->objects[object];
    const struct td_specimens *set = learner->set;
    uint32_t newest = 0, length = td_record_bytes(learner, set->context);
    for (uint32_t i = 0; i < set->object_count; i++)
        newest = set->objects[i].object == object ? set->objects[i].handle : newest;
    for (at->newest = 0;
         !is_head_of_list(learner, object, td_link_at(learner, set->context + at->newest), newest);)
        if ((at->newest += TD_POINTER_BYTES) >= length)
            return false;
    at->size = td_max(at->handle + sizeof(uint32_t), at->older + TD_POINTER_BYTES);
    for (uint32_t i = 0; i < set->object_count; i++)
        if (set->objects[i].object == object)
            td_expect(learner, &at->context, learner->objects[i], set->context, TD_POINTER_BYTES);
    return td_settle(learner, &at->size);
}

static void expect_floats(struct td_learner *learner, uint32_t *field, uint64_t record,
                          const float *values, size_t count)
{
    td_expect_bytes(learner, field, record, values, count * sizeof *values, sizeof *values);
}

static void expect_sampler(struct td_learner *learner, uint64_t record,
                           const CUDA_TEXTURE_DESC *sampler)
{
    struct td_profile *at = learner->profile;
    for (size_t axis = 0; axis < TD_COUNT(sampler->addressMode); axis++)
        td_expect(learner, &at->sampler.address[axis], record, sampler->addressMode[axis],
                  sizeof(uint32_t));
    td_expect(learner, &at->sampler.filter, record, sampler->filterMode, sizeof(uint32_t));
    td_expect(learner, &at->sampler.mip_filter, record, sampler->mipmapFilterMode,
              sizeof(uint32_t));
    td_expect(learner, &at->sampler.anisotropy, record, sampler->maxAnisotropy, sizeof(uint32_t));
    td_expect(learner, &at->sampler.flags, record, sampler->flags, sizeof(uint32_t));
    expect_floats(learner, &at->sampler.bias, record, &sampler->mipmapLevelBias, 1);
    expect_floats(learner, &at->sampler.least, record, &sampler->minMipmapLevelClamp, 1);
    expect_floats(learner, &at->sampler.most, record, &sampler->maxMipmapLevelClamp, 1);
    expect_floats(learner, &at->sampler.border, record, sampler->borderColor,
                  TD_COUNT(sampler->borderColor));
}

bool td_learn_handles(struct td_learner *learner)
{
    const struct td_specimens *set = learner->set;
    if (!learn_list(learner, TD_OBJECT_TEXTURE) || !learn_list(learner, TD_OBJECT_SURFACE))
        return false;
    for (uint32_t i = 0; i < set->object_count; i++)
        if (set->objects[i].object == TD_OBJECT_TEXTURE)
            expect_sampler(learner, learner->objects[i], &set->objects[i].sampler);
    return td_settle(learner, &learner->profile->objects[TD_OBJECT_TEXTURE].size);
}

static bool lists_every_handle(struct td_learner *learner, const struct td_specimens *set,
                               uint64_t objects)
{
    const struct td_records *records = &learner->records;
    for (uint32_t i = 0; i < set->object_count; i++) {
        const struct td_object_specimen *specimen = &set->objects[i];
        const struct td_object_layout *at = &learner->profile->objects[specimen->object];
        uint64_t record =
            td_pointer_at(records, objects, (specimen->handle - 1) * TD_POINTER_BYTES);
        if (td_pointer_at(records, record, at->context) != set->context ||
            td_u32_at(records, record, at->handle) != specimen->handle)
            return false;
    }
    return true;
}

/* A count that is too low does no harm, since the lists have the rest. */
static bool may_be_count(const struct td_learner *learner, uint64_t objects, uint32_t count)
{
    uint64_t used = 0;
    for (uint32_t i = 0; i < learner->set->answer_count; i++)
        if (learner->set->answers[i].object <= TD_OBJECT_SURFACE)
            used = td_max(used, learner->set->answers[i].handle);
    /* A number as low as the handles in use may be a count of those. */
    if (count <= 2 * used || count > TD_HANDLE_LIMIT ||
        td_host_bytes_from(learner->laboratory->helper, objects) <
            (uint64_t)count * TD_POINTER_BYTES)
        return false;
    while (used < count && !td_pointer_at(&learner->records, objects, used * TD_POINTER_BYTES))
        used++;
    return used == count;
}

bool td_learn_table(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    struct td_path *path = &at->context.table;
    if (!td_find_path(learner, lists_every_handle, path))
        return false;
    uint64_t objects = td_follow(&learner->records, learner->set->context, path);
    at->table.objects = path->steps[--path->length];
    path->steps[path->length] = 0;
    uint64_t table = td_follow(&learner->records, learner->set->context, path);
    uint32_t length = td_record_bytes(learner, table), *count = &at->table.count;
    for (*count = 0; *count < length; *count += sizeof(uint32_t))
        if (!td_is_in_address(learner, table + *count) &&
            may_be_count(learner, objects, td_u32_at(&learner->records, table, *count)))
            return true;
    return false;
}

static void expect_memory(struct td_learner *learner, uint64_t record,
                          const CUDA_RESOURCE_DESC *resource)
{
    struct td_profile *at = learner->profile;
    /* Both kinds of resource begin with the same three members. */
    td_expect(learner, &at->texture.address, record, resource->res.linear.devPtr, TD_POINTER_BYTES);
    td_expect(learner, &at->texture.format, record, resource->res.linear.format, sizeof(uint32_t));
    td_expect(learner, &at->texture.channels, record, resource->res.linear.numChannels,
              sizeof(uint32_t));
    if (resource->resType == CU_RESOURCE_TYPE_LINEAR) {
        td_expect(learner, &at->texture.bytes, record, resource->res.linear.sizeInBytes,
                  sizeof(uint64_t));
        td_expect(learner, &at->texture.height, record, 0, sizeof(uint32_t));
        return;
    }
    td_expect(learner, &at->texture.width, record, resource->res.pitch2D.width, sizeof(uint32_t));
    td_expect(learner, &at->texture.height, record, resource->res.pitch2D.height, sizeof(uint32_t));
    td_expect(learner, &at->texture.pitch, record, resource->res.pitch2D.pitchInBytes,
              sizeof(uint32_t));
}

static void expect_array(struct td_learner *learner, uint64_t record,
                         const struct td_object_specimen *specimen)
{
    struct td_profile *at = learner->profile;
    const CUDA_RESOURCE_DESC *resource = &specimen->resource;
    bool is_mipmapped = resource->resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY;
    if (!is_mipmapped)
        td_expect(learner, &at->objects[TD_OBJECT_TEXTURE].array, record,
                  (uintptr_t)resource->res.array.hArray, TD_POINTER_BYTES);
    td_expect(learner, &at->texture.mipmapped, record,
              is_mipmapped ? (uintptr_t)resource->res.mipmap.hMipmappedArray : 0, TD_POINTER_BYTES);
    td_expect(learner, &at->texture.has_view, record, specimen->has_view, 1);
    /* The view's first member is followed by padding, which may hold anything. */
    if (specimen->has_view)
        td_expect_bytes(learner, &at->texture.view, record, &specimen->view.width,
                        offsetof(CUDA_RESOURCE_VIEW_DESC, reserved) -
                            offsetof(CUDA_RESOURCE_VIEW_DESC, width),
                        sizeof(size_t));
}

static bool is_over_memory(const struct td_object_specimen *specimen)
{
    return specimen->resource.resType >= CU_RESOURCE_TYPE_LINEAR;
}

bool td_learn_resources(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    /* The newest texture is over memory. */
    uint64_t over_memory = learner->objects[set->object_count - 1];
    for (uint32_t i = 0; i < set->object_count; i++) {
        const struct td_object_specimen *specimen = &set->objects[i];
        if (specimen->object != TD_OBJECT_TEXTURE)
            continue;
        td_expect_alike(learner, &at->texture.binding, learner->objects[i], over_memory, UINT8_MAX,
                        is_over_memory(specimen));
        if (is_over_memory(specimen))
            expect_memory(learner, learner->objects[i], &specimen->resource);
        else
            expect_array(learner, learner->objects[i], specimen);
    }
    if (!td_settle(learner, &at->objects[TD_OBJECT_TEXTURE].size))
        return false;
    at->texture.to_memory = td_value_at(learner, over_memory + at->texture.binding, 1);
    at->texture.view -= offsetof(CUDA_RESOURCE_VIEW_DESC, width);
    for (uint32_t i = 0; i < set->object_count; i++)
        if (set->objects[i].object == TD_OBJECT_SURFACE)
            td_expect(learner, &at->objects[TD_OBJECT_SURFACE].array, learner->objects[i],
                      (uintptr_t)set->objects[i].resource.res.array.hArray, TD_POINTER_BYTES);
    return td_settle(learner, &at->objects[TD_OBJECT_SURFACE].size);
}
