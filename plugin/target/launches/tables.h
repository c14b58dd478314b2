/* This module guesses which words are handles or addresses, in memory whose type is not known. */
#ifndef TD_TABLES_H
#define TD_TABLES_H

#include "lookups.h"

/* Allocators, and pools too, start each allocation at a multiple of this. */
#define TD_BLOCK_BYTES 256
/* A table is taken to have ended where this many bytes hold no use. */
#define TD_WIDEST_GAP 1024

struct td_untyped {
    const uint64_t *words;
    uint32_t count;
    /* A variable is all one thing. A buffer may be a pool, in which other things follow a table. */
    bool is_variable;
};

/*
 * Sets `is_use` for each word that seems to be a use, all of which are live. `has_more` says that
 * it is a table with more values than were asked about.
 */
struct td_error *td_guess_uses(struct td_lookups *lookups, struct td_untyped memory, bool is_use[],
                               bool *has_more);

#endif
