/* Reads the recorder's journal. A thread may be changing it, so no index is taken on trust. */
#include "arithmetic.h"
#include "target/target.h"

#include <stdio.h>

#define LONGEST_CHAIN 4096

const struct td_journal_head *td_journal_head(struct td_target *target)
{
    struct td_journal_view *view = &target->journal;
    const struct td_region *region =
        view->looked ? NULL : td_region_named(&target->program, "libtexdump_recorder.so");
    view->looked = true;
    if (region) {
        view->library = region->start;
        view->address = td_library_symbol(&target->program.host, region->start, "texdump_journal");
        if (!td_journal_read(target, 0, &view->head, sizeof view->head))
            view->address = 0;
        view->is_foreign = view->address && view->head.version != TD_PROTOCOL_VERSION;
        if (view->is_foreign)
            view->address = 0;
    }
    return view->address && view->head.state != TD_RECORDER_DORMANT ? &view->head : NULL;
}

bool td_journal_read(struct td_target *target, uint64_t offset, void *bytes, uint64_t size)
{
    return target->journal.address && offset + size <= sizeof(struct td_journal) &&
           td_succeeded(
               td_read(&target->program.host, target->journal.address + offset, bytes, size));
}

/* The journal of the first release did not name it. */
static struct td_recording foreign_recording(const struct td_journal_head *head)
{
    struct td_recording recording = {0};
    bool is_named = *head->release >= '0' && *head->release <= '9';
    snprintf(recording.made_by, sizeof recording.made_by, "%.*s (build %08x)",
             (int)sizeof head->release, is_named ? head->release : "0.1.0", head->version);
    return recording;
}

struct td_recording td_recording_of(struct td_target *target)
{
    const struct td_journal_head *head = td_journal_head(target);
    if (target->journal.is_foreign)
        return foreign_recording(&target->journal.head);
    if (!head)
        return (struct td_recording){
            .dormant = td_region_named(&target->program, "libtexdump_preload.so") != NULL};
    return (struct td_recording){.present = true,
                                 .partial = head->state == TD_RECORDER_PARTIAL,
                                 .blind = head->blind_launch,
                                 .has_ended = head->has_ended,
                                 .incidents = td_min(head->incidents, TD_MOST_INCIDENTS)};
}

const char *td_recorded_text(struct td_target *target, uint32_t offset)
{
    static _Thread_local char text[4096];
    memset(text, 0, sizeof text);
    if (td_journal_head(target) && offset < TD_JOURNAL_TEXT)
        td_journal_read(target, offsetof(struct td_journal, text) + offset, text,
                        td_min(sizeof text - 1, TD_JOURNAL_TEXT - offset));
    return text;
}

struct td_stack td_recorded_stack(struct td_target *target, uint32_t index)
{
    struct td_stack stack = {0};
    if (td_journal_head(target) && index < TD_JOURNAL_STACKS)
        td_journal_read(target, offsetof(struct td_journal, stacks) + index * sizeof stack, &stack,
                        sizeof stack);
    return stack;
}

bool td_entry_read(struct td_target *target, struct td_link_to_entry link, struct td_entry *entry)
{
    const struct td_journal_head *head = td_journal_head(target);
    return head && link.index && link.index < TD_JOURNAL_ENTRIES &&
           td_succeeded(td_read(&target->program.host, td_entry_address(head, link.index), entry,
                                sizeof *entry)) &&
           entry->object <= TD_OBJECT_POINTER &&
           (!link.serial || entry->created.serial == link.serial);
}

/* An address may lie anywhere inside an allocation, which no bucket shows. */
static bool look_up_allocation(struct td_target *target, uint64_t address, struct td_entry *entry)
{
    struct td_entry each;
    entry->created.serial = 0;
    for (uint32_t i = 1; i <= td_min(td_journal_head(target)->entries, TD_JOURNAL_ENTRIES); i++)
        if (td_entry_read(target, (struct td_link_to_entry){i, 0}, &each) &&
            each.object == TD_OBJECT_POINTER && address - each.key < each.size &&
            each.created.serial > entry->created.serial)
            *entry = each;
    return entry->created.serial;
}

bool td_entry_look_up(struct td_target *target, uint32_t object, uint64_t key, uint64_t context,
                      const struct td_entry *before, struct td_entry *entry)
{
    uint32_t index = before ? before->older : 0;
    if (!td_journal_head(target))
        return false;
    if (object == TD_OBJECT_POINTER)
        return look_up_allocation(target, key, entry);
    if (!before)
        td_journal_read(target,
                        offsetof(struct td_journal, buckets) +
                            td_hash(key, TD_JOURNAL_BUCKETS) * sizeof index,
                        &index, sizeof index);
    for (int step = 0; step < LONGEST_CHAIN; step++, index = entry->older) {
        if (!td_entry_read(target, (struct td_link_to_entry){index, 0}, entry))
            break;
        if (td_entry_is(entry, object, key, context ? context : entry->context))
            return true;
    }
    return false;
}

struct td_error *td_check_begin(struct td_target *target, uint64_t *trap)
{
    const struct td_space *host = &target->program.host;
    if (!td_journal_head(target))
        return td_error_create(TD_ERROR_INPUT, "the program has no recorder of this version");
    *trap = td_library_symbol(host, target->journal.library, "texdump_trap");
    return td_write(host, target->journal.address + offsetof(struct td_journal_head, checking),
                    &(uint32_t){1}, sizeof(uint32_t));
}
