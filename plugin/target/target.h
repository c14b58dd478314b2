/* The seam: above it, nothing knows which backend has answered. */
#ifndef TD_TARGET_PRIVATE_H
#define TD_TARGET_PRIVATE_H

#include "agent/link.h"
#include "choice.h"
#include "history/history.h"
#include "records/records.h"

struct td_target {
    struct td_program program;
    struct td_options options;
    struct td_link link;
    struct td_records records;
    struct td_journal_view journal;
    struct td_error obstacle; /* the first that blocked a call; its code is 0 while there is none */
    bool copy_stalled;
    uint64_t bytes_read;
    struct td_list list;
    struct td_contexts settled;
    uint32_t activity;
    /* Found once, when first asked for: */
    bool has_current, has_known;
    uint64_t current;
    struct td_contexts known;
};

/* What each question takes, and where its answer goes. */
struct td_question {
    uint64_t context;
    struct td_description *texture;
    const struct td_transfer *transfer; /* it must fit the staging buffer */
    void *answer;
    bool debugger_reads; /* should the copy fail */
};

enum td_ask {
    TD_ASK_LIST,     /* context -> added to the target's list */
    TD_ASK_DESCRIBE, /* the texture's object, handle and context -> the rest */
    TD_ASK_READ,     /* texture, transfer -> bytes */
    TD_ASK_GPU,      /* context -> a td_gpu; TD_ERROR_CONTEXT unless it is live */
    TD_ASK_COUNT,
};

struct td_backend {
    struct td_error *(*answer[TD_ASK_COUNT])(struct td_target *target,
                                             const struct td_question *question);
};

extern const struct td_backend td_agent_backend, td_records_backend;

/* Tries the backends that the stop allows, the best first. */
struct td_error *td_target_ask(struct td_target *target, enum td_ask ask,
                               const struct td_question *question);
/* Makes the link ready for what only the agent can do. */
struct td_error *td_target_connect(struct td_target *target, enum td_need need);
/* After an error of the agent's: no more calls are tried if a thread was in the way. */
void td_target_note(struct td_target *target, const struct td_error *error);

struct td_error *td_target_gpu(struct td_target *target, uint64_t context, struct td_gpu *gpu);
struct td_error *td_target_read(struct td_target *target, const struct td_description *texture,
                                const struct td_transfer *transfer, void *buffer);
struct td_error *td_list_add(struct td_list *list, const struct td_description *items,
                             uint32_t count);
/* The file of the program's driver, if this machine has it. */
const char *td_target_driver(const struct td_target *target);

/* Sets `current` to the stopped kernel's context or the selected thread's, or 0. */
struct td_error *td_contexts_find_current(struct td_target *target);
/* Every context that the options allow. */
struct td_error *td_contexts_allowed(struct td_target *target, struct td_contexts *contexts);
/* The one where the user stands, if there is one and the options allow it; else all of those. */
struct td_error *td_contexts_likely(struct td_target *target, struct td_contexts *contexts);
void td_contexts_text(const struct td_contexts *contexts, char *text, size_t size);

static inline bool td_is_array(const struct td_description *texture)
{
    return texture->resource == TD_RESOURCE_ARRAY ||
           texture->resource == TD_RESOURCE_MIPMAPPED_ARRAY;
}

/* Gathers a transfer's rows from plain memory. */
struct td_error *td_read_rows(const struct td_space *space, uint64_t address,
                              const struct td_transfer *rows, void *buffer);

#endif
