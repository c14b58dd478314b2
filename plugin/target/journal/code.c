/* This file finds the symbol and the image behind a kernel's handle, in the journal's table. */
#include "reader.h"

#include <stdlib.h>

/* This bounds a look-up, since a damaged chain of entries may be a loop. */
#define LONGEST_CODE_CHAIN 4096
/* This bounds what a damaged entry can make us allocate. */
#define MOST_IMAGE_BYTES 0x80000000U

static bool read_code_entry(struct td_journal_reader *journal, uint32_t index,
                            struct td_code_entry *entry)
{
    uint64_t entries = journal->head.code + offsetof(struct td_code_table, entries);
    return index && index < TD_CODE_ENTRIES &&
           td_succeeded(td_read(&journal->program->host, entries + index * sizeof *entry, entry,
                                sizeof *entry));
}

static bool find_kernel(struct td_journal_reader *journal, uint64_t function,
                        struct td_code_entry *entry)
{
    if (!td_journal_has_code(journal))
        return false;
    uint64_t bucket = journal->head.code + offsetof(struct td_code_table, buckets) +
                      td_hash(function, TD_CODE_BUCKETS) * sizeof(uint32_t);
    uint32_t index = td_peek(&journal->program->host, bucket, sizeof index);
    for (int step = 0; step < LONGEST_CODE_CHAIN && read_code_entry(journal, index, entry);
         step++) {
        if (entry->handle == function)
            return entry->symbol;
        index = entry->older;
    }
    return false;
}

bool td_journal_has_code(struct td_journal_reader *journal)
{
    return td_journal_head(journal) && journal->head.code;
}

bool td_journal_symbol(struct td_journal_reader *journal, uint64_t function,
                       char symbol[TD_LONGEST_SYMBOL])
{
    struct td_code_entry kernel;
    return find_kernel(journal, function, &kernel) && kernel.symbol_bytes &&
           kernel.symbol_bytes <= TD_LONGEST_SYMBOL &&
           td_succeeded(
               td_read(&journal->program->host, kernel.symbol, symbol, kernel.symbol_bytes)) &&
           !symbol[kernel.symbol_bytes - 1];
}

struct td_error *td_journal_image(struct td_journal_reader *journal, uint64_t function,
                                  struct td_kept_image *kept, void **bytes)
{
    struct td_code_entry kernel, owner;
    *bytes = NULL;
    if (!find_kernel(journal, function, &kernel) ||
        !read_code_entry(journal, kernel.owner, &owner) || !owner.image.bytes)
        return td_error_create(TD_ERROR_INPUT, "the recorder did not see its code being loaded");
    *kept = owner.image;
    if (kept->bytes > MOST_IMAGE_BYTES)
        return td_error_create(TD_ERROR_INPUT, "its module is larger than 2 GiB");
    if (!(*bytes = malloc(kept->bytes)))
        return td_error_no_memory();
    return td_read(&journal->program->host, kept->address, *bytes, kept->bytes);
}
