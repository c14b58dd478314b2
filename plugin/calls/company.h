/*
 * The program's threads that are stopped inside the driver, where they may hold its locks.
 *
 * Each may finish that one call. Its return address is swapped for 0, so that it faults instead of
 * running the program's code; the address is then put back, and the thread stands just after the
 * call. The driver's own threads never run, since they may call the program back.
 */
#ifndef TD_COMPANY_H
#define TD_COMPANY_H

#include "program/program.h"

#include <signal.h>

struct td_guest {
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

struct td_company {
    const struct td_program *program;
    struct td_guest *guests;
    size_t count;
    bool surveyed;
    uint32_t inside; /* threads in a driver call, whether they may run or not */
    bool parked;     /* one waits in libcudadebugger, for the program to be resumed */
    bool others_run; /* a thread of the program's is not stopped */
    bool moved;      /* since the debugger was last told */
};

/* Does nothing the second time. */
struct td_error *td_company_survey(struct td_company *company);
struct td_error *td_company_add(struct td_company *company, struct td_guest guest);

void td_company_release(struct td_company *company);
/* Attends to them. Returns whether any still runs. */
bool td_company_poll(struct td_company *company);
/* Stops those that do, and tells the debugger if any has moved. */
void td_company_recall(struct td_company *company);

#endif
