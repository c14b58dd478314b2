/*
 * This module saves everything about a stopped thread that a frozen call changes, sets the thread
 * up for the call, and restores it afterwards. It is private to this folder, and for x86-64 only.
 */
#ifndef TD_THREAD_H
#define TD_THREAD_H

#include "frozen.h"

#include <signal.h>
#include <sys/user.h>

/* The stop signal at a system call, under PTRACE_O_TRACESYSGOOD. */
#define TD_SYSCALL_STOP (SIGTRAP | 0x80)
#define TD_PTRACE_EVENT(status) ((status) >> 16) /* in a status from waitpid; 0 for none */
#define TD_SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))
#define TD_STOP_SECONDS 60.0 /* for a thread to leave the kernel once told to stop */

enum td_thread_change {
    TD_THREAD_UNCHANGED,
    TD_THREAD_STOPPED,
    TD_THREAD_GONE, /* It has ended or is ending. That event is left for the debugger. */
};

/* Collects a stop, if one has come, with its status as from waitpid. */
enum td_thread_change td_thread_poll(int id, int *status);
/* Whether the thread's own instruction raised the signal. */
bool td_is_fault(const siginfo_t *signal);

#define TD_SAVED_STACK_WORDS 16
#define TD_XSAVE_BYTES (1 << 15) /* This is ample: with AMX the state takes 11 KiB. */

/* A thread's saved state. */
struct td_thread {
    int id;
    struct user_regs_struct registers;
    siginfo_t signal;
    uint64_t blocked; /* its signal mask */
    long debug_status, debug_control;
    uint64_t shadow_stack; /* the shadow stack's pointer, or 0 */
    uint64_t call_top;     /* where the call's return address is */
    uint64_t return_slot;  /* the same if that is on the thread's own stack, and otherwise 0 */
    long under_return_slot[TD_SAVED_STACK_WORDS]; /* what the stack held from there down */
    size_t extended_size;
    char extended[TD_XSAVE_BYTES]; /* the floating-point and vector registers */
};

struct td_error *td_thread_save(int id, struct td_thread *thread);
/* Sets the thread up to run the call and return to address 0. */
struct td_error *td_thread_prepare(struct td_thread *thread, const struct td_frozen *frozen);
struct td_error *td_thread_restore(struct td_thread *thread);
/* Restores only the signal state and the watchpoints, for a thread that stays in its call. */
struct td_error *td_thread_restore_signals(struct td_thread *thread);

/* Whether the stop interrupted a timed wait, whose remaining time only the kernel knows. */
bool td_thread_has_timer(const struct td_thread *thread);
/* Makes that wait start again from its arguments, for when the kernel has forgotten the time. */
void td_thread_restart_timer(struct td_thread *thread);

#endif
