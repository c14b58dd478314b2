/*
 * Keeps the journal's entries and texts. The indices that only the recorder needs are here too,
 * outside the journal.
 */
#include "recorder.h"

#include <string.h>
#include <sys/mman.h>

/* These give the size of the hash table of texts, and how many places are tried for one. */
#define TEXTS 0x10000
#define TEXT_PROBES 64
/* A look-up can reach this many older entries with the same key, besides the newest. */
#define OLDER_ENTRIES_KEPT 2

__attribute__((visibility("default"))) struct td_journal texdump_journal;

static struct td_journal *const journal = &texdump_journal;
/* The offsets of the texts, by their hashes. */
static uint32_t texts[TEXTS];
static uint32_t text_used = 1;

/*
 * This is a ring of the dead entries that no verdict needs any more. They stay for their history,
 * until the oldest gives its place to a new entry.
 */
static uint32_t spare[TD_JOURNAL_ENTRIES];
static uint64_t spare_in, spare_out;

static uint32_t *const allocations = texdump_journal.allocations;

void td_begin_journal(void)
{
    if (journal->head.version) {
        td_lock();
        td_end_all_contexts();
        td_unlock();
        return;
    }
    journal->head = (struct td_journal_head){
        .version = TD_PROTOCOL_VERSION, .release = TD_RELEASE, .state = TD_RECORDER_COMPLETE};
}

void *td_map_memory(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory == MAP_FAILED ? NULL : memory;
}

void td_note_gap(uint32_t gap)
{
    td_counters->gaps |= gap;
    if (gap == TD_GAP_NO_ROOM)
        journal->head.state = TD_RECORDER_PARTIAL;
}

uint32_t td_text_add(const char *text)
{
    size_t size = strlen(text) + 1;
    uint64_t key = 0;
    for (const char *letter = text; *letter; letter++)
        key = key * TD_HASH_FACTOR + (unsigned char)*letter;
    for (uint32_t probe = 0; probe < TEXT_PROBES; probe++) {
        uint32_t *offset = &texts[(td_hash(key, TEXTS) + probe) % TEXTS];
        if (!*offset && size <= TD_JOURNAL_TEXT - text_used) {
            memcpy(journal->text + text_used, text, size);
            *offset = text_used;
            text_used += size;
        }
        if (!*offset || !strcmp(journal->text + *offset, text))
            return *offset;
    }
    return 0;
}

struct td_entry *td_entry_numbered(uint32_t index)
{
    return (struct td_entry *)td_entry_address(&journal->head, index);
}

static struct td_entry *allocation(uint32_t position)
{
    return td_entry_numbered(allocations[position]);
}

/* Gives the position of the first allocation that ends after an address. */
static uint32_t first_beyond(uint64_t address)
{
    uint32_t low = 0, high = journal->head.allocations;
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
    for (journal->head.allocations--; position < journal->head.allocations; position++)
        ((volatile uint32_t *)allocations)[position] = allocations[position + 1];
}

/*
 * Allocations that the new one overlaps are dropped: each is being freed by another thread, or went
 * with its context.
 */
static void insert_allocation(const struct td_entry *entry)
{
    uint32_t position = first_beyond(entry->key);
    while (position < journal->head.allocations &&
           allocation(position)->key < entry->key + entry->size)
        remove_allocation(position);
    for (uint32_t at = journal->head.allocations++; at > position; at--)
        ((volatile uint32_t *)allocations)[at] = allocations[at - 1];
    allocations[position] = entry->index;
}

static struct td_entry *first_allocation_in(uint64_t first, uint64_t last)
{
    uint32_t position = first_beyond(first);
    bool is_there = position < journal->head.allocations && allocation(position)->key <= last;
    return is_there ? allocation(position) : NULL;
}

bool td_has_allocation_in(uint64_t first, uint64_t last)
{
    return first_allocation_in(first, last);
}

struct td_entry *td_entry_find(uint32_t object, uint64_t key, uint64_t context)
{
    if (object == TD_OBJECT_POINTER)
        return first_allocation_in(key, key);
    uint32_t index = journal->buckets[td_hash(key, TD_JOURNAL_BUCKETS)];
    while (index && !td_entry_is(td_entry_numbered(index), object, key, context))
        index = td_entry_numbered(index)->older;
    return index ? td_entry_numbered(index) : NULL;
}

struct td_entry *td_handle_at(uint64_t key, uint64_t context, uint64_t serial)
{
    uint32_t index = journal->buckets[td_hash(key, TD_JOURNAL_BUCKETS)];
    for (; index; index = td_entry_numbered(index)->older) {
        struct td_entry *entry = td_entry_numbered(index);
        if (td_entry_is(entry, TD_OBJECT_TEXTURE, key, context) && entry->created.serial < serial)
            return entry;
    }
    return NULL;
}

struct td_entry *td_handle_in_any_context(uint64_t key)
{
    uint32_t index = journal->buckets[td_hash(key, TD_JOURNAL_BUCKETS)];
    for (; index; index = td_entry_numbered(index)->older) {
        struct td_entry *entry = td_entry_numbered(index);
        if (td_entry_is(entry, TD_OBJECT_TEXTURE, key, entry->context))
            return entry;
    }
    return NULL;
}

struct td_entry *td_entry_at(struct td_entry_ref link)
{
    struct td_entry *entry = link.index ? td_entry_numbered(link.index) : NULL;
    return entry && entry->created.serial == link.serial ? entry : NULL;
}

