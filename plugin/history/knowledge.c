/* What a recording knows of a texture that the driver does not. */
#include "arithmetic.h"
#include "target/target.h"
#include "translate.h"

/* The entry of the memory behind something that the driver has just described. */
static bool memory_of(struct td_target *target, const struct td_description *texture,
                      struct td_entry *memory)
{
    struct td_entry entry;
    if (texture->destroyed || texture->storage == TD_STORAGE_HOST ||
        texture->storage >= TD_STORAGE_FREED ||
        !td_entry_look_up(target, texture->object, texture->handle, texture->context, NULL,
                          &entry) ||
        entry.destroyed.serial)
        return false;
    if (entry.object <= TD_OBJECT_SURFACE)
        return entry.arguments.resource.res.linear.devPtr == texture->address &&
               td_entry_read(target, entry.memory, memory);
    *memory = entry;
    return !entry.is_part || td_entry_read(target, entry.memory, memory);
}

void td_history_correct(struct td_target *target, struct td_description *texture)
{
    struct td_entry memory;
    /* Linear memory that is allocated again is what a fetch reads, but an array's address is not.
     */
    if (texture->object <= TD_OBJECT_SURFACE && td_is_array(texture) &&
        memory_of(target, texture, &memory) && memory.destroyed.serial) {
        texture->storage = TD_STORAGE_FREED;
        texture->stored = texture->layout = (struct td_layout){0};
    }
}

static bool describe(struct td_target *target, const struct td_entry *entry,
                     struct td_description *texture)
{
    const struct td_arguments *given = &entry->arguments;
    const CUDA_RESOURCE_DESC *resource = &given->resource;
    bool pitched = resource->resType == CU_RESOURCE_TYPE_PITCH2D;
    *texture = (struct td_description){.handle = resource->res.linear.devPtr,
                                       .context = entry->context,
                                       .object = td_object_behind(resource)};
    if (!td_succeeded(
            td_target_ask(target, TD_ASK_DESCRIBE,
                          &(struct td_question){.context = entry->context, .texture = texture})))
        return false;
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
    return true;
}

bool td_history_revive(struct td_target *target, uint64_t handle, uint64_t context,
                       struct td_description *texture)
{
    struct td_entry newest, older, memory;
    const struct td_journal_head *head = td_journal_head(target);
    if (!head || !target->program.stop->at_kernel_stop ||
        !td_entry_look_up(target, TD_OBJECT_TEXTURE, handle, context, NULL, &newest))
        return false;
    /* The kernel was launched no later than the last, so one made after that is not its own. */
    uint64_t launch = td_max(head->last_launch, head->blind_copy);
    const struct td_entry *entry = &newest;
    if (newest.created.serial > launch)
        entry = td_entry_look_up(target, TD_OBJECT_TEXTURE, handle, context, &newest, &older)
                    ? &older
                    : NULL;
    return entry && entry->created.serial < launch && entry->destroyed.serial > launch &&
           td_entry_read(target, entry->memory, &memory) && !memory.destroyed.serial &&
           describe(target, entry, texture);
}

struct td_writes td_writes_of(struct td_target *target, const struct td_description *texture)
{
    struct td_entry memory;
    if (!target || !memory_of(target, texture, &memory) || memory.destroyed.serial ||
        !td_sees_writes(td_journal_head(target), &memory))
        return (struct td_writes){0};
    const struct td_journal_head *head = td_journal_head(target);
    /* Under `texdump check`, the program stops before the last launch is made. */
    uint64_t launch = head->checking ? head->launch_before : head->last_launch;
    bool writable = memory.has_surface || memory.object == TD_OBJECT_POINTER;
    if (writable && head->blind_launch > memory.created.serial && !memory.written.serial)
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

bool td_is_settled(struct td_target *target, const struct td_description *texture)
{
    struct td_entry memory;
    struct td_writes writes = td_writes_of(target, texture);
    return writes.known && !writes.writable && memory_of(target, texture, &memory) &&
           memory.written.serial <= td_journal_head(target)->done;
}
