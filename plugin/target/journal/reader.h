/*
 * This module reads the recorder's journal (driver/journal.h) out of the program's memory, with no
 * call. The target owns the reader, which holds nothing that has to be freed.
 *
 * A stopped thread may be half-way through a change, and the program may have overwritten any of
 * the journal. So no index is taken on trust, and whatever cannot be read counts as not recorded.
 */
#ifndef TD_JOURNAL_READER_H
#define TD_JOURNAL_READER_H

#include "journal.h"
#include "target/program/program.h"
#include "td_history.h"

/* The journal as one command sees it. Set `program`, and the rest is found when it is needed. */
struct td_journal_reader {
    const struct td_program *program;
    bool looked;               /* The recorder has been looked for. */
    bool is_other_version;     /* Another version made it, so only its release is known. */
    uint64_t library, address; /* Both are 0 if there is no recorder. */
    struct td_journal_head head;
};

/* Gives NULL unless the program is being recorded. The next three need it to have succeeded. */
const struct td_journal_head *td_journal_head(struct td_journal_reader *journal);
bool td_journal_read(struct td_journal_reader *journal, uint64_t offset, void *bytes,
                     uint64_t size);
/* Writes one of the fields in the head by which the debugger steers the recorder. */
struct td_error *td_journal_set(struct td_journal_reader *journal, size_t offset, uint32_t value);
/* The address of something that the recorder exports. */
uint64_t td_recorder_symbol(const struct td_journal_reader *journal, const char *name);

/* Returns false if there is no such entry, or if its place has been given to another since. */
bool td_entry_read(struct td_journal_reader *journal, struct td_entry_ref link,
                   struct td_entry *entry);
/*
 * Finds the newest entry of a key, live or not. With `before`, it finds the newest that is older
 * than that one. A context of 0 matches any.
 */
bool td_entry_look_up(struct td_journal_reader *journal, uint32_t object, uint64_t key,
                      uint64_t context, const struct td_entry *before, struct td_entry *entry);
/* Finds the live allocation that holds an address, in a time that hardly grows with their number.
 */
bool td_live_allocation(struct td_journal_reader *journal, uint64_t address,
                        struct td_entry *entry);

/* The next five read the tables that make up for an old driver (driver/old_drivers.h). */

/* Whether there is a table of code, which means that the driver cannot be asked about kernels. */
bool td_journal_has_code(struct td_journal_reader *journal);
/* Gives the symbol of a CUfunction or a CUkernel, if the recorder saw it being looked up. */
bool td_journal_symbol(struct td_journal_reader *journal, uint64_t function,
                       char symbol[TD_LONGEST_SYMBOL]);
/* Copies the image behind such a handle, to memory that the caller frees, also after an error. */
struct td_error *td_journal_image(struct td_journal_reader *journal, uint64_t function,
                                  struct td_kept_image *kept, void **bytes);
/* Whether there is a list of streams, which means that the driver cannot wait for a context. */
bool td_journal_has_streams(struct td_journal_reader *journal);
struct td_streams;
/* Lists a context's non-blocking streams. Returns why there may be others, or NULL. */
const char *td_journal_streams(struct td_journal_reader *journal, uint64_t context,
                               struct td_streams *streams);

/* The rest say what a recording knows of a texture that the driver does not. */

/* Marks a texture whose array has been freed, even if a new array has taken its address. */
void td_journal_mark_freed(struct td_journal_reader *journal, struct td_description *texture);
/*
 * Finds a texture that was destroyed after the last launch, and whose memory is still there. Its
 * handle may have been given to another since.
 */
bool td_destroyed_after_launch(struct td_journal_reader *journal, uint64_t handle, uint64_t context,
                               struct td_entry *entry);
/* Turns the description of such a texture's memory into that of the texture. */
void td_describe_destroyed(const struct td_entry *entry, struct td_description *texture);
/*
 * Describes a texture or a surface by its entry alone, and returns false if the recording does not
 * have its array's descriptor. `memory` is NULL if it has no entry. The capacity is left 0.
 */
bool td_describe_recorded(const struct td_entry *entry, const struct td_entry *memory,
                          struct td_description *texture);
struct td_writes td_journal_writes(struct td_journal_reader *journal,
                                   const struct td_description *texture);
/* Whether the recording shows that no work on the GPU can still change its texels. */
bool td_texels_are_final(struct td_journal_reader *journal, const struct td_description *texture);

#endif
