/* Everything about a stopped thread that a frozen call changes. x86-64 only. */
#ifndef TD_THREAD_H
#define TD_THREAD_H

#include "td_frozen.h"

#include <signal.h>
#include <sys/user.h>

#define TD_SYSCALL_STOP (SIGTRAP | 0x80)

struct td_thread {
    int id;
    struct user_regs_struct registers;
    siginfo_t signal;
    uint64_t blocked;
    long debug_status, debug_control;
    uint64_t return_slot; /* where the call's return address goes */
    long under_return_slot[16];
    size_t extended_size;
    char extended[1 << 15]; /* AMX takes 11 KiB */
};

struct td_error *td_thread_save(int id, struct td_thread *thread);
/* Sets the thread up to run the call and return to address 0. */
struct td_error *td_thread_prepare(struct td_thread *thread, const struct td_call *call);
struct td_error *td_thread_restore(struct td_thread *thread);

/* Whether the stop interrupted a timed wait, whose remaining time only the kernel knows. */
bool td_thread_has_timer(const struct td_thread *thread);
/* Makes that wait start again from its arguments, for when the kernel has forgotten the time. */
void td_thread_restart_timer(struct td_thread *thread);

#endif
