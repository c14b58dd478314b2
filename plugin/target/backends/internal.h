/*
 * This is the inside of a td_target, which no other folder sees.
 *
 * There are two backends. One has the agent ask the driver, and works with any driver. The other
 * reads the driver's own records and makes no call, so it works at any stop and in core files, but
 * only with a profile of that driver. Code outside this folder never learns which one has
 * answered.
 */
#ifndef TD_TARGET_INTERNAL_H
#define TD_TARGET_INTERNAL_H

#include "access.h"
#include "target/agent/link.h"
#include "target/journal/reader.h"
#include "target/records/records.h"

#define TD_CONTEXTS_TEXT_BYTES 512 /* A message's list of contexts is cut to this. */

/* A staging buffer in the program, as a td_memory. No copy may go to it while it is lent. */
struct td_loan {
    struct td_memory base;
    const struct td_space *host;
    uint64_t address; /* 0 unless it is lent */
};

struct td_target {
    struct td_program program;
    struct td_options options;
    struct td_link link;
    struct td_loan loans[TD_STAGING_BUFFERS];
    struct td_records records;
    const struct td_profile
        *profile; /* It is NULL if there is none, and then the error says why. */
    struct td_error no_profile;
    struct td_error unknown; /* This holds the text that the last td_situation points to. */
    struct td_journal_reader journal;
    /* The first error that blocked a call. Its code is 0 while there has been none. */
    struct td_error blocking_error;
    bool copy_stalled;   /* A copy has timed out during this command. */
    uint64_t bytes_read; /* The total for this command, which decides whether a read is large. */
    struct td_list list; /* What td_target_list last gave out. */
    struct td_contexts awaited; /* Those whose queued work has been waited for. */
    uint32_t activity;          /* The enum td_activity bits of those. */
    /* These are found once, when they are first asked for. */
    bool has_current, has_known;
    uint64_t current;
    struct td_contexts known;
};

/* The questions that either backend may be chosen for, with what they take and give. */
enum td_ask {
    TD_ASK_LIST,         /* Adds the context's textures and surfaces to a td_list. */
    TD_ASK_DESCRIBE,     /* Fills in the texture from its object, handle and context. */
    TD_ASK_READ,         /* Gives the bytes of a transfer from the texture. */
    TD_ASK_GPU,          /* Gives the context's td_gpu, or TD_ERROR_CONTEXT unless it is live. */
    TD_ASK_DESCRIBE_ALL, /* Fills in those of a td_list that have no context yet. */
    TD_ASK_COUNT,
};

struct td_question {
    uint64_t context;
    struct td_description *texture;
    const struct td_transfer *transfer; /* It must fit the staging buffer. */
    void *answer;
    bool debugger_reads;     /* The debugger can read the bytes if the copy fails. */
    struct td_memory **loan; /* If this is not NULL, the bytes may be lent in place of an answer. */
};

struct td_backend {
    /* td_choose picks a backend for each question, and the other one is tried if that fails. */
    struct td_error *(*answer[TD_ASK_COUNT])(struct td_target *target,
                                             const struct td_question *question);

    /*
     * The rest say what exists. The driver has no calls for that, so the agent's answers are only
     * the best that can be had, and td_lookup_backend prefers the records whenever they are known.
     */

    /* Sets the target's `known` to the program's live contexts. */
    struct td_error *(*find_contexts)(struct td_target *target);
    /* Gives the context of the stopped kernel or the selected thread, or 0. */
    struct td_error *(*find_current)(struct td_target *target, uint64_t *context);
    /* The context that an address stands for, which differs for a green one; 0 if it is none. */
    uint64_t (*context_at)(const struct td_target *target, uint64_t address);
    /* These two are described in td_target.h. */
    struct td_error *(*find_owners)(struct td_target *target, uint32_t object, uint64_t address,
                                    uint64_t context, struct td_contexts *owners);
    struct td_error *(*array_at)(struct td_target *target, uint64_t address, uint64_t context,
                                 uint32_t *object);
    /* What remains in doubt when the streams that it knows of are idle, but there may be others. */
    enum td_activity unlisted_streams;
};

extern const struct td_backend td_agent_backend, td_records_backend;

/* Returns the backend to ask what exists. */
const struct td_backend *td_lookup_backend(const struct td_target *target);
/* Gives the records with the profile of the texture's own GPU, which may have to be learnt first.
 */
struct td_error *td_records_for_array(struct td_target *target,
                                      const struct td_description *texture,
                                      struct td_records *records);
/* Returns the error that says why the records cannot tell of `subject`. */
struct td_error *td_why_unknown(const struct td_target *target, const char *subject);
/* Tries the backends that the stop allows, the best first. */
struct td_error *td_target_ask(struct td_target *target, enum td_ask ask,
                               const struct td_question *question);
/* Makes the link ready for what only the agent can do. Other threads may move meanwhile. */
struct td_error *td_target_connect(struct td_target *target, enum td_need need);

/* Adds a context to the target's `known`, unless it is there already or is not live. */
struct td_error *td_contexts_add_if_live(struct td_target *target, uint64_t context);
/* Gives -1 unless the context is live. A thread keeps a destroyed one as its current one. */
struct td_error *td_device_of(struct td_target *target, uint64_t context, int32_t *device);
/* Gives every context that the options allow. */
struct td_error *td_contexts_allowed(struct td_target *target, struct td_contexts *contexts);
void td_contexts_text(const struct td_contexts *contexts, char *text, size_t size);

/* These are the two backends' answers to TD_ASK_DESCRIBE_ALL. */
struct td_error *td_agent_describe_all(struct td_target *target,
                                       const struct td_question *question);
struct td_error *td_records_describe_all(struct td_target *target,
                                         const struct td_question *question);

/* Both backends put their answers together with these. */

struct td_error *td_list_add(struct td_list *list, const struct td_description *items,
                             uint32_t count);
/* Gathers a transfer's rows from plain memory. */
struct td_error *td_read_rows(const struct td_space *space, uint64_t address,
                              const struct td_transfer *rows, void *buffer);

#endif
