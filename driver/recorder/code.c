/*
 * Keeps the journal's table of code, for a driver that does not tell a kernel's symbol or its
 * parameters, and for making twins. The table leads from a kernel's handle to its symbol, and to
 * the image that it is in.
 *
 * Each load makes an owner, which has the image. Every handle that is looked up in it, directly or
 * through another, becomes one of its parts, and goes when it does. A handle that is not in the
 * table is unknown, so whenever there is doubt or no room, a handle is left out.
 */
#include "observer.h"

#include <string.h>
#include <sys/mman.h>

#define BLOCK_BYTES 0x10000

/* An owner keeps its kernels' symbols and parameters in a list of these. */
struct block {
    struct block *older;
    size_t size, used;
    uint64_t words[];
};

static struct td_code_table *table;
static uint32_t places_used, first_free; /* The free places are linked by `next_part`. */

void td_begin_code(void)
{
    if (!table && !td_driver.cuFuncGetParamInfo)
        table = td_map_memory(sizeof *table);
    texdump_journal.head.code = td_driver.cuFuncGetParamInfo ? 0 : (uintptr_t)table;
}

bool td_keeps_code(void)
{
    if (texdump_observing && !table) {
        td_lock();
        table = table ? table : td_map_memory(sizeof *table);
        td_unlock();
    }
    return table && (texdump_observing || texdump_journal.head.code);
}

static uint32_t *bucket_of(uint64_t handle)
{
    return &table->buckets[td_hash(handle, TD_CODE_BUCKETS)];
}

struct td_code_entry *td_code_find(uint64_t handle)
{
    uint32_t index = table ? *bucket_of(handle) : 0;
    while (index && table->entries[index].handle != handle)
        index = table->entries[index].older;
    return index ? &table->entries[index] : NULL;
}

struct td_code_entry *td_code_owner(const struct td_code_entry *entry)
{
    return &table->entries[entry->owner];
}

uint64_t td_next_library_kernel(const char *symbol, uint32_t *cursor)
{
    while (*cursor < places_used) {
        const struct td_code_entry *entry = &table->entries[++*cursor];
        if (entry->handle && !entry->context && entry->symbol &&
            !strcmp((const char *)entry->symbol, symbol))
            return entry->handle;
    }
    return 0;
}

/* Copies bytes to where they stay until the owner goes. Gives their address, or 0. */
static uint64_t store(struct td_code_entry *owner, const void *bytes, size_t size)
{
    struct block *block = (struct block *)owner->blocks;
    size_t words = td_divide_up(size, sizeof *block->words);
    if (!block || sizeof *block + (block->used + words) * sizeof *block->words > block->size) {
        size_t room = td_max(BLOCK_BYTES, sizeof *block + words * sizeof *block->words);
        if (!(block = td_map_memory(room)))
            return 0;
        *block = (struct block){.older = (struct block *)owner->blocks, .size = room};
        owner->blocks = (uintptr_t)block;
    }
    block->used += words;
    return (uintptr_t)memcpy(block->words + block->used - words, bytes, size);
}

/* Makes a handle unknown. Its place stays in its owner's list of parts. */
static void unlink_handle(struct td_code_entry *entry)
{
    if (!entry->handle)
        return;
    uint32_t *link = bucket_of(entry->handle);
    while (&table->entries[*link] != entry)
        link = &table->entries[*link].older;
    __atomic_store_n(link, entry->older, __ATOMIC_SEQ_CST);
    entry->handle = 0;
}

static void remove_owner(struct td_code_entry *owner)
{
    for (uint32_t index = owner->owner, next; index; index = next) {
        struct td_code_entry *entry = &table->entries[index];
        unlink_handle(entry);
        next = entry->next_part;
        entry->next_part = first_free;
        first_free = index;
    }
    if (owner->serial)
        td_retire_twins(owner->serial, 0);
    td_release_image(&owner->image);
    for (struct block *block = (struct block *)owner->blocks, *older; block; block = older) {
        older = block->older;
        munmap(block, block->size);
    }
}

