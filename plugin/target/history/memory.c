/* This file gives what the journal knows of the memory behind a texture: its upload and its owner.
 */
#include "target/backends/access.h"
#include "target/journal/reader.h"

/* Finds the entry of a live texture's memory, which may itself have ended. */
static bool find_memory(struct td_target *target, const struct td_description *texture,
                        struct td_entry *memory)
{
    struct td_journal_reader *journal = target ? td_target_journal(target) : NULL;
    struct td_entry entry;
    if (!journal || texture->destroyed || texture->object == TD_OBJECT_TEXREF ||
        !td_entry_look_up(journal, texture->object, texture->handle, texture->context, NULL,
                          &entry) ||
        entry.destroyed.serial)
        return false;
    *memory = entry;
    if (entry.object > TD_OBJECT_SURFACE && !entry.is_part)
        return true;
    return td_entry_read(journal, entry.memory, memory);
}

struct td_upload td_upload_of(struct td_target *target, const struct td_description *texture)
{
    struct td_entry memory;
    if (!find_memory(target, texture, &memory) || memory.destroyed.serial ||
        (memory.object == TD_OBJECT_POINTER && memory.largest_copy.address != texture->address))
        return (struct td_upload){0};
    return (struct td_upload){
        .event = memory.largest_copy,
        .overran_source = memory.overran_source,
        .is_last_write = memory.written.serial == memory.largest_copy.serial &&
                         td_sees_writes(td_journal_head(td_target_journal(target)), &memory)};
}

struct td_event td_writing_launch_of(struct td_target *target, const struct td_description *texture)
{
    struct td_entry memory;
    return find_memory(target, texture, &memory) && !memory.destroyed.serial &&
                   memory.written.what == TD_WHAT_GIVEN
               ? memory.written
               : (struct td_event){0};
}

struct td_event td_withdrawal_of(struct td_target *target, const struct td_description *texture)
{
    struct td_entry memory;
    if (!find_memory(target, texture, &memory))
        return (struct td_event){0};
    if (memory.destroyed.serial)
        return memory.destroyed.lender ? memory.destroyed : (struct td_event){0};
    bool is_sure =
        td_journal_head(td_target_journal(target))->unknown_call < memory.unmapped.serial;
    return is_sure && td_was_unmapped(&memory, UINT64_MAX) ? memory.unmapped : (struct td_event){0};
}
