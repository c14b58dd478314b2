#include "reader.h"

#include "arithmetic.h"

/* This bounds a look-up, since a damaged chain of entries may be a loop. */
#define LONGEST_CHAIN 4096

const struct td_journal_head *td_journal_head(struct td_journal_reader *journal)
{
    const struct td_region *region =
        journal->looked ? NULL : td_region_named(journal->program, "libtexdump_recorder.so");
    journal->looked = true;
    if (region) {
        journal->library = region->start;
        journal->address = td_recorder_symbol(journal, "texdump_journal");
        if (!td_journal_read(journal, 0, &journal->head, sizeof journal->head))
            journal->address = 0;
        journal->is_other_version =
            journal->address && journal->head.version != TD_PROTOCOL_VERSION;
        if (journal->is_other_version)
            journal->address = 0;
    }
    return journal->address && journal->head.state != TD_RECORDER_DORMANT ? &journal->head : NULL;
}

uint64_t td_recorder_symbol(const struct td_journal_reader *journal, const char *name)
{
    return td_library_symbol(&journal->program->host, journal->library, name);
}

bool td_journal_read(struct td_journal_reader *journal, uint64_t offset, void *bytes, uint64_t size)
{
    return journal->address && offset + size <= sizeof(struct td_journal) &&
           td_succeeded(td_read(&journal->program->host, journal->address + offset, bytes, size));
}

struct td_error *td_journal_set(struct td_journal_reader *journal, size_t offset, uint32_t value)
{
    return td_write(&journal->program->host, journal->address + offset, &value, sizeof value);
}

bool td_entry_read(struct td_journal_reader *journal, struct td_entry_ref link,
                   struct td_entry *entry)
{
    const struct td_journal_head *head = td_journal_head(journal);
    return head && link.index && link.index < TD_JOURNAL_ENTRIES &&
           td_succeeded(td_read(&journal->program->host, td_entry_address(head, link.index), entry,
                                sizeof *entry)) &&
           entry->object <= TD_OBJECT_POINTER &&
           (!link.serial || entry->created.serial == link.serial);
}

/* An address may lie anywhere inside an allocation, so the hash table cannot find it. */
bool td_live_allocation(struct td_journal_reader *journal, uint64_t address, struct td_entry *entry)
{
    const struct td_journal_head *head = td_journal_head(journal);
    uint32_t low = 0, high = head ? td_min(head->allocations, TD_JOURNAL_ENTRIES) : 0, index;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (!td_journal_read(journal,
                             offsetof(struct td_journal, allocations) + middle * sizeof index,
                             &index, sizeof index) ||
            !td_entry_read(journal, (struct td_entry_ref){index, 0}, entry))
            return false;
        if (address - entry->key < entry->size)
            return entry->object == TD_OBJECT_POINTER && !entry->destroyed.serial;
        if (entry->key < address)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

/* Takes the newest of all the entries that hold an address, live or not. */
static bool look_up_allocation(struct td_journal_reader *journal, uint64_t address,
                               struct td_entry *entry)
{
    struct td_entry each;
    entry->created.serial = 0;
    for (uint32_t i = 1; i <= td_min(td_journal_head(journal)->entries, TD_JOURNAL_ENTRIES); i++)
        if (td_entry_read(journal, (struct td_entry_ref){i, 0}, &each) &&
            each.object == TD_OBJECT_POINTER && address - each.key < each.size &&
            each.created.serial > entry->created.serial)
            *entry = each;
    return entry->created.serial;
}

bool td_entry_look_up(struct td_journal_reader *journal, uint32_t object, uint64_t key,
                      uint64_t context, const struct td_entry *before, struct td_entry *entry)
{
    uint32_t index = before ? before->older : 0;
    if (!td_journal_head(journal))
        return false;
    if (object == TD_OBJECT_POINTER)
        return td_live_allocation(journal, key, entry) || look_up_allocation(journal, key, entry);
    if (!before)
        td_journal_read(journal,
                        offsetof(struct td_journal, buckets) +
                            td_hash(key, TD_JOURNAL_BUCKETS) * sizeof index,
                        &index, sizeof index);
    for (int step = 0; step < LONGEST_CHAIN; step++, index = entry->older) {
        if (!td_entry_read(journal, (struct td_entry_ref){index, 0}, entry))
            break;
        if (td_entry_is(entry, object, key, context ? context : entry->context))
            return true;
    }
    return false;
}
