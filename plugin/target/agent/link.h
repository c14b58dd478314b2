/* The way to the agent, for one command. */
#ifndef TD_LINK_H
#define TD_LINK_H

#include "mailbox.h"
#include "target/calls/frozen.h"
#include "td_target.h"

struct td_link {
    struct td_program *program;
    const struct td_options *options;
    struct td_other_threads others;
    bool others_have_run; /* the others has had its turn */
    uint64_t address;     /* of the agent's struct; 0 until it is loaded */
    struct td_agent agent;
    enum td_way way;
    bool moves_gpu;
    int32_t spawned; /* the thread for TD_WAY_FROZEN, or 0 */
    struct td_mailbox mailbox;
};

/* Makes `mailbox` ready for requests that are made in this way. */
struct td_error *td_link_connect(struct td_link *link, enum td_way way, bool moves_gpu);
void td_link_close(struct td_link *link);
struct td_error *td_link_send(struct td_link *link, struct td_request *request);
/* After connecting: the context that is current on a thread of the program's. */
struct td_error *td_link_current(struct td_link *link, int32_t thread, uint64_t *context);

/* Within this folder: */

/* For a lock, when its holder cannot be running and when it may be. */
#define TD_LOCK_SECONDS 0.1
#define TD_SHARED_LOCK_SECONDS 2.0

/* Finds the agent in the program, or loads it. */
struct td_error *td_link_load(struct td_link *link);
double td_link_lock_wait(const struct td_link *link);
struct td_frozen td_link_frozen(struct td_link *link, struct td_call *call, uint64_t stack);
struct td_error *td_link_call_by_debugger(const struct td_link *link, struct td_call *call);
/* On a thread of the program's, with no other running if possible. `stack` is as in td_frozen. */
struct td_error *td_link_call(struct td_link *link, struct td_call *call, uint64_t stack);

#endif
