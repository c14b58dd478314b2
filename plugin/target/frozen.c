/* Runs a prepared thread until its call returns, dealing with whatever stops it on the way. */
#include "td_frozen.h"

#ifdef __x86_64__

#include "cleanup.h"
#include "clock.h"
#include "thread.h"

#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define BREAKPOINT 0xcc
#define SPIN_SECONDS 0.002
/* For a thread to leave the kernel once told to stop, and for a call to finish after Ctrl-C. */
#define STOP_SECONDS 60.0
#define GRACE_SECONDS 0.5

struct run {
    struct td_call *call;
    struct td_thread thread;
    double deadline;
    double futex_since;
    bool stop_sent;
    bool lost;            /* the thread has gone, or cannot be stopped */
    bool timer_forgotten; /* see td_thread_restart_timer */
    sigset_t to_resend;
    uint64_t lifted; /* a breakpoint that is being stepped over */
    struct td_error *error;
};

static void send_signal(const struct run *run, int number)
{
    syscall(SYS_tgkill, run->call->pid, run->call->thread, number);
}

static void fail(struct run *run, struct td_error *error)
{
    if (run->error)
        td_error_destroy(error);
    else
        run->error = error;
}

static bool in_futex(const struct run *run)
{
    char path[64], text[16] = "";
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", run->call->pid, run->call->thread);
    TD_AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
    return file >= 0 && read(file, text, sizeof text - 1) > 0 &&
           strtol(text, NULL, 10) == SYS_futex;
}

/* Why the call should be given up now, or NULL. */
static struct td_error *overdue(struct run *run, double now)
{
    if (!in_futex(run))
        run->futex_since = now;
    else if (now - run->futex_since > run->call->lock_wait)
        return td_error_create(TD_ERROR_BLOCKED,
                               "a stopped thread holds a lock in malloc, the loader or the CUDA "
                               "driver; step or continue to another stop, and try again");
    struct td_error *interrupted = td_work_check();
    if (interrupted && run->deadline > now + GRACE_SECONDS)
        run->deadline = now + GRACE_SECONDS;
    td_error_destroy(interrupted);
    if (now < run->deadline)
        return NULL;
    return td_error_create(TD_ERROR_STALLED,
                           "the CUDA driver did not answer within %g s; try another stop, or a "
                           "longer --timeout",
                           run->call->timeout);
}

