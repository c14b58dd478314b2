/*
 * This module spreads work over a pool of threads, one for each core. The pool starts on first use,
 * and lasts as long as the process.
 */
#ifndef TD_PARALLEL_H
#define TD_PARALLEL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

#define TD_MAX_WORKERS 32

/* `worker` is below td_worker_count(), and no two running tasks of one call share it. */
typedef void (*td_task)(void *context, size_t index, unsigned worker);

/* Starts a thread outside the pool. It takes no signals, which belong to the debugger. */
bool td_start_thread(void *(*run)(void *), void *context, pthread_t *thread);

unsigned td_worker_count(void);
/* Runs the task for each index below `count` on all cores, and waits. Calls may be nested. */
void td_parallel_for(size_t count, td_task task, void *context);

#endif
