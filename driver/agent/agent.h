/* The functions behind struct td_agent. */
#ifndef TD_AGENT_H
#define TD_AGENT_H

#include "api.h"

extern __attribute__((visibility("default"))) struct td_agent texdump_agent;

/* Answers the request in the mailbox, on the calling thread. */
void td_answer(void);

long td_prepare(void);
long td_spawn(void);
long td_settle(void);
void td_serve_frozen(void);
void td_serve_alone(void);
void td_serve_together(void);

#endif
