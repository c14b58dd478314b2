#ifdef __x86_64__

#include "thread.h"

#include "arithmetic.h"

#include <elf.h>
#include <errno.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* Linux gives an interrupted system call these results, which programs never see. */
#define RESTART_UNLESS_HANDLED (-514) /* ERESTARTNOHAND */
#define RESTART_WITH_TIMER (-516)     /* ERESTART_RESTARTBLOCK */

/* These come from the System V ABI for x86-64. The last two mask all floating-point exceptions. */
#define RED_ZONE 128 /* the bytes below the stack pointer that a function may be using */
#define STACK_ALIGNMENT 16
#define DEFAULT_X87_CONTROL 0x37f
#define DEFAULT_MXCSR 0x1f80

#define TRAP_AND_DIRECTION_FLAGS 0x500U /* in EFLAGS */
#define DEBUG_REGISTER(n) offsetof(struct user, u_debugreg[n])
#define DEBUG_STATUS DEBUG_REGISTER(6)
#define DEBUG_CONTROL DEBUG_REGISTER(7)
#define SHADOW_STACK_REGISTERS 0x204 /* NT_X86_SHSTK */
#define ENABLED_WATCHPOINTS 0xff     /* the bits of DEBUG_CONTROL that enable them */
#define EVENT_SHIFT 8 /* A siginfo has a ptrace event's number above that of the signal. */
#define FAULTS                                                                                     \
    (TD_SIGNAL_BIT(SIGSEGV) | TD_SIGNAL_BIT(SIGBUS) | TD_SIGNAL_BIT(SIGILL) |                      \
     TD_SIGNAL_BIT(SIGFPE) | TD_SIGNAL_BIT(SIGTRAP) | TD_SIGNAL_BIT(SIGSYS))

enum td_thread_change td_thread_poll(int id, int *status)
{
    siginfo_t event = {0};
    if (waitid(P_PID, id, &event, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0)
        return TD_THREAD_GONE;
    if (!event.si_pid)
        return TD_THREAD_UNCHANGED;
    bool stopped =
        event.si_code == CLD_TRAPPED && event.si_status >> EVENT_SHIFT != PTRACE_EVENT_EXIT;
    return stopped && waitpid(id, status, __WALL) == id ? TD_THREAD_STOPPED : TD_THREAD_GONE;
}

bool td_is_fault(const siginfo_t *signal)
{
    return signal->si_code > 0 && TD_SIGNAL_BIT(signal->si_signo) & FAULTS;
}

static struct td_error *read_stop(int id, struct user_regs_struct *registers, siginfo_t *signal)
{
    /* A stop that the debugger has yet to collect would be lost to it. */
    siginfo_t uncollected = {0};
    if (ptrace(PTRACE_GETREGS, id, 0, registers) != 0 ||
        waitid(P_PID, id, &uncollected, WEXITED | WSTOPPED | WNOHANG | WNOWAIT | __WALL) != 0 ||
        uncollected.si_pid || ptrace(PTRACE_GETSIGINFO, id, 0, signal) != 0)
        return td_error_create(TD_ERROR_UNUSABLE, "the thread is not stopped");
    if (signal->si_signo == SIGTRAP &&
        (signal->si_code >> EVENT_SHIFT > 0 || signal->si_code == TD_SYSCALL_STOP))
        return td_error_create(TD_ERROR_UNUSABLE, "the thread is stopped inside a system call");
    return NULL;
}

struct td_error *td_thread_inspect(int32_t thread, struct td_thread_state *state)
{
    struct user_regs_struct registers;
    siginfo_t signal = {.si_signo = SIGTRAP};
    TD_TRY(read_stop(thread, &registers, &signal));
    errno = 0;
    long watchpoints = ptrace(PTRACE_PEEKUSER, thread, DEBUG_CONTROL, 0);
    bool watched = !errno && watchpoints & ENABLED_WATCHPOINTS;
    *state = (struct td_thread_state){
        registers.rip, registers.rsp, (int64_t)registers.orig_rax,
        !watched && !(TD_SIGNAL_BIT(signal.si_signo) & (FAULTS | TD_SIGNAL_BIT(SIGABRT)))};
    return NULL;
}

struct td_error *td_thread_save(int id, struct td_thread *thread)
{
    thread->id = id;
    thread->return_slot = 0;
    TD_TRY(read_stop(id, &thread->registers, &thread->signal));
    struct iovec extended = {thread->extended, sizeof thread->extended};
    if (ptrace(PTRACE_GETREGSET, id, NT_X86_XSTATE, &extended) != 0 ||
        ptrace(PTRACE_GETSIGMASK, id, sizeof thread->blocked, &thread->blocked) != 0)
        return td_error_from_errno("cannot save the thread's state");
    thread->extended_size = extended.iov_len;
    struct iovec shadow = {&thread->shadow_stack, sizeof thread->shadow_stack};
    if (ptrace(PTRACE_GETREGSET, id, SHADOW_STACK_REGISTERS, &shadow) != 0)
        thread->shadow_stack = 0;
    errno = 0;
    thread->debug_status = ptrace(PTRACE_PEEKUSER, id, DEBUG_STATUS, 0);
    thread->debug_control = ptrace(PTRACE_PEEKUSER, id, DEBUG_CONTROL, 0);
    if (errno)
        thread->debug_control = 0;
    return NULL;
}

static uint64_t borrowed_word(const struct td_thread *thread, size_t index)
{
    return thread->return_slot - index * sizeof(long);
}

/*
 * Saves the words that the call will overwrite first, since something else may lie beyond a small
 * stack. Returns false if they cannot be read.
 */
static bool borrow_stack(struct td_thread *thread, uint64_t slot)
{
    thread->return_slot = slot;
    errno = 0;
    for (size_t i = 0; i < TD_COUNT(thread->under_return_slot); i++)
        thread->under_return_slot[i] =
            ptrace(PTRACE_PEEKDATA, thread->id, borrowed_word(thread, i), 0);
    if (errno)
        thread->return_slot = 0;
    return thread->return_slot;
}

/* The program may have unmasked floating-point exceptions, or be using the x87 stack. */
static bool reset_floating_point(int id)
{
    struct user_fpregs_struct state;
    if (ptrace(PTRACE_GETFPREGS, id, 0, &state) != 0)
        return false;
    state.cwd = DEFAULT_X87_CONTROL;
    state.swd = state.ftw = 0;
    state.mxcsr = DEFAULT_MXCSR;
    return ptrace(PTRACE_SETFPREGS, id, 0, &state) == 0;
}

struct td_error *td_thread_prepare(struct td_thread *thread, const struct td_frozen *frozen)
{
    const struct td_call *call = frozen->call;
    struct user_regs_struct registers = thread->registers;
    uint64_t top = frozen->stack ? frozen->stack : registers.rsp - RED_ZONE;
    registers.rsp = (top & ~(uint64_t)(STACK_ALIGNMENT - 1)) - sizeof(long);
    if (!frozen->stack && !borrow_stack(thread, registers.rsp))
        return td_error_create(TD_ERROR_UNUSABLE, "the thread's stack has overflowed");
    thread->call_top = registers.rsp;
    registers.rip = call->function;
    registers.rdi = call->arguments[0];
    registers.rsi = call->arguments[1];
    registers.rdx = call->arguments[2];
    registers.rcx = call->arguments[3];
    registers.r8 = call->arguments[4];
    registers.r9 = call->arguments[5];
    registers.rax = 0;
    registers.orig_rax = -1; /* There is no system call to restart. */
    registers.eflags &= ~(uint64_t)TRAP_AND_DIRECTION_FLAGS;

