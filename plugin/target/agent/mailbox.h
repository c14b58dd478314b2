/*
 * A mailbox is the way to a process that answers the requests of protocol.h: either the program,
 * through its agent, or the helper. We write a request into the process's memory, have it run, and
 * read the answer from the same place. A td_mailbox owns nothing. link.c makes the agent's, and
 * target/sources/helper.c the helper's.
 */
#ifndef TD_MAILBOX_H
#define TD_MAILBOX_H

#include "protocol.h"
#include "target/program/program.h"

struct td_mailbox {
    struct td_space space;
    uint64_t address;
    struct td_error *(*run)(void *context, double timeout); /* has the process answer the request */
    void *context;
    double timeout;
};

/* Sends a request, and turns a refusal into an error. The answer is left in `request`. */
struct td_error *td_mailbox_send(const struct td_mailbox *mailbox, struct td_request *request);
/* Returns the error that words an enum td_status. */
struct td_error *td_status_error(uint32_t status);

/* Returns the address of the scratch space, which holds the data that goes with a request. */
static inline uint64_t td_mailbox_scratch(const struct td_mailbox *mailbox)
{
    return mailbox->address + sizeof(struct td_request);
}

#endif