/* Waits for the thread's next stop, and forces one when the call is overdue. */
static bool await_stop(struct run *run, int *status)
{
    int id = run->call->thread;
    double start = run->futex_since = td_now();
    for (;;) {
        /* Only a peek, since an exit belongs to the debugger. */
        siginfo_t event = {0};
        bool gone = waitid(P_PID, id, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0;
        if (gone || (event.si_pid &&
                     (event.si_code != CLD_TRAPPED || event.si_status >> 8 == PTRACE_EVENT_EXIT))) {
            fail(run, td_error_create(TD_ERROR_SYSTEM, "the program ended during the command"));
            return false;
        }
        if (event.si_pid)
            return waitpid(id, status, __WALL) == id;
        double now = td_now();
        if (now - start < SPIN_SECONDS) {
            sched_yield();
            continue;
        }
        if (run->stop_sent && now > run->deadline)
            return false;
        if (!run->stop_sent && (run->error = overdue(run, now))) {
            send_signal(run, SIGSTOP);
            run->stop_sent = run->timer_forgotten = true;
            run->deadline = now + STOP_SECONDS;
        }
        nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    }
}

static void write_code(int id, uint64_t address, uint8_t byte)
{
    uint64_t aligned = address & ~(uint64_t)7;
    uint8_t bytes[sizeof(long)];
    long word = ptrace(PTRACE_PEEKTEXT, id, aligned, 0);
    memcpy(bytes, &word, sizeof word);
    bytes[address - aligned] = byte;
    memcpy(&word, bytes, sizeof word);
    ptrace(PTRACE_POKETEXT, id, aligned, word);
}

/* In a condition, or with always-inserted, the debugger's breakpoints are in place. */
static bool lift_breakpoint(struct run *run, struct user_regs_struct *registers)
{
    int32_t original = run->call->original_code(registers->rip - 1);
    if (original < 0 || original == BREAKPOINT)
        return false;
    run->lifted = --registers->rip;
    write_code(run->call->thread, run->lifted, original);
    return ptrace(PTRACE_SETREGS, run->call->thread, 0, registers) == 0;
}

static void replace_breakpoint(struct run *run)
{
    if (run->lifted)
        write_code(run->call->thread, run->lifted, BREAKPOINT);
    run->lifted = 0;
}

/* A thread or process that the call started is traced from birth, unknown to the debugger. */
static void release_child(int id)
{
    unsigned long child = 0;
    if (ptrace(PTRACE_GETEVENTMSG, id, 0, &child) == 0 && waitpid((pid_t)child, NULL, __WALL) > 0)
        ptrace(PTRACE_DETACH, child, 0, 0);
}

/* Returns whether the call goes on. */
static bool handle_stop(struct run *run, int status)
{
    int id = run->call->thread, number = WSTOPSIG(status), event = status >> 16;
    struct user_regs_struct registers;
    siginfo_t signal;
    if (ptrace(PTRACE_GETREGS, id, 0, &registers) != 0 ||
        ptrace(PTRACE_GETSIGINFO, id, 0, &signal) != 0)
        return true; /* killed, which the next wait reports */
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
        release_child(id);
    if (number == TD_SYSCALL_STOP)
        run->timer_forgotten |=
            registers.orig_rax == SYS_nanosleep || registers.orig_rax == SYS_clock_nanosleep;
    if (event || number == TD_SYSCALL_STOP)
        return true;
    if (number == SIGSTOP && run->stop_sent)
        return false;
    /* Sent rather than caused: the debugger may have a SIGSTOP of its own on the way. */
    bool aborted = number == SIGABRT && signal.si_pid == run->call->pid;
    if (number == SIGSTOP || (signal.si_code <= 0 && !aborted)) {
        sigaddset(&run->to_resend, number);
        return true;
    }
    if (number == SIGTRAP && run->lifted) {
        replace_breakpoint(run);
        return true;
    }
    if (number == SIGTRAP && lift_breakpoint(run, &registers))
        return true;

    if (number == SIGSEGV && registers.rip == 0) {
        run->call->result = registers.rax;
        run->call->abandoned = false;
    } else {
        fail(run,
             td_error_create(TD_ERROR_DRIVER,
                             "the CUDA driver crashed on it (%s), so it is probably garbage or "
                             "destroyed; the program is unharmed",
                             strsignal(number)));
    }
    /* A SIGSTOP of ours must not reach the debugger. It arrives before anything more runs. */
    return run->stop_sent;
}

static void run_to_end(struct run *run)
{
    run->call->abandoned = true;
    int status = 0;
    do {
        /* System calls are watched only where a sleep among them would matter. */
        int resume = td_thread_has_timer(&run->thread) ? PTRACE_SYSCALL : PTRACE_CONT;
        ptrace(run->lifted ? PTRACE_SINGLESTEP : resume, run->call->thread, 0, 0);
        run->lost = !await_stop(run, &status);
    } while (!run->lost && handle_stop(run, status));
    replace_breakpoint(run);
    if (!run->call->abandoned) {
        td_error_destroy(run->error);
        run->error = NULL;
    }
}

bool td_frozen_supported(void)
{
    return true;
}

struct td_error *td_frozen_call(struct td_call *call)
{
    TD_AUTO_FREE struct run *run = calloc(1, sizeof *run);
    if (!run)
        return td_error_no_memory();
    run->call = call;
    run->deadline = td_now() + call->timeout;
    call->abandoned = false;
    TD_TRY(td_thread_save(call->thread, &run->thread));
    run->error = td_thread_prepare(&run->thread, call);
    if (!run->error)
        run_to_end(run);
    if (run->lost) {
        call->abandoned = false;
        return run->error ? run->error : td_error_from_errno("lost the program's thread");
    }
    if (run->timer_forgotten)
        td_thread_restart_timer(&run->thread);
    struct td_error *unrestored = td_thread_restore(&run->thread);
    if (unrestored)
        fail(run, unrestored);
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&run->to_resend, number) == 1)
            send_signal(run, number);
    return run->error;
}

#else

static struct td_error *unsupported(void)
{
    return td_error_create(TD_ERROR_UNUSABLE, "the frozen call needs x86-64");
}

bool td_frozen_supported(void)
{
    return false;
}

struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state)
{
    (void)thread;
    (void)state;
    return unsupported();
}

struct td_error *td_frozen_call(struct td_call *call)
{
    (void)call;
    return unsupported();
}

#endif
