/*
 * This module lists the entries of a fatbin. Each is one module's code for one architecture, as a
 * cubin or as PTX, and may be compressed. An entry points into the fatbin's bytes, none of which
 * are taken on trust.
 */
#ifndef TD_FATBIN_H
#define TD_FATBIN_H

#include "td_base.h"
#include "tokens.h"

#include <stddef.h>

/* There are other kinds. */
enum td_fatbin_kind {
    TD_FATBIN_PTX = 1,
    TD_FATBIN_CUBIN = 2,
    TD_FATBIN_LTO = 8, /* the input of link-time optimisation */
};

struct td_fatbin_entry {
    uint32_t kind;         /* enum td_fatbin_kind */
    uint32_t architecture; /* 90 for sm_90 or compute_90 */
    uint64_t flags;
    struct td_words options; /* what ptxas was told besides, such as "-O1" */
    const uint8_t *stored;
    uint64_t stored_bytes;
    uint64_t bytes; /* of the code, once it has been decompressed */
};

bool td_is_fatbin(const void *image, size_t size);
/* Lists the entries, in an array that the caller frees, also after an error. */
struct td_error *td_fatbin_entries(const void *image, size_t size, struct td_fatbin_entry **entries,
                                   uint32_t *count);
/* Gives the size of a fatbin whose entries could be listed. */
uint64_t td_fatbin_bytes(const void *image);
/*
 * Ranks an entry for a GPU of this architecture. The driver uses one of the highest rank, and never
 * one of rank 0. `forces_ptx` says that the program has CUDA_FORCE_PTX_JIT set.
 */
uint32_t td_fatbin_rank(const struct td_fatbin_entry *entry, uint32_t architecture,
                        bool forces_ptx);
/* Gives the letter after the number of the entry's architecture, as in sm_90a, or "". */
const char *td_fatbin_suffix(const struct td_fatbin_entry *entry);
/* Gives the entry's code, in memory that the caller frees, also after an error. */
struct td_error *td_fatbin_unpack(const struct td_fatbin_entry *entry, void **code);

#endif
