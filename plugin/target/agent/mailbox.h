/* A process that answers requests: the program, through its agent, or the helper. */
#ifndef TD_MAILBOX_H
#define TD_MAILBOX_H

#include "protocol.h"
#include "target/program/program.h"

struct td_mailbox {
    struct td_space space;
    uint64_t address;
    struct td_error *(*run)(void *context, double timeout);
    void *context;
    double timeout;
};

/* Turns a refusal into an error. The answer stays in `request`. */
struct td_error *td_mailbox_send(const struct td_mailbox *mailbox, struct td_request *request);
struct td_error *td_refusal(uint32_t status);

static inline uint64_t td_mailbox_scratch(const struct td_mailbox *mailbox)
{
    return mailbox->address + sizeof(struct td_request);
}

#endif
