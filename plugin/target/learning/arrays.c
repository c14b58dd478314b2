/* This file learns what the records of arrays say of their contents, and how they are linked. */
#include "arithmetic.h"
#include "learner.h"
#include "translate.h"

struct td_description td_describe_specimen(const struct td_specimens *set,
                                           const struct td_array_specimen *array)
{
    struct td_description found = {.handle = array->handle,
                                   .context = set->context,
                                   .object = TD_OBJECT_ARRAY,
                                   .resource = TD_RESOURCE_ARRAY,
                                   .address = array->handle};
    td_array_from_driver(&array->descriptor, &found);
    return found;
}

/* Finds the pointer in a record that leads to a table of these arrays. */
static bool learn_parts(struct td_learner *learner, uint64_t record,
                        const struct td_array_specimen *parts, uint32_t count, uint32_t *pointer)
{
    uint32_t length = td_record_bytes(learner, record);
    for (*pointer = 0; *pointer < length; *pointer += TD_POINTER_BYTES) {
        uint64_t table = td_link_at(learner, record + *pointer), same = 0;
        while (same < count && td_pointer_at(&learner->records, table, same * TD_POINTER_BYTES) ==
                                   parts[same].handle)
            same++;
        if (same == count)
            return true;
    }
    return false;
}

static bool learn_mipmapped(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_array_specimen *first = NULL, *array = learner->set->arrays;
    for (uint32_t left = learner->set->array_count; left; left--, array++)
        if (array->mipmapped && !array->level && array->levels <= left) {
            td_expect(learner, &at->mipmapped.levels, array->mipmapped, array->levels,
                      sizeof(uint32_t));
            first = array;
        }
    return td_settle(learner, NULL) && first &&
           learn_parts(learner, first->mipmapped, first, first->levels, &at->mipmapped.arrays);
}

bool td_learn_arrays(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_specimens *set = learner->set;
    for (const struct td_array_specimen *array = set->arrays;
         array < set->arrays + set->array_count; array++) {
        const CUDA_ARRAY3D_DESCRIPTOR *descriptor = &array->descriptor;
        uint64_t record = array->handle;
        td_expect(learner, &at->array.context, record, set->context, TD_POINTER_BYTES);
        td_expect(learner, &at->array.mipmapped, record, array->mipmapped, TD_POINTER_BYTES);
        td_expect(learner, &at->array.width, record, descriptor->Width, sizeof(uint32_t));
        td_expect(learner, &at->array.height, record, descriptor->Height, sizeof(uint32_t));
        td_expect(learner, &at->array.depth, record, descriptor->Depth, sizeof(uint32_t));
        td_expect(learner, &at->array.format, record, descriptor->Format, sizeof(uint32_t));
        td_expect(learner, &at->array.channels, record, descriptor->NumChannels, sizeof(uint32_t));
        td_expect(learner, &at->array.flags, record, descriptor->Flags, sizeof(uint32_t));
    }
    return td_settle(learner, &at->array.size) && learn_mipmapped(learner);
}

bool td_learn_planes(struct td_learner *learner)
{
    struct td_profile *at = learner->profile;
    const struct td_array_specimen *video = NULL, *array = learner->set->arrays;
    /* A video array is followed by its planes. */
    for (uint32_t left = learner->set->array_count; left; left--, array++) {
        video = array->planes && array->planes < left ? array : video;
        td_expect(learner, &at->array.whole, array->handle, array->whole, TD_POINTER_BYTES);
        if (!array->whole)
            td_expect(learner, &at->array.plane_count, array->handle, array->planes,
                      sizeof(uint32_t));
    }
    if (!td_settle(learner, &at->array.size) || !video ||
        !learn_parts(learner, video->handle, video + 1, video->planes, &at->array.planes))
        return false;
    at->array.size = td_max(at->array.size, at->array.planes + TD_POINTER_BYTES);
    return true;
}

/* The helper can make no cubemap of OpenGL's, but every array is on the list that leads to its
 * faces. */
bool td_learn_faces(struct td_learner *learner)
{
    const struct td_array_specimen *array = learner->set->arrays;
    for (uint32_t left = learner->set->array_count; left > 1; left--, array++)
        if (array->mipmapped && array[1].mipmapped == array->mipmapped)
            td_expect(learner, &learner->profile->array.next, array->handle, array[1].handle,
                      TD_POINTER_BYTES);
    return td_settle(learner, NULL);
}
