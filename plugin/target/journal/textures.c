/* This file adds what a recording knows of a texture that the driver does not. */
#include "arithmetic.h"
#include "reader.h"
#include "translate.h"

#include <string.h>

/* Finds the entry of the memory behind something that the driver has just described. */
static bool memory_of(struct td_journal_reader *journal, const struct td_description *texture,
                      struct td_entry *memory)
{
    struct td_entry entry;
    if (texture->destroyed || texture->storage == TD_STORAGE_HOST ||
        texture->storage >= TD_STORAGE_FREED ||
        !td_entry_look_up(journal, texture->object, texture->handle, texture->context, NULL,
                          &entry) ||
        entry.destroyed.serial)
        return false;
    if (entry.object <= TD_OBJECT_SURFACE)
        return entry.arguments.resource.res.linear.devPtr == texture->address &&
               td_entry_read(journal, entry.memory, memory);
    *memory = entry;
    return !entry.is_part || td_entry_read(journal, entry.memory, memory);
}

void td_journal_mark_freed(struct td_journal_reader *journal, struct td_description *texture)
{
    struct td_entry memory;
    /*
     * This is only for arrays. If linear memory is allocated again at the same address, a fetch
     * does read the new memory.
     */
    if (texture->object <= TD_OBJECT_SURFACE && td_is_array(texture) &&
        memory_of(journal, texture, &memory) && memory.destroyed.serial) {
        texture->storage = TD_STORAGE_FREED;
        texture->stored = texture->layout = (struct td_layout){0};
    }
}

void td_describe_destroyed(const struct td_entry *entry, struct td_description *texture)
{
    const struct td_call_arguments *given = &entry->arguments;
    const CUDA_RESOURCE_DESC *resource = &given->resource;
    bool pitched = resource->resType == CU_RESOURCE_TYPE_PITCH2D;
    if (texture->object == TD_OBJECT_POINTER) {
        td_memory_from_driver((enum td_resource)resource->resType, texture->address,
                              resource->res.linear.format, resource->res.linear.numChannels,
                              texture);
        texture->pitch =
            pitched ? resource->res.pitch2D.pitchInBytes : resource->res.linear.sizeInBytes;
        texture->stored.width = pitched ? resource->res.pitch2D.width : 0;
        texture->stored.height = pitched ? resource->res.pitch2D.height : 1;
    }
    texture->handle = entry->key;
    texture->object = entry->object;
    texture->destroyed = true;
    if ((texture->has_sampler = given->has_sampler)) {
        texture->sampler = td_sampler_from_driver(&given->sampler);
        texture->sampler.border_known = true;
        memcpy(texture->sampler.border, given->sampler.borderColor, sizeof texture->sampler.border);
    }
    td_view_from_driver(&given->view, texture);
}

bool td_describe_recorded(const struct td_entry *entry, const struct td_entry *memory,
                          struct td_description *texture)
{
    const CUDA_RESOURCE_DESC *resource = &entry->arguments.resource;
    struct td_description made = {.context = entry->context,
                                  .object = td_object_behind(resource),
                                  .resource = resource->resType,
                                  .address = resource->res.linear.devPtr};
    if (made.object != TD_OBJECT_POINTER) {
        if (!memory || memory->object == TD_OBJECT_POINTER || !memory->arguments.array.Width)
            return false;
        td_array_from_driver(&memory->arguments.array, &made);
        struct td_layout *stored = &made.stored;
        uint32_t longest = td_max(stored->width, td_max(stored->height, stored->depth));
        if (stored->format.type >= TD_TYPE_NV12)
            return false;
        /* The driver cuts a chain of levels at one texel. */
        while (made.object == TD_OBJECT_MIPMAPPED && stored->levels < memory->arguments.levels &&
               (uint64_t)longest >> stored->levels)
            stored->levels++;
        stored->width = td_level_size(stored->width, entry->level);
        stored->height = td_level_size(stored->height, entry->level);
        stored->depth = td_level_size(stored->depth, entry->level);
        made.first_array = entry->level ? made.address : memory->key;
    }
    td_describe_destroyed(entry, &made);
    made.destroyed = false;
    if (made.resource == TD_RESOURCE_LINEAR)
        made.stored.width = made.layout.width =
            made.pitch / td_max(td_format_bytes(made.stored.format), 1);
    *texture = made;
    return true;
}

bool td_destroyed_after_launch(struct td_journal_reader *journal, uint64_t handle, uint64_t context,
                               struct td_entry *entry)
{
    struct td_entry newest, memory;
    const struct td_journal_head *head = td_journal_head(journal);
    if (!head || !td_entry_look_up(journal, TD_OBJECT_TEXTURE, handle, context, NULL, &newest))
        return false;
    /* The running kernel is no later than the last launch, so it has no texture made after that. */
    uint64_t launch = td_max(head->last_launch, head->opaque_copy);
    *entry = newest;
    if (newest.created.serial > launch &&
        !td_entry_look_up(journal, TD_OBJECT_TEXTURE, handle, context, &newest, entry))
        return false;
    return entry->created.serial < launch && entry->destroyed.serial > launch &&
           td_entry_read(journal, entry->memory, &memory) && !memory.destroyed.serial;
}

struct td_writes td_journal_writes(struct td_journal_reader *journal,
                                   const struct td_description *texture)
{
    struct td_entry memory;
    if (!memory_of(journal, texture, &memory) || memory.destroyed.serial ||
        !td_sees_writes(td_journal_head(journal), &memory))
        return (struct td_writes){0};
    const struct td_journal_head *head = td_journal_head(journal);
    /* Under `texdump check`, the program stops before the last launch is made. */
    uint64_t launch = head->checking ? head->launch_before : head->last_launch;
    bool writable = memory.has_surface || memory.object == TD_OBJECT_POINTER;
    if (writable && head->opaque_launch > memory.created.serial && !memory.written.serial)
        return (struct td_writes){0};
    struct td_writes writes = {.known = true,
                               .writable = writable,
                               .any = memory.written.serial,
                               .kernels_could = writable && launch > memory.created.serial,
                               .copies = memory.copies};
    writes.only_copies = memory.written.what == TD_WHAT_WRITTEN && !writes.kernels_could &&
                         (memory.object != TD_OBJECT_POINTER || memory.key == texture->address);
    memcpy(writes.covered, memory.covered, sizeof writes.covered);
    return writes;
}

bool td_texels_are_final(struct td_journal_reader *journal, const struct td_description *texture)
{
    struct td_entry memory;
    struct td_writes writes = td_journal_writes(journal, texture);
    return writes.known && !writes.writable && memory_of(journal, texture, &memory) &&
           memory.written.serial <= td_journal_head(journal)->done;
}