static void forget(struct td_code_entry *entry)
{
    if (td_code_owner(entry) == entry)
        remove_owner(entry);
    else
        unlink_handle(entry);
}

/* The driver has given this handle out anew, so whatever had it before has gone unseen. */
static void make_way(uint64_t handle)
{
    struct td_code_entry *old = td_code_find(handle);
    if (old) {
        forget(old);
        td_forget_kernels();
    }
}

/* Adds a part to an owner, or with NULL a new owner. Gives NULL if there is no room. */
static struct td_code_entry *add(struct td_code_entry entry, struct td_code_entry *owner)
{
    if (!first_free && places_used + 1 == TD_CODE_ENTRIES)
        return NULL;
    uint32_t index = first_free ? first_free : ++places_used;
    first_free = first_free ? table->entries[index].next_part : 0;
    entry.owner = owner ? owner->owner : index;
    entry.older = *bucket_of(entry.handle);
    if (owner) {
        entry.next_part = owner->next_part;
        owner->next_part = index;
    }
    table->entries[index] = entry;
    /* The plugin may look at any moment, so the entry is linked only once it is whole. */
    __atomic_store_n(bucket_of(entry.handle), index, __ATOMIC_RELEASE);
    return &table->entries[index];
}

void td_note_load(uint64_t handle, uint64_t context, struct td_kept_image image)
{
    static uint64_t loads;
    make_way(handle);
    struct td_code_entry owner = {
        .handle = handle, .context = context, .image = image, .serial = ++loads};
    if (!add(owner, NULL))
        td_release_image(&image);
}

static bool has_symbol(const struct td_code_entry *entry, const char *symbol)
{
    return symbol && entry->symbol ? !strcmp((const char *)entry->symbol, symbol)
                                   : !symbol && !entry->symbol;
}

void td_note_look_up(uint64_t handle, uint64_t context, uint64_t within, const char *symbol)
{
    struct td_code_entry *old = td_code_find(handle), *source = td_code_find(within);
    const char *own_symbol = symbol || !source ? symbol : (const char *)source->symbol;
    if (old && source && old->owner == source->owner && has_symbol(old, own_symbol))
        return;
    make_way(handle);
    /* Code whose load was not seen gets an owner with no image, so that its names are known. */
    if (!(source = td_code_find(within)) && symbol && handle != within)
        source = add((struct td_code_entry){.handle = within, .context = context}, NULL);
    if (!source)
        return;
    struct td_code_entry entry = {.handle = handle, .context = context, .symbol = source->symbol};
    entry.symbol_bytes = symbol ? strlen(symbol) + 1 : source->symbol_bytes;
    if (symbol && !(entry.symbol = store(td_code_owner(source), symbol, entry.symbol_bytes)))
        return;
    add(entry, td_code_owner(source));
}

void td_note_unload(uint64_t handle)
{
    struct td_code_entry *entry = td_code_find(handle);
    /* A library's module cannot be unloaded by itself. */
    if (entry && td_code_owner(entry) == entry)
        remove_owner(entry);
    td_forget_kernels();
}

void td_end_code(uint64_t context)
{
    for (uint32_t i = 1; i <= places_used; i++)
        if (table->entries[i].handle && (!context || table->entries[i].context == context))
            forget(&table->entries[i]);
}

void td_keep_answer(const struct td_kernel_question *question)
{
    struct td_code_entry *kernel = td_code_find(question->function);
    if (!kernel || kernel->was_answered || question->answer == TD_ANSWER_NONE)
        return;
    kernel->was_answered = true;
    if (question->answer != TD_ANSWER_KNOWN || question->count > TD_COUNT(question->parameters))
        return;
    kernel->parameter_count = question->count;
    kernel->parameters = store(td_code_owner(kernel), question->parameters,
                               question->count * sizeof *question->parameters);
}
