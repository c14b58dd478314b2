/*
 * This file runs a prepared thread until its call returns, and deals with whatever stops it on the
 * way. The call returns to address 0, so its end shows as a fault there.
 */
#include "frozen.h"

#ifdef __x86_64__

#include "cleanup.h"
#include "clock.h"
#include "protocol.h"
#include "thread.h"

#include <sched.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define BREAKPOINT 0xcc       /* the instruction int3 */
#define SHADOW_STACK_FAULT 10 /* SEGV_CPERR */

/* These times are a matter of tuning. */
#define SPIN_SECONDS 0.002     /* We poll without sleeping for this long. */
#define NAP_NANOSECONDS 100000 /* After that, we sleep this long between polls. */
#define ALONE_SECONDS 0.02     /* After this, the call may be spinning for a stopped thread. */
#define GRACE_SECONDS 0.5      /* A call has this long to finish after Ctrl-C. */

/* The state of one frozen call. */
struct run {
    struct td_frozen *frozen;
    struct td_call *call;
    int pid;
    struct td_thread thread;
    double start, deadline;
    double futex_since; /* when the thread was last seen outside a futex wait */
    double alone_since; /* the same, or when another thread last ran */
    bool returned, crashed;
    bool stop_sent;       /* We have sent the thread SIGSTOP, to give the call up. */
    bool lost;            /* The thread has gone, or cannot be stopped. */
    bool timer_forgotten; /* See td_thread_restart_timer. */
    sigset_t to_resend;   /* signals that arrived during the call, and are not ours */
    uint64_t lifted;      /* the address of a breakpoint that is being stepped over, or 0 */
    struct td_error *error;
};

static void send_signal(const struct run *run, int number)
{
    syscall(SYS_tgkill, run->pid, run->call->thread, number);
}

/* Only the first error is kept. */
static void fail(struct run *run, struct td_error *error)
{
    if (run->error)
        td_error_destroy(error);
    else
        run->error = error;
}

/*
 * Lets the other threads run once the call seems to be waiting for one of them. Returns whether it
 * has waited too long.
 */
static bool is_blocked(struct run *run, double now)
{
    const struct td_frozen *frozen = run->frozen;
    bool waits = td_thread_system_call(run->pid, run->call->thread) == SYS_futex;
    if (frozen->others && (waits || now - run->start > ALONE_SECONDS))
        td_others_resume(frozen->others);
    if (!waits)
        run->futex_since = now;
    if (!waits || (frozen->others && td_others_poll(frozen->others)))
        run->alone_since = now;
    return now - run->alone_since > frozen->lock_wait ||
           (frozen->others && now - run->futex_since > frozen->others_wait);
}

/* Returns why the call should be given up now, or NULL. */
static struct td_error *overdue(struct run *run, double now)
{
    if (is_blocked(run, now))
        return td_error_create(TD_ERROR_BLOCKED,
                               "a stopped thread seems to hold a lock, inside the CUDA driver, "
                               "malloc or the loader; step or continue to another stop, and try "
                               "again");
    if (!td_succeeded(td_work_check()) && run->deadline > now + GRACE_SECONDS)
        run->deadline = now + GRACE_SECONDS;
    if (now < run->deadline)
        return NULL;
    return td_error_create(TD_ERROR_BLOCKED,
                           "the CUDA driver did not answer within %g s; try another stop, or a "
                           "longer --timeout",
                           run->call->timeout);
}

/* Waits for the thread's next stop, and forces one when the call is overdue. */
static bool await_stop(struct run *run, int *status)
{
    double start = run->futex_since = run->alone_since = td_now();
    for (;;) {
        enum td_thread_change event = td_thread_poll(run->call->thread, status);
        if (event == TD_THREAD_GONE)
            fail(run, td_error_create(TD_ERROR_SYSTEM, "the program ended during the command"));
        if (event != TD_THREAD_UNCHANGED)
            return event == TD_THREAD_STOPPED;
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
            run->deadline = now + TD_STOP_SECONDS;
        }
        /* The other threads stop at each system call until we resume them, so we must not sleep. */
        if (run->frozen->others && td_others_poll(run->frozen->others))
            sched_yield();
        else
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    }
}

static void write_code(int id, uint64_t address, uint8_t byte)
{
    uint64_t aligned = address & ~(uint64_t)(sizeof(long) - 1);
    uint8_t bytes[sizeof(long)];
    long word = ptrace(PTRACE_PEEKTEXT, id, aligned, 0);
    memcpy(bytes, &word, sizeof word);
    bytes[address - aligned] = byte;
    memcpy(&word, bytes, sizeof word);
    ptrace(PTRACE_POKETEXT, id, aligned, word);
}

/*
 * While gdb evaluates a condition, or with `breakpoint always-inserted`, its breakpoints are in the
 * code. This puts the original instruction back for one step. It returns false if the trap is not
 * one of those breakpoints.
 */
