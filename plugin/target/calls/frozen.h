/*
 * The frozen call: runs a function on one stopped thread of the debugger's program, by ptrace, and
 * puts everything back. The debugger never resumes the program, so nothing else moves.
 * Only the debugger's main thread, the tracer, may use it.
 */
#ifndef TD_FROZEN_H
#define TD_FROZEN_H

#include "other_threads.h"

struct td_frozen {
    const struct td_program *program;
    struct td_call *call;
    uint64_t stack;   /* its top, or 0 for the thread's own */
    double lock_wait; /* how long the call may sit in a futex while no other thread runs */
    /* For a call that may stay, which is on a thread of the agent's: */
    uint64_t progress;
    struct td_other_threads *others; /* they run if it has to wait */
    double others_wait;              /* how long it may sit in a futex then */
    int32_t child;                   /* gets the thread that the call started, if it did */
    bool keeps_child;                /* for the caller to adopt; otherwise it runs untraced */
};

struct td_thread_state {
    uint64_t pc, sp;
    int64_t system_call; /* the one that the stop interrupted, or -1 */
    bool may_run;        /* it is not at a breakpoint or a fault, and has no watchpoint to miss */
};

bool td_frozen_serves(const struct td_program *program);
/* TD_ERROR_UNUSABLE if the thread runs, or is at a stop that a call would corrupt. */
struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state);
struct td_error *td_frozen_call(struct td_frozen *frozen);
/* Collects the first stop of a thread that is traced from birth. */
bool td_thread_adopt(int32_t thread);
void td_thread_dismiss(int32_t thread);

/* Any thread that can make a call that takes no lock. */
struct td_error *td_thread_any(const struct td_program *program, int32_t *thread);
/* Whether a thread is stopped where it can run malloc and the loader. */
bool td_thread_is_free(const struct td_program *program, int32_t thread);
/* The best of those. */
struct td_error *td_thread_borrow(const struct td_program *program, int32_t *thread);

#endif
