/*
 * The frozen call runs a function on one stopped thread of the program, by ptrace, and then puts
 * everything back. The debugger never resumes the program, so the GPU and the other threads stay as
 * they are, and the debugger sees no event.
 *
 * Choose a thread with the functions at the end, fill in a td_frozen, and pass it to
 * td_frozen_call. Only the debugger's main thread may do so, since that is the tracer.
 */
#ifndef TD_FROZEN_H
#define TD_FROZEN_H

#include "other_threads.h"

struct td_frozen {
    const struct td_program *program;
    struct td_call *call;
    uint64_t stack;   /* the top of the stack to use, or 0 for the thread's own */
    double lock_wait; /* the seconds that the call may wait in a futex while no other thread runs */
    /* The next three are for a call that may be left unfinished, on a thread of the agent's. */
    uint64_t progress;               /* the address of the agent's enum td_progress */
    struct td_other_threads *others; /* These threads run if the call has to wait. */
    double others_wait;              /* the seconds that it may then wait in a futex */
    /* This gets the thread that the call started, if it did. */
    int32_t child;
    bool keeps_child; /* The caller will adopt that thread, which otherwise runs untraced. */
};

struct td_thread_state {
    uint64_t pc, sp;
    int64_t system_call; /* the one that the stop interrupted, or -1 */
    bool may_run;        /* It is not at a breakpoint or a fault, and has no watchpoint to miss. */
};

/* Whether frozen calls can be made, which takes a local, live program on x86-64. */
bool td_frozen_is_possible(const struct td_program *program);
/* Fails with TD_ERROR_UNUSABLE if the thread runs, or is at a stop that a call would corrupt. */
struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state);
struct td_error *td_frozen_call(struct td_frozen *frozen);
/* Collects the first stop of a thread that is traced from birth. */
bool td_thread_adopt(int32_t thread);
/* Stops tracing such a thread, which then runs freely. */
void td_thread_detach(int32_t thread);

/* Chooses any stopped thread, which will do for a function that takes no lock. */
struct td_error *td_thread_any(const struct td_program *program, int32_t *thread);
/* Whether a thread is stopped where it can run malloc and the loader. */
bool td_thread_can_allocate(const struct td_program *program, int32_t thread);
/* Chooses the safest of the threads that can, and prefers the selected one. */
struct td_error *td_thread_borrow(const struct td_program *program, int32_t *thread);

#endif