static bool lift_breakpoint(struct run *run, struct user_regs_struct *registers)
{
    const struct td_debugger *debugger = run->frozen->program->debugger;
    uint8_t original = BREAKPOINT;
    if (debugger->read_host)
        td_error_destroy(debugger->read_host(debugger->context, registers->rip - 1, &original, 1));
    if (original == BREAKPOINT)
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
static void take_child(const struct run *run)
{
    unsigned long child = 0;
    if (ptrace(PTRACE_GETEVENTMSG, run->call->thread, 0, &child) != 0)
        return;
    run->frozen->child = (int32_t)child;
    if (!run->frozen->keeps_child && td_thread_adopt((int32_t)child))
        td_thread_detach((int32_t)child);
}

/* Returns whether the call goes on. */
static bool handle_stop(struct run *run, int status)
{
    int id = run->call->thread, number = WSTOPSIG(status), event = TD_PTRACE_EVENT(status);
    struct user_regs_struct registers;
    siginfo_t signal;
    if (ptrace(PTRACE_GETREGS, id, 0, &registers) != 0 ||
        ptrace(PTRACE_GETSIGINFO, id, 0, &signal) != 0)
        return true; /* killed, which the next wait reports */
    if (event == PTRACE_EVENT_CLONE || event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK)
        take_child(run);
    if (number == TD_SYSCALL_STOP)
        run->timer_forgotten |=
            registers.orig_rax == SYS_nanosleep || registers.orig_rax == SYS_clock_nanosleep;
    if (event || number == TD_SYSCALL_STOP)
        return true;
    if (number == SIGSTOP && run->stop_sent)
        return false;
    /*
     * A signal that was sent, and not caused by the call, is sent again afterwards. The debugger
     * may have a SIGSTOP of its own on the way.
     */
    bool aborted = number == SIGABRT && signal.si_pid == run->pid;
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

    /* With a shadow stack, the fault comes at the return instruction and not at address 0. */
    run->returned =
        number == SIGSEGV && (registers.rip == 0 || (signal.si_code == SHADOW_STACK_FAULT &&
                                                     registers.rsp == run->thread.call_top));
    run->crashed = !run->returned;
    run->call->result = registers.rax;
    if (run->crashed)
        fail(run,
             td_error_create(TD_ERROR_DRIVER,
                             "the CUDA driver crashed on it (%s), so it is probably garbage or "
                             "destroyed; the program is unharmed",
                             strsignal(number)));
    /* A SIGSTOP of ours must not reach the debugger. It arrives before anything more runs. */
    return run->stop_sent;
}

static void run_to_end(struct run *run)
{
    int status = 0;
    do {
        /* System calls are watched only where a sleep among them would matter. */
        int resume = td_thread_has_timer(&run->thread) ? PTRACE_SYSCALL : PTRACE_CONT;
        ptrace(run->lifted ? PTRACE_SINGLESTEP : resume, run->call->thread, 0, 0);
        run->lost = !await_stop(run, &status);
    } while (!run->lost && handle_stop(run, status));
    replace_breakpoint(run);
}

/*
 * Leaves a thread of the agent's in its call, unless that has ended by now. Returns whether it has
 * been left.
 */
static bool leave_in_call(struct run *run)
{
    const struct td_space *host = &run->frozen->program->host;
    uint32_t left = TD_PROGRESS_ABANDONED;
    if (!run->call->may_stay || run->returned || run->crashed)
        return false;
    run->returned = td_peek(host, run->frozen->progress, sizeof left) == TD_PROGRESS_IDLE;
    return !run->returned &&
           td_succeeded(td_write(host, run->frozen->progress, &left, sizeof left));
}

static struct td_error *make_call(struct run *run)
{
    TD_TRY(td_thread_save(run->call->thread, &run->thread));
    run->error = td_thread_prepare(&run->thread, run->frozen);
    run->crashed = run->error;
    if (!run->error)
        run_to_end(run);
    if (run->lost)
        return run->error ? run->error : td_error_from_errno("lost the program's thread");
    if (run->timer_forgotten)
        td_thread_restart_timer(&run->thread);
    bool stays = leave_in_call(run);
    if (run->returned) {
        td_error_destroy(run->error);
        run->error = NULL;
    }
    fail(run, stays ? td_thread_restore_signals(&run->thread) : td_thread_restore(&run->thread));
    for (int number = 1; number < SIGRTMIN; number++)
        if (sigismember(&run->to_resend, number) == 1)
            send_signal(run, number);
    return run->error;
}

bool td_thread_adopt(int32_t thread)
{
    int status = 0;
    return waitpid(thread, &status, __WALL) == thread && WIFSTOPPED(status);
}

void td_thread_detach(int32_t thread)
{
    ptrace(PTRACE_DETACH, thread, 0, 0);
}

bool td_frozen_is_possible(const struct td_program *program)
{
    return td_is_traced(program);
}

struct td_error *td_frozen_call(struct td_frozen *frozen)
{
    TD_AUTO_FREE struct run *run = calloc(1, sizeof *run);
    if (!run)
        return td_error_no_memory();
    run->frozen = frozen;
    run->call = frozen->call;
    run->pid = frozen->program->stop->pid;
    run->start = td_now();
    run->deadline = run->start + run->call->timeout;
    struct td_error *error = make_call(run);
    if (frozen->others)
        td_others_stop(frozen->others);
    return error;
}

#else

static struct td_error *unsupported(void)
{
    return td_error_create(TD_ERROR_UNUSABLE, "the frozen call needs x86-64");
}

bool td_thread_adopt(int32_t thread)
{
    (void)thread;
    return false;
}

void td_thread_detach(int32_t thread)
{
    (void)thread;
}

bool td_frozen_is_possible(const struct td_program *program)
{
    (void)program;
    return false;
}

struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state)
{
    (void)thread;
    (void)state;
    return unsupported();
}

struct td_error *td_frozen_call(struct td_frozen *frozen)
{
    (void)frozen;
    return unsupported();
}

#endif
