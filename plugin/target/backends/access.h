/*
 * This header has what the other folders under target/ may ask of a td_target, beyond td_target.h.
 * They build sources of texels, histories and launches on these functions. The target owns whatever
 * they return a pointer to.
 */
#ifndef TD_TARGET_ACCESS_H
#define TD_TARGET_ACCESS_H

#include "choice.h"
#include "target/program/program.h"

/* Returns the program's host side, with the stop at which it stands. */
const struct td_program *td_target_program(const struct td_target *target);
struct td_journal_reader *td_target_journal(struct td_target *target);
/* Returns the file of the program's driver if it can be read here, and otherwise the usual name. */
const char *td_target_driver(const struct td_target *target);

/* Gives the context of the stopped kernel or the selected thread, or 0. */
struct td_error *td_contexts_current(struct td_target *target, uint64_t *context);
struct td_error *td_target_gpu(struct td_target *target, uint64_t context, struct td_gpu *gpu);
/* Reads stored bytes. The transfer must fit the staging buffer. */
struct td_error *td_target_read(struct td_target *target, const struct td_description *texture,
                                const struct td_transfer *transfer, void *buffer);
/* Does the same, or lends the bytes as td_source_lend does. With a NULL `loan`, it only reads. */
struct td_error *td_target_lend(struct td_target *target, const struct td_description *texture,
                                const struct td_transfer *transfer, void *buffer,
                                struct td_memory **loan);

/*
 * Fills in many descriptions at once, each from its handle and its object, which is a texture or a
 * pointer. One that names nothing live keeps a context of 0.
 */
struct td_error *td_target_describe_all(struct td_target *target, struct td_list list);
struct td_variables;
/* Adds the variables of a kernel's module. Its CUfunction or CUkernel may be 0, if it is unknown.
 */
struct td_error *td_target_variables(struct td_target *target, uint64_t function,
                                     const char *symbol, struct td_variables *variables);

/* The data that goes with a request, through the scratch space of the agent's mailbox. */
struct td_payload {
    const void *sent;
    size_t sent_bytes;
    void *received;
    size_t received_bytes;
};

/*
 * Has the agent do what no other backend can. This is the only way to the agent from outside its
 * backend, so that once a stopped thread has blocked one request, no other is tried at this stop.
 * The agent's answer is left in `request`, also after an error.
 */
struct td_error *td_target_send(struct td_target *target, enum td_need need,
                                struct td_request *request, struct td_payload payload);

#endif