    /*
     * Blocked signals stay queued with their payloads. Faults stay open, because the kernel
     * removes the program's handler when one arrives blocked.
     */
    uint64_t blocked = ~FAULTS;
    int id = thread->id;
    if (ptrace(PTRACE_POKEDATA, id, registers.rsp, 0) != 0 ||
        ptrace(PTRACE_SETSIGMASK, id, sizeof blocked, &blocked) != 0 ||
        (thread->debug_control && ptrace(PTRACE_POKEUSER, id, DEBUG_CONTROL, 0) != 0) ||
        !reset_floating_point(id) || ptrace(PTRACE_SETREGS, id, 0, &registers) != 0)
        return td_error_from_errno("cannot set up a call in the program");
    return NULL;
}

struct td_error *td_thread_restore_signals(struct td_thread *thread)
{
    int id = thread->id;
    long failed = ptrace(PTRACE_SETSIGINFO, id, 0, &thread->signal);
    failed |= ptrace(PTRACE_SETSIGMASK, id, sizeof thread->blocked, &thread->blocked);
    if (thread->debug_control) {
        failed |= ptrace(PTRACE_POKEUSER, id, DEBUG_STATUS, thread->debug_status);
        failed |= ptrace(PTRACE_POKEUSER, id, DEBUG_CONTROL, thread->debug_control);
    }
    return failed ? td_error_from_errno("cannot restore thread %d", id) : NULL;
}

struct td_error *td_thread_restore(struct td_thread *thread)
{
    int id = thread->id;
    struct iovec extended = {thread->extended, thread->extended_size};
    struct iovec shadow = {&thread->shadow_stack, sizeof thread->shadow_stack};
    long failed = ptrace(PTRACE_SETREGS, id, 0, &thread->registers);
    failed |= ptrace(PTRACE_SETREGSET, id, NT_X86_XSTATE, &extended);
    if (thread->shadow_stack)
        failed |= ptrace(PTRACE_SETREGSET, id, SHADOW_STACK_REGISTERS, &shadow);
    for (size_t i = 0; thread->return_slot && i < TD_COUNT(thread->under_return_slot); i++)
        failed |=
            ptrace(PTRACE_POKEDATA, id, borrowed_word(thread, i), thread->under_return_slot[i]);
    TD_TRY(td_thread_restore_signals(thread));
    return failed ? td_error_from_errno("cannot restore thread %d", id) : NULL;
}

bool td_thread_has_timer(const struct td_thread *thread)
{
    return (int64_t)thread->registers.orig_rax >= 0 &&
           (int64_t)thread->registers.rax == RESTART_WITH_TIMER;
}

void td_thread_restart_timer(struct td_thread *thread)
{
    /* A wait that was already restarted once has no arguments to start from. */
    if (td_thread_has_timer(thread) && thread->registers.orig_rax != SYS_restart_syscall)
        thread->registers.rax = RESTART_UNLESS_HANDLED;
}

#endif
