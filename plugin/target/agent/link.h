/*
 * A td_link is one command's connection to the agent, the library that texdump loads into the
 * program to call the driver there.
 *
 * td_link_connect loads the agent if need be and finds a thread for it, and td_link_send then sends
 * requests. The target owns the link. It sets `program`, `options` and `others.program`, and must
 * close the link before the program runs again.
 */
#ifndef TD_LINK_H
#define TD_LINK_H

#include "mailbox.h"
#include "target/calls/frozen.h"
#include "td_target.h"

struct td_link {
    struct td_program *program;
    const struct td_options *options;
    struct td_other_threads others;
    bool others_have_run;  /* They have had their first chance to finish their calls. */
    uint64_t address;      /* of the agent's struct; 0 until it is loaded */
    struct td_agent agent; /* a copy of that struct */
    enum td_way way;
    bool moves_gpu;  /* The GPU has to run during a request. */
    int32_t spawned; /* the thread for TD_WAY_FROZEN, or 0 */
    struct td_mailbox mailbox;
};

/* Makes `mailbox` ready for requests that are made in this way. */
struct td_error *td_link_connect(struct td_link *link, enum td_way way, bool moves_gpu);
/* Lets the thread that was spawned for this command end. */
void td_link_close(struct td_link *link);
struct td_error *td_link_send(struct td_link *link, struct td_request *request);
/* Gives the context that is current on a thread of the program's. The link must be connected. */
struct td_error *td_link_current(struct td_link *link, int32_t thread, uint64_t *context);

/* The rest is private to this folder. */

/* A call may wait this long for a lock. */
#define TD_LOCK_SECONDS 0.1        /* when the lock's holder cannot be running */
#define TD_SHARED_LOCK_SECONDS 2.0 /* when it may be */

/* Finds the agent in the program, or loads it. */
struct td_error *td_link_load(struct td_link *link);
/* Returns whichever of the two times above suits this stop. */
double td_link_lock_wait(const struct td_link *link);
struct td_frozen td_link_frozen(struct td_link *link, struct td_call *call, uint64_t stack);
struct td_error *td_link_call_by_debugger(const struct td_link *link, struct td_call *call);
/*
 * Makes a call on a thread of the program's, with no other running if possible. `stack` is as in
 * td_frozen.
 */
struct td_error *td_link_call(struct td_link *link, struct td_call *call, uint64_t stack);

#endif
