/*
 * This module deals with the program's threads that are stopped inside the driver, where they may
 * hold locks that the agent needs.
 *
 * Each is allowed to finish that one call. Its return address is swapped for 0, so that it faults
 * instead of running the program's code. The address is then put back, and the thread stands just
 * after the call. The driver's own threads never run, since they may call the program back.
 *
 * Find the threads, resume them, poll for as long as they may run, and always stop them afterwards.
 * The owner of a td_other_threads sets its `program` and frees its `items`.
 */
#ifndef TD_OTHER_THREADS_H
#define TD_OTHER_THREADS_H

#include "target/program/program.h"

#include <signal.h>

struct td_other_thread {
    int32_t id;
    uint64_t slot; /* where its return address is on its stack; 0 for a thread of the agent's */
    uint64_t return_address;
    bool done; /* It has returned, or may go no further. */
    bool running;
    bool stop_sent;
    bool stop_owed;    /* We took a SIGSTOP that the debugger had sent. */
    uint64_t deferred; /* signals that we blocked, to keep them pending */
    siginfo_t signal;  /* the signal at which the debugger had it stopped */
};

struct td_other_threads {
    const struct td_program *program;
    struct td_other_thread *items; /* the threads that are allowed to run */
    size_t count;
    bool searched;
    uint32_t inside;         /* how many are in a driver call, whether they may run or not */
    bool waits_for_debugger; /* One waits in libcudadebugger for the program to be resumed. */
    bool some_run;           /* A thread of the program's is not stopped. */
    bool moved;              /* One has run since the debugger was last told. */
};

/* Looks for threads inside the driver, unless that has been done already. */
struct td_error *td_others_find(struct td_other_threads *others);
struct td_error *td_others_add(struct td_other_threads *others, struct td_other_thread other);

void td_others_resume(struct td_other_threads *others);
/* Handles the stops that the running threads have come to. Returns whether any still runs. */
bool td_others_poll(struct td_other_threads *others);
/* Stops those that still run, and tells the debugger if any has moved. */
void td_others_stop(struct td_other_threads *others);

#endif
