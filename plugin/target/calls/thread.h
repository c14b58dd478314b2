/* Everything about a stopped thread that a frozen call changes. x86-64 only. */
#ifndef TD_THREAD_H
#define TD_THREAD_H

#include "frozen.h"

#include <signal.h>
#include <sys/user.h>

#define TD_SYSCALL_STOP (SIGTRAP | 0x80)
#define TD_SIGNAL_BIT(number) ((uint64_t)1 << ((number)-1))
#define TD_STOP_SECONDS 60.0 /* for a thread to leave the kernel once told to stop */

enum td_thread_news {
    TD_NEWS_NONE,
    TD_NEWS_STOP,
    TD_NEWS_GONE, /* or going; that event is left for the debugger */
};

/* Collects a stop, if one has come, with its status as from waitpid. */
enum td_thread_news td_thread_poll(int id, int *status);
/* Whether the thread's own instruction raised it. */
bool td_is_fault(const siginfo_t *signal);

struct td_thread {
    int id;
    struct user_regs_struct registers;
    siginfo_t signal;
    uint64_t blocked;
    long debug_status, debug_control;
    uint64_t shadow_stack; /* its pointer, or 0 */
    uint64_t call_top;     /* where the call's return address is */
    uint64_t return_slot;  /* the same, if that is on the thread's own stack */
    long under_return_slot[16];
    size_t extended_size;
    char extended[1 << 15]; /* AMX takes 11 KiB */
};

struct td_error *td_thread_save(int id, struct td_thread *thread);
/* Sets the thread up to run the call and return to address 0. */
struct td_error *td_thread_prepare(struct td_thread *thread, const struct td_frozen *frozen);
struct td_error *td_thread_restore(struct td_thread *thread);
/* All but the registers, for a thread that stays in its call. */
struct td_error *td_thread_restore_signals(struct td_thread *thread);

/* Whether the stop interrupted a timed wait, whose remaining time only the kernel knows. */
bool td_thread_has_timer(const struct td_thread *thread);
/* Makes that wait start again from its arguments, for when the kernel has forgotten the time. */
void td_thread_restart_timer(struct td_thread *thread);

#endif
