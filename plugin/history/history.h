#ifndef TD_HISTORY_PRIVATE_H
#define TD_HISTORY_PRIVATE_H

#include "journal.h"
#include "td_history.h"

/* The journal as one command sees it. */
struct td_journal_view {
    bool looked;
    bool is_foreign; /* another version of texdump made it, so only its release is known */
    uint64_t library, address; /* 0 if there is no recorder */
    struct td_journal_head head;
};

/* NULL unless the program is being recorded. */
const struct td_journal_head *td_journal_head(struct td_target *target);
bool td_journal_read(struct td_target *target, uint64_t offset, void *bytes, uint64_t size);
bool td_entry_read(struct td_target *target, struct td_link_to_entry link, struct td_entry *entry);
/* The newest of a key, live or not; or, with `before`, the newest that is older than that one. */
bool td_entry_look_up(struct td_target *target, uint32_t object, uint64_t key, uint64_t context,
                      const struct td_entry *before, struct td_entry *entry);

/* What the recording adds to the driver's description of something live. */
void td_history_correct(struct td_target *target, struct td_description *texture);
/*
 * Inside a kernel: a texture that was destroyed after the launch, whether or not its handle has
 * been given to another. Returns whether there is one, with its memory still there.
 */
bool td_history_revive(struct td_target *target, uint64_t handle, uint64_t context,
                       struct td_description *texture);

/* What has been written to a texture's memory. */
struct td_writes {
    bool known; /* the rest is 0 otherwise */
    bool any;
    bool writable;      /* by a kernel */
    bool kernels_could; /* through an address that no launch showed */
    bool only_copies;
    uint64_t copies;
    uint64_t covered[3]; /* bytes in a row, rows and slices */
};

struct td_writes td_writes_of(struct td_target *target, const struct td_description *texture);

#endif
