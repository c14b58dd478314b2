/*
 * The program's threads that are stopped inside the driver, where they may hold its locks.
 *
 * Each may finish that one call. Its return address is swapped for 0, so that it faults instead of
 * running the program's code; the address is then put back, and the thread stands just after the
 * call. The driver's own threads never run, since they may call the program back.
 */
#ifndef TD_OTHER_THREADS_H
#define TD_OTHER_THREADS_H

#include "target/program/program.h"

#include <signal.h>

struct td_other_thread {
    int32_t id;
    uint64_t slot; /* of its return address; 0 for a thread of the agent's */
    uint64_t return_address;
    bool done; /* it has returned, or may go no further */
    bool running;
    bool stop_sent;
    bool stop_owed;    /* we took a SIGSTOP that the debugger had sent */
    uint64_t deferred; /* signals that we blocked, to keep them pending */
    siginfo_t signal;  /* of the debugger's own stop */
};

struct td_other_threads {
    const struct td_program *program;
    struct td_other_thread *items;
    size_t count;
    bool searched;
    uint32_t inside; /* threads in a driver call, whether they may run or not */
    bool parked;     /* one waits in libcudadebugger, for the program to be resumed */
    bool some_run;   /* a thread of the program's is not stopped */
    bool moved;      /* since the debugger was last told */
};

/* Does nothing the second time. */
struct td_error *td_others_find(struct td_other_threads *others);
struct td_error *td_others_add(struct td_other_threads *others, struct td_other_thread other);

void td_others_resume(struct td_other_threads *others);
/* Attends to them. Returns whether any still runs. */
bool td_others_poll(struct td_other_threads *others);
/* Stops those that do, and tells the debugger if any has moved. */
void td_others_stop(struct td_other_threads *others);

#endif
