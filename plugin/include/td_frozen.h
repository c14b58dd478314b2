/*
 * The frozen call: runs a function on one stopped thread of the debugger's program, by ptrace, and
 * puts everything back. The debugger never resumes the program, so nothing else moves.
 * Only the debugger's main thread, the tracer, may use it.
 */
#ifndef TD_FROZEN_H
#define TD_FROZEN_H

#include "td_base.h"

/* Returns a byte of code as it is without breakpoints, or -1. */
typedef int32_t (*td_code_reader)(uint64_t address);

struct td_call {
    int32_t pid;
    int32_t thread;
    uint64_t stack; /* its top, or 0 for a leaf function, which runs on the thread's own */
    uint64_t function;
    uint64_t arguments[6];
    double timeout;
    double lock_wait; /* how long the call may sit in a futex */
    td_code_reader original_code;
    uint64_t result;
    bool abandoned; /* it began, and failed before it returned */
};

struct td_thread_state {
    uint64_t pc;
    int64_t system_call; /* the one that the stop interrupted, or -1 */
};

TD_API bool td_frozen_supported(void);
/* TD_ERROR_UNUSABLE if the thread runs, or is at a stop that a call would corrupt. */
TD_API struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state);
TD_API struct td_error *td_frozen_call(struct td_call *call);

#endif