struct td_entry_ref td_ref_to(const struct td_entry *entry)
{
    return entry ? (struct td_entry_ref){entry->index, entry->created.serial}
                 : (struct td_entry_ref){0};
}

struct td_entry *td_memory_of(struct td_entry *entry)
{
    return entry && (entry->object <= TD_OBJECT_SURFACE || entry->is_part)
               ? td_entry_at(entry->memory)
               : entry;
}

/* Tells whether there is a place that has never been used, and maps its memory if need be. */
static bool has_room(void)
{
    uint32_t next = journal->head.entries + 1;
    if (next == TD_JOURNAL_ENTRIES)
        return false;
    uint64_t *chunk = &journal->head.chunks[next / TD_JOURNAL_CHUNK];
    if (!*chunk)
        *chunk = (uintptr_t)td_map_memory(TD_JOURNAL_CHUNK * sizeof(struct td_entry));
    return *chunk;
}

/*
 * Gives the index for a new entry, or 0 if there is none. The oldest spare entry is replaced once
 * there are more than TD_JOURNAL_SPARE of them, or when there is no other room.
 */
static uint32_t take_place(void)
{
    if (spare_in - spare_out <= TD_JOURNAL_SPARE && has_room())
        return ++journal->head.entries;
    if (spare_in == spare_out)
        return 0;
    const struct td_entry *old = td_entry_numbered(spare[spare_out++ % TD_JOURNAL_ENTRIES]);
    uint32_t *link = &journal->buckets[td_hash(old->key, TD_JOURNAL_BUCKETS)];
    while (*link && *link != old->index)
        link = &td_entry_numbered(*link)->older;
    if (*link)
        *link = old->older;
    return old->index;
}

/*
 * Lets a dead entry's place be used again, unless a verdict may still need it. A kernel may be
 * given a dead handle at any later time, or a live one over dead memory. So a handle is kept until
 * its number has been given out again, and memory while a live handle is over it.
 */
static void spare_if_unneeded(struct td_entry *entry)
{
    if (!entry || !entry->destroyed.serial || entry->is_spare || entry->live_handles ||
        (entry->object <= TD_OBJECT_SURFACE &&
         td_entry_find(entry->object, entry->key, entry->context) == entry))
        return;
    entry->is_spare = true;
    spare[spare_in++ % TD_JOURNAL_ENTRIES] = entry->index;
}

/*
 * Unlinks all but the latest few entries of a key, so that one which is used over and over does not
 * make its bucket's list long.
 */
static void trim(struct td_entry *newest)
{
    uint32_t kept = 0;
    for (uint32_t *link = &newest->older; *link;) {
        struct td_entry *entry = td_entry_numbered(*link);
        if (td_entry_is(entry, newest->object, newest->key, newest->context) &&
            ++kept > OLDER_ENTRIES_KEPT)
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
        td_note_gap(TD_GAP_NO_ROOM);
        return;
    }
    bool is_handle = entry->object <= TD_OBJECT_SURFACE;
    struct td_entry *before =
        is_handle ? td_entry_find(entry->object, entry->key, entry->context) : NULL;
    struct td_entry *added = td_entry_numbered(index);
    *added = *entry;
    added->index = index;
    added->launch_before = journal->head.last_launch;
    added->older = *bucket;
    *bucket = index;
    trim(added);
    spare_if_unneeded(before);
    if (is_handle && td_memory_of(added))
        td_memory_of(added)->live_handles++;
    if (added->object == TD_OBJECT_POINTER)
        insert_allocation(added);
    if (is_handle)
        td_note_change(added);
}

/* Only cuMemMap gives memory with both of these traits. */
static bool is_mapping(const struct td_entry *memory)
{
    return memory && memory->object == TD_OBJECT_POINTER && memory->is_open &&
           memory->outlives_context;
}

void td_follow_remapping(struct td_entry *texture, uint64_t serial)
{
    struct td_entry *old = texture->object == TD_OBJECT_TEXTURE ? td_memory_of(texture) : NULL;
    if (!is_mapping(old) || !old->destroyed.serial || texture->destroyed.serial)
        return;
    struct td_range range = td_range_of(texture);
    struct td_entry *present = first_allocation_in(range.start, range.start + range.size - 1);
    if (!is_mapping(present) || td_max(old->destroyed.serial, present->created.serial) > serial)
        return;
    texture->memory = td_ref_to(present);
    present->has_texture = true;
    present->live_handles++;
    old->live_handles--;
    spare_if_unneeded(old);
}

void td_entry_destroy(struct td_entry *entry, const struct td_event *event)
{
    if (!entry || entry->destroyed.serial)
        return;
    entry->destroyed = *event;
    if (entry->object <= TD_OBJECT_SURFACE || entry->live_handles)
        td_note_change(entry);
    spare_if_unneeded(entry);
    struct td_entry *memory = entry->object <= TD_OBJECT_SURFACE ? td_memory_of(entry) : NULL;
    if (memory) {
        memory->live_handles--;
        spare_if_unneeded(memory);
    }
    if (td_entry_find(TD_OBJECT_POINTER, entry->key, 0) == entry)
        remove_allocation(first_beyond(entry->key));
    for (struct td_entry *part = td_entry_at(entry->part); part; part = td_entry_at(part->part))
        if (!part->destroyed.serial) {
            part->destroyed = *event;
            spare_if_unneeded(part);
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
