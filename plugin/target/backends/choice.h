/* Which backend answers a question, and how the agent is called. */
#ifndef TD_CHOICE_H
#define TD_CHOICE_H

#include "td_target.h"

enum td_need {
    TD_NEED_DESCRIPTION, /* or a list, or a context's GPU */
    TD_NEED_ARRAY,       /* the bytes of one */
    TD_NEED_MEMORY,
    TD_NEED_MANAGED_MEMORY,
    TD_NEED_ACTIVITY,
    TD_NEED_GPU, /* to run: to wait for work, to fetch, or to load a kernel */
};

struct td_situation {
    enum td_need need;
    bool large; /* so many bytes that the debugger's read of them is slow */
    enum td_read_route route;
    bool core;
    bool traced; /* the frozen call serves */
    bool under_cuda_gdb;
    bool threads_inside; /* the driver */
    bool others_run;
    bool records_known;
    bool device_readable; /* by the debugger, in this context */
    /* What has been tried: */
    bool agent_blocked;
    bool copy_stalled;
    bool records_failed;
};

struct td_choice {
    bool by_records;
    enum td_way way; /* otherwise */
    bool moves_gpu;
};

struct td_error *td_choose(const struct td_situation *situation, struct td_choice *choice);

#endif
