/*
 * td_choose decides which backend answers a question, and how the agent is called. It looks only at
 * a plain struct that states the situation, so it can be tested without a program. After a failure,
 * the caller notes that in the situation and asks again.
 */
#ifndef TD_CHOICE_H
#define TD_CHOICE_H

#include "td_target.h"

/* What a question needs from a backend. */
enum td_need {
    TD_NEED_DESCRIPTION, /* a description, a list, or a context's GPU */
    TD_NEED_ARRAY,       /* the bytes of an array */
    TD_NEED_MEMORY,
    TD_NEED_MANAGED_MEMORY,
    TD_NEED_ACTIVITY, /* whether work is queued */
    TD_NEED_GPU,      /* The GPU must run, to finish work, to fetch, or to load a kernel. */
};

struct td_situation {
    enum td_need need;
    bool large; /* There are so many bytes that the debugger's read of them is slow. */
    enum td_read_route route;
    bool core;
    bool traced; /* Frozen calls are possible. */
    bool under_cuda_gdb;
    bool threads_inside;     /* Some threads are stopped inside the driver. */
    bool others_run;         /* Some threads are not stopped. */
    const char *why_unknown; /* why the records cannot tell what is needed, or NULL */
    bool device_readable;    /* The debugger can read this context's device memory. */
    /* These say what has been tried, and has failed. */
    bool agent_blocked;
    bool copy_stalled;
    bool records_failed;
};

struct td_choice {
    bool by_records;
    enum td_way way; /* how the agent is called, if not `by_records` */
    bool moves_gpu;
};

/* Fails, with both reasons, if neither backend can answer. */
struct td_error *td_choose(const struct td_situation *situation, struct td_choice *choice);

#endif
