/* This file has what all the steps use: refusals, memory, and tables of words. */
#include "rewriter.h"

#include "arithmetic.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdlib.h>

#define BLOCK_BYTES 0x10000
/* A refusal quotes no more of the text than this. */
#define LONGEST_QUOTE 60
/* These are the constants of the hash FNV-1a. */
#define HASH_START 0xCBF29CE484222325U
#define HASH_FACTOR 0x100000001B3U

struct td_block {
    struct td_block *older;
    size_t room, used;
    alignas(max_align_t) char bytes[];
};

struct td_word_entry {
    struct td_words key;
    void *value;
};

bool td_refuse(struct td_rewriter *rewriter, enum td_obstacle obstacle, const char *format, ...)
{
    struct td_twin *twin = rewriter->twin;
    if (twin->obstacle)
        return false;
    twin->obstacle = obstacle;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(twin->reason, sizeof twin->reason, format, arguments);
    va_end(arguments);
    /* The reason may quote any bytes, and has to stay one line of text. */
    for (char *at = twin->reason; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = ' ';
    return false;
}

bool td_refuse_text(struct td_rewriter *rewriter, struct td_words text)
{
    if (text.end - text.start > LONGEST_QUOTE)
        text.end = text.start + LONGEST_QUOTE;
    return td_refuse(rewriter, TD_OBSTACLE_NOT_UNDERSTOOD, "its PTX is not understood at \"%.*s\"",
                     TD_WORDS(text));
}

void *td_rewriter_allocate(struct td_rewriter *rewriter, uint64_t count, size_t size)
{
    size_t bytes = td_multiply(td_divide_up(td_multiply(count, size), alignof(max_align_t)),
                               alignof(max_align_t));
    struct td_block *block = rewriter->blocks;
    if (!block || bytes > block->room - block->used) {
        size_t room = td_max(bytes, BLOCK_BYTES);
        if (room > PTRDIFF_MAX - sizeof *block || !(block = calloc(1, sizeof *block + room))) {
            rewriter->lacks_memory = true;
            td_refuse(rewriter, TD_OBSTACLE_TOO_LARGE, "there is no memory for its twin");
            return NULL;
        }
        block->older = rewriter->blocks;
        block->room = room;
        rewriter->blocks = block;
    }
    block->used += bytes;
    return block->bytes + block->used - bytes;
}

void td_rewriter_release(struct td_rewriter *rewriter)
{
    for (struct td_block *block; (block = rewriter->blocks); free(block))
        rewriter->blocks = block->older;
}

uint32_t td_rewriter_add_name(struct td_rewriter *rewriter, struct td_words name)
{
    long offset = ftell(rewriter->names);
    fprintf(rewriter->names, "%.*s%c", TD_WORDS(name), 0);
    return offset;
}

bool td_word_table_create(struct td_rewriter *rewriter, uint64_t most, struct td_word_table *table)
{
    /* Some entries always stay empty, which ends each search. */
    uint64_t room = 2;
    while (room <= most + most / 2)
        room *= 2;
    *table = (struct td_word_table){td_rewriter_allocate(rewriter, room, sizeof *table->entries),
                                    room - 1};
    return table->entries;
}

static struct td_word_entry *entry_for(const struct td_word_table *table, struct td_words key)
{
    uint64_t place = HASH_START;
    for (const char *at = key.start; at != key.end; at++)
        place = (place ^ (unsigned char)*at) * HASH_FACTOR;
    for (;; place++) {
        struct td_word_entry *entry = &table->entries[place & table->last];
        if (!entry->value || (entry->key.end - entry->key.start == key.end - key.start &&
                              !memcmp(entry->key.start, key.start, key.end - key.start)))
            return entry;
    }
}

void *td_word_find(const struct td_word_table *table, struct td_words key)
{
    return td_has_words(key) ? entry_for(table, key)->value : NULL;
}

void *td_word_add(struct td_rewriter *rewriter, struct td_word_table *table, struct td_words key,
                  size_t size)
{
    struct td_word_entry *entry = entry_for(table, key);
    if (!entry->value)
        *entry = (struct td_word_entry){key, td_rewriter_allocate(rewriter, 1, size)};
    return entry->value;
}
