/* The journal's tables. */
#include "recorder.h"

__attribute__((visibility("default"))) struct td_journal texdump_journal;

static struct td_journal *const journal = &texdump_journal;
static uint32_t text_used = 1;

/* A ring of the dead, from which places are taken again once it is full. */
static uint32_t dead[TD_JOURNAL_ENTRIES];
static uint64_t dead_in, dead_out;

/* The live allocations, by address. */
static uint32_t allocations[TD_JOURNAL_ENTRIES];
static uint32_t allocation_count;

uint32_t td_text_add(const char *text)
{
    uint32_t start = text_used;
    for (uint32_t at = start; at < TD_JOURNAL_TEXT; at++)
        if (!(journal->text[at] = *text++)) {
            text_used = at + 1;
            return start;
        }
    return 0;
}

static struct td_entry *allocation(uint32_t position)
{
    return &journal->entries[allocations[position]];
}

/* The position of the first that ends after an address. */
static uint32_t first_beyond(uint64_t address)
{
    uint32_t low = 0, high = allocation_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (allocation(middle)->key + allocation(middle)->size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void remove_allocation(uint32_t position)
{
    for (allocation_count--; position < allocation_count; position++)
        ((volatile uint32_t *)allocations)[position] = allocations[position + 1];
}

/* One that it overlaps is being freed by another thread, or went with its context. */
static void insert_allocation(const struct td_entry *entry)
{
    uint32_t position = first_beyond(entry->key);
    while (position < allocation_count && allocation(position)->key < entry->key + entry->size)
        remove_allocation(position);
    for (uint32_t at = allocation_count++; at > position; at--)
        ((volatile uint32_t *)allocations)[at] = allocations[at - 1];
    allocations[position] = entry - journal->entries;
}

struct td_entry *td_entry_find(uint32_t object, uint64_t key, uint64_t context)
{
    if (object == TD_OBJECT_POINTER) {
        uint32_t position = first_beyond(key);
        bool inside = position < allocation_count && allocation(position)->key <= key;
        return inside ? allocation(position) : NULL;
    }
    uint32_t index = journal->buckets[td_hash(key, TD_JOURNAL_BUCKETS)];
    while (index && !td_entry_is(&journal->entries[index], object, key, context))
        index = journal->entries[index].older;
    return index ? &journal->entries[index] : NULL;
}

struct td_entry *td_entry_at(struct td_link_to_entry link)
{
    struct td_entry *entry = &journal->entries[link.index];
    return link.index && entry->created.serial == link.serial ? entry : NULL;
}

struct td_link_to_entry td_link_to(const struct td_entry *entry)
{
    return entry ? (struct td_link_to_entry){entry - journal->entries, entry->created.serial}
                 : (struct td_link_to_entry){0};
}

struct td_entry *td_memory_of(struct td_entry *entry)
{
    return entry && (entry->object <= TD_OBJECT_SURFACE || entry->is_part)
               ? td_entry_at(entry->memory)
               : entry;
}

static uint32_t take_place(void)
{
    bool room = journal->head.entries + 1 < TD_JOURNAL_ENTRIES;
    if (dead_in - dead_out <= (room ? TD_JOURNAL_DEAD : 0))
        return room ? ++journal->head.entries : 0;
    uint32_t index = dead[dead_out++ % TD_JOURNAL_ENTRIES];
    uint32_t *link = &journal->buckets[td_hash(journal->entries[index].key, TD_JOURNAL_BUCKETS)];
    while (*link && *link != index)
        link = &journal->entries[*link].older;
    if (*link)
        *link = journal->entries[index].older;
    return index;
}

/* A key that is used over and over keeps only its latest few entries within reach. */
static void trim(struct td_entry *newest)
{
    uint32_t kept = 0;
    for (uint32_t *link = &newest->older; *link;) {
        struct td_entry *entry = &journal->entries[*link];
        if (td_entry_is(entry, newest->object, newest->key, newest->context) && ++kept > 2)
            *link = entry->older;
        else
            link = &entry->older;
    }
}

void td_entry_add(const struct td_entry *entry)
{
    uint32_t index = take_place();
    uint32_t *bucket = &journal->buckets[td_hash(entry->key, TD_JOURNAL_BUCKETS)];
    if (!index) {
        journal->head.state = TD_RECORDER_PARTIAL;
        return;
    }
    struct td_entry *added = &journal->entries[index];
    *added = *entry;
    added->older = *bucket;
    *bucket = index;
    trim(added);
    if (added->object == TD_OBJECT_POINTER)
        insert_allocation(added);
}

void td_entry_destroy(struct td_entry *entry, const struct td_event *event)
{
    if (!entry || entry->destroyed.serial)
        return;
    entry->destroyed = *event;
    dead[dead_in++ % TD_JOURNAL_ENTRIES] = entry - journal->entries;
    if (td_entry_find(TD_OBJECT_POINTER, entry->key, 0) == entry)
        remove_allocation(first_beyond(entry->key));
    for (struct td_entry *part = td_entry_at(entry->part); part; part = td_entry_at(part->part))
        if (!part->destroyed.serial) {
            part->destroyed = *event;
            dead[dead_in++ % TD_JOURNAL_ENTRIES] = part - journal->entries;
        }
}

bool td_repeats(const struct td_event *old, const struct td_event *event)
{
    return old->what == event->what && old->stack == event->stack && old->call == event->call &&
           old->kernel == event->kernel && old->parameter == event->parameter &&
           old->offset == event->offset && old->result == event->result;
}

void td_entry_use(struct td_entry *entry, const struct td_event *event)
{
    struct td_event *use = entry->uses, *oldest = use;
    for (; use < entry->uses + TD_USES_KEPT &&
           !(td_repeats(use, event) && use->address == event->address);
         use++)
        oldest = use->serial < oldest->serial ? use : oldest;
    uint64_t before = use < entry->uses + TD_USES_KEPT ? use->count : 0;
    if (!before)
        entry->forgotten += (use = oldest)->count;
    *use = *event;
    use->count += before;
}
