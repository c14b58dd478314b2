/* The functions behind struct td_agent. */
#ifndef TD_AGENT_H
#define TD_AGENT_H

#include "api.h"

#include <pthread.h>

extern __attribute__((visibility("default"))) struct td_agent texdump_agent;

/* Answers the request in the mailbox, on the calling thread. */
void td_answer(void);

long td_prepare(void);
long td_spawn(void);
long td_start_resident(void);
void td_serve_frozen(void);
void td_serve_alone(void);
void td_serve_together(void);

typedef __typeof__(pthread_create) td_thread_creator;
/* Makes a thread that will end without the C library's knowledge. */
extern td_thread_creator *td_create_vanishing_thread;
/* While a thread is hidden, what it allocates is no leak, and what it touches is no race. */
void td_hide_from_sanitizers(bool hidden);

#endif
