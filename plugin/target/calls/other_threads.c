/*
 * This file runs the threads that are inside the driver until their calls return. They run under
 * PTRACE_SYSCALL, so that we see one that is about to start a thread.
 */
#include "other_threads.h"

#ifdef __x86_64__

#include "clock.h"
#include "thread.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef SYS_clone3
#define SYS_clone3 435 /* Older headers lack x86-64's number for it. */
#endif

static void send_stop(const struct td_other_threads *others, struct td_other_thread *other)
{
    if (!other->stop_sent)
        syscall(SYS_tgkill, others->program->stop->pid, other->id, SIGSTOP);
    other->stop_sent = true;
}

static void write_slot(const struct td_other_threads *others, const struct td_other_thread *other,
                       uint64_t word)
{
    if (other->slot)
        td_error_destroy(td_write(&others->program->host, other->slot, &word, sizeof word));
}

void td_others_resume(struct td_other_threads *others)
{
    for (size_t i = 0; i < others->count; i++) {
        struct td_other_thread *other = &others->items[i];
        if (other->done || other->running ||
            ptrace(PTRACE_GETSIGINFO, other->id, 0, &other->signal) != 0)
            continue;
        write_slot(others, other, 0);
        other->running = others->moved = true;
        ptrace(PTRACE_SYSCALL, other->id, 0, 0);
    }
}

static void change_mask(int id, uint64_t block, uint64_t unblock)
{
    uint64_t mask = 0;
    if (ptrace(PTRACE_GETSIGMASK, id, sizeof mask, &mask) != 0)
        return;
    mask = (mask | block) & ~unblock;
    ptrace(PTRACE_SETSIGMASK, id, sizeof mask, &mask);
}

/* Leaves the thread as the debugger had it, except for how far it has run. */
static void hand_back(struct td_other_threads *others, struct td_other_thread *other)
{
    struct user_regs_struct registers;
    if (ptrace(PTRACE_GETREGS, other->id, 0, &registers) == 0 && other->slot && !registers.rip) {
        registers.rip = other->return_address;
        ptrace(PTRACE_SETREGS, other->id, 0, &registers);
        other->done = true;
        others->inside--;
    }
    write_slot(others, other, other->return_address);
    if (other->deferred)
        change_mask(other->id, 0, other->deferred);
    ptrace(PTRACE_SETSIGINFO, other->id, 0, &other->signal);
    if (other->stop_owed)
        syscall(SYS_tgkill, others->program->stop->pid, other->id, SIGSTOP);
    other->running = other->stop_sent = other->stop_owed = false;
    other->deferred = 0;
}

/*
 * The debugger would never learn of a thread that started now, so the caller puts such a system
 * call off with a pending signal.
 */
static bool starts_thread(const struct user_regs_struct *registers)
{
    return registers->orig_rax == SYS_clone || registers->orig_rax == SYS_clone3 ||
           registers->orig_rax == SYS_fork || registers->orig_rax == SYS_vfork;
}

/* Returns the signal with which to resume the thread, 0 for none, or -1 if it stays stopped. */
static int handle_stop(struct td_other_threads *others, struct td_other_thread *other, int status)
{
    int number = WSTOPSIG(status);
    struct user_regs_struct registers;
    siginfo_t signal;
    if (TD_PTRACE_EVENT(status) || ptrace(PTRACE_GETREGS, other->id, 0, &registers) != 0 ||
        ptrace(PTRACE_GETSIGINFO, other->id, 0, &signal) != 0)
        return 0;
    if (number == TD_SYSCALL_STOP) {
        if (starts_thread(&registers)) {
            other->done = true;
            send_stop(others, other);
        }
        return 0;
    }
    if (number == SIGSTOP) {
        other->stop_owed |= !other->stop_sent;
        return other->stop_sent ? -1 : 0;
    }
    /* A signal that is blocked and then delivered returns to its queue, with its payload. */
    if (!td_is_fault(&signal)) {
        other->deferred |= TD_SIGNAL_BIT(number);
        change_mask(other->id, TD_SIGNAL_BIT(number), 0);
        other->done |= number == SIGABRT;
        if (other->done)
            send_stop(others, other);
        return number;
    }
    /*
     * The thread has returned; or it has met a breakpoint, a shadow stack's check or a bug, each of
     * which it meets again when the program resumes. If we have sent a SIGSTOP, it is resumed to
     * take that, which arrives before anything more runs.
     */
    if (number == SIGTRAP && signal.si_code == SI_KERNEL) {
        registers.rip--;
        ptrace(PTRACE_SETREGS, other->id, 0, &registers);
    }
    other->done = true;
    return other->stop_sent ? 0 : -1;
}

bool td_others_poll(struct td_other_threads *others)
{
    bool any = false;
    for (size_t i = 0; i < others->count; i++) {
        struct td_other_thread *other = &others->items[i];
        int status = 0;
        enum td_thread_change event =
            other->running ? td_thread_poll(other->id, &status) : TD_THREAD_UNCHANGED;
        int resume = event == TD_THREAD_STOPPED ? handle_stop(others, other, status) : -1;
        other->done |= event == TD_THREAD_GONE;
        if (resume >= 0)
            ptrace(PTRACE_SYSCALL, other->id, 0, resume);
        else if (event != TD_THREAD_UNCHANGED)
            hand_back(others, other);
        any |= other->running;
    }
    return any;
}

void td_others_stop(struct td_other_threads *others)
{
    const struct td_debugger *debugger = others->program->debugger;
    if (!others->count)
        return;
    struct td_other_thread *end = others->items + others->count;
    for (struct td_other_thread *other = others->items; other < end; other++)
        if (other->running)
            send_stop(others, other);
    for (double deadline = td_now() + TD_STOP_SECONDS;
         td_others_poll(others) && td_now() < deadline;)
        sched_yield();
    for (struct td_other_thread *other = others->items; other < end; other++)
        if (other->running)
            hand_back(others, other);
    if (others->moved && debugger->threads_moved)
        td_error_destroy(debugger->threads_moved(debugger->context));
    others->moved = false;
}

#else

void td_others_resume(struct td_other_threads *others)
{
    (void)others;
}

bool td_others_poll(struct td_other_threads *others)
{
    (void)others;
    return false;
}

void td_others_stop(struct td_other_threads *others)
{
    (void)others;
}

#endif
